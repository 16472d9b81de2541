"""One JSON document: a list of rows, an object around such a list, or an object of columns."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import orjson

from bayeskeep import budget
from bayeskeep.datasets.files import MAX_DOCUMENT_BYTES, MIB, File, undecodable
from bayeskeep.datasets.jsonlines import as_row
from bayeskeep.datasets.source import Progress, Share
from bayeskeep.datasets.tables import Row, Table, keys_of
from bayeskeep.errors import Invalid, TooLarge

# About how much memory a parsed document takes for each of these marks.
_BYTES_FOR_EACH = {b",": 48, b'"': 12, b"[": 100, b"{": 200}


@dataclass(frozen=True, kw_only=True)
class JsonDocument(Table):
    encoding: str

    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        with _loaded(self.file, self.encoding, progress) as rows:
            yield from share.stride(enumerate(rows, 1))


def open_json_document(file: File, encoding: str) -> Table:
    with _loaded(file, encoding, None) as rows:
        columns = keys_of(rows)
    return JsonDocument(file=file, columns=columns, unit="record", typed=True, encoding=encoding)


@contextmanager
def _loaded(file: File, encoding: str, progress: Progress) -> Iterator[Iterator[Row]]:
    with file.open(progress) as stream:
        content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise TooLarge(
            f"{file.name} is over the {MAX_DOCUMENT_BYTES // MIB} MiB limit for one JSON document: "
            "save it as JSON Lines, which has no limit"
        )
    memory = 3 * len(content) + sum(size * content.count(mark) for mark, size in _BYTES_FOR_EACH.items())
    if memory > file.memory_limit:
        raise TooLarge(
            f"{file.name} would take over {file.memory_limit // MIB:,} MiB of memory as one JSON document: "
            "save it as JSON Lines, which has no limit"
        )
    with budget.reserved(memory):
        document = _parsed(file, content, encoding)
        del content
        yield map(as_row, _records(document))


def _parsed(file: File, content: bytes, encoding: str) -> Any:
    try:
        return orjson.loads(content.decode(encoding).removeprefix("\ufeff"))
    except UnicodeError:
        raise undecodable(file.name, encoding) from None
    except orjson.JSONDecodeError as error:
        raise Invalid(
            f"{file.name} line {error.lineno} is not JSON ({error.msg}, at column {error.colno}): "
            "give one list of objects, or one whole object on each line"
        ) from None


def _records(document: Any) -> Iterable[Any]:
    if not isinstance(document, dict):
        many = isinstance(document, list) and not (document and isinstance(document[0], int | float))
        return document if many else [document]
    values = list(document.values())
    wrapped = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(wrapped) == 1:
        return wrapped[0]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        return ({name: column[index] for name, column in document.items()} for index in values[0])  # pandas
    return [document]
