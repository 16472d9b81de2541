"""Putting examples in the order in which they deserve a person's attention."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import F64, I64
from bayeskeep.errors import BadExample
from bayeskeep.model import entries
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores
from bayeskeep.spec import Label

GROUPS = 1000  # past this many examples, a thousandth of them is left out at a time
# These two were chosen on the training rows of banking77 and hwu64.
_ODDS = 0.3
_CROWDING = 0.15  # what each earlier example with the same best class adds to a margin


class Ranking(NamedTuple):
    """Keys in order, each with the model's answer and that answer's probability."""

    keys: I64
    predicted: list[Label | None]
    confidence: F64


def suspects(copy: Model, groups: Iterable[Sequence[Entry]]) -> Ranking:
    """The likeliest wrong labels first. Each group is unlearned, scored and learned again.

    So the model must be a copy that nobody else has.
    """
    found, doubts = _Found(), [np.empty(0)]
    for group in groups:
        taken = entries.removal(copy, group).tally
        parts = entries.parts_for(copy, group) if copy.spec.encoder else []  # while it has their vectors
        copy.apply(Change(taken))
        scores = copy.scores_of(p.batch for p in parts) if parts else copy.score([e.input for e in group])
        copy.apply(Change(-taken))
        found.add(group, scores)
        doubts.append(_doubt(scores, [entry.held.label for entry in group]))
    return found.in_order(np.argsort(-np.concatenate(doubts), kind="stable"))


def unsure(model: Model, groups: Iterable[Sequence[Entry]]) -> Ranking:
    """The smallest gap between the two best classes first, and not too many of one class together."""
    found, margins = _Found(), [np.empty(0)]
    for group in groups:
        readable = list(group)
        while True:
            try:
                scores = model.score([entry.input for entry in readable])
                break
            except BadExample as error:  # the model has changed its columns since this was handed in
                del readable[error.index]
        found.add(readable, scores)
        margins.append(_margin(scores))
    margin = np.concatenate(margins)
    order = np.random.default_rng(0).permutation(
        len(margin)
    )  # ties, as before the first lesson, are a fair sample
    seen: dict[Label | None, int] = {}
    for place in order[margin[order].argsort(kind="stable")].tolist():
        seen[found.predicted[place]] = earlier = seen.get(found.predicted[place], -1) + 1
        margin[place] += _CROWDING * earlier
    return found.in_order(order[margin[order].argsort(kind="stable")])


def _margin(scores: Scores) -> F64:
    """Between the two best classes; with tags, between the threshold and the tag nearest to it."""
    if tagging := scores.info.spec.tagging:
        return 2 * abs(scores.probabilities() - tagging.threshold).min(axis=1, initial=1)  # type: ignore[no-any-return]
    best = np.sort(np.pad(scores.probabilities(), ((0, 0), (0, 2))), axis=1)[:, -2:]
    return best[:, 1] - best[:, 0]


def _doubt(scores: Scores, labels: Sequence[Label | None]) -> F64:
    """How many classes come before the label, and the log odds of the best other one against it.

    An honest label that loses is mostly the runner-up, while a wrong one is often far down the list.
    """
    if not scores.info.learned:
        return np.zeros(len(labels))
    if scores.info.spec.tagging:  # the log odds against the tag that is most surely wrong or missing
        truth = scores.truth([label for label in labels if label is not None])
        return np.minimum(np.where(truth, -scores.joint, scores.joint).max(axis=1), 700)  # type: ignore[no-any-return]
    places: dict[Label | None, int] = {label: place for place, label in enumerate(scores.info.classes)}
    logs = np.pad(np.maximum(scores.log_probabilities(), -700), ((0, 0), (0, 1)), constant_values=-700)
    own = np.arange(len(labels)), [places.get(label, -1) for label in labels]
    mine = logs[own]
    logs[own] = -700
    ahead = np.count_nonzero(logs > mine[:, None], axis=1)
    return np.log1p(ahead) + _ODDS * (logs.max(axis=1) - mine)  # type: ignore[no-any-return]


class _Found:
    def __init__(self) -> None:
        self.keys: list[int] = []
        self.predicted: list[Label | None] = []
        self.confidence: list[float] = []

    def add(self, group: Sequence[Entry], scores: Scores) -> None:
        self.keys += [entry.key for entry in group]
        self.predicted += scores.predictions()
        self.confidence += scores.probabilities().max(axis=1, initial=0).tolist()

    def in_order(self, order: I64) -> Ranking:
        keys, confidence = np.array(self.keys, np.int64), np.array(self.confidence)
        return Ranking(keys[order], [self.predicted[place] for place in order.tolist()], confidence[order])
