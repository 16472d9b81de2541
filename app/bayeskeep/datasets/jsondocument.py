"""One JSON document: a list of rows, an object around such a list, or an object of columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from bayeskeep.datasets.files import MAX_DOCUMENT_BYTES, MIB, File, undecodable
from bayeskeep.datasets.jsonlines import as_row
from bayeskeep.datasets.source import Progress, Share
from bayeskeep.datasets.tables import Row, Table, keys_of
from bayeskeep.errors import Invalid, TooLarge


@dataclass(frozen=True, kw_only=True)
class JsonDocument(Table):
    encoding: str

    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        return share.stride(enumerate(_load(self.file, self.encoding, progress), 1))


def open_json_document(file: File, encoding: str) -> Table:
    columns = keys_of(_load(file, encoding, None))
    return JsonDocument(file=file, columns=columns, unit="record", typed=True, encoding=encoding)


def _load(file: File, encoding: str, progress: Progress) -> list[Row]:
    with file.open(progress) as stream:
        content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise TooLarge(
            f"{file.name} is over the {MAX_DOCUMENT_BYTES // MIB} MiB limit for one JSON document: "
            "save it as JSON Lines, which has no limit"
        )
    try:
        document = orjson.loads(content.decode(encoding).removeprefix("\ufeff"))
    except UnicodeError:
        raise undecodable(file.name, encoding) from None
    except orjson.JSONDecodeError as error:
        raise Invalid(
            f"{file.name} line {error.lineno} is not JSON ({error.msg}, at column {error.colno}): "
            "give one list of objects, or one whole object on each line"
        ) from None
    return [as_row(value) for value in _records(document)]


def _records(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        many = isinstance(document, list) and not (document and isinstance(document[0], int | float))
        return document if many else [document]
    values = list(document.values())
    wrapped = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(wrapped) == 1:
        return wrapped[0]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        return [{name: column[index] for name, column in document.items()} for index in values[0]]  # pandas
    return [document]
