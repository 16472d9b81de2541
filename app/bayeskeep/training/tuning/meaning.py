"""Fitting the weights of an encoder's sources, to examples that are unlearned a few at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy  # its parts load when they are first used

from bayeskeep import tags
from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.meaning import WithMeaning
from bayeskeep.datasets import Example
from bayeskeep.model import learning
from bayeskeep.model.calibration import HeldOutScores
from bayeskeep.model.change import Change
from bayeskeep.model.identity import input_hashes
from bayeskeep.model.model import Model
from bayeskeep.spec import Label, Meaning, TagMeaning
from bayeskeep.training.stream import chunks
from bayeskeep.training.tuning.folds import Estimate
from bayeskeep.training.tuning.tagging import Tuned, with_threshold
from bayeskeep.training.tuning.weights import Fit, Source, Stack

_SAMPLE, _SCORES, _CHARACTERS = 4000, 1_000_000, 6_000_000  # examples; those times classes; their text
_FEWEST_FOLDS, _FOLDS = 5, 20
_COPIES = 20  # an input that was taught more often is not worth taking out
_GENERAL = 400  # the general weights count as much as a fit to so many examples,
_WORTH, _CLOSE = 5.0, 0.1  # unless their log likelihood is further behind: in all, and for each example
_PULL = 3.0  # of the weights for tags, towards the general ones


class Sampled(NamedTuple):
    input: Any
    taught: list[tuple[Label, float]]  # each time, with its weight


def fitted(counts: Counts, examples: Iterable[Example], fewest: int) -> tuple[Counts, Estimate | None]:
    """The same counts, with the weights in their spec. Too few examples leave the general ones."""
    model, labels = Model(counts.spec, counts), counts.labels
    sample = _sample(model, examples)
    if len(sample) < fewest or len(labels) < 2:
        return counts, None
    own, (*sources, offset, lengths) = _in_folds(model, sample)
    truth = np.array([labels.index(label) for label in own])
    if np.isfinite(offset[np.arange(len(truth)), truth]).sum() < fewest:
        return model.counts, None
    names = list(Meaning.model_fields)
    stack = Stack([Source(name, scores) for name, scores in zip(names, sources, strict=True)], offset, truth)
    general = Fit(np.array([weight for _, weight in Meaning()]), 0)
    best = stack.fitted(general)
    # Classes of one size leave the prior's weight free, and a large one would keep new classes from winning.
    best = best._replace(
        weights=np.minimum(best.weights, [1.5 if name == "prior" else 100 for name in names]).round(4)
    )
    if _loss(stack.scores(general), truth) < _loss(stack.scores(best), truth) + _WORTH + _CLOSE * len(truth):
        blend = np.average([general.weights, best.weights], axis=0, weights=[_GENERAL, len(truth)])
        best = Fit(blend.round(4), 0)
    alone = Fit(np.eye(len(names))[0], 0)
    if (
        _accuracy(stack.scores(alone), truth)
        > _accuracy(stack.scores(best), truth) + 1 / np.sqrt(len(truth)) / 4
    ):
        best = alone
    weights = Meaning.parse(dict(zip(names, best.weights.tolist(), strict=True)))
    model.counts.spec, scores = model.spec.replace(meaning=weights), stack.scores(best)
    return model.counts, Estimate(
        _accuracy(scores, truth), len(truth), HeldOutScores.of(scores, truth, lengths)
    )


def fitted_to_tags(counts: Counts, examples: Iterable[Example], fewest: int) -> tuple[Counts, Tuned | None]:
    """The same for a model with tags, whose threshold is then chosen again."""
    model, labels = Model(counts.spec, counts), counts.labels
    sample = _sample(model, examples)
    if len(sample) < fewest or not labels:
        return counts, None
    own, (*sources, offset, _) = _in_folds(model, sample)
    truth = np.array([[label in named for label in labels] for named in map(tags.unpack, own)])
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
    model.counts.spec = model.spec.replace(meaning=meaning)
    return model.counts, with_threshold(model.counts, (stacked @ weights + offset).T, truth.T)


def _in_folds(model: Model, sample: list[Sampled]) -> tuple[list[Label], list[Any]]:
    """Each example's label, and what `_left_out` gives for it."""
    labels = model.counts.labels
    # Dealt out in order of class, so that each fold takes its fair share from every class.
    sample = sorted(sample, key=lambda each: each.taught[0][0])
    turns = min(max(len(sample) // len(labels), _FEWEST_FOLDS), _FOLDS)
    folds = [sample[turn::turns] for turn in range(turns)]
    columns = zip(*(_left_out(model, fold, labels) for fold in folds), strict=True)
    return [each.taught[0][0] for fold in folds for each in fold], [*map(np.concatenate, columns)]


def _sample(model: Model, examples: Iterable[Example]) -> list[Sampled]:
    """The inputs with the lowest hashes, which is a fair sample."""
    counts, size = model.counts, min(_SAMPLE, _SCORES // max(len(model.counts.labels), 1))
    assert counts.vectors is not None
    rows, labels = counts.vectors.rows, {slot: label for label, slot in counts.slots.items()}
    rows = rows.take(np.isin(rows.contents, np.unique(rows.contents)[:size]))
    taught: defaultdict[int, list[tuple[Label, float]]] = defaultdict(list)
    for (content, slot, weight), copies in zip(rows.names(), rows.copies.tolist(), strict=True):
        taught[content] += [(labels[slot], weight)] * min(copies, _COPIES + 1)
    if model.spec.traits.multilabel:
        taught.update({content: _as_tags(how) for content, how in taught.items()})
    found: dict[int, Any] = {}
    for chunk in chunks(examples):
        inputs = [example.input for example in chunk]
        for content, input in zip(input_hashes(model.spec, inputs), inputs, strict=True):
            if 0 < len(taught.get(content, ())) <= _COPIES:
                found[content] = input
    contents = sorted(found)
    most = np.cumsum([len(str(found[content])) for content in contents]).searchsorted(_CHARACTERS)
    return [Sampled(found[content], sorted(taught[content])) for content in contents[: max(int(most), 200)]]


def _as_tags(taught: list[tuple[Label, float]]) -> list[tuple[Label, float]]:
    """From an input's rows in each class. An input that was taught in several ways is left out."""
    if len({*Counter(taught).values()}) > 1 or len({weight for _, weight in taught}) > 1:
        return []
    label = tags.pack({label for label, _ in taught} - {*tags.HIDDEN})
    return [(label, weight) for each, weight in taught if each == tags.EVERY]


def _left_out(model: Model, fold: list[Sampled], labels: list[Label]) -> list[Any]:
    """The sources and the offset, by example and label; then the lengths."""
    inputs, own, weights = zip(*((e.input, *how) for e in fold for how in e.taught), strict=True)
    taken = learning.together(model.counts, model.parts(inputs, own, weights))
    asked = model.parts([each.input for each in fold], [each.taught[0][0] for each in fold], None)
    model.apply(Change(-taken))
    kind, counts = model.kind, model.counts
    assert isinstance(kind, WithMeaning)
    slots = np.array([counts.slots.get(label, 0) for label in labels])
    possible = np.array([label in counts.slots for label in labels]) & np.isfinite(kind.log_prior[slots])
    given = kind.log_prior[slots] if model.spec.settings.class_prior else 0
    sources = [
        np.concatenate(each)[:, slots] for each in zip(*(kind.sources(p.batch) for p in asked), strict=True)
    ]
    lengths = np.concatenate(
        [kind.lengths(part.batch, kind.words.likelihoods(part.batch)[:, counts.order]) for part in asked]
    )
    model.apply(Change(taken))
    offset = np.tile(np.where(possible, given, -np.inf), (len(fold), 1))
    return [*sources, offset, lengths]


def _loss(scores: F64x2, truth: I64) -> float:
    own = scipy.special.log_softmax(scores, axis=1)[np.arange(len(truth)), truth]
    return float(-own[np.isfinite(own)].sum())


def _accuracy(scores: F64x2, truth: I64) -> float:
    return float((scores.argmax(axis=1) == truth).mean())
