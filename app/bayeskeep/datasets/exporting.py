"""Writing examples as a file that can be trained on again."""

import base64
import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

import orjson

from bayeskeep.datasets.names import MAIL_COLUMN
from bayeskeep.datasets.predictions import inert
from bayeskeep.datasets.source import InputType
from bayeskeep.spec import column_key

Format = Literal["jsonl", "csv"]
_PIECE = 1 << 18  # bytes


def exported(
    examples: Iterable[Mapping[str, Any]],
    input: InputType,
    columns: Sequence[str],
    format: Format,
    main_column: str | None = None,
) -> Iterator[bytes]:
    """The file in pieces. `columns` name the cells of a table's row, or the places in a row of numbers.

    Training would take any other column for an input, so there are only the id, the input and the label.
    """
    whole = {"text": "text", "mail": MAIL_COLUMN, "numbers": "input" if format == "jsonl" else None}
    names = [column] if (column := whole.get(input)) else list(columns)
    taken = [*map(column_key, names)]
    id, label = ["id"] * ("id" not in taken), "label"
    while label in taken:
        label = f"example_{label}"

    def cells(value: Any) -> list[Any]:
        if input == "mail":
            return [value["base64"] if isinstance(value, dict) else base64.b64encode(value.encode()).decode()]
        if column:
            return [value]
        if isinstance(value, str):
            value = {main_column or names[0]: value}
        if isinstance(value, dict):
            return [*map({column_key(name): cell for name, cell in value.items()}.get, taken)]
        return list(value)

    rows = ([*(each[key] for key in id), *cells(each["input"]), each["label"]] for each in examples)
    piece = bytearray()
    for line in (_csv if format == "csv" else _json_lines)([*id, *names, label], rows):
        piece += line
        if len(piece) >= _PIECE:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


def _json_lines(names: list[str], rows: Iterable[list[Any]]) -> Iterator[bytes]:
    for row in rows:
        yield orjson.dumps(dict(zip(names, row, strict=True)), option=orjson.OPT_APPEND_NEWLINE)


def _csv(names: list[str], rows: Iterable[list[Any]]) -> Iterator[bytes]:
    def line(cells: Sequence[Any]) -> bytes:
        csv.writer(text := io.StringIO()).writerow(map(inert, cells))
        return text.getvalue().encode()

    yield codecs.BOM_UTF8 + line(names)  # without the mark, Excel garbles all but ASCII
    yield from map(line, rows)
