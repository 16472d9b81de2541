"""Tuning a model with tags: a logistic regression on each tag's terms, with each example left out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy  # its parts load when they are first used
from numpy.typing import NDArray

from bayeskeep import tags
from bayeskeep.arrays.compiled import F64, F64x2
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.tagger import terms
from bayeskeep.bayes.word_sources import Found
from bayeskeep.features.inputs import reader_for
from bayeskeep.model.scores import may_be_untagged
from bayeskeep.spec import Label, Spec, Tagging

_PAIRS = 1_000_000  # examples times tags
_SMOOTHINGS = (0.3, 1.5, 6.0)
_PULL, _SHARED_PULL = 10.0, 20.0  # towards no residuals, and towards the general weights
_THRESHOLDS = np.arange(0.1, 0.61, 0.025)

Terms = NDArray[Any]  # by tag, example and term


class Tuned(NamedTuple):
    spec: Spec
    micro_f1: float
    accuracy: float  # the share of examples whose tags are all right
    examples: int


def tune(counts: Counts, inputs: Sequence[Any], labels: Sequence[Label], copies: Sequence[int]) -> Tuned:
    """The sample is in random order, and was counted `copies` times each."""
    spec, size = counts.spec, min(len(inputs), max(_PAIRS // len(counts.labels), 200))
    assert spec.tagging is not None
    general, own = np.array(spec.tagging.weights), np.zeros((size, len(counts.examples)))
    for place, label in enumerate(labels[:size]):
        own[place, [counts.slots[each] for each in tags.classes_of(label)]] = copies[place]
    truth = (own[:, counts.order] > 0).T
    batches = reader_for(spec).batches(list(inputs[:size]), counts.columns)
    found = [
        Found(counts.cells.vocabulary.find(b.bags.features), b.bags.values, b.bags.bounds) for b in batches
    ]

    def terms_with(tagging: Tagging, most: int) -> Terms:
        counts.spec, pieces, start = spec.replace(tagging=tagging), [], 0
        for some in found:
            end = start + len(some.bounds) - 1
            pieces += [terms(counts, some, own[start:end])] if start < most else []
            start = end
        return np.ascontiguousarray(np.concatenate(pieces, axis=1).T)

    def loss_with(tagging: Tagging) -> float:
        x = terms_with(tagging, size // 4)
        return _shared(x, truth[:, : x.shape[1]], general)[1]

    tagging = min((spec.tagging.replace(smoothing=smoothing) for smoothing in _SMOOTHINGS), key=loss_with)
    x = terms_with(tagging, size)
    shared = _shared(x, truth, general)[0]
    residuals = _fit(x, truth, x @ shared, _PULL)[0]
    own_terms = [
        {"label": label, "weights": np.round(weights, 4).tolist()}
        for label, weights in zip(counts.labels, residuals, strict=True)
    ]
    counts.spec = spec.replace(
        tagging=tagging.replace(weights=np.round(shared, 4).tolist(), residuals=own_terms)
    )
    return with_threshold(counts, np.einsum("tes,ts->te", x, shared + residuals), truth)


def with_threshold(counts: Counts, odds: F64x2, truth: NDArray[np.bool_]) -> Tuned:
    """The threshold that does best on these log odds, which are by tag and example."""
    spec, always = counts.spec, not may_be_untagged(counts)
    assert spec.tagging is not None
    threshold = max(_THRESHOLDS.tolist(), key=lambda cut: sum(_scores(odds, truth, cut, always)[:2]))
    micro, _, accuracy = _scores(odds, truth, threshold, always)
    tagging = spec.tagging.replace(threshold=round(threshold, 3))
    return Tuned(spec.replace(tagging=tagging), micro, accuracy, odds.shape[1])


def _shared(x: Terms, truth: NDArray[np.bool_], general: F64) -> tuple[F64, float]:
    flat = x.reshape(1, -1, x.shape[2])
    change, loss = _fit(flat, truth.reshape(1, -1), flat @ general, _SHARED_PULL)
    return general + change[0], loss


def _fit(x: Terms, truth: NDArray[np.bool_], offset: F64x2, pull: float) -> tuple[F64x2, float]:
    """A ridge logistic regression for each row of `truth`, all at once, by damped Newton steps."""

    def judge(weights: F64x2) -> tuple[F64x2, F64]:
        odds = offset + (x @ weights[:, :, None])[:, :, 0]
        return odds, (np.logaddexp(0, odds) - truth * odds).sum(axis=1) + pull * (weights**2).sum(axis=1) / 2

    weights, rate = np.zeros((len(x), x.shape[2])), np.ones((len(x), 1))
    odds, loss = judge(weights)
    for _ in range(25):
        shares = scipy.special.expit(odds)
        slope = ((truth - shares)[:, None, :] @ x)[:, 0] - pull * weights
        curve = (x * (shares * (1 - shares))[:, :, None]).transpose(0, 2, 1) @ x + pull * np.eye(x.shape[2])
        step = np.linalg.solve(curve, slope[:, :, None])[:, :, 0]
        if (step * slope).sum() < 1e-4 * loss.sum():
            break
        new_odds, new_loss = judge(weights + rate * step)
        better = new_loss < loss
        weights[better], odds[better], loss[better] = (
            (weights + rate * step)[better],
            new_odds[better],
            new_loss[better],
        )
        rate = np.where(better[:, None], np.minimum(2 * rate, 1), rate / 3)
    return weights, float(loss.sum())


def _scores(
    odds: F64x2, truth: NDArray[np.bool_], threshold: float, always: bool
) -> tuple[float, float, float]:
    """Micro F1, macro F1, and the share of examples that are wholly right."""
    chosen = odds >= np.log(threshold / (1 - threshold))
    if always:
        chosen[odds.argmax(axis=0), np.arange(odds.shape[1])] = True
    hits, both = 2 * (chosen & truth).sum(axis=1), chosen.sum(axis=1) + truth.sum(axis=1)
    macro = (hits / np.maximum(both, 1))[both > 0].mean()
    return float(hits.sum() / max(both.sum(), 1)), float(macro), float((chosen == truth).all(axis=0).mean())
