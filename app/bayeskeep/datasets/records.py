"""The formats whose rows name their own fields: JSON Lines, JSON, Parquet and fastText's."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import orjson

from bayeskeep import budget
from bayeskeep.datasets import unpacker
from bayeskeep.datasets.confinement import confined
from bayeskeep.datasets.files import MAX_DOCUMENT_BYTES, MIB, File
from bayeskeep.datasets.grid import Line, find_table
from bayeskeep.datasets.source import Progress, ReadOptions, Share
from bayeskeep.datasets.tables import SAMPLE_ROWS, Batch, Row, Table
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.features.cell_values import is_nested

LINES_ENDINGS = (".jsonl", ".ndjson")
# A label that a tab or another separator parts from the text is a cell of a table.
FASTTEXT_START = re.compile(rb"\s*+(?:__label__[^\s,;|]+(?: |\xc2\xa0)|[^\t\r\n]*?[^\s,;|] __label__)")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_NAN = re.compile(r'("(?:[^"\\]|\\.)*+"?)|NaN')  # outside strings
# About how much memory a parsed document takes for each of these marks.
_BYTES_FOR_EACH = {",": 48, '"': 12, "[": 100, "{": 200}


def open_json(file: File, encoding: str) -> Table:
    start = next((block.lines for block in file.blocks(encoding, None)), [])
    first, *rest = [*filter(None, map(str.strip, start))] or [""]
    try:
        is_lines = bool(rest) and _parsed(first) is not None
    except orjson.JSONDecodeError:
        is_lines = False
    if is_lines or not first or (file.ending in LINES_ENDINGS and first[0] != "[" and first != "{"):
        return Table(file, partial(_by_line, file, encoding, _parsed), typed=True)
    return Table(file, partial(_document, file, encoding), unit="record", typed=True)


def open_parquet(file: File) -> Table:
    return Table(file, partial(_parquet, file), unit="row", typed=True)


def open_fasttext(file: File, encoding: str) -> Table:
    return Table(file, partial(_by_line, file, encoding, _fasttext))


def _by_line(
    file: File, encoding: str, parse: Callable[[str], Any], share: Share, progress: Progress
) -> Iterator[Batch]:
    for start, _, lines in file.blocks(encoding, progress):
        batch = []
        for number, line in share.of_batch([*enumerate(lines, start)]):
            try:
                if line := line.strip():
                    batch.append((number, value if type(value := parse(line)) is dict else {"input": value}))
            except orjson.JSONDecodeError as error:
                raise Invalid(
                    f"{file.name} line {number} is not JSON ({error.msg}, at column {error.colno}): "
                    "each line must be one whole object"
                ) from None
        yield batch


def _parsed(text: str) -> Any:
    """Python writes a missing number as NaN. Files joined with `cat` have a byte-order mark at each start."""
    if "NaN" in text:
        text = _NAN.sub(lambda found: found[1] or "null", text)
    return orjson.loads(text.removeprefix("\ufeff"))


def _fasttext(line: str) -> Row:
    parts = _FASTTEXT_LABEL.split(line)
    return {"label": parts[1::2], "text": "".join(parts[::2]).strip()}


def _document(file: File, encoding: str, share: Share, progress: Progress) -> Iterator[Batch]:
    blocks, size, memory = [], 0, 0
    for _, block, _ in file.blocks(encoding, progress, longest=MAX_DOCUMENT_BYTES):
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
            document = _parsed("".join(blocks))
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
    """A list of rows, objects around such a list, or an object of columns or of rows."""
    if not isinstance(document, dict):
        many = isinstance(document, list) and not (document and isinstance(document[0], int | float))
        return document if many else [document]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return (
            [document["columns"], *document["data"]] if not is_nested(document["data"]) else document["data"]
        )
    if values[1:] and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if values[1:] and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        if _are_row_keys(document, values[0]):
            return values
        return ({name: column[index] for name, column in document.items()} for index in values[0])
    if wrapped := max(_lists_of_rows(document), key=len, default=None):
        return wrapped  # the others tell of the rows, as a schema or a list of users does
    if len(values) == 1 and isinstance(values[0], list | dict):
        cells = values[0].values() if isinstance(values[0], dict) else values[0]
        return ({name: cell} for name in document for cell in cells)
    return [document]


def _are_row_keys(outer: Row, inner: Row) -> bool:
    """Rows are numbered, or else are more than the columns."""
    return (all(map(str.isdigit, outer)), len(outer)) > (all(map(str.isdigit, inner)), len(inner))


def _lists_of_rows(document: Row) -> Iterator[list[Any]]:
    objects = [document]
    while objects:
        for value in objects.pop().values():
            if isinstance(value, dict):
                objects.append(value)
            elif isinstance(value, list) and value and isinstance(value[0], dict | list):
                yield value


def with_columns(table: Table, options: ReadOptions) -> Table:
    """Rows of JSON that are lists with words in them are like the lines of a sheet."""
    rows = [row.get("input") for row in table.start] if table.columns == ["input"] and table.typed else []
    if not (rows and all(type(row) is list for row in rows) and str in map(type, rows[0] or ())):
        return table
    found = find_table(table.file, partial(_lines, table.batches), options, table.unit)
    return replace(found, typed=True).started()


def _lines(batches: Callable[[Share, Progress], Iterator[Batch]], progress: Progress) -> Iterator[list[Line]]:
    for batch in batches(Share(), progress):
        cells = ((number, row and row.get("input")) for number, row in batch)
        if lines := [(number, each if isinstance(each, list) else [each]) for number, each in cells]:
            yield lines


def _parquet(file: File, share: Share, progress: Progress) -> Iterator[Batch]:
    done = 0
    for rows in confined(file, "Parquet", unpacker.parquet_rows):
        yield share.of_batch([*enumerate(rows, done + 1)])
        done += len(rows)
    if progress:
        progress(file.size)
