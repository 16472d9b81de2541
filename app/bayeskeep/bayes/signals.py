"""What, besides its label, tells whether an answer can be trusted.

`margin` is the winner's lead over the runner-up. With tags, it is how far the odds are from any other set.

`familiarity` runs from 0 to 1. It is the share of the input's features that the winning class has seen, in
which a feature counts less the more classes have it. A kind that reads numbers or an encoder's vectors
adds how near they are to those of the class.
"""

import math
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import F64, I64, U16, F64x2, U32x2, inline, kernel
from bayeskeep.arrays.intrinsics import prefetch
from bayeskeep.bayes.cells import HEAD, span
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.word_sources import Found

WINNER, MARGIN, FAMILIARITY = range(3)  # the columns of an array of signals. The winner indexes the labels
WIDEST = 6e4  # of a margin or a gap, so that it fits 16 bits
_SAMPLE = 128  # of a longer input's features, at least half so many are looked up
_RARITY = np.maximum(np.arange(256), 1) ** -0.5  # by the number of classes that have a feature


class Nearness(NamedTuple):
    """How near each input is to each class's examples, in whatever is not counted as features."""

    values: F64x2  # by input and slot, from 0 to 1. NaN for an input that has nothing of the sort
    weight: float  # beside the features, of which a whole text or a category weighs 1


NO_NEARNESS = Nearness(np.empty((0, 0)), 0.0)


def signals(counts: Counts, found: Found, likelihoods: F64x2, log_prior: F64, near: Nearness) -> F64x2:
    """By input and signal. The likelihoods and the prior are in the order of the labels."""
    out, cells, tagging = np.empty((len(likelihoods), 3)), counts.cells, counts.spec.tagging
    threshold = math.log(tagging.threshold / (1 - tagging.threshold)) if tagging else math.nan
    widest = 1 << len(counts.examples).bit_length() >> 1
    _read(
        *found, cells.heads, cells.slots, counts.order, likelihoods, log_prior, *near, widest, threshold, out
    )
    return out


@inline
def _has(slots: U16, start: int, end: int, slot: int, step: int) -> bool:
    """A binary search that always takes as many steps, and so has no branch to mispredict."""
    at, last = np.uint64(start), np.uint64(end - 1)
    while step:
        ahead = min(at + np.uint64(step), last)
        at += (ahead - at) * np.uint64(slots[ahead] <= slot)
        step >>= 1
    return slots[at] == slot  # type: ignore[no-any-return]


@kernel
def _read(
    rows: I64, values: F64, bounds: I64, heads: U32x2, slots: U16, order: I64,
    likelihoods: F64x2, log_prior: F64, nearness: F64x2, near_weight: float,
    widest: int, threshold: float, out: F64x2,
) -> None:  # fmt: skip
    for example in range(len(out)):
        winner, best, second = 0, -math.inf, -math.inf
        for place in range(len(order)):
            score = likelihoods[example, place] + log_prior[place]
            if score > best:
                winner, best, second = place, score, best
            elif score > second:
                second = score
        margin = best - second if second > -math.inf else 0.0
        if not math.isnan(threshold):
            # The best tag is mostly given anyway, so below the threshold its lead is what decides.
            flips = math.exp(-(best - threshold if best > threshold else min(margin, threshold - best)))
            for place in range(len(order)):
                if place != winner:
                    flips += math.exp(-abs(likelihoods[example, place] + log_prior[place] - threshold))
            margin = math.log1p(1 / flips)
        slot, seen, whole, size = order[winner], 0.0, 0.0, 0.0
        first, last = bounds[example], bounds[example + 1]
        stride = (last - first) // _SAMPLE + 1
        for i in range(first, last, stride):
            prefetch(heads, HEAD * max(rows[i], 0))
        for i in range(first, last, stride):
            start, end = span(heads, rows[i]) if rows[i] >= 0 else (0, 0)
            weight = values[i] * values[i]
            size += weight * stride
            if start < end:
                weight *= _RARITY[min(end - start, len(_RARITY) - 1)]
                seen += weight * _has(slots, start, end, slot, widest)
            whole += weight
        familiarity = seen / whole if whole else 0.0
        if len(nearness) and not math.isnan(nearness[example, slot]):
            familiarity += (nearness[example, slot] - familiarity) * near_weight / (near_weight + size)
        out[example, WINNER], out[example, MARGIN] = winner, min(margin, WIDEST)
        out[example, FAMILIARITY] = familiarity
