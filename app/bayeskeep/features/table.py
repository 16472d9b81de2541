"""Rows with named columns into features."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayeskeep import limits
from bayeskeep.arrays.bags import FIELD, Bags, bounds_of
from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.strings import Strings
from bayeskeep.errors import BadExample, TooLarge
from bayeskeep.features import cell_values
from bayeskeep.features.matrix import from_matrix
from bayeskeep.features.text import TextVectorizer
from bayeskeep.spec import Spec, column_key

Row = Mapping[str, Any]
Columns = Mapping[str, str]  # name to type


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


def unknown_columns(rows: Sequence[Any], known: Columns) -> list[str]:
    """A warning, if the rows have columns that scoring leaves out."""
    unknown = sorted(set().union(*renamed(rows, known)) - known.keys()) if known else []
    return [f"The model has no column {repr(unknown)[1:-1]:.200}, so that was left out."] * bool(unknown)


class TableVectorizer:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self.text = TextVectorizer(spec.vectorizer) if spec.vectorizer else None

    def extended(self, rows: Sequence[Any], known: Columns) -> Columns:
        """The known columns, and those that a lesson brings."""
        new: dict[str, list[Any]] = {}
        spellings: dict[str, str] = {}
        for index, row in enumerate(renamed(rows, known)):
            for name in row.keys() - known.keys():
                if not 0 < len(name) <= limits.NAME_CHARACTERS or FIELD in name:
                    raise BadExample(
                        index, f"a column's name must be 1 to {limits.NAME_CHARACTERS} characters"
                    )
                if name not in new and (first := spellings.setdefault(column_key(name), name)) not in row:
                    values = new[first]
                else:
                    values = new.setdefault(name, [])
                if not cell_values.is_missing(row[name]):
                    values.append(row[name])
        most = self._spec.traits.most_columns
        if len(known) + len(new) > most:
            raise TooLarge(
                f"{len(known) + len(new):,} columns are too many: {self._spec.kind} takes {most:,}"
            )
        return {**known, **{name: self._type_of(values) for name, values in new.items()}}

    def __call__(self, rows: Sequence[Any], columns: Columns) -> Batch:
        """Columns that are not in `columns` are left out."""
        rows = renamed(rows, columns)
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
        bags = [self._categories(rows, categories), *(self._words(rows, name) for name in texts)]
        numbers = {
            name: np.array([cell_values.number(row.get(name), i, name) for i, row in enumerate(rows)])
            for name in summed
        }
        return Batch(Bags.side_by_side(bags), numbers, present)

    def _type_of(self, values: Sequence[Any]) -> str:
        traits = self._spec.traits
        return cell_values.infer_type(values) if traits.takes_any_column else traits.column_types[0]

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
                    features.append(f"{name}{FIELD}{_bin(number, edges)}")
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
        return bags._replace(features=bags.features.prefixed(Strings.of([name + FIELD]), which))


def _bin(value: float, edges: tuple[float, ...]) -> str:
    place = bisect_right(edges, value)
    low, high = edges[place - 1] if place else -np.inf, edges[place] if place < len(edges) else np.inf
    return f"[{low}, {high})"
