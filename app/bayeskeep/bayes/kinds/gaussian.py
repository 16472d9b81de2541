"""Gaussian Naive Bayes: in each class, each column is normal with that class's mean and variance."""

from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64x2
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.moments import Moments

_LEAST_VARIANCE, _MOST_DISTANCE = 1e-300, 1e300  # these keep every score finite


class Normals(NamedTuple):
    names: list[str]
    means: F64x2  # by slot and column
    variances: F64x2


class Gaussian(Kind):
    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        self._known: dict[tuple[str, int], tuple[Moments, float, float]] = {}  # dividing big integers is slow

    def likelihoods(self, batch: Batch) -> F64x2:
        scores = np.zeros((batch.bags.size, len(self.counts.examples)))
        values = self._values(batch)
        for slot in range(scores.shape[1]):
            scores[:, slot] = self._densities(values, slot).sum(axis=1)
        return scores

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        values = self._values(one)
        given = ~np.isnan(values[0])
        names = [name for name, has in zip(self.normals.names, given, strict=True) if has]
        return names, self._densities(values, slice(None)).T[given]

    @cached_property
    def normals(self) -> Normals:
        """A column with one value throughout tells nothing, and is left out.

        A class that has no value in a column is given the column's overall mean and variance.
        """
        pooled = {name: reduce(Moments.plus, column.values()) for name, column in self.counts.moments.items()}
        spreads = {name: sums.plain.variance for name, sums in pooled.items()}
        names = sorted(name for name, spread in spreads.items() if spread > 0)
        means, variances = np.empty((2, len(self.counts.examples), len(names)))
        known = {}
        for place, name in enumerate(names):
            means[:, place], variances[:, place] = pooled[name].weighted.mean, spreads[name]
            for slot, sums in self.counts.moments[name].items():
                entry = self._known.get((name, slot))
                if entry is None or entry[0] is not sums:
                    entry = sums, sums.weighted.mean, sums.weighted.variance
                known[name, slot] = _, means[slot, place], variances[slot, place] = entry
        self._known = known
        # scikit-learn's floor follows the widest column, so that one timestamp drowns all the others.
        own = np.array([spreads[name] for name in names])
        floor = self.settings.var_smoothing * (own if self.counts.spec.calibrated else own.max(initial=0))
        return Normals(names, means, np.maximum(variances + floor, _LEAST_VARIANCE))

    def _values(self, batch: Batch) -> F64x2:
        nothing = np.full(batch.bags.size, np.nan)
        columns = [batch.numbers.get(name, nothing) for name in self.normals.names]
        return np.array(columns).reshape(len(columns), len(nothing)).T

    def _densities(self, values: F64x2, slot: int | slice) -> F64x2:
        names, means, variances = self.normals
        with np.errstate(over="ignore"):
            distances = np.minimum((values - means[slot]) ** 2 / variances[slot], _MOST_DISTANCE)
        densities = np.where(np.isnan(values), 0.0, -0.5 * (np.log(2 * np.pi * variances[slot]) + distances))
        if declared := self.counts.spec.columns:
            densities *= [declared[name].weight if name in declared else 1.0 for name in names]
        return densities
