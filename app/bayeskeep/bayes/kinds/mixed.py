"""Columns of every type in one model: categories, bins and text are counted, other numbers are Gaussian."""

from functools import cached_property

import numpy as np

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, F64x2
from bayeskeep.bayes.cells import FIELD_OF, Touched
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.gaussian import Gaussian
from bayeskeep.bayes.kinds.multinomial import Multinomial
from bayeskeep.bayes.signals import Nearness


class Mixed(Multinomial):
    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        self.gaussian = Gaussian(counts)

    def refresh(self, touched: Touched) -> None:
        super().refresh(touched)
        self.gaussian.refresh(touched)

    def likelihoods(self, batch: Batch) -> F64x2:
        return self.scored(batch)[0]

    def scored(self, batch: Batch) -> tuple[F64x2, Nearness]:
        rows, values, bounds = self.found(batch)
        weights = np.ones(len(rows))
        weights[rows >= 0] = self._column_weights[self.cells.heads[rows[rows >= 0], FIELD_OF]]
        return self.gaussian.added_to(self.summed(rows, values * weights, bounds), batch)

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        (features, counted), (columns, summed) = super().parts(one), self.gaussian.parts(one)
        return features + columns, np.concatenate([counted, summed])

    @cached_property
    def _column_weights(self) -> F64:
        declared = self.counts.spec.columns
        return np.array(
            [declared[name].weight if name in declared else 1.0 for name in self.cells.field_names()]
        )
