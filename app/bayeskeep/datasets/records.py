"""The formats whose rows name their own fields: JSON Lines, JSON, Parquet and fastText's."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import orjson

from bayeskeep import budget
from bayeskeep.datasets import unpacker
from bayeskeep.datasets.confinement import confined
from bayeskeep.datasets.files import MAX_DOCUMENT_BYTES, MIB, File
from bayeskeep.datasets.source import Progress, Share
from bayeskeep.datasets.tables import SAMPLE_ROWS, Batch, Row, Table
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.features.cell_values import is_nested

LINES_ENDINGS = (".jsonl", ".ndjson")
# A label that a tab or another separator parts from the text is a cell of a table.
FASTTEXT_START = re.compile(rb"\s*+(?:__label__[^\s,;|]+(?: |\xc2\xa0)|[^\t\r\n]*?[^\s,;|] __label__)")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
# About how much memory a parsed document takes for each of these marks.
_BYTES_FOR_EACH = {",": 48, '"': 12, "[": 100, "{": 200}


def open_json(file: File, encoding: str) -> Table:
    start = next(file.blocks(encoding, None), (1, ""))[1]
    first, _, rest = start.strip().partition("\n")
    try:
        is_lines = bool(rest) and orjson.loads(first) is not None
    except orjson.JSONDecodeError:
        is_lines = False
    if is_lines or not first or (file.ending in LINES_ENDINGS and first[0] != "[" and first != "{"):
        return Table(file, partial(_by_line, file, encoding, _json_line), typed=True)
    return Table(file, partial(_document, file, encoding), unit="record", typed=True)


def open_parquet(file: File) -> Table:
    return Table(file, partial(_parquet, file), unit="row", typed=True)


def open_fasttext(file: File, encoding: str) -> Table:
    return Table(file, partial(_by_line, file, encoding, _fasttext))


def _by_line(
    file: File, encoding: str, parse: Callable[[str], Any], share: Share, progress: Progress
) -> Iterator[Batch]:
    for start, block in file.blocks(encoding, progress):
        batch = []
        for number, line in share.of_batch([*enumerate(block.split("\n"), start)]):
            try:
                if line and not line.isspace():
                    batch.append((number, value if type(value := parse(line)) is dict else {"input": value}))
            except orjson.JSONDecodeError as error:
                raise Invalid(
                    f"{file.name} line {number} is not JSON ({error.msg}, at column {error.colno}): "
                    "each line must be one whole object"
                ) from None
        yield batch


def _json_line(line: str) -> Any:
    """Files joined with `cat` have a byte-order mark wherever one of them began."""
    return orjson.loads(line.removeprefix("\ufeff"))


def _fasttext(line: str) -> Row:
    parts = _FASTTEXT_LABEL.split(line)
    return {"label": parts[1::2], "text": "".join(parts[::2]).strip()}


def _document(file: File, encoding: str, share: Share, progress: Progress) -> Iterator[Batch]:
    blocks, size, memory = [], 0, 0
    for _, block in file.blocks(encoding, progress, longest=MAX_DOCUMENT_BYTES):
        blocks.append(block)
        size += len(block)
        memory += 3 * block.__sizeof__() + sum(n * block.count(mark) for mark, n in _BYTES_FOR_EACH.items())
        if size > MAX_DOCUMENT_BYTES or memory > file.memory_limit:
            raise TooLarge(
                f"{file.name} is over the limit for one JSON document, {MAX_DOCUMENT_BYTES // MIB} MiB or "
                f"{file.memory_limit // MIB:,} MiB of memory: save it as JSON Lines, which has no limit"
            )
    with budget.reserved(memory):
        try:
            document = orjson.loads("".join(blocks))
        except orjson.JSONDecodeError as error:
            raise Invalid(
                f"{file.name} line {error.lineno} is not JSON ({error.msg}, at column {error.colno}): "
                "give one list of objects, or one whole object on each line"
            ) from None
        blocks.clear()
        rows = (each if isinstance(each, dict) else {"input": each} for each in _records(document))
        mine = share.stride(enumerate(rows, 1))
        while batch := [*islice(mine, SAMPLE_ROWS)]:
            yield batch


def _records(document: Any) -> Iterable[Any]:
    """A list of rows, an object around such a list, or an object of columns."""
    if not isinstance(document, dict):
        many = isinstance(document, list) and not (document and isinstance(document[0], int | float))
        return document if many else [document]
    values = list(document.values())
    if values[1:] and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if wrapped := [value for value in values if isinstance(value, list) and is_nested(value)]:
        return max(wrapped, key=len)  # the others tell of the rows, as a schema or a list of users does
    if len(values) == 1 and isinstance(values[0], list):
        return ({name: cell} for name in document for cell in values[0])
    if len(values) == 1 and isinstance(values[0], dict) and any(map(is_nested, values[0].values())):
        return _records(values[0])
    if values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        return ({name: column[index] for name, column in document.items()} for index in values[0])  # pandas
    return [document]


def _parquet(file: File, share: Share, progress: Progress) -> Iterator[Batch]:
    done = 0
    for rows in confined(file, "Parquet", unpacker.parquet_rows):
        yield share.of_batch([*enumerate(rows, done + 1)])
        done += len(rows)
    if progress:
        progress(file.size)
