"""Turning the rows of any table into examples."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

from bayeskeep import limits
from bayeskeep.datasets import cell_types
from bayeskeep.datasets.labels import has_tags, read_label, read_tags, without_unlabelled
from bayeskeep.datasets.names import MAIL_COLUMN, quoted
from bayeskeep.datasets.roles import Roles, find_roles
from bayeskeep.datasets.source import (
    Example,
    Hints,
    Input,
    Label,
    Origin,
    Progress,
    ReadOptions,
    Share,
    Source,
)
from bayeskeep.datasets.survey import Findings, Survey, findings, not_a_number
from bayeskeep.datasets.tables import Row, Table
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.features.cell_reading import LONGEST, NO_NUMBER, amount, readings_of_date, spelled_date
from bayeskeep.spec import Column, column_key

_OTHER_MARKS = str.maketrans(",.", ".,")


class Feature(NamedTuple):
    name: str  # in the model
    column: str | None  # in this file
    numeric: bool
    day_first: bool | None = None  # if this file's dates show it


@dataclass(frozen=True)
class Rows:
    table: Table
    roles: Roles
    features: Sequence[Feature] = ()
    decimal: str = "."
    plain: bool = True
    tagged: bool = False
    separator: str | None = None  # between tags

    @property
    def size(self) -> int:
        return self.table.file.size

    @property
    def seekable(self) -> bool:
        return self.table.seekable

    def examples(self, share: Share, progress: Progress) -> Iterator[Example]:
        whole, label_column, id_column = self.roles.whole, self.roles.label, self.roles.id
        is_text, place = self.roles.input == "text", f"{self.table.file.name} {self.table.unit} "
        labels: dict[str, Label] = {}
        for number, row in self.table.rows(share, progress):
            where = f"{place}{number}"
            value = row.get(whole) if whole else None
            if not (is_text and type(value) is str):
                value = self._input(row, where)
            label = None
            if label_column:
                cell = row.get(label_column)
                if self.tagged:
                    label = read_tags(self.table, cell, where, self.separator)
                elif type(cell) is not str:
                    label = read_label(self.table, label_column, cell, where)
                elif (label := labels.get(cell)) is None:
                    label = labels[cell] = read_label(self.table, label_column, cell, where)
            yield Example(
                value, label, self._id(row.get(id_column), where) if id_column else None, where, row
            )

    def _input(self, row: Row, where: str) -> Input:
        if self.roles.input == "table":
            return {feature.name: self._value(feature, row, where) for feature in self.features}
        column = self.roles.whole
        if column is None:
            return [
                self._number(row.get(f.column) if f.column else None, f.name, where) for f in self.features
            ]
        cell = row.get(column)
        if self.roles.input == "numbers":
            if not isinstance(cell, list):
                raise Invalid(
                    f"{where} has no list of numbers in {quoted([column])}: add it, or remove the row"
                )
            return [self._number(item, column, where) for item in cell]
        if isinstance(cell, bytes) and self.roles.input == "mail":
            return cell
        if cell is None or isinstance(cell, list | dict | bytes):
            raise Invalid(f"{where} has no text in {quoted([column])}: add it, or remove the row")
        text = cell if isinstance(cell, str) else cell_types.text_form(cell)
        if self.roles.input != "mail":
            return text
        try:
            return (
                base64.b64decode(text.lstrip("'"), validate=True) if column == MAIL_COLUMN else text.encode()
            )
        except ValueError:
            raise Invalid(
                f"{where} has no base64 in {quoted([column])}: mend it, or remove the row"
            ) from None

    def _value(self, feature: Feature, row: Row, where: str) -> str | float | None:
        cell = row.get(feature.column) if feature.column else None
        if feature.numeric:
            return self._written(cell, feature) or self._number(cell, feature.name, where)
        if isinstance(cell, list | dict | bytes):
            raise Invalid(
                f"{where}, column {quoted([feature.name])} holds neither a number nor a category: "
                "flatten it, or list it in --ignore-columns"
            )
        return None if cell_types.is_missing(cell) else cell_types.text_form(cell)

    def _written(self, cell: Any, feature: Feature) -> str | None:
        """An amount or a date, freed of this file's conventions. The model reads it as a request's."""
        if (
            self.plain
            or not isinstance(cell, str | date)
            or cell_types.number(cell, self.decimal) is not None
        ):
            return None
        text = cell_types.text_form(cell)
        if len(text) > LONGEST:
            return None
        if amount(text, self.decimal):
            return text if self.decimal == "." else text.translate(_OTHER_MARKS)
        readings = readings_of_date(cell)
        if feature.day_first is not None and (value := readings[feature.day_first]) is not None:
            return spelled_date(value)
        return None if readings == (None, None) else text

    def _number(self, cell: Any, column: str, where: str) -> float | None:
        value = float(cell) if isinstance(cell, bool) else cell_types.number(cell, self.decimal)
        if value is None and not cell_types.is_missing(cell, NO_NUMBER):
            raise not_a_number(where, column, cell)
        return value

    def _id(self, cell: Any, where: str) -> str:
        if cell_types.is_blank(cell) or isinstance(cell, list | dict):
            raise Invalid(
                f"{where} has no id in {quoted([self.roles.id])}: add one, or leave out --id-column"
            )
        return cell_types.text_form(cell)


def table_source(tables: Sequence[Table], options: ReadOptions) -> Source:
    if options.main_column and (len(options.text_columns) == 1 or _lacks_all(tables[0], options)):
        options = options.for_bare_texts()
    first = find_roles(tables[0], options)
    alike = replace(options, input=first.input)
    if first.main:  # each file may have its own name for the text
        mains = {
            column_key(find_roles(table, replace(options, plain=True)).whole or "") for table in tables[1:]
        }
        if mains - {column_key(first.main)}:
            return table_source(tables, replace(options, plain=True))
    parts = [Rows(tables[0], first), *(Rows(table, find_roles(table, alike)) for table in tables[1:])]
    if options.skip_unlabelled:
        parts = [
            replace(p, table=without_unlabelled(p.table, p.roles.label)) if p.roles.label else p
            for p in parts
        ]
    tagged = bool(options.label_separator) if options.multilabel is None else options.multilabel
    if options.label_separator and not tagged:
        raise Invalid("this model learns one label for each example, so leave out --label-separator")
    if options.multilabel is None and not tagged:
        tagged = any(has_tags(part.table, part.roles.label) for part in parts if part.roles.label)
    parts = [replace(part, tagged=tagged, separator=options.label_separator) for part in parts]
    notes = [note for part in parts for note in (*part.table.notes, part.roles.note()) if note]
    found = Findings()
    if any((part.roles.whole is None) != (first.whole is None) for part in parts):
        raise Invalid("some files hold their numbers in lists and others in columns: save them alike")
    if first.whole is None:
        surveys = [
            Survey.of(part.table, part.roles.left_out | first.left_out, options.plain) for part in parts
        ]
        found = _findings(surveys, first, alike)
        features = found.numeric
        if first.main and len(features) == 1:
            source = table_source(tables, replace(options, plain=True))
            return replace(source, notes=[*source.notes, *found.notes])
        if first.input == "table" and len(features) > limits.COLUMNS:
            if options.input is None and all(features.values()):
                return table_source(tables, replace(options, input="numbers"))
            raise TooLarge(
                f"{tables[0].file.name} has {len(features):,} columns, and a table takes {limits.COLUMNS:,}: "
                "if they are all numbers, use --input numbers"
            )
        notes += found.notes
        parts = [
            _bound(part, survey, features, alike, notes) for part, survey in zip(parts, surveys, strict=True)
        ]
        count = sum(features.values())
        notes.append(f"{first.input}: {count} numeric and {len(features) - count} other columns")
    columns = list(dict.fromkeys(name for table in tables for name in table.columns))
    hints = Hints(found.declared, first.main and column_key(first.main))
    pieces: list[tuple[Origin, Share]] = [(part, Share()) for part in parts]
    return Source(first.input, columns, list(dict.fromkeys(notes)), pieces, found.numeric, hints)


def _lacks_all(table: Table, options: ReadOptions) -> bool:
    return {*map(column_key, options.known_columns or ())}.isdisjoint(map(column_key, table.columns))


def _findings(surveys: list[Survey], roles: Roles, options: ReadOptions) -> Findings:
    if options.known_columns:
        return Findings(dict(options.known_columns))
    name = surveys[0].table.file.name
    keys = dict.fromkeys((column_key(column) for survey in surveys for column in survey.profiles), True)
    if options.input == "numbers":
        return Findings(keys)
    categories = {column_key(column) for column in options.category_columns}
    if unknown := categories - keys.keys():
        raise Invalid(
            f"{name} has no column {quoted(sorted(unknown))}: --category-columns takes {quoted(keys)}"
        )
    named = dict.fromkeys(categories, Column(type="category"))
    named |= dict.fromkeys(map(column_key, roles.texts), Column(type="text"))
    # A fault in a column that nobody asked for must not stop a text from being learned.
    found = findings(surveys, named, options.plain, strict=not roles.main)
    if not found.numeric:
        raise Invalid(f"{name} has nothing to learn from: the columns {quoted(keys)} are empty")
    return found


def _bound(
    part: Rows, survey: Survey, features: dict[str, bool], options: ReadOptions, notes: list[str]
) -> Rows:
    """The part, with each feature tied to the file's own column for it."""
    name = part.table.file.name
    own: dict[str, str] = {}
    for column in survey.profiles:
        if (other := own.setdefault(column_key(column), column)) != column:
            raise Invalid(f"{name} has both {quoted([other, column])} as keys: spell them alike")
    bound = [Feature(feature, own.get(column_key(feature)), numeric) for feature, numeric in features.items()]
    for place, feature in enumerate(bound):
        if feature.column and len(orders := survey.profiles[feature.column].day_first) == 1:
            bound[place] = feature._replace(day_first=next(iter(orders)))
    absent = [feature.name for feature in bound if feature.column is None]
    if len(absent) == len(bound) and options.input == "numbers" and len(own) == len(bound):
        bound = [feature._replace(column=column) for feature, column in zip(bound, own.values(), strict=True)]
    elif len(absent) == len(bound):
        raise Invalid(f"{name} has none of the columns {quoted(absent)}: its own are {quoted(own.values())}")
    elif absent:
        notes.append(f"{name} lacks the columns {quoted(absent)}, which count as missing values")
    if options.known_columns and (extra := set(own.values()) - {feature.column for feature in bound}):
        notes.append(f"{name}: the model does not use the columns {quoted(sorted(extra))}")
    decimal = options.decimal or survey.decimal([f.column for f in bound if f.numeric and f.column])
    if decimal == "," and not options.decimal:
        notes.append(f"{name}: numbers have decimal commas")
    return replace(part, features=bound, decimal=decimal, plain=options.plain)
