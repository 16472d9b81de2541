"""Examples' vectors, as a tally lists them and as a model holds them.

An encoder's output varies a little with the batch and the processor, so it is stored and never made again.
A row is named by its input's hash, its class and its weight. Taking it away subtracts the stored vector.
"""

import threading
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeskeep.arrays.batch import Vectors
from bayeskeep.arrays.compiled import F64, I64, U16, F64x2, I8x2

# Sums are of whole numbers below 2**53, which floats add exactly in any order.
LENGTH = 1024  # of a vector in the sums
WHOLE = 64  # an example's share in them. It is never more, so a correction does not drag its class along
_BLOCK = 4096  # rows that are worked on at a time

MEANING = "(meaning)"  # what an explanation calls the vector's part. No word has brackets

Name = tuple[int, int, float]  # hash, class and weight


class VectorRows(NamedTuple):
    """Row `i` adds `copies[i]` examples of weight `weights[i]` to the class `classes[i]`."""

    contents: I64
    classes: U16
    weights: F64
    copies: I64
    values: I8x2

    @classmethod
    def of(cls, vectors: Vectors, classes: U16, weights: F64) -> "VectorRows":
        rows = cls(vectors.contents, classes, weights, np.ones(len(classes), np.int64), vectors.values)
        return rows.take(np.flatnonzero(vectors.values.any(axis=1)))

    @classmethod
    def join(cls, parts: Sequence["VectorRows"]) -> "VectorRows":
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def take(self, which: NDArray[Any] | slice) -> "VectorRows":
        return VectorRows._make(column[which] for column in self)

    def in_classes(self, places: NDArray[Any]) -> "VectorRows":
        return self._replace(classes=places[self.classes].astype(np.uint16))

    def names(self) -> Iterator[Name]:
        return zip(self.contents.tolist(), self.classes.tolist(), self.weights.tolist(), strict=True)

    def netted(self) -> "VectorRows":
        """With each row named once, and none that adds nothing."""
        firsts: dict[Name, int] = {}
        homes = [firsts.setdefault(name, row) for row, name in enumerate(self.names())]
        copies = np.zeros_like(self.copies)
        np.add.at(copies, np.array(homes, np.int64), self.copies)
        return self if np.array_equal(copies, self.copies) else self._replace(copies=copies).take(copies != 0)


class Sums(NamedTuple):
    """Over all the examples, each by its share. These arrays are replaced, never changed."""

    shares: F64  # by slot
    vectors: F64x2  # by slot
    products: F64x2  # of each vector with itself

    def plus(self, rows: VectorRows) -> "Sums":
        """The same object, if the rows change nothing."""
        more = max(int(rows.classes.max(initial=0)) + 1 - len(self.shares), 0)
        shares, vectors = np.pad(self.shares, (0, more)), np.pad(self.vectors, ((0, more), (0, 0)))
        products = self.products.copy()
        for start in range(0, len(rows.copies), _BLOCK):
            some = rows.take(slice(start, start + _BLOCK))
            amounts = np.ceil(np.minimum(some.weights, 1) * WHOLE) * some.copies
            scaled = np.rint(some.values * (LENGTH / norms(some.values))[:, None])
            weighted = scaled * amounts[:, None]
            shares += np.bincount(some.classes, amounts, len(shares))
            for slot in np.unique(some.classes):
                vectors[slot] += weighted[some.classes == slot].sum(axis=0)
            products += weighted.T @ scaled
        after = Sums(shares, vectors, products)
        return self if all(map(np.array_equal, self, after)) else after


def norms(values: I8x2) -> F64:
    """At least 1, so that a vector of zeros can be divided by it."""
    squares = np.einsum("ij,ij->i", values, values, dtype=np.int32)
    return np.sqrt(np.maximum(squares, 1), dtype=np.float64)  # type: ignore[no-any-return]


class VectorTable:
    """Rows lie end to end, in no order, and their classes are slots."""

    def __init__(self, dimensions: int) -> None:
        self.size = 0
        self.sums = Sums(np.zeros(0), np.zeros((0, dimensions)), np.zeros((dimensions, dimensions)))
        types: list[Any] = [np.int64, np.uint16, np.float64, np.int64]
        self._rows = VectorRows._make([*(np.zeros(0, t) for t in types), np.zeros((0, dimensions), np.int8)])
        self._norms = np.zeros(0)
        self._places: dict[Name, int] = {}
        self._names: dict[int, tuple[Name, ...]] = {}  # by hash
        self._lock = threading.Lock()  # `stored` is called with no lock on the model

    @property
    def rows(self) -> VectorRows:
        """A view, which the next change spoils."""
        return self._rows.take(slice(self.size))

    @property
    def norms(self) -> F64:
        return self._norms[: self.size]

    @property
    def memory(self) -> int:
        """About how many bytes it takes, with the classes' centres that are worked out from it."""
        sums = 2 * (self.sums.products.nbytes + self.sums.vectors.nbytes)
        return sum(column.nbytes for column in self._rows) + 300 * self.size + sums

    def copy(self) -> "VectorTable":
        other = copy(self)
        other._rows, other._norms = VectorRows._make(each.copy() for each in self._rows), self._norms.copy()
        other._places, other._names, other._lock = dict(self._places), dict(self._names), threading.Lock()
        return other

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def stored(self, contents: Sequence[int]) -> I8x2:
        """The vector of each input, or zeros."""
        values = np.zeros((len(contents), self._rows.values.shape[1]), np.int8)
        with self._lock:
            for index, content in enumerate(contents):
                if names := self._names.get(content):
                    values[index] = self._rows.values[self._places[names[0]]]
        return values

    def copies_of(self, rows: VectorRows) -> I64:
        places = (self._places.get(name) for name in rows.names())
        return np.array([0 if place is None else self._rows.copies[place] for place in places], np.int64)

    def add(self, rows: VectorRows) -> None:
        rows = rows.netted()
        with self._lock:
            places, before = np.array([self._place(name) for name in rows.names()], np.int64), self.size
            self.size = len(self._places)
            if self.size > len(self._norms):
                self._grow(self.size + self.size // 4 - len(self._norms))
            new = rows.take(places >= before)
            columns: Sequence[NDArray[Any]] = self._rows
            for mine, theirs in zip(columns, new._replace(copies=0 * new.copies), strict=True):
                mine[before : self.size] = theirs
            self._norms[before : self.size] = norms(new.values)
            self._rows.copies[places] += rows.copies
            changed = rows._replace(values=self._rows.values[places])
            for place in np.sort(places[self._rows.copies[places] == 0])[::-1].tolist():
                self._drop(place)
        self.sums = self.sums.plus(changed)

    def _place(self, name: Name) -> int:
        if name not in self._places:
            self._places[name] = len(self._places)
            self._names[name[0]] = (*self._names.get(name[0], ()), name)
        return self._places[name]

    def _grow(self, more: int) -> None:
        def grown(array: NDArray[Any]) -> NDArray[Any]:
            return np.concatenate([array, np.zeros((more, *array.shape[1:]), array.dtype)])

        self._rows, self._norms = VectorRows._make(grown(each) for each in self._rows), grown(self._norms)

    def _drop(self, place: int) -> None:
        """The last row takes its place."""
        self.size = last = self.size - 1
        name, moved = self._name_at(place), self._name_at(last)
        self._places[moved] = place
        del self._places[name]
        if others := tuple(each for each in self._names.pop(name[0]) if each != name):
            self._names[name[0]] = others
        for column in (*self._rows, self._norms):
            column[place] = column[last]
            column[last] = 0

    def _name_at(self, place: int) -> Name:
        rows = self._rows
        return int(rows.contents[place]), int(rows.classes[place]), float(rows.weights[place])
