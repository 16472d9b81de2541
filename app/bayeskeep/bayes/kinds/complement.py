"""Complement Naive Bayes (Rennie et al., 2003): a class scores by how badly all the others fit.

    score[c] = -Σ_f x_f · log((n_f - n_fc + alpha) / (n - n_c + alpha · V))

The term `-x_f · log(n_f + alpha)` is the same for every class, and is left out.
"""

import math
from functools import cached_property

import numpy as np

from bayeskeep.arrays.compiled import F64, I64, F64x2, U32x2, kernel
from bayeskeep.bayes.cells import row_total, span
from bayeskeep.bayes.kinds.linear import Linear
from bayeskeep.bayes.tally import UNIT


class Complement(Linear):
    def weigh(self, rows: I64) -> None:
        _weigh(rows, self.cells.heads, self.cells.counts, self.settings.alpha, self.weights)

    @cached_property
    def per_token(self) -> F64x2:
        units = [self.cells.units_in(slot) for slot in range(len(self.counts.examples))]
        total = sum(units)
        others = np.array([[(total - own) / UNIT for own in units]])
        return np.log(others + self.settings.alpha * max(int(self.vocabulary_sizes[0]), 1))  # type: ignore[no-any-return]

    @cached_property
    def log_prior(self) -> F64:
        return self.taught  # as in scikit-learn, the prior plays no part


@kernel
def _weigh(rows: I64, heads: U32x2, counts: I64, alpha: float, weights: F64) -> None:
    for row in rows:
        total = row_total(heads, counts, row)
        start, end = span(heads, row)
        for cell in range(start, end):
            weights[cell] = math.log((total / UNIT + alpha) / ((total - counts[cell]) / UNIT + alpha))
