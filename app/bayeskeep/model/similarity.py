"""The examples most like an input.

Counted features are compared by their cosine, each weighted by how rare it is in the model. A column of
measurements adds how close the two values are, in units of the column's spread.
"""

import heapq
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import scipy  # its parts load when they are first used

from bayeskeep.arrays.bags import Bags
from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, F64x2
from bayeskeep.arrays.vocabulary import Vocabulary
from bayeskeep.bayes.moments import Moments
from bayeskeep.model.entries import Entry
from bayeskeep.model.model import Model

_RARE = 2.5  # examples


def most_similar(
    model: Model, inputs: Sequence[Any], groups: Iterable[Sequence[Entry]], top: int, skip_rare: bool = False
) -> list[list[tuple[float, int]]]:
    """For each input, similarities above 0 and up to 1, with their keys. Ties go to earlier groups.

    `skip_rare` leaves out what only an example or two have, such as a payment's reference.
    """
    columns = model.counts.columns
    best: list[list[tuple[float, int]]] = [[] for _ in inputs]
    if not inputs:
        return best
    asked = _Inputs(model, model.reader.read(inputs, columns), skip_rare)
    for group in groups:
        likeness = asked.likeness(model.reader.read([entry.input for entry in group], columns))
        for mine, row in zip(best, likeness, strict=True):
            places = np.argsort(-row, kind="stable")[:top].tolist()
            found = [(float(row[place]), group[place].key) for place in places if row[place] > 0]
            mine[:] = heapq.nlargest(top, [*mine, *found], key=lambda pair: pair[0])
    return best


class _Inputs:
    def __init__(self, model: Model, batch: Batch, skip_rare: bool) -> None:
        self._skip_rare = skip_rare
        self._model, self._batch, self._vocabulary = model, batch, Vocabulary()
        model.prepare_for([batch])
        bags = batch.bags
        rows = self._vocabulary.intern(bags.features)
        self._matrix = scipy.sparse.csr_array(
            (self._unit(bags), (bags.owners, rows)), (bags.size, self._vocabulary.size)
        )
        with model.lock:
            sums = {
                name: reduce(Moments.plus, column.values()).plain
                for name, column in model.counts.moments.items()
            }
            self._spreads = {name: each.variance for name, each in sums.items() if name in batch.numbers}
            self._counted = max(len(model.counts.columns) - len(self._spreads), 1) * bool(len(bags.values))

    def likeness(self, batch: Batch) -> F64x2:
        """By input and example."""
        bags = batch.bags
        rows = self._vocabulary.find(bags.features)
        shared = rows >= 0
        theirs = scipy.sparse.csr_array(
            (self._unit(bags)[shared], (rows[shared], bags.owners[shared])),
            (self._vocabulary.size, bags.size),
        )
        total = (self._matrix @ theirs).toarray() * self._counted
        for name, variance in self._spreads.items():
            gaps = self._batch.numbers[name][:, None] - batch.numbers.get(name, np.full(bags.size, np.nan))
            total += np.nan_to_num(np.exp(-(gaps**2) / max(variance, 1e-300)))
        return np.minimum(total / max(self._counted + len(self._spreads), 1), 1)  # type: ignore[no-any-return]

    def _unit(self, bags: Bags) -> F64:
        with self._model.lock:
            cells = self._model.counts.cells
            totals, whole = (
                cells.row_totals(cells.vocabulary.find(bags.features)),
                self._model.counts.total_examples,
            )
        weights = np.sqrt(bags.values) * np.log(2 + whole / (totals + 1))
        if self._skip_rare:
            weights[totals < _RARE * bags.values] = 0
        norms = np.sqrt(np.bincount(bags.owners, weights**2, bags.size))
        return weights / np.maximum(norms, 1e-300)[bags.owners]  # type: ignore[no-any-return]
