"""Scoring for kinds whose log likelihood is a weighted sum of the features' values.

    score[c] = Σ_f x_f · (weight[f, c] + factor[f] · per_token[c])

`log(n + alpha) = log(alpha) + log1p(n / alpha)`, so only cells with a count have a weight. A weight
depends on nothing outside its row, so a lesson refreshes only the rows that it touches.
"""

from functools import cached_property

import numpy as np

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64, U16, F64x2, U32x2, inline, kernel
from bayeskeep.arrays.intrinsics import prefetch
from bayeskeep.arrays.vocabulary import AHEAD, grown
from bayeskeep.bayes.cells import FIELD_OF, HEAD, Touched, span
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.kind import Kind


class Linear(Kind):
    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        self.weights = np.zeros(len(self.cells.counts))  # beside the cells' pool
        self.factors = np.zeros(0)  # by row; while it is empty, every factor is 1
        self.weigh(self.cells.live_rows())

    def weigh(self, rows: I64) -> None:
        """Work out the weights of these rows."""
        raise NotImplementedError

    @cached_property
    def per_token(self) -> F64x2:
        """By field and slot."""
        raise NotImplementedError

    def refresh(self, touched: Touched) -> None:
        super().refresh(touched)
        self.reweigh(touched)

    def reweigh(self, touched: Touched) -> None:
        self.weights = grown(self.weights, len(self.cells.counts))
        self.weigh(touched.rows)

    def likelihoods(self, batch: Batch) -> F64x2:
        return self.summed(*self.found(batch))

    def summed(self, rows: I64, values: F64, bounds: I64) -> F64x2:
        scores = np.zeros((len(bounds) - 1, len(self.counts.examples)))
        table = self.cells.heads, self.cells.slots, self.weights, self.factors, self.per_token
        _accumulate(rows, values, bounds, *table, self.fixed_columns > 0, scores)
        return scores


@inline
def _add_scaled(scores: F64, scale: float, weights: F64) -> None:
    for slot in range(len(scores)):
        scores[slot] += scale * weights[slot]


@kernel
def _accumulate(
    rows: I64, values: F64, bounds: I64,
    heads: U32x2, slots: U16, weights: F64, factors: F64, per_token: F64x2, all_known: bool, out: F64x2,
) -> None:  # fmt: skip
    """A word never seen is left out. With `all_known`, a feature without counts is a column of zeros."""
    for example in range(len(bounds) - 1):
        scores, field, mass = out[example], 0, 0.0
        for i in range(bounds[example], bounds[example + 1]):
            if i + 2 * AHEAD < len(rows) and len(heads):
                far, near = max(rows[i + 2 * AHEAD], 0), max(rows[i + AHEAD], 0)
                prefetch(heads, HEAD * far)
                prefetch(factors, far)
                first, last = span(heads, near)
                prefetch(slots, first)
                prefetch(weights, first)
                prefetch(weights, (first + last) >> 1)
                prefetch(weights, last - 1)
            row, value = rows[i], values[i]
            start, end = span(heads, row) if row >= 0 else (0, 0)
            if start == end:
                mass += value * all_known
                continue
            if heads[row, FIELD_OF] != field:
                _add_scaled(scores, mass, per_token[field])
                field, mass = heads[row, FIELD_OF], 0.0
            mass += value * factors[row] if len(factors) else value
            if end - start == len(scores):
                _add_scaled(scores, value, weights[start:end])
            else:
                for cell in range(np.uint64(start), np.uint64(end)):
                    scores[slots[cell]] += value * weights[cell]
        _add_scaled(scores, mass, per_token[field])
