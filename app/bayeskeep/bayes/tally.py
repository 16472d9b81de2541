"""A tally is counts by name: a lesson, its opposite, or a whole model. Adding one is how a model changes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeskeep import limits
from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64, U16, U32
from bayeskeep.arrays.strings import Strings
from bayeskeep.arrays.vocabulary import Vocabulary
from bayeskeep.bayes.moments import NO_MOMENTS, WEIGHT_BITS, Moments, in_units
from bayeskeep.bayes.vectors import VectorRows
from bayeskeep.errors import TooLarge
from bayeskeep.spec import Label
from bayeskeep.tags import EVERY

UNIT = 2.0**32  # a count of 1. Amounts are whole numbers of units, so they add up exactly in any order
_NO_FEATURES = Strings.of([])


def overflow() -> TooLarge:
    return TooLarge(
        f"a feature's count would pass {limits.COUNT:,}: scale the values or weights down, "
        "or use gaussian for measurements",
        "count_overflow",
    )


@dataclass(frozen=True, slots=True)
class Tally:
    # Per class:
    labels: Sequence[Label] = ()
    examples: Sequence[int] = ()
    weights: Sequence[int] = ()
    # Cell `i` adds `amounts[i]` to the count of `features[rows[i]]` in `labels[classes[i]]`.
    features: Strings = _NO_FEATURES
    rows: U32 = field(default_factory=lambda: np.empty(0, np.uint32))
    classes: U16 = field(default_factory=lambda: np.empty(0, np.uint16))
    amounts: I64 = field(default_factory=lambda: np.empty(0, np.int64))
    # By column and index into `labels`:
    moments: Mapping[tuple[str, int], Moments] = field(default_factory=dict)
    # How many examples have each column, by its name and type:
    columns: Mapping[tuple[str, str], int] = field(default_factory=dict)
    vectors: VectorRows | None = None  # whose classes index `labels`

    @classmethod
    def of(cls, batch: Batch, labels: Sequence[Label], weights: F64) -> "Tally":
        """The counts of some examples, whose weights are above 0."""
        index: dict[Label, int] = {}
        owners = [index.setdefault(label, len(index)) for label in labels]
        units = in_units(weights, WEIGHT_BITS)
        examples, totals = [0] * len(index), [0] * len(index)
        for owner, weight in zip(owners, units, strict=True):
            examples[owner] += 1
            totals[owner] += weight
        bags, lengths = batch.bags, batch.bags.lengths
        amounts = bags.values * (weights * UNIT).repeat(lengths)
        if len(amounts) and amounts.max() > limits.COUNT * UNIT:
            raise overflow()
        return cls(
            list(index),
            examples,
            totals,
            bags.features,
            np.arange(len(amounts), dtype=np.uint32),
            np.array(owners, np.uint16).repeat(lengths),
            np.rint(amounts, out=amounts).astype(np.int64),
            _moments(batch.numbers, owners, units),
            {column: count for column, flags in batch.present.items() if (count := int(flags.sum()))},
            batch.vectors and VectorRows.of(batch.vectors, np.array(owners, np.uint16), weights),
        )

    @classmethod
    def join(cls, parts: Sequence["Tally"]) -> "Tally":
        """The sum of tallies. It may name a cell several times."""
        if len(parts) <= 1:
            return parts[0] if parts else cls()
        index: dict[Label, int] = {}
        examples: Counter[int] = Counter()
        weights: Counter[int] = Counter()
        columns: Counter[tuple[str, str]] = Counter()
        moments: dict[tuple[str, int], Moments] = {}
        rows, classes, vectors, offset = [], [], [], 0
        for part in parts:
            places = [index.setdefault(label, len(index)) for label in part.labels]
            for place, count, weight in zip(places, part.examples, part.weights, strict=True):
                examples[place] += count
                weights[place] += weight
            for (name, owner), sums in part.moments.items():
                moments[name, places[owner]] = moments.get((name, places[owner]), NO_MOMENTS).plus(sums)
            columns.update(part.columns)
            rows.append(part.rows + np.uint32(offset))
            classes.append(np.array(places, np.uint16)[part.classes])
            offset += part.features.size
            if part.vectors:
                vectors.append(part.vectors.in_classes(np.array(places, np.uint16)))
        return cls(
            list(index),
            [examples[place] for place in index.values()],
            [weights[place] for place in index.values()],
            Strings.join([part.features for part in parts]),
            np.concatenate(rows),
            np.concatenate(classes),
            np.concatenate([part.amounts for part in parts]),
            moments,
            dict(columns),
            VectorRows.join(vectors) if vectors else None,
        )

    @property
    def size(self) -> int:
        """How many examples it has."""
        return self.examples[self.labels.index(EVERY)] if EVERY in self.labels else sum(self.examples)

    def spread(self, targets: Callable[[Label], Sequence[Label]]) -> "Tally":
        """With each class's counts in each of the classes that `targets` names for it, which may be none."""
        pairs = [(owner, target) for owner, label in enumerate(self.labels) for target in targets(label)]
        index = {target: place for place, target in enumerate(dict.fromkeys(target for _, target in pairs))}
        examples, weights, by_owner = [0] * len(index), [0] * len(index), dict[int, list[int]]()
        for owner, target in pairs:
            examples[index[target]] += self.examples[owner]
            weights[index[target]] += self.weights[owner]
            by_owner.setdefault(owner, []).append(index[target])
        moments: dict[tuple[str, int], Moments] = {}
        for (name, owner), sums in self.moments.items():
            for place in by_owner.get(owner, ()):
                moments[name, place] = moments.get((name, place), NO_MOMENTS).plus(sums)
        sizes = np.bincount(np.array([owner for owner, _ in pairs], np.int64), minlength=len(self.labels))
        places = np.array([index[target] for _, target in pairs], np.uint16)

        def copied(owners: U16) -> tuple[I64, U16]:
            """Each copy's source and class. It goes to the next of its owner's pairs."""
            times = sizes[owners]
            sources = np.arange(len(times)).repeat(times)
            firsts = (sizes.cumsum() - sizes)[owners] - (times.cumsum() - times)
            return sources, places[np.arange(len(sources)) + firsts[sources]]

        if vectors := self.vectors:
            sources, classes = copied(vectors.classes)
            vectors = vectors.take(sources)._replace(classes=classes)
        cells, classes = copied(self.classes)
        return replace(
            self, labels=list(index), examples=examples, weights=weights, moments=moments,
            rows=self.rows[cells], classes=classes, amounts=self.amounts[cells], vectors=vectors,
        )  # fmt: skip

    def __neg__(self) -> "Tally":
        return self.times(-1)

    def times(self, copies: int) -> "Tally":
        return replace(
            self,
            examples=[copies * count for count in self.examples],
            weights=[copies * weight for weight in self.weights],
            amounts=copies * self.amounts,
            moments={key: NO_MOMENTS.plus(sums, copies) for key, sums in self.moments.items()},
            columns={column: copies * count for column, count in self.columns.items()},
            vectors=self.vectors and self.vectors._replace(copies=copies * self.vectors.copies),
        )

    def netted(self) -> "Tally":
        """The same counts with each feature and each cell named once."""
        vocabulary = Vocabulary()
        rows = vocabulary.intern(self.features)[self.rows]
        cells, which = np.unique(rows << 16 | self.classes, return_inverse=True)
        if len(cells) and abs(np.bincount(which, self.amounts)).max() > limits.COUNT * UNIT:
            raise overflow()
        amounts = np.zeros(len(cells), np.int64)
        np.add.at(amounts, which, self.amounts)
        merged, classes = (cells >> 16).astype(np.uint32), cells.astype(np.uint16)
        features, vectors = vocabulary.strings, self.vectors and self.vectors.netted()
        return replace(
            self, features=features, rows=merged, classes=classes, amounts=amounts, vectors=vectors
        )

    def only(self, cells: NDArray[Any]) -> "Tally":
        """Just some of the cells, with no trace of the features that they do not name."""
        used, rows = np.unique(self.rows[cells], return_inverse=True)
        return replace(
            self,
            features=self.features.take(used),
            rows=rows.astype(np.uint32),
            classes=self.classes[cells],
            amounts=self.amounts[cells],
        )

    def relabelled(self, names: Mapping[Label, Label]) -> "Tally":
        """With classes renamed. Two that get one name are merged."""
        return Tally.join([replace(self, labels=[names.get(label, label) for label in self.labels]), Tally()])

    def as_dict(self) -> dict[Any, Any]:
        """A form in which equal counts compare equal, whatever order they were learned in."""
        net = Tally.join([self, Tally()]).netted()
        names = net.features.texts()
        cells = zip(net.rows.tolist(), net.classes.tolist(), net.amounts.tolist(), strict=True)
        vectors = {
            (content, net.labels[owner], weight): (copies, values.tobytes())
            for content, owner, weight, copies, values in zip(*net.vectors or (), strict=True)
        }
        return {
            "classes": dict(zip(net.labels, zip(net.examples, net.weights, strict=True), strict=True)),
            "cells": {(names[row], net.labels[owner]): amount for row, owner, amount in cells if amount},
            "moments": {(name, net.labels[owner]): sums for (name, owner), sums in net.moments.items()},
            "columns": dict(net.columns),
        } | ({"vectors": vectors} if vectors else {})


def _moments(
    numbers: Mapping[str, F64], owners: list[int], weights: list[int]
) -> dict[tuple[str, int], Moments]:
    moments: dict[tuple[str, int], Moments] = {}
    if not numbers:
        return moments
    classes = np.array(owners)
    for owner in set(owners):
        members = np.flatnonzero(classes == owner)
        for name, values in numbers.items():
            have = members[~np.isnan(values[members])]
            if len(have):
                moments[name, owner] = Moments.of(values[have], [weights[i] for i in have.tolist()])
    return moments
