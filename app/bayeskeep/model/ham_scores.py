"""How a model scored good mail just before it learned it, and so how much of it a threshold would flag."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bayeskeep.arrays.compiled import F64
from bayeskeep.spec import Frozen

WINDOW = 5000  # the latest scores: five of them are as rare as one in a thousand
FEWEST = 100  # scores, before anything is concluded from them
_TAIL = 20  # the highest scores, to which a curve is fitted: the top two or three alone are mostly luck
_AROUND, _RIGHT = 20, 15  # a score is fair if, of so many on each side of it, so many were right
_CLEARLY_HAM = -1.5  # log odds
_BLATANT = 6.0  # higher log odds count as this, so that one wrong label weighs little
_OUTGROWN = 10  # a model that knew this many times less spam says little about today's

_ROW = np.dtype([("odds", np.float64), ("mark", np.int64), ("spam", np.int64)])


class HamScore(NamedTuple):
    odds: Annotated[float, Field(ge=-1e6, le=_BLATANT)]  # the log odds of spam
    mark: Annotated[int, Field(ge=0, lt=2**32)]  # finds it again, if its example is taken back
    spam: Annotated[int, Field(ge=0, lt=2**62)]  # how many examples of spam the model had

    @classmethod
    def of(cls, odds: float, mark: int, spam: int) -> "HamScore":
        return cls(round(min(max(odds, -1e6), _BLATANT), 3), mark, spam)


class StoredHamScores(Frozen):
    fair: list[HamScore] = Field(max_length=WINDOW)
    latest: list[HamScore] = Field(max_length=2 * _AROUND)


class Tail(NamedTuple):
    """The scores, highest first. The top ones fall off exponentially (Davison and Smith, 1990)."""

    scores: F64

    def odds_passed_by(self, share: float) -> float:
        """The log odds that this share of good mail exceeds."""
        if share >= self._top:
            return float(np.quantile(self.scores, 1 - share))
        return float(self.scores[_TAIL]) + self._spread * math.log(self._top / share)

    def share_above(self, odds: float) -> float:
        if odds < self.scores[_TAIL]:
            return float(np.mean(self.scores > odds))
        return self._top * math.exp((self.scores[_TAIL] - odds) / self._spread)

    @property
    def _top(self) -> float:
        return _TAIL / len(self.scores)

    @property
    def _spread(self) -> float:
        return max(float(self.scores[:_TAIL].mean() - self.scores[_TAIL]), 1e-3)


class HamScores:
    """It never changes, so a revision's answers can go on using it while the model learns.

    Many people teach only mistakes, which say nothing of how most good mail scores. So a score waits among
    the `latest`, and counts only if the model was mostly right both before it and after it.
    """

    def __init__(self, fair: NDArray[np.void], latest: list[HamScore]) -> None:
        self._fair, self._latest = fair, latest

    @classmethod
    def of(cls, stored: StoredHamScores | None = None) -> "HamScores":
        return cls(np.array(stored.fair if stored else [], _ROW), stored.latest if stored else [])

    def __len__(self) -> int:
        return len(self._fair)

    @cached_property
    def tail(self) -> Tail | None:
        return Tail(np.sort(self._fair["odds"])[::-1]) if len(self) >= FEWEST else None

    def stored(self) -> StoredHamScores | None:
        if not (len(self) or self._latest):
            return None
        return StoredHamScores(fair=self._fair.tolist(), latest=self._latest)

    def plus(self, scores: Sequence[HamScore], spam: int) -> "HamScores":
        """`spam` is how many examples of it the model has now."""
        line = [*self._latest, *scores]
        right = [score.odds < _CLEARLY_HAM for score in line]
        settled = [
            line[at]
            for at in range(_AROUND, len(line) - _AROUND)
            if min(sum(right[at - _AROUND : at]), sum(right[at + 1 : at + 1 + _AROUND])) >= _RIGHT
        ]
        fair = np.concatenate([self._fair, np.array(settled, _ROW)])[-WINDOW:]
        current = fair["spam"] >= spam / _OUTGROWN
        # Old scores leave as new ones come, or all at once: teaching missed spam must not wear them away.
        return HamScores(fair[current] if settled or not current.any() else fair, line[-2 * _AROUND :])

    def without(self, marks: Collection[int]) -> "HamScores":
        """Marks are short, so now and then an innocent score goes too. That leaves the sample fair."""
        fair = self._fair[~np.isin(self._fair["mark"], list(marks))]
        return HamScores(fair, [score for score in self._latest if score.mark not in marks])
