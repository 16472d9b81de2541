"""A program that reads one workbook or Parquet file within a limit on its memory.

`confinement.py` runs it as a script. It imports nothing of Bayeskeep, so that it starts quickly.
"""

import gzip
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

BATCH_ROWS, BATCH_CELLS = 1024, 100_000


class Workbook:
    def __init__(self, stream: Any) -> None:
        from python_calamine import CalamineWorkbook

        self._book = CalamineWorkbook.from_filelike(stream)
        self._rows: Iterator[tuple[int, list[Any]]] = iter(())

    def names(self) -> list[str]:
        return self._book.sheet_names

    def start(self, name: str) -> None:
        self._rows = iter(())  # the last sheet goes before the next is loaded
        sheet = self._book.get_sheet_by_name(name)
        if sheet.start is not None:
            self._rows = enumerate(sheet.iter_rows(), 1)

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
        import pyarrow.parquet

        self._reader = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)

    def names(self) -> list[str]:
        return list(self._reader.schema_arrow.names)

    def start(self, columns: list[str]) -> int:
        """How many rows there are."""
        self._batches = self._reader.iter_batches(BATCH_ROWS, columns=columns, use_threads=False)
        return int(self._reader.metadata.num_rows)

    def more(self, first: int, step: int) -> tuple[int, list[dict[str, Any]]] | None:
        """The size of the next batch, and every `step`th row of it."""
        batch = next(self._batches, None)
        return (
            None if batch is None else (len(batch), (batch[first::step] if step > 1 else batch).to_pylist())
        )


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
                answer = pickle.dumps(("fault", str(error)[:300]))
            sys.stdout.buffer.write(answer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
