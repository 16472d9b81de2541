"""Which answers are sure: as many as can be, such that a target share of them is right.

1. A logistic regression on the readings turns an answer's signals into one number, its rank.
2. An isotonic curve gives the chance that an answer of each rank is right. People mostly teach what was not
   sure, and choosing examples by their signals does not bias such a curve.
3. The curve is averaged over the traffic, from the highest rank down. The cut is the lowest rank at which
   that average, less its error, meets the target.
"""

import math
import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson

from bayeskeep.arrays.compiled import F64, I64, U8, F64x2, inline, kernel
from bayeskeep.bayes.signals import FAMILIARITY, MARGIN
from bayeskeep.model.evidence import READING, SIGNALS, Origin, Rows, is_fair
from bayeskeep.model.traffic import SAMPLE, Traffic

TARGET = 0.95  # the default
AUDITED = 0.025  # of the answers that would be sure

Doubt = Literal["close", "unfamiliar", "too_few_examples", "audit"]
_DOUBTS: tuple[Doubt | None, ...] = (None, "close", "too_few_examples", "unfamiliar")
_SURE, _CLOSE, _TOO_FEW, _UNFAMILIAR = range(4)

_FEWEST, _ENOUGH = 25, 100  # readings: before any answer is sure, and before they say what is familiar
_STRANGEST = 0.02  # the share of the right answers that are unfamiliar all the same
_LEAST, _YOUNG, _MOST = 0.1, 0.5, 0.75  # the familiarity that an input needs: its bounds, and at first
_GENERAL = np.array(
    [0.0, 1.0, 0.0, 2.0, 0.0, 0.0]
)  # the weights of `_terms`, until readings show better ones
_PULL = np.array([1e-3, 3.0, 3.0, 0.5, 10.0, 3.0])
_PICKED = 0.09  # mistakes are passed over only in a run that has next to no right answer
_AGEING = 500  # lessons, after which a reading is mostly of the past
_WORST = 8  # times the target's share of mistakes: the most that any sure answer may risk
_CURVE = (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.92, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995)  # targets
_ROUNDING = 0.005  # of a rank, since the signals are stored in 16 bits


class Cut(NamedTuple):
    """The lowest rank that is sure, and the doubt about those below it."""

    rank: float
    doubt: int


class _Curve(NamedTuple):
    """Step `i` starts at `ranks[i]`."""

    ranks: F64
    accuracy: F64
    variance: F64


class _Choices(NamedTuple):
    """Each cut that could be made, from the highest down."""

    ranks: F64
    accuracy: F64  # of the answers that it makes sure
    error: F64
    last: F64  # the accuracy of the lowest of them


class Gauge:
    """It never changes, and works out what it needs when it is first asked."""

    def __init__(self, readings: Sequence[bytes], traffic: Traffic) -> None:
        self.readings, self.traffic = readings, traffic
        self._cuts: dict[float, Cut] = {}

    def doubts(self, signals: F64x2, lengths: I64, inputs: Any, target: float) -> list[Doubt | None]:
        """None for each answer that is sure."""
        codes = np.empty(len(lengths), np.uint8)
        _judge(signals, lengths, self._weights, self._familiar, *self._cut(target), codes)
        return [
            _DOUBTS[code] or ("audit" if is_audited(inputs[place]) else None)
            for place, code in enumerate(codes.tolist())
        ]

    def report(self, target: float, noted: Rows) -> dict[str, Any]:
        """What to expect of the traffic, with the inputs that have been `noted` since."""
        recent = np.concatenate([self.traffic.recent, noted])[-SAMPLE:]
        inputs = self._population(recent, self.fair[self.fair["origin"] != Origin.REPEAT])
        figures: dict[str, Any] = dict.fromkeys(("accuracy", "reachable", "unfamiliar", "overall_accuracy"))
        figures |= {
            "target": target,
            "share": 0.0,
            "examples": len(self.fair),
            "inputs": len(recent),
            "curve": [],
        }
        if len(self.fair) < _FEWEST or not len(inputs):
            return figures
        ranks, familiar = _terms(inputs) @ self._weights, inputs[:, 1] >= self._familiar
        chances = self._curve.accuracy[self._steps(ranks)]

        def point(target: float) -> dict[str, Any]:
            sure = familiar & (ranks >= self._lowest_cut(target).rank)
            share = round(float(sure.mean()) * (1 - AUDITED), 4)
            accuracy = round(float(chances[sure].mean()), 4) if sure.any() else None
            return {"target": target, "share": share, "accuracy": accuracy}

        choices = self._choices
        return figures | {
            **point(target),
            "curve": [each for each in map(point, sorted({target, *_CURVE})) if each["share"]],
            "reachable": math.floor(1000 * (choices.accuracy - choices.error).max(initial=0)) / 1000,
            "unfamiliar": round(1 - float(familiar.mean()), 4),
            "overall_accuracy": round(float(chances.mean()), 4),
        }

    def is_out_of_reach(self, target: float) -> bool:
        return self._cut(target) == Cut(math.inf, _CLOSE)

    @cached_property
    def fair(self) -> Rows:
        readings = np.frombuffer(b"".join(self.readings), READING)
        return readings[is_fair(readings, _PICKED)]

    def contradictions(self, later: Sequence[bytes]) -> int:
        """How many later readings are fair, and wrong with a margin that is usual for a right answer."""
        margins = self.fair["margin"][self.fair["right"]].astype(float)
        both = np.frombuffer(b"".join([*self.readings, *later]), READING)
        wrong = ~both["right"] & (both["margin"] >= (np.quantile(margins, 0.2) if len(margins) else 0))
        return int((wrong & is_fair(both, _PICKED))[len(self.readings) :].sum())

    def _cut(self, target: float) -> Cut:
        if (cut := self._cuts.get(target)) is None:
            cut = self._lowest_cut(target) if len(self.fair) >= _FEWEST else Cut(math.inf, _TOO_FEW)
            self._cuts = {**self._cuts, target: cut} if len(self._cuts) < 16 else {target: cut}
        return cut

    def _lowest_cut(self, target: float) -> Cut:
        ranks, accuracy, error, last = self._choices
        # Easy inputs must not make room for answers that are little better than a guess.
        met = np.flatnonzero(
            (accuracy - error >= target) & (last >= 1 - _WORST * (1 - target)) & (last >= target / 2)
        )
        if len(met):
            return Cut(float(ranks[met[-1]]) - _ROUNDING, _CLOSE)
        may_be = len(self.fair) < _ENOUGH or (len(self.fair) < SAMPLE and (accuracy + error >= target).any())
        return Cut(math.inf, _TOO_FEW if may_be else _CLOSE)

    @cached_property
    def _choices(self) -> _Choices:
        inputs = self._population(self.traffic.recent, self.fair)
        ranks = np.sort(_terms(inputs[inputs[:, 1] >= self._familiar]) @ self._weights)[::-1]
        steps, sizes = self._steps(ranks), np.arange(1, len(ranks) + 1)
        chances = self._curve.accuracy[steps]
        accuracy = chances.cumsum() / sizes
        # A step that has k of the inputs adds k² times its variance; and the inputs are a sample too.
        earlier = sizes - 1 - np.searchsorted(-steps, -steps)
        variance = ((2 * earlier + 1) * self._curve.variance[steps]).cumsum() / sizes**2
        variance += np.maximum((chances**2).cumsum() / sizes - accuracy**2, 0) / sizes
        ends = np.diff(ranks, append=-np.inf) < 0
        errors = 1 + _ENOUGH / len(self.fair)  # a variance is itself only a guess while the readings are few
        return _Choices(ranks[ends], accuracy[ends], errors * np.sqrt(variance[ends]), chances[ends])

    @staticmethod
    def _population(traffic: Rows, examples: Rows) -> F64x2:
        """The signals of the traffic. Until there is enough of it, the examples stand in."""
        traffic = traffic[~np.isnan(traffic["margin"])]
        parts = [traffic] if len(traffic) >= SAMPLE // 4 else [traffic, examples]
        return np.concatenate([_signals(rows) for rows in parts])

    def _steps(self, ranks: F64) -> I64:
        return np.maximum(self._curve.ranks.searchsorted(ranks + 1e-9, "right") - 1, 0)

    @cached_property
    def _curve(self) -> _Curve:
        ranks, places = np.unique(self._history @ self._all_weights, return_inverse=True)
        sizes, right = (
            np.bincount(places).astype(float),
            np.bincount(places, self.fair["right"]).astype(float),
        )
        sizes[-1] += 1  # an imagined mistake, or the last step would always be perfect
        steps = _pool_violators(ranks, sizes, right)
        sizes, right = sizes[:steps], right[:steps]
        return _Curve(ranks[:steps], right / sizes, (right + 0.5) * (sizes - right + 0.5) / (sizes + 1) ** 3)

    @cached_property
    def _history(self) -> F64x2:
        """The readings' terms, and then how old each is: the same signals meant more or less in the past."""
        lessons = self.fair["origin"] != Origin.TUNING
        since = lessons[::-1].cumsum()[::-1]
        return np.column_stack([_terms(_signals(self.fair)), 1 - np.exp(-since / _AGEING)])

    @cached_property
    def _weights(self) -> F64:
        return self._all_weights[:-1]

    @cached_property
    def _all_weights(self) -> F64:
        """By Newton's method, drawn towards the general weights."""
        if len(self.fair) < _ENOUGH:
            return _GENERAL
        terms, right, weights = self._history, self.fair["right"], np.zeros(len(_GENERAL))
        for _ in range(8):
            chances = 0.5 + 0.5 * np.tanh(terms @ weights / 2)
            slope = (right - chances) @ terms - _PULL * (weights - _GENERAL)
            weights += np.linalg.solve((terms.T * chances * (1 - chances)) @ terms + np.diag(_PULL), slope)
        # A wider margin and a more familiar input are never worse, however a few readings fall.
        return np.maximum(weights, [-np.inf, 0.05, 0, 0, -np.inf, -np.inf])

    @cached_property
    def _familiar(self) -> float:
        """The least familiarity of an input that can be sure."""
        if len(self.fair) < _ENOUGH:
            return _YOUNG
        usual = self.fair["familiarity"][self.fair["right"]].astype(float)
        return float(np.clip(np.quantile(usual, _STRANGEST) - 1e-3, _LEAST, _MOST)) if len(usual) else _YOUNG


def is_audited(input: Any) -> bool:
    """By a hash, so that every replica says the same of an input, every time."""
    if isinstance(input, str):
        data = input.encode("utf-8", "surrogatepass")
    elif isinstance(input, dict):
        data = ascii(sorted(input.items())).encode()
    else:
        data = orjson.dumps(np.asarray(input.data if hasattr(input, "tocoo") else input).astype(str).tolist())
    return zlib.crc32(data) * 0x9E3779B1 & 0xFFFFFFFF < AUDITED * 2**32  # a CRC of like texts is too regular


def _signals(rows: Rows) -> F64x2:
    return np.stack([rows[name] for name in SIGNALS], axis=1, dtype=float)


def _terms(signals: F64x2) -> F64x2:
    terms = np.empty((len(signals), len(_GENERAL) - 1))
    _list_terms(np.ascontiguousarray(signals), terms)
    return terms


@inline
def _terms_of(margin: float, familiarity: float, length: float) -> tuple[float, float, float, float, float]:
    return 1.0, math.log(margin + 0.05), 20 * margin / (margin + 20) / 4, familiarity, math.log1p(length)


@kernel
def _list_terms(signals: F64x2, terms: F64x2) -> None:
    for row in range(len(signals)):
        for place, term in enumerate(_terms_of(signals[row, 0], signals[row, 1], signals[row, 2])):
            terms[row, place] = term


@kernel
def _judge(
    signals: F64x2, lengths: I64, weights: F64, familiar: float, cut: float, doubt: int, out: U8
) -> None:
    for row in range(len(out)):
        rank, familiarity = 0.0, signals[row, FAMILIARITY]
        for place, term in enumerate(_terms_of(signals[row, MARGIN], familiarity, float(lengths[row]))):
            rank += weights[place] * term
        out[row] = _UNFAMILIAR if familiarity < familiar else _SURE if rank >= cut else doubt


@kernel
def _pool_violators(ranks: F64, sizes: F64, right: F64) -> int:
    """Isotonic regression in place (Ayer and others, 1955): it pools neighbours until the accuracy rises."""
    steps = 0
    for at in range(len(ranks)):
        ranks[steps], sizes[steps], right[steps] = ranks[at], sizes[at], right[at]
        while steps and right[steps - 1] * sizes[steps] >= right[steps] * sizes[steps - 1]:
            sizes[steps - 1] += sizes[steps]
            right[steps - 1] += right[steps]
            steps -= 1
        steps += 1
    return steps
