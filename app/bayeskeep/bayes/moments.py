"""Exact sums for numeric columns.

Running means and variances lose the small values once a huge one has been added, and never get them
back. Python's integers lose nothing, so an outlier can be unlearned.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import F64

VALUE_BITS = 256  # every float above 1e-61 is a whole number of these units
WEIGHT_BITS = 64
WHOLE_WEIGHT = 1 << WEIGHT_BITS


def in_units(values: F64, bits: int) -> list[int]:
    return list(map(int, np.ldexp(values, bits).tolist()))


class Sums(NamedTuple):
    """Σw, Σwx and Σwx²."""

    weight: int = 0
    first: int = 0
    second: int = 0

    def plus(self, other: "Sums", sign: int = 1) -> "Sums":
        return Sums(self[0] + sign * other[0], self[1] + sign * other[1], self[2] + sign * other[2])

    @property
    def mean(self) -> float:
        return self.first / (self.weight << VALUE_BITS)

    @property
    def variance(self) -> float:
        return (self.weight * self.second - self.first**2) / (self.weight**2 << 2 * VALUE_BITS)

    @property
    def possible(self) -> bool:
        """Whether some set of values has these sums."""
        if self.weight == 0:
            return not any(self)
        largest = self.weight << 2 * (VALUE_BITS + 333)  # 2**333 is just above limits.MAGNITUDE
        return self.weight > 0 and self.first**2 <= self.weight * self.second and 0 <= self.second <= largest


class Moments(NamedTuple):
    """One column in one class. scikit-learn takes its variance floor from the data without weights."""

    weighted: Sums = Sums()
    plain: Sums = Sums()

    @classmethod
    def of(cls, values: F64, weights: Sequence[int]) -> "Moments":
        xs = in_units(values, VALUE_BITS)
        squares = [x * x for x in xs]
        weighted = Sums(
            sum(weights), sum(map(int.__mul__, weights, xs)), sum(map(int.__mul__, weights, squares))
        )
        return cls(weighted, Sums(len(xs), sum(xs), sum(squares)))

    def plus(self, other: "Moments", sign: int = 1) -> "Moments":
        return Moments(self.weighted.plus(other.weighted, sign), self.plain.plus(other.plain, sign))

    @property
    def possible(self) -> bool:
        return (
            self.weighted.possible and self.plain.possible and bool(self.weighted[0]) == bool(self.plain[0])
        )


NO_MOMENTS = Moments()
