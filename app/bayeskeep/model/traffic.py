"""A sample of the inputs that a model is asked about, and how it has moved."""

import threading
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeskeep.arrays.compiled import I64, F64x2
from bayeskeep.bayes.signals import WINNER
from bayeskeep.model.evidence import INPUT, NO_CLASS, Rows, code_of, rows_of
from bayeskeep.spec import Label

SAMPLE = 1000  # inputs: enough to know a share to about a point
NO_INPUTS = np.empty(0, INPUT)
_GATHERED = 128  # batches that wait to be made into rows
_FEWEST = 200  # inputs on each side, before two samples are compared
_RARE = 0.15  # the least familiar, or closest, share of the usual inputs. New topics mostly fall among them
_FAMILIAR = 0.9  # an input that is more familiar than this is never among them
_CLEAR = 3.7  # standard errors. The samples are compared many times, so luck must be rare
_MOVED = 0.15  # the least distance between two mixes that matters: two even classes go to 70% and 30%


class Traffic(NamedTuple):
    """It never changes, so a revision's answers can go on using it."""

    recent: Rows = NO_INPUTS
    usual: Rows = NO_INPUTS  # what the recent inputs are compared with

    def plus(self, inputs: Rows, taught: bool) -> "Traffic":
        """Older inputs become the usual only while the model is `taught`, so a warning lasts until then."""
        line = np.concatenate([self.recent, inputs])
        older = line[:-SAMPLE] if taught else line[:-SAMPLE][: SAMPLE - len(self.usual)]
        return Traffic(line[-SAMPLE:].copy(), np.concatenate([self.usual, older])[-SAMPLE:].copy())

    def worth_keeping(self, inputs: Rows) -> Rows:
        """Those of the inputs that `plus` would keep, of a model that is not taught."""
        return np.concatenate([inputs[:-SAMPLE][: SAMPLE - len(self.usual)], inputs[-SAMPLE:]])

    def renamed(self, names: Mapping[Label, Label | None]) -> "Traffic":
        """None stands for a class that has gone."""
        recent, usual = self.recent.copy(), self.usual.copy()
        for old, new in names.items():
            for answers in (recent["answer"], usual["answer"]):
                answers[answers == code_of(old)] = NO_CLASS if new is None else code_of(new)
        return Traffic(recent, usual)

    def outdated(self) -> "Traffic":
        """For a model that was tuned again: its margins are on another scale."""
        recent, usual = self.recent.copy(), self.usual.copy()
        recent["margin"] = usual["margin"] = np.nan
        return Traffic(recent, usual)

    def warnings(self, classes: Sequence[Label]) -> list[str]:
        """The latest inputs show a sudden change first, and all the recent ones a slight one."""
        for recent in (self.recent, self.recent[-SAMPLE // 2 :]):
            harder = _less_familiar(recent, self.usual) or _closer(recent, self.usual)
            found = harder, _other_mix(recent, self.usual, classes)
            if any(found):
                return [f"The traffic has drifted: {each}" for each in found if each]
        return []


def _less_familiar(recent: Rows, usual: Rows) -> str | None:
    shares = _more_low(recent["familiarity"], usual["familiarity"], _FAMILIAR)
    return shares and f"{shares[0]:.0%} of the recent inputs are unfamiliar or nearly so, {_since(shares[1])}"


def _closer(recent: Rows, usual: Rows) -> str | None:
    """A young model's margins say little, and its answers name no class."""
    margins = (
        rows["margin"][(rows["answer"] != NO_CLASS) & ~np.isnan(rows["margin"])] for rows in (recent, usual)
    )
    shares = _more_low(next(margins), next(margins), np.inf)
    return shares and f"{shares[0]:.0%} of the recent answers are close or nearly so, {_since(shares[1])}"


def _since(before: float) -> str:
    return f"where {before:.0%} used to be. There may be new topics: teach the inputs that were not sure."


def _more_low(recent: NDArray[Any], usual: NDArray[Any], highest: float) -> tuple[float, float] | None:
    """The shares of low values now and before, if that has clearly risen."""
    if min(len(recent), len(usual)) < _FEWEST:
        return None
    edge = min(np.quantile(usual.astype(float), _RARE), highest)
    now, before = (float(np.mean(values < edge)) for values in (recent, usual))
    both = (now + before) / 2
    luck = np.sqrt(both * (1 - both) * (1 / len(recent) + 1 / len(usual)))
    return (now, before) if now - before > _CLEAR * luck else None


def _other_mix(recent: Rows, usual: Rows, classes: Sequence[Label]) -> str | None:
    """By Pearson's test of two samples."""
    codes = np.array([*map(code_of, classes)], np.int64)
    table = np.array([np.bincount(rows["answer"], minlength=0x10000)[codes] for rows in (recent, usual)])
    sizes = table.sum(axis=1)
    if sizes.min() < _FEWEST:
        return None
    (now, before), both = table / sizes[:, None], table.sum(axis=0) / sizes.sum()
    distance, free = ((now - before) ** 2 / np.maximum(both, 1e-12)).sum(), np.count_nonzero(both) - 1
    luck = (1 / sizes).sum()
    if distance - free * luck <= max(_CLEAR * np.sqrt(2 * free + 10) * luck, _MOVED):
        return None
    most = int((now - before).argmax())
    return (
        f"the mix of classes has moved, and {classes[most]!r} is the answer to {now[most]:.0%} of the recent "
        f"inputs, where it was to {before[most]:.0%}."
    )


def sampled(signals: F64x2, lengths: I64, codes: Sequence[int]) -> Rows:
    """The traffic of some answers. A large batch may be sorted, so it is shuffled and cut short."""
    if len(lengths) > SAMPLE:
        some = np.random.default_rng(0).permutation(len(lengths))[: 2 * SAMPLE]
        signals, lengths = signals[some], lengths[some]
    rows = rows_of(INPUT, signals, lengths)
    rows["answer"] = np.array(codes)[signals[:, WINNER].astype(np.int64)]
    return rows


class Noted:
    """The latest inputs that this process has answered, and has not stored yet.

    Making a row costs as much as a short prediction, so small batches wait and are made into rows together.
    """

    def __init__(self) -> None:
        self._rows, self._lock = NO_INPUTS, threading.Lock()
        self._waiting: list[tuple[F64x2, I64, Sequence[int]]] = []

    def __len__(self) -> int:
        return len(self._rows) + sum(len(lengths) for _, lengths, _ in self._waiting)

    def add(self, signals: F64x2, lengths: I64, codes: Sequence[int]) -> None:
        self._waiting.append((signals, lengths, codes))
        if len(self._waiting) >= _GATHERED or len(lengths) >= _GATHERED:
            self.inputs()

    def inputs(self, take: bool = False) -> Rows:
        """With `take`, they are then forgotten."""
        with self._lock:
            waiting, self._waiting, parts = self._waiting, [], [self._rows]
            for _, alike in groupby(waiting, lambda batch: id(batch[2])):
                signals, lengths, codes = zip(*alike, strict=True)
                parts.append(sampled(np.concatenate(signals), np.concatenate(lengths), codes[0]))
            rows = np.concatenate(parts)[-2 * SAMPLE :] if waiting else self._rows
            self._rows = NO_INPUTS if take else rows
        return rows
