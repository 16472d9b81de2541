"""Fitting the weights of an encoder's sources."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import scipy  # its parts load when they are first used
from numpy.typing import NDArray

from bayeskeep import tags
from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.meaning import WithMeaning
from bayeskeep.spec import Label, Meaning, Spec, TagMeaning
from bayeskeep.training.tuning.estimate import ENOUGH, Tuned
from bayeskeep.training.tuning.folds import QUARTERS, Fold
from bayeskeep.training.tuning.tagging import with_threshold
from bayeskeep.training.tuning.weights import Fit, Source, Stack, loss_of

_SCORES = 1_000_000  # examples · classes
_GENERAL = 400  # the general weights count as much as a fit to so many examples,
_WORTH, _CLOSE = 5.0, 0.1  # unless their log likelihood is further behind: in all, and for each example
_PULL = 3.0  # of the weights for tags, towards the general ones


def most_examples(counts: Counts) -> int:
    return min(ENOUGH, _SCORES // max(len(counts.labels), 1))


def tune(counts: Counts, words: Tuned, some: Iterable[Fold]) -> Tuned:
    """`words` is what tuning chose without the encoder."""
    encoder = counts.spec.encoder
    labels, quarters, (*sources, offset) = _sources(words, some)
    fit = _for_tags if counts.spec.tagging else _for_classes
    truth = np.array([[label in named for label in counts.labels] for named in map(tags.unpack, labels)])

    def fitted(spec: Spec, among: NDArray[np.bool_]) -> Spec:
        return fit(
            counts, spec.with_encoder(encoder), [each[among] for each in sources], offset[among], truth[among]
        )

    without = {quarter: words.for_quarter(quarter) for quarter in range(QUARTERS)}
    return Tuned(
        fitted(words.spec, quarters >= 0),
        {quarter: fitted(spec, quarters != quarter) for quarter, spec in without.items() if spec},
    )


def _sources(words: Tuned, some: Iterable[Fold]) -> tuple[list[Label], I64, list[F64x2]]:
    """Each example's label and quarter; then the sources and the offset, by example and label."""
    labels, quarters, columns = list[Label](), list[int](), []
    for fold in some:
        spec = (words.for_quarter(fold.quarter) or words.spec).with_encoder(fold.counts.spec.encoder)
        kind = fold.kind(spec)
        assert isinstance(kind, WithMeaning)
        given = kind.log_prior if spec.settings.class_prior else kind.taught
        for part in fold.parts:
            labels += part.labels
            quarters += [fold.quarter] * len(part.labels)
            sources = [*kind.sources(part.batch), np.tile(given, (len(part.labels), 1))]
            columns.append([each[:, fold.counts.order] for each in sources])
    return labels, np.array(quarters), [*map(np.concatenate, zip(*columns, strict=True))]


def _for_classes(
    counts: Counts, spec: Spec, sources: Sequence[F64x2], offset: F64x2, named: NDArray[Any]
) -> Spec:
    names, truth = list(Meaning.model_fields), named.argmax(axis=1)
    stack = Stack([Source(name, scores) for name, scores in zip(names, sources, strict=True)], offset, truth)
    general = Fit(np.array([weight for _, weight in Meaning()]), 0)
    best = stack.fitted(general)
    # Classes of one size leave the prior's weight free, and a large one would keep new classes from winning.
    best = best._replace(
        weights=np.minimum(best.weights, [1.5 if name == "prior" else 100 for name in names]).round(4)
    )
    if loss_of(stack.scores(general), truth) < loss_of(stack.scores(best), truth) + _WORTH + _CLOSE * len(
        truth
    ):
        blend = np.average([general.weights, best.weights], axis=0, weights=[_GENERAL, len(truth)])
        best = Fit(blend.round(4), 0)
    alone = Fit(np.eye(len(names))[0], 0)
    if (
        _accuracy(stack.scores(alone), truth)
        > _accuracy(stack.scores(best), truth) + 1 / np.sqrt(len(truth)) / 4
    ):
        best = alone
    return spec.replace(meaning=Meaning.parse(dict(zip(names, best.weights.tolist(), strict=True))))


def _for_tags(
    counts: Counts, spec: Spec, sources: Sequence[F64x2], offset: F64x2, truth: NDArray[Any]
) -> Spec:
    """The threshold is then chosen again."""
    stacked, possible = np.stack(sources, axis=2), np.isfinite(offset)
    x, y = stacked[possible], truth[possible]
    # In units of each source's spread, one pull suits them all.
    spreads = np.sqrt(np.where(np.ptp(x, axis=0) > 0, x.var(axis=0), 1)) if len(x) else np.ones(len(sources))
    general, x = np.array([weight for _, weight in TagMeaning()]) * spreads, x / spreads

    def judge(weights: F64) -> tuple[float, F64]:
        odds, change = x @ weights, weights - general
        loss = (np.logaddexp(0, odds) - y * odds).sum() + _PULL * change @ change / 2
        return loss, (scipy.special.expit(odds) - y) @ x + _PULL * change

    bounds = [(None if name == "bias" else 0, None) for name in TagMeaning.model_fields]
    weights = (scipy.optimize.minimize(judge, general, jac=True, bounds=bounds).x / spreads).round(4)
    meaning = TagMeaning.parse(dict(zip(TagMeaning.model_fields, weights.tolist(), strict=True)))
    return with_threshold(counts, spec.replace(meaning=meaning), (stacked @ weights + offset).T, truth.T)


def _accuracy(scores: F64x2, truth: I64) -> float:
    return float((scores.argmax(axis=1) == truth).mean())
