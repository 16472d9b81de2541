"""A spec with its leave-one-out scores, and how two of them are compared."""

import math
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import I64, F64x2
from bayeskeep.spec import Spec


class Trial(NamedTuple):
    spec: Spec
    scores: F64x2  # by example and class
    truth: I64

    @property
    def accuracy(self) -> float:
        return float((self.scores.argmax(axis=1) == self.truth).mean())

    def clearly_beats(self, other: "Trial") -> bool:
        """By more than the noise in the other's number of mistakes."""
        size = len(self.truth)
        return (self.accuracy - other.accuracy) * size >= max(math.sqrt((1 - other.accuracy) * size), 0.999)

    @property
    def merit(self) -> float:
        """Accuracy, in which a near thing counts in part: a search then follows trends, not single rows."""
        own, rivals = (np.arange(len(self.truth)), self.truth), np.maximum(self.scores, -1e9)
        margins = rivals[own]
        rivals[own] = -np.inf
        margins -= rivals.max(axis=1)
        return float(0.5 + 0.5 * np.tanh(margins / (0.1 * np.median(abs(margins)) + 1e-12)).mean())
