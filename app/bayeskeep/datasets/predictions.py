"""Writing answers beside the input's own columns."""

import codecs
import csv
import io
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import orjson

from bayeskeep.datasets import cell_types
from bayeskeep.datasets.opening import OLD_EXCEL_MAGIC, ZIP_MAGIC
from bayeskeep.datasets.rows import Rows
from bayeskeep.datasets.source import Example, Source
from bayeskeep.errors import Invalid
from bayeskeep.outputs import replacing
from bayeskeep.spec import column_key

Answered = Iterable[tuple[Example, Mapping[str, Any]]]
SEPARATORS = {".csv": ",", ".tsv": "\t", ".jsonl": None, ".ndjson": None}
_FOR_EXCEL = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, ZIP_MAGIC, OLD_EXCEL_MAGIC)


def write_predictions(
    path: Path | None, columns: Sequence[str], answered: Answered, mark: bool = False
) -> int:
    """Write each example's cells and then its answers, and return how many rows that made.

    `columns` is the source's. With no path, or "-", CSV goes to standard output.
    `mark` starts a CSV or TSV file with a byte-order mark.
    """
    if path is None or str(path) == "-":
        sys.stdout.flush()
        return _write_table(sys.stdout.buffer, "utf-8", ",", columns, answered)
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending not in SEPARATORS:
        raise Invalid(f"cannot tell what to write to {path}: end its name with .csv, .tsv or .jsonl")
    with replacing(path) as stream:
        if separator := SEPARATORS[ending]:
            return _write_table(stream, "utf-8-sig" if mark else "utf-8", separator, columns, answered)
        return _write_lines(stream, columns, answered)


def wants_mark(source: Source) -> bool:
    """Whether the input has a byte-order mark, or is a workbook. Excel needs one, and scripts trip on it."""
    tables = [part.table for part, _ in source.pieces if isinstance(part, Rows)]
    return any(table.file.head(4).startswith(_FOR_EXCEL) for table in tables)


def _write_table(
    stream: IO[bytes], encoding: str, separator: str, columns: Sequence[str], answered: Answered
) -> int:
    text = io.TextIOWrapper(stream, encoding, errors="replace", newline="")
    writer = csv.writer(text, delimiter=separator)
    count = 0
    try:
        for count, (example, answers) in enumerate(answered, 1):
            if count == 1:
                writer.writerow(map(inert, [*columns, *_beside(columns, answers)]))
            writer.writerow(map(inert, [*map(example.cells.get, columns), *answers.values()]))
    finally:
        text.detach()
    return count


def _write_lines(stream: IO[bytes], columns: Sequence[str], answered: Answered) -> int:
    count = 0
    for count, (example, answers) in enumerate(answered, 1):
        if count == 1:
            names = _beside(columns, answers)
        stream.write(_json({**example.cells, **dict(zip(names, answers.values(), strict=True))}) + b"\n")
    return count


def _beside(columns: Sequence[str], answers: Iterable[str]) -> list[str]:
    """Names for the answers that hide none of the input's columns."""
    taken = set(map(column_key, columns))
    names = []
    for name in answers:
        while column_key(name) in taken:
            name = f"predicted_{name}"
        names.append(name)
    return names


def _json(value: Any) -> bytes:
    return orjson.dumps(value, default=str, option=orjson.OPT_SERIALIZE_NUMPY)


def inert(cell: Any) -> str:
    """A spreadsheet runs a cell that starts like a formula; an apostrophe keeps it text."""
    if isinstance(cell, list | dict):
        return _json(cell).decode()
    text = cell if isinstance(cell, str) else cell_types.text_form(cell)
    risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{text}" if risky and not cell_types.is_number(text) else text
