"""Writing answers beside the input's own columns."""

import codecs
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from bayeskeep.datasets.exporting import csv_lines, json_line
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
) -> None:
    """Write each example's cells and then its answers.

    `columns` is the source's. With no path, or "-", CSV goes to standard output.
    `mark` starts a CSV or TSV file with a byte-order mark.
    """
    if path is None or str(path) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines(_lines(columns, answered, ",", False))
        sys.stdout.flush()
        return
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending not in SEPARATORS:
        raise Invalid(f"cannot tell what to write to {path}: end its name with .csv, .tsv or .jsonl")
    with replacing(path) as stream:
        stream.writelines(_lines(columns, answered, SEPARATORS[ending], mark))


def wants_mark(source: Source) -> bool:
    """Whether the input has a byte-order mark, or is a workbook. Excel needs one, and scripts trip on it."""
    tables = [part.table for part, _ in source.pieces if isinstance(part, Rows)]
    return any(table.file.head(4).startswith(_FOR_EXCEL) for table in tables)


def _lines(columns: Sequence[str], answered: Answered, separator: str | None, mark: bool) -> Iterator[bytes]:
    if (first := next(rest := iter(answered), None)) is None:
        return iter(())
    taken, names = set(map(column_key, columns)), []
    for name in first[1]:
        while column_key(name) in taken:  # an answer hides none of the input's columns
            name = f"predicted_{name}"
        names.append(name)
    rows = (
        {**each.cells, **dict(zip(names, said.values(), strict=True))} for each, said in chain([first], rest)
    )
    return csv_lines([*columns, *names], rows, separator, mark) if separator else map(json_line, rows)
