"""Gaussian Naive Bayes: in each class, each column is normal with that class's mean and variance."""

from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, F64x2
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.moments import Moments

_LEAST_VARIANCE, _MOST_DISTANCE = 1e-300, 1e300  # these keep every score finite
_PULL = 5  # in a mix, how many values the classes' common variance counts as. Any from 2 to 15 did as well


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
        sizes, means, variances = np.zeros((3, len(self.counts.examples), len(names)))
        known = {}
        for place, name in enumerate(names):
            means[:, place], variances[:, place] = pooled[name].weighted.mean, spreads[name]
            for slot, sums in self.counts.moments[name].items():
                entry = self._known.get((name, slot))
                if entry is None or entry[0] is not sums:
                    entry = sums, sums.weighted.mean, sums.weighted.variance
                known[name, slot] = _, means[slot, place], variances[slot, place] = entry
                sizes[slot, place] = sums.plain.weight
        self._known = known
        if self.counts.spec.mix and names:
            means, variances = _shrunk(sizes, means, variances)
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


def _shrunk(sizes: F64x2, means: F64x2, variances: F64x2) -> tuple[F64x2, F64x2]:
    """A class with few values borrows from the others (empirical Bayes, as in Efron and Morris, 1975).

    Otherwise its first value would be the only one possible, and noise would favour small classes.
    """

    def summed(terms: F64x2) -> F64:
        """Sorted, so that the sum does not depend on which slot a class has."""
        return np.sort(terms, axis=0).cumsum(axis=0)[-1]  # type: ignore[no-any-return]

    shares, free = sizes / summed(sizes), np.maximum(sizes - 1, 0)
    centre = summed(shares * means)
    whole = summed(shares * (variances + (means - centre) ** 2))
    within = (summed(sizes * variances) + whole / 2) / (summed(free) + 1)
    between = np.maximum(whole - within, 0)
    trust = sizes * between / np.maximum(sizes * between + within, _LEAST_VARIANCE)
    own = (sizes * variances + _PULL * within) / (free + _PULL)
    return centre + trust * (means - centre), own + (1 - trust) * between
