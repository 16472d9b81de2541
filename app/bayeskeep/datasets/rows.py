"""Turning the rows of any table into examples."""

import base64
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

from bayeskeep.datasets.labels import key_of
from bayeskeep.datasets.names import MAIL_COLUMN, quoted
from bayeskeep.datasets.roles import Roles
from bayeskeep.datasets.source import Example, Input, Progress, Share
from bayeskeep.datasets.tables import Row, Table
from bayeskeep.errors import Invalid
from bayeskeep.features.cell_reading import DATE, LONGEST, NO_NUMBER, category, trimmed
from bayeskeep.features.cell_values import portable, readings_of, typed
from bayeskeep.features.column_types import Verdict
from bayeskeep.spec import Column, Label


class Field(NamedTuple):
    """A part of the input, and how one file writes it."""

    name: str  # in the model
    column: str  # in this file, or empty if it has none
    verdict: Verdict
    convention: bool | None = False  # whether it has decimal commas, or the day first
    lenient: bool = False  # whether any word stands for a missing number

    def reader(self, bare: bool) -> Callable[[Any], Any]:
        if self.verdict.column.type != "number":
            return _words
        number = partial(self.number, bare=bare)
        cached = lru_cache(256)(number)
        return lambda cell: cached(cell) if type(cell) is str and len(cell) <= LONGEST else number(cell)

    def number(self, cell: Any, bare: bool) -> Any:
        """Freed of this file's conventions, for the model to read as a request's. `bare` drops a unit."""
        if isinstance(cell, bool):
            return float(cell)
        found, column = readings_of(cell.strip() if type(cell) is str else cell), self.verdict.column
        if found and (value := found.value(self.convention)) is not None:
            return value if bare else portable(found, value, column, self.convention)
        is_gap = self.lenient or typed(cell) in NO_NUMBER or category(typed(cell)) in column.missing
        if found is None and is_gap:
            return None
        options: dict[str, Any]
        if found is None:
            fault = "is not a number like the rest of the column: correct it or leave it empty"
            options = {"column_type": f"{self.name}=category"}
        elif found.unit == DATE:
            fault, options = "may have the day or the month first", {"day_first": None}
        else:
            fault, options = "may have a decimal or a thousands mark", {"decimal": None}
        raise Invalid(f"has {quoted([cell])} in {quoted([self.name])}, which {fault}", options=options)


def _words(cell: Any) -> str | None:
    return (trimmed(cell) if type(cell) is str else typed(cell)) or None


@dataclass(frozen=True)
class Rows:
    table: Table
    roles: Roles
    fields: Sequence[Field]
    labels: Mapping[Hashable, Label | None] | None  # by the key of each cell. A row with None is skipped
    needs_ids: bool
    seekable = False

    @property
    def size(self) -> int:
        return self.table.file.size

    def examples(self, share: Share, progress: Progress) -> Iterator[Example]:
        text, id_column = self.roles.whole if self.roles.input == "text" else None, self.roles.id
        label_column, place = self.roles.label or "", f"{self.table.file.name} {self.table.unit} "
        view, labels, label, read = self.table.view, self.labels, None, self._reader()
        for batch in self.table.batches(share, progress):
            for number, cells in batch:
                if cells is None or (row := view(cells) if view else cells) is None:
                    continue
                try:
                    cell = row.get(label_column)
                    if labels and (label := labels[cell if type(cell) is str else key_of(cell)]) is None:
                        continue
                    input = cell if text and type(cell := row.get(text)) is str else read(row)
                    id = self._id(row.get(id_column)) if id_column else None
                except KeyError:
                    raise Invalid(f"{place}{number} changed while it was being read: try again") from None
                except Invalid as error:
                    raise Invalid(f"{place}{number} {error}", **error.fields) from None
                yield Example(input, label, id, f"{place}{number}", cells)

    def _reader(self) -> Callable[[Row], Input]:
        bare = self.roles.input == "numbers"
        readers = [(field.name, field.column, field.reader(bare)) for field in self.fields]
        if self.roles.whole:
            return partial(self._whole, self.roles.whole)
        if bare:
            return lambda row: [read(row.get(column)) for _, column, read in readers]
        return lambda row: {name: read(row.get(column)) for name, column, read in readers}

    def _whole(self, column: str, row: Row) -> Input:
        cell, input = row.get(column), self.roles.input
        if input == "numbers" and isinstance(cell, list):
            field = Field(column, column, Verdict(Column(type="number"), ""))
            return [field.number(each, bare=True) for each in cell]
        if input == "mail" and isinstance(cell, bytes):
            return cell
        if input == "text" and cell is None and (column in row or not self.table.typed):
            return ""
        if input == "numbers" or cell is None or isinstance(cell, dict | bytes):
            raise Invalid(f"has no {input} in {quoted([column])}: add it, or remove the row")
        text = cell if isinstance(cell, str) else typed(cell)
        if input == "text":
            return text
        try:
            return base64.b64decode(text, validate=True) if column == MAIL_COLUMN else text.encode()
        except ValueError:
            raise Invalid(f"has no base64 in {quoted([column])}: mend it, or remove the row") from None

    def _id(self, cell: Any) -> str | None:
        id = None if isinstance(cell, list | dict) else typed(cell) or None
        if id is None and self.needs_ids:
            raise Invalid(f"has no id in {quoted([self.roles.id])}: add one, or remove the row")
        return id
