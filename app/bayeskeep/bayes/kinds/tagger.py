"""Several tags for each input, from one table of counts.

With n a feature's count over all examples, n_t its count in those with tag t, and p_t their share of the
examples:

    share    = n_t / (n + smoothing)
    lift     = log(1 + Σ_f x_f · share  · max(0, log(share / p_t)) / 0.02)
    keywords = log(1 + Σ_f x_f · share³ · max(0, log(share / p_t)) / 0.02)
    words    = Σ_f x_f · log((n_t / p_t + alpha) / (n + alpha)) / Σ_f x_f

A tag's log odds are a weighted sum of those three, of each one's distance below the best tag, of the log
odds of p_t, and of 1. The weights are shared by all tags. A tag may add residuals to them, which are zero
for a new one.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64, U16, F64x2, U32x2, kernel
from bayeskeep.bayes.cells import span
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.tally import UNIT
from bayeskeep.bayes.word_sources import Found
from bayeskeep.tags import EVERY

_FLOOR = 0.02


class Tagger(Kind):
    def likelihoods(self, batch: Batch) -> F64x2:
        order, scores = self.counts.order, np.zeros((batch.bags.size, len(self.taught)))
        scores[:, order] = np.einsum("set,st->et", terms(self.counts, self.found(batch)), self._weights)
        return scores

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        """Each source, with its distance below the best tag, is split among features by their terms in it."""
        found, order = self.found(one), self.counts.order
        alone = found._replace(bounds=np.arange(len(found.rows) + 1))
        sums, mass = _sums(self.counts, alone, tag_shares(self.counts))
        totals = sums.sum(axis=1, keepdims=True)
        sums[:2] *= np.log1p(totals[:2] / _FLOOR) / np.maximum(totals[:2], 1e-300)
        sums[2] /= max(mass.sum(), 1e-9)
        parts = np.zeros((len(found.rows), len(self.taught)))
        parts[:, order] = np.einsum("sft,st->ft", sums[:, :, order], self._weights[:3] + self._weights[3:6])
        return one.bags.features.texts(), parts

    def prior_of(self, one: Batch) -> F64:
        """What the tag's share and its bias say."""
        prior, shares = np.zeros(len(self.taught)), tag_shares(self.counts)[self.counts.order]
        prior[self.counts.order] = self._weights[6] * np.log(shares / (1 - shares)) + self._weights[7]
        return prior

    @cached_property
    def log_prior(self) -> F64:
        return self.taught

    @cached_property
    def _weights(self) -> F64x2:
        """By term and tag."""
        tagging = self.counts.spec.tagging
        assert tagging is not None
        own, none = tagging.by_label, (0.0,) * len(tagging.weights)
        residuals = np.array([own.get(label, none) for label in self.counts.labels]).reshape(-1, len(none))
        return (residuals + tagging.weights).T  # type: ignore[no-any-return]


def terms(counts: Counts, found: Found) -> NDArray[Any]:
    """By term, example and tag."""
    shares, order = tag_shares(counts), counts.order
    sums, mass = _sums(counts, found, shares)
    out = np.ones((8, len(mass), len(order)))
    out[:2] = np.log1p(sums[:2, :, order] / _FLOOR)
    out[2] = sums[2][:, order] / np.maximum(mass, 1e-9)[:, None]
    taught = np.array(counts.examples)[order] > 0
    out[3:6] = out[:3] - out[:3].max(axis=2, keepdims=True, where=taught, initial=-1e3)
    out[6] = np.log(shares[order] / (1 - shares[order]))
    return out


def tag_shares(counts: Counts) -> F64:
    """Of the examples, by slot."""
    weights = counts.class_weights()
    return (weights + 0.5) / (float(weights[counts.slots[EVERY]]) + 1)


def _sums(counts: Counts, found: Found, shares: F64) -> tuple[NDArray[Any], F64]:
    size, cells, spec = len(found.bounds) - 1, counts.cells, counts.spec
    assert spec.tagging is not None
    sums, mass = np.zeros((3, size, len(counts.examples))), np.zeros(size)
    options = counts.slots[EVERY], spec.tagging.smoothing, spec.settings.alpha
    _sum(*found, cells.heads, cells.slots, cells.counts, shares, *options, mass, *sums)
    return sums, mass


@kernel
def _sum(
    rows: I64, values: F64, bounds: I64, heads: U32x2, slots: U16, counts: I64, priors: F64,
    every: int, smoothing: float, alpha: float, mass: F64, lift: F64x2, keywords: F64x2, words: F64x2,
) -> None:  # fmt: skip
    for example in range(len(bounds) - 1):
        unseen = 0.0
        for i in range(bounds[example], bounds[example + 1]):
            start, end = span(heads, rows[i]) if rows[i] >= 0 else (0, 0)
            value, total = values[i], 0.0
            for cell in range(start, end):
                if slots[cell] == every:
                    total = counts[cell] / UNIT
                    break
            if total < 1e-7:
                continue
            mass[example] += value
            unseen += value * math.log(alpha / (total + alpha))
            for cell in range(start, end):
                slot = slots[cell]
                count = counts[cell] / UNIT
                if count < 1e-7:
                    continue
                words[example, slot] += value * math.log(1 + count / (priors[slot] * alpha))
                share = count / (total + smoothing)
                if share > priors[slot]:
                    term = value * share * math.log(share / priors[slot])
                    lift[example, slot] += term
                    keywords[example, slot] += term * share * share
        for slot in range(len(priors)):
            words[example, slot] += unseen
