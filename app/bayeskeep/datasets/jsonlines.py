"""JSON Lines, the format that large training sets come in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import orjson

from bayeskeep.datasets.files import MIB, File, bounded_lines
from bayeskeep.datasets.source import Progress, Share
from bayeskeep.datasets.tables import SAMPLE_ROWS, Row, Table, keys_of
from bayeskeep.errors import Invalid

BOM = "\ufeff".encode()


@dataclass(frozen=True, kw_only=True)
class JsonLines(Table):
    encoding: str | None  # None for UTF-8 with "\n", which the parser takes as bytes

    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        for number, line in self._lines(share, progress):
            try:
                value = orjson.loads(line)
            except orjson.JSONDecodeError as error:
                if not line.strip():
                    continue
                value = self._after_mark(line, number, error)
            yield number, value if type(value) is dict else as_row(value)

    def _after_mark(self, line: bytes | str, number: int, error: orjson.JSONDecodeError) -> Any:
        """Files joined with `cat` have a byte-order mark wherever one of them began."""
        if isinstance(line, bytes) and line.startswith(BOM):
            try:
                return orjson.loads(line.removeprefix(BOM))
            except orjson.JSONDecodeError as second:
                error = second
        raise Invalid(
            f"{self.where(number)} is not JSON ({error.msg}, at column {error.colno}): "
            "each line must be one whole object"
        ) from None

    def _lines(self, share: Share, progress: Progress) -> Iterable[tuple[int, bytes | str]]:
        if self.encoding:
            yield from share.stride(enumerate(self.file.lines(self.encoding, progress), 1))
        elif self.seekable and share.of > 1:
            yield from self._byte_range(share, progress)
        else:
            with self.file.open(progress) as stream:
                yield from share.stride(enumerate(bounded_lines(stream, self.file.name), 1))

    def _byte_range(self, share: Share, progress: Progress) -> Iterator[tuple[int, bytes]]:
        """The lines that start within this share of the file's bytes."""
        start, end = (self.file.size * edge // share.of for edge in (share.number, share.number + 1))
        with self.file.open() as stream:
            first = 1
            if start:
                # Counting line ends costs little beside parsing, and lets an error name its line.
                for offset in range(0, start - 1, MIB):
                    first += stream.read(min(MIB, start - 1 - offset)).count(b"\n")
                next(bounded_lines(stream, self.file.name), None)
                first += 1
            position = stream.tell()
            for number, line in enumerate(bounded_lines(stream, self.file.name), first):
                if position >= end:
                    break
                position += len(line)
                if progress:
                    progress(len(line))
                yield number, line


def as_row(value: Any) -> Row:
    """A bare string or list of numbers is an input without a label."""
    return value if isinstance(value, dict) else {"input": value}


def open_json_lines(file: File, encoding: str) -> Table:
    head = file.head(1 << 16)
    raw = encoding == "utf-8" and (b"\n" in head.rstrip() or b"\r" not in head.rstrip())
    table = JsonLines(
        file=file,
        columns=[],
        typed=True,
        seekable=raw and not file.gzipped,
        encoding=None if raw else encoding,
    )
    return replace(table, columns=keys_of(row for _, row in islice(table.rows(Share(), None), SAMPLE_ROWS)))
