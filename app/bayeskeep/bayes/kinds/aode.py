"""Averaged one-dependence estimators (Webb, Boughton and Wang, 2005), for correlated columns.

    P(c, x) = mean over the columns i of  P(c) · P(x_i | c) · Π_j P(x_j | c, x_i)

Each column in turn is the parent of all the others, so a row counts every pair of its values.
"""

from functools import cached_property

import numpy as np

from bayeskeep.arrays.bags import FIELD, Bags, bounds_of
from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import I64, F64x2
from bayeskeep.arrays.strings import Strings
from bayeskeep.bayes.cells import FIELD_OF
from bayeskeep.bayes.kinds.kind import Kind

_FIELD = Strings.of([FIELD])


def _pairs(bags: Bags) -> tuple[Bags, I64, I64]:
    """Every pair within each bag, and where its halves are. Pairs start with FIELD: they are in no column."""
    later = bags.bounds[1:].repeat(bags.lengths) - np.arange(bags.features.size) - 1
    left = np.arange(len(later)).repeat(later)
    right = left + 1 + np.arange(len(left)) - bounds_of(later)[:-1].repeat(later)
    marked = bags.features.prefixed(_FIELD, np.zeros(len(later), np.int64))
    pairs = marked.take(right).prefixed(marked, left)
    return Bags(pairs, np.ones(len(left)), bounds_of(bags.lengths * (bags.lengths - 1) // 2)), left, right


class Aode(Kind):
    @staticmethod
    def counted(batch: Batch) -> Batch:
        return batch._replace(bags=Bags.side_by_side([batch.bags, _pairs(batch.bags)[0]]))

    def likelihoods(self, batch: Batch) -> F64x2:
        # A few hundred thousand pair counts at a time, however many classes and columns there are.
        step = max(1, 500_000 // (len(self.counts.examples) * max(len(self.counts.columns), 1) ** 2))
        everyone = np.arange(batch.bags.size)
        return np.concatenate(
            [self._averaged(batch.bags.take(everyone[at : at + step])) for at in everyone[::step]]
        )

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        """The average does not split into parts, so each column is given what the score loses without it."""
        features, size = one.bags.features, one.bags.features.size
        others = np.flatnonzero(~np.eye(size, dtype=bool)) % max(size, 1)
        without = Bags(features.take(others), np.ones(len(others)), bounds_of([size - 1] * size))
        if not size:
            return [], np.empty((0, len(self.counts.examples)))
        return features.texts(), self.likelihoods(one) - self.likelihoods(Batch(without))

    def _averaged(self, bags: Bags) -> F64x2:
        alpha, cells = self.settings.alpha, self.cells
        rows = cells.vocabulary.find(bags.features)
        known = np.flatnonzero(cells.row_totals(rows) > 0)  # a value never seen is left out
        bags = Bags(bags.features.take(known), bags.values[known], known.searchsorted(bags.bounds))
        single, fields = cells.dense(rows[known]), cells.heads[rows[known], FIELD_OF]
        smoothing, given = alpha * cells.sizes[fields, None], self._given[fields]
        scores = np.log((single + alpha) / (cells.totals()[fields] + smoothing))
        pairs, left, right = _pairs(bags)
        together = cells.dense(cells.vocabulary.find(pairs.features)) + alpha
        for parent, child in ((left, right), (right, left)):
            terms = np.log(together / (single[parent] * given[child] + smoothing[child]))
            for slot in range(scores.shape[1]):
                scores[:, slot] += np.bincount(parent, terms[:, slot], len(scores))
        out, some = np.zeros((bags.size, scores.shape[1])), bags.lengths > 0
        if some.any():
            out[some] = np.logaddexp.reduceat(scores, bags.bounds[:-1][some]) - np.log(
                bags.lengths[some, None]
            )
        return out

    @cached_property
    def _given(self) -> F64x2:
        """The share of each class's rows that have each column, by field and slot."""
        return self.cells.totals() / np.maximum(self.counts.class_weights(), 1e-300)
