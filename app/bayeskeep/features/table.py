"""Rows with named columns into features."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayeskeep import limits
from bayeskeep.arrays.bags import FIELD, Bags, bounds_of, collect
from bayeskeep.arrays.batch import CATEGORIES, Batch
from bayeskeep.arrays.strings import Strings
from bayeskeep.errors import BadExample, TooLarge
from bayeskeep.features import cell_reading, cell_values
from bayeskeep.features.column_types import Profile
from bayeskeep.features.matrix import from_matrix
from bayeskeep.features.text import TextVectorizer
from bayeskeep.spec import Spec, column_key

Row = Mapping[str, Any]
Columns = Mapping[str, str]  # name to type
POOL = "\x1d"  # stands for the column in the features of pooled columns
_NESTED = frozenset({list, dict})


def renamed(rows: Sequence[Any], known: Columns) -> list[Row]:
    """The rows, with columns under the names that the model knows them by."""
    out: list[Row] = []
    names = None
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            keys = f"with the keys {[*known]!r:.200}" if known else 'such as {"age": 31}'
            raise BadExample(index, f"this model reads table rows, which are objects {keys}")
        if known and not row.keys() <= known.keys():
            names = names or {column_key(name): name for name in known}
            twins = {key: names.get(column_key(key), key) for key in row if key not in known}
            row = {(key if twins.get(key, key) in row else twins[key]): value for key, value in row.items()}
        out.append(row)
    return out


class TableVectorizer:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self.text = TextVectorizer(spec.vectorizer) if spec.vectorizer else None
        self._natural, self._unread = spec.natural_version, spec.unread_columns
        # A named kind reads as numbers only what its files showed to be written ones.
        self._written = {name for name, column in spec.columns.items() if column.is_written}
        self._pooled = {name for name, column in spec.columns.items() if column.pooled and spec.traits.mixes}

    def rows(self, inputs: Sequence[Any], known: Columns) -> list[Row]:
        """The inputs as rows, under the model's names for its columns."""
        if main := self._spec.main_column:
            inputs = [{main: each} if isinstance(each, str) else each for each in inputs]
        if self._natural > 1:
            inputs = [_flat(each) if isinstance(each, dict) else each for each in inputs]
        return renamed(inputs, known)

    def tidied(self, inputs: Sequence[Any], known: Columns) -> list[Row]:
        """The rows, with each cell as the spec reads it. Columns that are not read are left out."""
        rows = self.rows(inputs, known)
        if self._spec.cells == "exact" and not self._unread:
            return rows
        return [
            {
                name: self._cell(cell, index, name, known)
                for name, cell in row.items()
                if name not in self._unread
            }
            for index, row in enumerate(rows)
        ]

    def unmistakable(self, inputs: Sequence[Any]) -> Sequence[Any]:
        """The inputs with cells such as 2.500 and 03/04/2026 respelled, for any version to read alike."""
        columns = {column_key(name): self._spec.columns[name] for name in self._written}

        def cell(name: str, value: Any) -> Any:
            found = cell_values.readings_of(value.strip()) if isinstance(value, str) else None
            column = columns.get(column_key(name)) if found and found.is_ambiguous else None
            return cell_values.respelled(value.strip(), column) if column else value

        if not columns:
            return inputs
        return [{k: cell(k, v) for k, v in row.items()} if isinstance(row, dict) else row for row in inputs]

    def categories_in(self, rows: Sequence[Row], known: Columns) -> dict[str, Any]:
        """The feature for each category in these rows, and a cell that spells it."""
        names = [name for name, type_ in known.items() if type_ == "category" and name not in self._unread]
        cells = {(name, row[name]): None for row in rows for name in names if name in row}
        return {
            f"{name}{FIELD}{cell_values.text_form(value, 0, name)}": cell
            for name, cell in cells
            if not cell_values.is_missing(value := self._cell(cell, 0, name, known))
        }

    def extended(self, rows: Sequence[Any], known: Columns) -> Columns:
        """The known columns, and those that a lesson brings."""
        new: dict[str, list[Any]] = {}
        spellings: dict[str, str] = {}
        for index, row in enumerate(self.rows(rows, known)):
            for name in row.keys() - known.keys():
                if not 0 < len(name) <= limits.NAME_CHARACTERS or FIELD in name:
                    raise BadExample(
                        index, f"a column's name must be 1 to {limits.NAME_CHARACTERS} characters"
                    )
                if name not in new and (first := spellings.setdefault(column_key(name), name)) not in row:
                    values = new[first]
                else:
                    values = new.setdefault(name, [])
                if not cell_values.is_missing(value := self._cell(row[name], index, name, known)):
                    values.append(value)
        most = self._spec.traits.most_columns
        if len(known) + len(new) > most:
            raise TooLarge(
                f"{len(known) + len(new):,} columns are too many: {self._spec.kind} takes {most:,}"
            )
        return {**known, **{name: self._type_of(values) for name, values in new.items()}}

    def __call__(self, rows: Sequence[Any], columns: Columns) -> Batch:
        """Columns that are not in `columns` are left out."""
        rows = self.tidied(rows, columns)
        names = sorted(columns.keys() & set().union(*rows))
        present = {
            (name, columns[name]): np.array([not cell_values.is_missing(row.get(name)) for row in rows])
            for name in names
        }
        if self._spec.traits.counts_numbers:  # as in a sparse matrix, a count that is not given is 0
            counts = [
                [cell_values.number(row.get(name, 0), i, name) for name in names]
                for i, row in enumerate(rows)
            ]
            matrix = np.array(counts).reshape(len(rows), len(names))
            return from_matrix(matrix, names, Strings.of(names), self._spec)._replace(present=present)
        texts = [name for name in names if columns[name] == "text"]
        summed = [name for name in names if columns[name] == "number" and self._edges(name) is None]
        categories = [name for name in names if name not in texts and name not in summed]
        bags, words = self._categories(rows, categories), {name: self._words(rows, name) for name in texts}
        numbers = {
            name: np.array([cell_values.number(row.get(name), i, name) for i, row in enumerate(rows)])
            for name in summed
        }
        if self._spec.traits.mixes:
            apart = {CATEGORIES: bags, **words} if categories or not words else words
            joined = Bags.side_by_side([*apart.values()])
            if len(self._pooled & words.keys()) > 1:  # they may share a word
                joined = collect(joined.features, joined.bounds, joined.values)
            return Batch(joined, numbers, present, apart)
        return Batch(Bags.side_by_side([bags, *words.values()]), numbers, present)

    def _cell(self, cell: Any, index: int, name: str, known: Columns) -> Any:
        if type(cell) is float or self._spec.cells == "exact":
            return cell
        if isinstance(cell, str):
            cell = cell_reading.trimmed(cell)
        if known.get(name) == "number" and (self._natural or name in self._written):
            column, version = self._spec.columns.get(name), self._natural or 2
            return cell_values.natural_number(cell, index, name, column, version)
        if self._natural and known.get(name) == "category" and isinstance(cell, str):
            return cell_reading.category(cell)
        return cell

    def _type_of(self, values: Sequence[Any]) -> str:
        traits = self._spec.traits
        if not traits.takes_any_column:
            return traits.column_types[0]
        return Profile.of(values).type_in_a_lesson(self._natural)

    def _edges(self, name: str) -> tuple[float, ...] | None:
        return self._spec.columns[name].edges if name in self._spec.columns else None

    def _categories(self, rows: Sequence[Row], names: Sequence[str]) -> Bags:
        columns = [(name, self._edges(name)) for name in names]
        features: list[str] = []
        lengths = []
        for index, row in enumerate(rows):
            before = len(features)
            for name, edges in columns:
                if cell_values.is_missing(value := row.get(name)):
                    continue
                if edges is None:
                    features.append(f"{name}{FIELD}{cell_values.text_form(value, index, name)}")
                elif not cell_values.is_missing(number := cell_values.number(value, index, name)):
                    features.append(f"{name}{FIELD}{_bin(number, edges, self._spec.columns[name].unit)}")
            lengths.append(len(features) - before)
        return Bags(Strings.of(features), np.ones(len(features)), bounds_of(lengths))

    def _words(self, rows: Sequence[Row], name: str) -> Bags:
        assert self.text is not None
        values = [row.get(name) for row in rows]
        bags = self.text(
            [
                "" if cell_values.is_missing(v) else cell_values.text_form(v, i, name)
                for i, v in enumerate(values)
            ]
        )
        which = np.zeros(bags.features.size, np.int64)
        field = POOL if name in self._pooled else name
        return bags._replace(features=bags.features.prefixed(Strings.of([field + FIELD]), which))


def _flat(row: Row) -> Row:
    """As a file's row is: with no objects inside it, and a list of words as one text."""
    if _NESTED.isdisjoint(map(type, row.values())):
        return row
    flat = cell_values.flattened(row)
    if any(type(cell) is list and len(cell) > limits.CELL_VALUES for cell in flat.values()):
        raise TooLarge(f"a list in a row's cell can hold {limits.CELL_VALUES:,} values")
    return {name: cell_values.typed(cell) if type(cell) is list else cell for name, cell in flat.items()}


def _bin(value: float, edges: tuple[float, ...], unit: str | None) -> str:
    place = bisect_right(edges, value)
    low, high = edges[place - 1] if place else -np.inf, edges[place] if place < len(edges) else np.inf
    if unit == cell_reading.DATE:
        first, last = (cell_reading.spelled_date(edge) if np.isfinite(edge) else edge for edge in (low, high))
        return f"[{first}, {last})"
    return f"[{low}, {high})"
