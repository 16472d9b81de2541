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


class ClassSizes(NamedTuple):
    """What the scores need of the class totals, with a row for each field."""

    per_token: F64x2
    shares: F64x2

    @classmethod
    def of(cls, totals: F64x2, classes: int, settings: Settings) -> "ClassSizes":
        # Sorted, so that the sum does not depend on which slot a class has.
        whole, classes = np.sort(totals).cumsum(axis=1)[:, -1:], max(classes, 1)
        floored = np.maximum(totals + settings.size_floor * whole / classes, 1e-9)
        shares = np.maximum(totals / np.maximum(whole, 1e-9), 1e-12)
        return cls(-settings.size_penalty / math.sqrt(classes) * np.log(floored), shares)


def lift_sums(cells: Cells, found: Found, shares: F64, spec: Spec) -> F64x2:
    """The sums over the features in `lift` and then in `keywords`: by example, and twice by slot."""
    assert spec.mix is not None
    sums = np.zeros((len(found.bounds) - 1, 2 * len(shares)))
    _sum_lifts(*found, cells.heads, cells.slots, cells.counts, shares, spec.mix.lift_smoothing, sums)
    return sums


def lifts(sums: F64x2) -> F64x2:
    return np.log1p(sums / _LIFT_FLOOR)


def lift_parts(by_feature: F64x2) -> F64x2:
    """One text's lifts, split among its features in proportion to their terms."""
    sums = by_feature.sum(axis=0, keepdims=True)
    return by_feature * lifts(sums) / np.maximum(sums, 1e-300)  # type: ignore[no-any-return]


@kernel
def _sum_lifts(
    rows: I64, values: F64, bounds: I64, heads: U32x2, slots: U16, counts: I64,
    priors: F64, smoothing: float, sums: F64x2,
) -> None:  # fmt: skip
    for example in range(len(bounds) - 1):
        for i in range(bounds[example], bounds[example + 1]):
            if rows[i] < 0:
                continue
            start, end = span(heads, rows[i])
            total = row_total(heads, counts, rows[i])
            for cell in range(start, end):
                slot = slots[cell]
                share = counts[cell] / (total + smoothing * UNIT)
                if share > priors[slot]:
                    term = values[i] * share * math.log(share / priors[slot])
                    sums[example, slot] += term
                    sums[example, len(priors) + slot] += term * share * share
