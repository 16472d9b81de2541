"""Writing examples as a file that can be trained on again."""

import base64
import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Literal

import orjson

from bayeskeep.datasets.delimited import FORMULA
from bayeskeep.datasets.names import MAIL_COLUMN
from bayeskeep.features.cell_values import flattened, natural_number, readings_of, respelled, typed
from bayeskeep.spec import Column, Spec, column_key

Format = Literal["jsonl", "csv"]
_PIECE = 1 << 18  # bytes
_RISKY = re.compile(f"'*{FORMULA}")  # also a cell that looks guarded, so that reading gives each one back


def exported(
    examples: Iterable[Mapping[str, Any]], spec: Spec, columns: Sequence[str], format: Format
) -> Iterator[bytes]:
    """The file in pieces. `columns` name the cells of a table's row, or the places in a row of numbers.

    Training would take any other column for an input, so there are only the id, the input and the label.
    """
    input, declared, number = spec.input, spec.columns, Column(type="number", decimal=spec.decimal)
    whole = {"text": "text", "mail": MAIL_COLUMN, "numbers": "input" if format == "jsonl" else None}
    names = [column] if (column := whole.get(input)) else list(columns)
    taken = [*map(column_key, names)]
    id, label = [] if "id" in taken else ["id"], "label"
    while label in taken:
        label = f"example_{label}"

    def cells(value: Any) -> list[Any]:
        if input == "mail":
            return [value["base64"] if isinstance(value, dict) else base64.b64encode(value.encode()).decode()]
        if column:
            return [value]
        if input == "numbers":
            return [_written(cell, number, format) for cell in value]
        row = {spec.main_column or names[0]: value} if isinstance(value, str) else flattened(value)
        keyed = {column_key(name): cell for name, cell in row.items()}
        return [_written(keyed.get(k), declared.get(n), format) for n, k in zip(names, taken, strict=True)]

    heading, piece = [*id, *names, label], bytearray()
    lines = ([*(each[key] for key in id), *cells(each["input"]), each["label"]] for each in examples)
    rows = (dict(zip(heading, line, strict=True)) for line in lines)
    for line in csv_lines(heading, rows) if format == "csv" else map(json_line, rows):
        piece += line
        if len(piece) >= _PIECE:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


def _written(cell: Any, column: Column | None, format: Format) -> Any:
    """A number as the model read it, in a form that no convention reads otherwise."""
    if column and column.type == "number" and isinstance(cell, str):
        found = readings_of(cell := cell.strip())
        cell = respelled(cell, column) if found else natural_number(cell, 0, "", column, 1)
    could_be_thousands = format == "csv" and isinstance(cell, float) and repr(cell)[-4:-3] == "."
    return f"{cell}0" if could_be_thousands and column and column.type == "number" else cell


def json_line(value: Any) -> bytes:
    return orjson.dumps(value, str, orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)


def csv_lines(
    names: Sequence[str], rows: Iterable[Mapping[str, Any]], separator: str = ",", mark: bool = True
) -> Iterator[bytes]:
    """Without a byte-order mark, Excel garbles all but ASCII."""
    yield codecs.BOM_UTF8 if mark else b""
    for cells in chain([names], ([row.get(name) for name in names] for row in rows)):
        csv.writer(text := io.StringIO(), delimiter=separator).writerow(map(_inert, cells))
        yield text.getvalue().encode(errors="replace")


def _inert(cell: Any) -> str:
    """A spreadsheet runs a cell that starts like a formula; an apostrophe keeps it text."""
    if isinstance(cell, list | dict):
        return json_line(cell).decode().rstrip()
    text = cell if isinstance(cell, str) else typed(cell)
    is_risky = _RISKY.match(text) and not ((found := readings_of(text, 1)) and not found.unit)
    return f"'{text}" if is_risky else text
