"""Gaussian Naive Bayes: in each class, each column is normal with that class's mean and variance.

Real numbers have outliers, to which a normal curve gives any amount of evidence. With `bounded_numbers`, a
class that is `gap` behind a column's best class loses `bound · tanh(gap / bound)` in that column.
"""

import math
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, F64x2, kernel
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.moments import Moments
from bayeskeep.bayes.signals import NO_NEARNESS, Nearness

_LEAST_VARIANCE, _MOST_DISTANCE = 1e-300, 1e300  # these keep every score finite
_PULL = 5  # in a mix, how many values the classes' common variance counts as. Any from 2 to 15 did as well
BOUND = 4.0
_FAR = 4.0  # standard deviations from a class's mean, at which a value is half familiar


class Normals(NamedTuple):
    names: list[str]
    means: F64x2  # by slot and column
    variances: F64x2


class Gaussian(Kind):
    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        self._known: dict[tuple[str, int], tuple[Moments, float, float]] = {}  # dividing big integers is slow

    def likelihoods(self, batch: Batch) -> F64x2:
        return self.scored(batch)[0]

    def scored(self, batch: Batch) -> tuple[F64x2, Nearness]:
        scores, nearness = self._summed(self._values(batch), batch.bags.size, apart=False)
        return scores, Nearness(nearness, float(np.count_nonzero(self._weights)))

    def added_to(self, scores: F64x2, batch: Batch) -> tuple[F64x2, Nearness]:
        """For a kind that has numbers among other columns."""
        if not batch.numbers:
            return scores, NO_NEARNESS
        own, near = self.scored(batch)
        return scores + own, near

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        values = self._values(one)
        given = ~np.isnan(values[0])
        names = [name for name, has in zip(self.normals.names, given, strict=True) if has]
        return names, self._summed(values, len(given), apart=True)[0][given]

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
        return np.ascontiguousarray(np.array(columns, float).reshape(len(columns), len(nothing)).T)

    def _summed(self, values: F64x2, size: int, apart: bool) -> tuple[F64x2, F64x2]:
        scores, nearness = np.zeros((2, size, len(self.taught)))
        bound = BOUND if self.counts.spec.bounded_numbers else math.inf
        curves = self.normals.means, self.normals.variances, self._log_widths, self._weights, self.taught
        _sum_densities(values, *curves, bound, apart, np.empty(len(self.taught)), scores, nearness)
        return scores, nearness

    @cached_property
    def _log_widths(self) -> F64x2:
        return np.log(2 * np.pi * self.normals.variances)

    @cached_property
    def _weights(self) -> F64:
        declared = self.counts.spec.columns
        return np.array([declared[name].weight if name in declared else 1.0 for name in self.normals.names])


@kernel
def _sum_densities(
    values: F64x2, means: F64x2, variances: F64x2, log_widths: F64x2, weights: F64, taught: F64,
    bound: float, apart: bool, logs: F64, scores: F64x2, nearness: F64x2,
) -> None:  # fmt: skip
    """With `apart`, there is one example, and the scores have a row for each column."""
    for example in range(len(values)):
        given = 0.0
        for column in range(len(weights)):
            value, best, row = values[example, column], -math.inf, column if apart else example
            if math.isnan(value) or not weights[column]:
                continue
            given += 1
            for slot in range(len(logs)):
                distance = min((value - means[slot, column]) ** 2 / variances[slot, column], _MOST_DISTANCE)
                logs[slot] = -0.5 * (log_widths[slot, column] + distance)
                nearness[row, slot] += 1 / (1 + (distance / _FAR**2) ** 2)
                best = max(best, logs[slot] + taught[slot])
            for slot in range(len(logs)):
                log = logs[slot] if math.isinf(bound) else bound * math.tanh((logs[slot] - best) / bound)
                scores[row, slot] += weights[column] * log
        for slot in range(0 if apart else len(logs)):
            nearness[example, slot] /= given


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
