"""Tuning a model with tags: a logistic regression on each tag's terms, for held-out examples."""

from typing import Any

import numpy as np
import scipy  # its parts load when they are first used
from numpy.typing import NDArray

from bayeskeep import tags
from bayeskeep.arrays.compiled import F64, F64x2
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.kinds.tagger import terms
from bayeskeep.model.examples import LabelledBatch
from bayeskeep.model.quality import EVIDENCE
from bayeskeep.model.scores import may_be_untagged
from bayeskeep.spec import Spec, Tagging
from bayeskeep.training.tuning.estimate import Tuned
from bayeskeep.training.tuning.folds import QUARTERS, HeldOut, scored

_PAIRS = 1_000_000  # examples times tags
_SMOOTHINGS = (0.3, 1.5, 6.0)
_PULL, _SHARED_PULL = 10.0, 20.0  # towards no residuals, and towards the general weights
_THRESHOLDS = np.arange(0.1, 0.61, 0.025)

Terms = NDArray[Any]  # by tag, example and term


def most_examples(counts: Counts) -> int:
    return max(_PAIRS // len(counts.labels), 200)


def tune(counts: Counts, held_out: HeldOut) -> Tuned:
    spec = counts.spec
    assert spec.tagging is not None
    general, quarter = np.array(spec.tagging.weights), HeldOut(f for f in held_out.folds if f.quarter == 0)

    def terms_of(some: HeldOut, tagging: Tagging) -> tuple[Terms, NDArray[np.bool_]]:
        named = [{*tags.unpack(label)} for label in some.labels]
        truth = np.array([[tag in own for own in named] for tag in counts.labels])
        return np.ascontiguousarray(
            scored(some.folds, spec.replace(tagging=tagging), _terms).swapaxes(0, 1)
        ), truth

    smoothings = (spec.tagging.replace(smoothing=smoothing) for smoothing in _SMOOTHINGS)
    tagging = min(smoothings, key=lambda each: _shared(*terms_of(quarter, each), general)[1])
    x, truth = terms_of(held_out, tagging)
    shared = _shared(x, truth, general)[0]

    def fitted(x: Terms, truth: NDArray[np.bool_]) -> Spec:
        residuals = _fit(x, truth, x @ shared, _PULL)[0]
        own_terms = [
            {"label": label, "weights": np.round(weights, 4).tolist()}
            for label, weights in zip(counts.labels, residuals, strict=True)
        ]
        weighted = tagging.replace(weights=np.round(shared, 4).tolist(), residuals=own_terms)
        odds = np.einsum("tes,ts->te", x, shared + residuals)
        return with_threshold(counts, spec.replace(tagging=weighted), odds, truth)

    needed = min(-(-EVIDENCE * QUARTERS * 9 // (10 * len(held_out.places))), QUARTERS)
    others = [held_out.places % QUARTERS != each for each in range(needed)]
    return Tuned(fitted(x, truth), {at: fitted(x[:, rest], truth[:, rest]) for at, rest in enumerate(others)})


def _terms(kind: Kind, part: LabelledBatch) -> NDArray[Any]:
    """By example, tag and term."""
    return terms(kind.counts, kind.found(part.batch)).transpose(1, 2, 0)


def with_threshold(counts: Counts, spec: Spec, odds: F64x2, truth: NDArray[np.bool_]) -> Spec:
    """The threshold that does best on these log odds, which are by tag and example."""
    assert spec.tagging is not None
    always = not may_be_untagged(counts)
    threshold = max(_THRESHOLDS.tolist(), key=lambda cut: _merit(odds, truth, cut, always))
    return spec.replace(tagging=spec.tagging.replace(threshold=round(threshold, 3)))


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


def _merit(odds: F64x2, truth: NDArray[np.bool_], threshold: float, always: bool) -> float:
    """Micro F1 plus macro F1."""
    chosen = odds >= np.log(threshold / (1 - threshold))
    if always:
        chosen[odds.argmax(axis=0), np.arange(odds.shape[1])] = True
    hits, both = 2 * (chosen & truth).sum(axis=1), chosen.sum(axis=1) + truth.sum(axis=1)
    macro = (hits / np.maximum(both, 1)).sum() / max(np.count_nonzero(both), 1)
    return float(hits.sum() / max(both.sum(), 1) + macro)
