"""A program that reads one workbook or Parquet file within a limit on its memory.

`confinement.py` runs it as a script. It imports nothing of Bayeskeep, so that it starts quickly.
"""

import gzip
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID

BATCH_ROWS, BATCH_CELLS = 1024, 100_000
_NO_MEMORY = "PyObject pointer is null"  # how a Rust library says that Python had no room for a value


class Workbook:
    def __init__(self, stream: Any) -> None:
        from python_calamine import CalamineWorkbook

        self._book = CalamineWorkbook.from_filelike(stream)
        self._rows: Iterator[tuple[int, list[Any]]] = iter(())

    def names(self) -> list[str]:
        return self._book.sheet_names

    def start(self, name: str) -> int:
        """Gives the column, from 0, that its rows begin with."""
        self._rows = iter(())  # the last sheet goes before the next is loaded
        sheet = self._book.get_sheet_by_name(name)
        if sheet.start is not None:
            self._rows = enumerate(sheet.iter_rows(), 1)
        return sheet.start[1] if sheet.start else 0

    def more(self) -> list[tuple[int, list[Any]]]:
        """The next rows that are not empty, with their numbers."""
        batch = []
        for number, row in self._rows:
            if row.count("") < len(row):
                batch.append((number, row))
                if len(batch) == BATCH_ROWS or len(batch) * len(row) > BATCH_CELLS:
                    break
        return batch


class Parquet:
    def __init__(self, stream: Any) -> None:
        from arro3.io import read_parquet

        self._stream, self._batches = stream, read_parquet(stream, batch_size=BATCH_ROWS)

    def names(self) -> list[str]:
        return self._batches.schema.names

    def more(self, columns: list[str], first: int, step: int) -> tuple[int, list[dict[str, Any]], int] | None:
        """The size of the next batch, every `step`th row of it, and how far into the file it lay."""
        batch = next(self._batches, None)
        if batch is None:
            return None
        rows: list[dict[str, Any]] = [{} for _ in range(first, batch.num_rows, step)]
        for name in columns:
            is_uuid = batch.field(name).metadata_str.get("ARROW:extension:name") == "arrow.uuid"
            for row, value in zip(rows, batch[name].to_pylist()[first::step], strict=True):
                row[name] = UUID(bytes=value) if is_uuid and value else value
        return batch.num_rows, rows, os.lseek(self._stream.fileno(), 0, os.SEEK_CUR)


def main(format: str, path: str, packing: str, memory: str) -> None:
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit, and a lower one may be set
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (int(memory), int(memory)))
    with gzip.open(path) if packing == "gzip" else Path(path).open("rb") as stream:
        reader = None
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            method, arguments = pickle.load(sys.stdin.buffer)
            try:
                reader = reader or {"workbook": Workbook, "parquet": Parquet}[format](stream)
                answer = pickle.dumps(("done", getattr(reader, method)(*arguments)))
            except MemoryError:
                answer = pickle.dumps(("memory", None))
            except BaseException as error:  # a panic in Rust is not an Exception
                answer = pickle.dumps(("memory" if _NO_MEMORY in str(error) else "fault", str(error)[:300]))
            sys.stdout.buffer.write(answer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
