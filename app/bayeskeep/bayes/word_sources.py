"""Three ways to weigh the words of a text, each a source of evidence for the mix.

`words` is the score of the `weighted` kind. It adds up many weak hints, and takes no account of a class's
share. The other two ask whether the text has words that mark a class out, which serves a rare class beside
a large one. With n_c a feature's count in class c, t their sum, and p_c the class's share of all counts:

    share    = n_c / (t + lift_smoothing)
    lift     = log(1 + Σ_f x_f · share  · max(0, log(share / p_c)) / 0.02)
    keywords = log(1 + Σ_f x_f · share³ · max(0, log(share / p_c)) / 0.02)

They are worked out from the counts of the text's own features and the class totals, and from nothing else.
"""

import math
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import F64, I64, U16, F64x2, U32x2, kernel
from bayeskeep.bayes.cells import Cells, row_total, span
from bayeskeep.bayes.tally import UNIT
from bayeskeep.spec import Settings, Spec

_LIFT_FLOOR = 0.02


class Found(NamedTuple):
    """Bags of features by their rows in a table. A feature that it lacks has row -1."""

    rows: I64
    values: F64
    bounds: I64


class Own(NamedTuple):
    """What each example has added to the table, to be left out of its scores."""

    slots: I64  # by example
    amounts: I64  # by feature


class ClassSizes(NamedTuple):
    """What the scores need of the class totals: one row for all examples, or one for each."""

    per_token: F64x2
    shares: F64x2

    @classmethod
    def of(cls, totals: F64x2, classes: int, settings: Settings) -> "ClassSizes":
        # Sorted, so that the sum does not depend on which slot a class has.
        whole, classes = np.sort(totals).cumsum(axis=1)[:, -1:], max(classes, 1)
        floored = np.maximum(totals + settings.size_floor * whole / classes, 1e-9)
        shares = np.maximum(totals / np.maximum(whole, 1e-9), 1e-12)
        return cls(-settings.size_penalty / math.sqrt(classes) * np.log(floored), shares)


_NOTHING = Own(np.empty(0, np.int64), np.empty(0, np.int64))


def sums(cells: Cells, found: Found, sizes: ClassSizes, spec: Spec, own: Own = _NOTHING) -> list[F64x2]:
    """For each of the three, its sum over the features, by example and slot."""
    size, classes = len(found.bounds) - 1, sizes.shares.shape[1]
    words, lift, keywords = np.zeros((3, size, classes))
    masses, shares = np.zeros(size), np.ascontiguousarray(sizes.shares)
    assert spec.mix is not None
    options = spec.mix.word_alpha, spec.settings.concentration, spec.mix.lift_smoothing
    _sum(
        *found, cells.heads, cells.slots, cells.counts, *own, shares, *options, masses, words, lift, keywords
    )
    return [words + masses[:, None] * sizes.per_token, lift, keywords]


def scores(summed: list[F64x2]) -> list[F64x2]:
    words, *lifts = summed
    return [words, *(np.log1p(each / _LIFT_FLOOR) for each in lifts)]


def parts(by_feature: list[F64x2]) -> list[F64x2]:
    """One text's scores, split among its features in proportion to their terms."""
    words, *lifts = by_feature
    totals = [each.sum(axis=0, keepdims=True) for each in by_feature]
    whole = scores(totals)[1:]
    return [words, *(e * w / np.maximum(t, 1e-300) for e, w, t in zip(lifts, whole, totals[1:], strict=True))]


@kernel
def _sum(
    rows: I64, values: F64, bounds: I64, heads: U32x2, slots: U16, counts: I64,
    own_slots: I64, own_amounts: I64, shares: F64x2, alpha: float, concentration: float, smoothing: float,
    masses: F64, words: F64x2, lift: F64x2, keywords: F64x2,
) -> None:  # fmt: skip
    for example in range(len(bounds) - 1):
        priors = shares[min(example, len(shares) - 1)]
        own_slot = own_slots[example] if len(own_slots) else -1
        for i in range(bounds[example], bounds[example + 1]):
            if rows[i] < 0:
                continue
            start, end = span(heads, rows[i])
            own = own_amounts[i] if len(own_slots) else 0
            total = row_total(heads, counts, rows[i]) - own
            if total <= 0:
                continue
            squares, spread = 0.0, 0
            for cell in range(start, end):
                count = counts[cell] - own * (slots[cell] == own_slot)
                squares += float(count) ** 2
                spread += count > 0
            trust = math.exp(concentration * math.log(squares / total / total) + 0.1 * math.log(total / UNIT))
            masses[example] += values[i] * trust * math.sqrt(spread)
            for cell in range(start, end):
                slot = slots[cell]
                count = max(counts[cell] - own * (slot == own_slot), 0)
                words[example, slot] += values[i] * trust * math.log(1 + count / (UNIT * alpha))
                share = count / (total + smoothing * UNIT)
                if share > priors[slot]:
                    term = values[i] * share * math.log(share / priors[slot])
                    lift[example, slot] += term
                    keywords[example, slot] += term * share * share
