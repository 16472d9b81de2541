"""Multinomial evidence, with each feature weighted by how few classes share it.

With n_c a feature's count in class c, t their sum, k the classes that have it, and N_c a class's total:

    trust      = (Σ_c (n_c / t)²)^concentration · t^0.1
    weight[c]  = trust · log(1 + n_c / alpha)
    factor     = trust · √k
    per_token  = -(size_penalty / √classes) · log(N_c + size_floor · mean N)

The trust stands in for IDF but follows the counts, so nothing is frozen. The floor keeps a tiny class
from winning on words that it has never seen. The prior did not help in cross-validation, and only
decides when no feature is known.
"""

import math
from functools import cached_property

import numpy as np

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64, F64x2, U32x2, kernel
from bayeskeep.arrays.intrinsics import prefetch
from bayeskeep.arrays.vocabulary import AHEAD, grown
from bayeskeep.bayes.cells import HEAD, START, row_total, span
from bayeskeep.bayes.kinds.linear import Linear
from bayeskeep.bayes.tally import UNIT
from bayeskeep.bayes.word_sources import ClassSizes


class Weighted(Linear):
    def weigh(self, rows: I64) -> None:
        self.factors = grown(self.factors, len(self.cells.heads))
        mix = self.counts.spec.mix  # as one of a mix's sources, it has an alpha of its own
        options = mix.word_alpha if mix else self.settings.alpha, self.settings.concentration
        _weigh(rows, self.cells.heads, self.cells.counts, *options, self.weights, self.factors)

    def likelihoods(self, batch: Batch) -> F64x2:
        scores = super().likelihoods(batch)
        if not (known := scores.any(axis=1)).all():
            scores[~known] = self._shares
        return scores

    def lengths(self, batch: Batch, likelihoods: F64x2) -> I64:
        return super().lengths(batch, likelihoods - self._shares[self.counts.order])

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        features, values, _ = one.bags
        return features.texts(), self.summed(
            self.cells.vocabulary.find(features), values, np.arange(len(values) + 1)
        )

    @cached_property
    def sizes(self) -> ClassSizes:
        """By field."""
        classes = int(np.count_nonzero(self.counts.examples))
        return ClassSizes.of(np.ascontiguousarray(self.cells.totals()), classes, self.settings)

    @cached_property
    def per_token(self) -> F64x2:
        return self.sizes.per_token

    @cached_property
    def log_prior(self) -> F64:
        return self.prior() if self.settings.class_prior else self.taught

    @cached_property
    def _shares(self) -> F64:
        return (
            np.zeros(len(self.taught)) if self.settings.class_prior else np.nan_to_num(self.prior(), neginf=0)
        )


@kernel
def _weigh(
    rows: I64, heads: U32x2, counts: I64, alpha: float, concentration: float, weights: F64, factors: F64
) -> None:
    for row in rows:  # a row may come many times, and the common words' rows are the longest
        factors[row] = -1
    for at, row in enumerate(rows):
        if at + 2 * AHEAD < len(rows):
            prefetch(heads, HEAD * rows[at + 2 * AHEAD])
            prefetch(counts, heads[rows[at + AHEAD], START])
            prefetch(weights, heads[rows[at + AHEAD], START])
        start, end = span(heads, row)
        if start == end or factors[row] >= 0:
            continue
        total, squares = row_total(heads, counts, row), 0.0
        for cell in range(start, end):
            squares += (counts[cell] / total) ** 2
        trust = math.exp(concentration * math.log(squares) + 0.1 * math.log(total / UNIT))
        factors[row] = trust * math.sqrt(end - start)
        for cell in range(start, end):
            weights[cell] = trust * math.log(1 + counts[cell] / (UNIT * alpha))
