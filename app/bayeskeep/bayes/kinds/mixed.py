"""Columns of every type in one model: categories, bins and text are counted, other numbers are Gaussian."""

from functools import cached_property

import numpy as np

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, F64x2
from bayeskeep.bayes.cells import FIELD_OF, Touched
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.gaussian import Gaussian
from bayeskeep.bayes.kinds.multinomial import Multinomial


class Mixed(Multinomial):
    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        self.gaussian = Gaussian(counts)

    def refresh(self, touched: Touched) -> None:
        super().refresh(touched)
        self.gaussian.refresh(touched)

    def likelihoods(self, batch: Batch) -> F64x2:
        features, values, bounds = batch.bags
        rows = self.cells.vocabulary.find(features)
        weights = np.ones(len(rows))
        weights[rows >= 0] = self._column_weights[self.cells.heads[rows[rows >= 0], FIELD_OF]]
        scores = self.summed(rows, values * weights, bounds)
        return scores + self.gaussian.likelihoods(batch) if batch.numbers else scores

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        (features, counted), (columns, summed) = super().parts(one), self.gaussian.parts(one)
        return features + columns, np.concatenate([counted, summed])

    @cached_property
    def _column_weights(self) -> F64:
        declared = self.counts.spec.columns
        return np.array(
            [declared[name].weight if name in declared else 1.0 for name in self.cells.field_names()]
        )
