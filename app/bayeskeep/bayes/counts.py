"""Everything that a model has learned: the sum of its tallies, laid out for scoring."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from bayeskeep.arrays.compiled import F64, I64, U16
from bayeskeep.arrays.strings import Strings
from bayeskeep.bayes.cells import Cells, Touched
from bayeskeep.bayes.moments import NO_MOMENTS, WHOLE_WEIGHT, Moments
from bayeskeep.bayes.tally import Tally
from bayeskeep.bayes.vectors import VectorTable
from bayeskeep.spec import Label, Spec
from bayeskeep.tags import EVERY, HIDDEN


class Counts:
    """A class keeps its slot while it has examples or is declared. Then the next new class takes it."""

    def __init__(self, spec: Spec, tally: Tally | None = None, declared: Iterable[Label] = ()) -> None:
        self.spec = spec
        self.cells = Cells(fielded=spec.by_column)
        self.slots: dict[Label, int] = {}
        self.examples: list[int] = []  # by slot
        self.weights: list[int] = []
        self.moments: dict[str, dict[int, Moments]] = {}  # by column and slot
        self.vectors = VectorTable(spec.encoder.dimensions) if spec.encoder else None
        self.declared: set[Label] = set()
        # These four are replaced, never changed, so they can be read without a lock.
        self.labels: list[Label] = []  # sorted
        self.order: I64 = np.empty(0, np.int64)  # their slots
        self.places: Mapping[Label, int] = {}  # in `labels`
        self.columns: Mapping[str, str] = {name: column.type for name, column in spec.columns.items()}
        self.column_examples: dict[tuple[str, str], int] = {}
        self._free: list[int] = []
        self._sorted = 0  # how many slots were in use at the last sorting
        self.declare([*declared, *(prior.label for prior in spec.settings.class_prior or ())])
        if tally is not None:
            self.add(tally)

    @property
    def total_examples(self) -> int:
        return self.examples[self.slots[EVERY]] if EVERY in self.slots else sum(self.examples)

    @property
    def memory(self) -> int:
        """About how many bytes they take, with what a kind works out from them."""
        sums = sum(map(len, self.moments.values()))
        mix, tagging = self.spec.mix, self.spec.tagging
        residuals = (2 * len(mix.residuals) ** 2 if mix else 0) + (
            8 * len(tagging.residuals) if tagging else 0
        )
        objects = 250 * len(self.examples) + 1000 * (sums + len(self.columns)) + 50 * residuals
        return self.cells.memory + (self.vectors.memory if self.vectors else 0) + objects

    def class_examples(self) -> dict[Label, int]:
        return {label: self.examples[self.slots[label]] for label in self.labels}

    def class_weights(self) -> F64:
        return np.array([weight / WHOLE_WEIGHT for weight in self.weights])

    def declare(self, labels: Sequence[Label]) -> None:
        self.declared.update(labels)
        self._claim(labels)

    def add(self, tally: Tally) -> Touched:
        """Cannot fail: whoever made the tally has put it through `guards`."""
        slots = self._claim(tally.labels)
        touched = self.cells.add(tally.features, tally.rows, slots[tally.classes], tally.amounts)
        for (name, owner), sums in tally.moments.items():
            column, slot = self.moments.setdefault(name, {}), int(slots[owner])
            column[slot] = column.get(slot, NO_MOMENTS).plus(sums)
            if column[slot] == NO_MOMENTS:
                del column[slot]
            if not column:
                del self.moments[name]
        if tally.vectors and self.vectors:
            self.vectors.add(tally.vectors.in_classes(slots))
        if tally.columns:
            self._count_columns(tally.columns)
        for label, examples, weight in zip(tally.labels, tally.examples, tally.weights, strict=True):
            slot = self.slots[label]
            self.examples[slot] += examples
            self.weights[slot] += weight
            if not self.examples[slot] and label not in self.declared:
                self._free.append(self.slots.pop(label))
        if len(self.slots) != self._sorted:
            self._sort()
        return touched

    def tally(self, rows: I64 | None = None) -> Tally:
        """All the counts; or just the cells of some rows."""
        chosen = self.cells.live_rows() if rows is None else rows
        which, slots, amounts = self.cells.listed(chosen)
        labels = [label for label in self.labels if self.examples[self.slots[label]]]
        labels += [label for label in HIDDEN if label in self.slots]
        taught = [self.slots[label] for label in labels]
        index = np.zeros(len(self.examples), np.uint16)
        index[taught] = np.arange(len(taught))
        features, nothing = self.cells.vocabulary.strings.take(chosen), [0] * len(labels)
        cells = Tally(labels, nothing, nothing, features, which, index[slots], amounts)
        if rows is not None:
            return cells
        vectors = (
            self.vectors.rows.take(np.arange(self.vectors.size)).in_classes(index) if self.vectors else None
        )
        return replace(
            cells,
            examples=[self.examples[slot] for slot in taught],
            weights=[self.weights[slot] for slot in taught],
            moments={
                (name, int(index[slot])): sums
                for name, column in self.moments.items()
                for slot, sums in column.items()
            },
            columns=dict(self.column_examples),
            vectors=vectors,
        )

    def excerpt(self, features: Strings) -> "Counts":
        """A copy that scores and learns like this one, for examples that have only these features."""
        other = copy(self)
        other.cells = self.cells.excerpt(features)
        other.vectors = self.vectors.copy() if self.vectors else None
        other.moments = {name: dict(column) for name, column in self.moments.items()}
        for name in ("slots", "examples", "weights", "declared", "column_examples", "_free"):
            setattr(other, name, copy(getattr(self, name)))
        return other

    def _claim(self, labels: Sequence[Label]) -> U16:
        for label in labels:
            if label not in self.slots:
                if not self._free:
                    self._free.append(len(self.examples))
                    self.examples.append(0)
                    self.weights.append(0)
                self.slots[label] = self._free.pop()
        if len(self.slots) != self._sorted:
            self.cells.widen(len(self.examples))
            self._sort()
        return np.array([self.slots[label] for label in labels], np.uint16)

    def _sort(self) -> None:
        self.labels, self._sorted = sorted(self.slots.keys() - HIDDEN), len(self.slots)
        self.order = np.array([self.slots[label] for label in self.labels], np.int64)
        self.places = {label: place for place, label in enumerate(self.labels)}

    def _count_columns(self, columns: Mapping[tuple[str, str], int]) -> None:
        changed = False
        for column, count in columns.items():
            before = self.column_examples.pop(column, 0)
            if before + count:
                self.column_examples[column] = before + count
            changed |= not (before and before + count)
        if changed:
            declared = {name: column.type for name, column in self.spec.columns.items()}
            self.columns = declared | dict(sorted(self.column_examples.keys()))
