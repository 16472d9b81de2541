"""Multinomial Naive Bayes: P(f | c) = (n_fc + alpha) / (n_c + alpha · V).

Taken column by column, with one token in each, this is also categorical Naive Bayes.
"""

import math
from functools import cached_property

import numpy as np

from bayeskeep.arrays.compiled import F64, I64, F64x2, U32x2, kernel
from bayeskeep.bayes.cells import span
from bayeskeep.bayes.kinds.linear import Linear
from bayeskeep.bayes.tally import UNIT


class Multinomial(Linear):
    def weigh(self, rows: I64) -> None:
        _weigh(rows, self.cells.heads, self.cells.counts, self.settings.alpha, self.weights)

    @cached_property
    def per_token(self) -> F64x2:
        alpha, sizes = self.settings.alpha, np.maximum(self.vocabulary_sizes, 1)[:, None]
        return np.ascontiguousarray(-np.log(self.cells.totals() / alpha + sizes))


@kernel
def _weigh(rows: I64, heads: U32x2, counts: I64, alpha: float, weights: F64) -> None:
    for row in rows:
        start, end = span(heads, row)
        for cell in range(start, end):
            weights[cell] = math.log(1 + counts[cell] / (UNIT * alpha))
