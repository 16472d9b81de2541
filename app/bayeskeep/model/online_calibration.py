"""Scoring a lesson before it is learned, for the running accuracy, calibration and the spam threshold."""

import random
import weakref
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from bayeskeep.model import learning
from bayeskeep.model.calibration import Calibration, HeldOutScores, default_calibration
from bayeskeep.model.change import Change
from bayeskeep.model.examples import LabelledBatch, only
from bayeskeep.model.ham_scores import HamScore
from bayeskeep.model.identity import mark_of
from bayeskeep.model.quality import Outcome
from bayeskeep.model.scores import Scores
from bayeskeep.model.verdicts import HAM, SPAM
from bayeskeep.spec import Label

if TYPE_CHECKING:
    from bayeskeep.model.model import Model

_WINDOW = 3000  # scores to fit from: three numbers need no more
_LARGE_LESSON = 100
YOUNG = 10  # examples a class
_STRETCH = 30  # scores that are judged together: enough to tell a stream of mistakes from bad luck
_FAIR = 0.6  # of the right answers that the model expects, a fair sample has at least this share
_FAIR_UNFITTED = 0.1  # the same while its probabilities are only a guess


@dataclass
class Assessment:
    predicted: dict[int, Label] = field(default_factory=dict)  # by place in the lesson
    labels: dict[int, Label] = field(default_factory=dict)
    evidence: list[HeldOutScores] = field(default_factory=list)
    ham: list[tuple[int, float, int]] = field(default_factory=list)  # place, log odds, spam known by then

    def recorded_in(self, change: Change, model: "Model", contents: Mapping[int, int]) -> Change:
        """The change that learns these examples, with all that scoring them has shown.

        `contents` has the examples' hashes, by place. Call it once, when the change is certain to be made.
        """
        return replace(
            change,
            outcomes=[
                Outcome(self.labels[place], predicted, mark_of(contents[place]))
                for place, predicted in self.predicted.items()
            ],
            ham_scores=self.ham_scores(contents),
            calibration=model.calibrator.take(self),
        )

    def ham_scores(self, contents: Mapping[int, int]) -> list[HamScore]:
        return [HamScore.of(odds, mark_of(contents[place]), spam) for place, odds, spam in self.ham]


def assess(model: "Model", parts: Sequence[LabelledBatch]) -> Assessment:
    found = Assessment()
    for part, scores in _scored(model, parts):
        if not scores.info.learned:
            continue
        classes = scores.info.classes
        found.labels.update(zip(part.places, part.labels, strict=True))
        found.predicted.update(zip(part.places, cast(list[Label], scores.predictions()), strict=True))
        if scores.spam_odds is not None and SPAM in classes:
            spam = scores.info.examples[classes.index(SPAM)]
            scored = zip(part.places, part.labels, scores.spam_odds.tolist(), strict=True)
            found.ham += [(place, odds, spam) for place, label, odds in scored if label == HAM]
        if model.spec.calibrated and not model.spec.tagging:
            places = {label: place for place, label in enumerate(classes)}
            truth = np.array([places.get(label, -1) for label in part.labels])
            found.evidence.append(HeldOutScores.of(scores.joint, truth, scores.lengths))
    return found


def _scored(model: "Model", parts: Sequence[LabelledBatch]) -> Iterator[tuple[LabelledBatch, Scores]]:
    size = sum(len(part.labels) for part in parts)
    if not model.spec.calibrated or size < max(_LARGE_LESSON, model.counts.total_examples):
        for part in parts:
            current = part.scores and part.scores.info is model.info
            yield part, part.scores if part.scores and current else model.scores_of([part.batch])
        return
    # The lesson outweighs the model, whose scores would say little of what it is about to become.
    # So a copy learns it in rounds, each a fair sample of it, and scores each round first.
    copy, rounds = model.bare_copy(), 8
    turns = random.Random(0).choices(range(rounds), k=parts[-1].places[-1] + 1)
    for turn in range(rounds):
        pieces = only(parts, {place for place, own in enumerate(turns) if own == turn})
        yield from [(piece, copy.scores_of([piece.batch])) for piece in pieces]
        if turn < rounds - 1:
            copy.apply(Change(learning.addition(copy, pieces).tally))


class OnlineCalibrator:
    """The scores that it gathers are this worker's own; the numbers fitted to them go through the journal."""

    def __init__(self, model: "Model") -> None:
        self._model: Model = weakref.proxy(model)
        self._unjudged: list[HeldOutScores] = []
        self._evidence: deque[HeldOutScores] = deque()
        self._held = self._fresh = 0

    def take(self, assessment: Assessment) -> Calibration | None:
        """New numbers whenever the model has grown by a seventh, from scores since it was half its size."""
        if self._is_young(assessment):
            return None
        for evidence in assessment.evidence:
            self._gather(evidence)
        if not self._fresh:
            return None
        examples = self._model.counts.total_examples + len(assessment.predicted)
        if self._fresh < min(max(examples / 7, _STRETCH), 1000):
            return None
        self._keep(max(examples / 2, _STRETCH))
        self._fresh = 0
        evidence, focus = HeldOutScores.join(self._evidence), self._model.kind.calibration_focus()
        return default_calibration(self._model.spec).fitted(evidence, focus)

    def _is_young(self, assessment: Assessment) -> bool:
        """With an encoder, each of a class's first examples teaches so much that earlier scores mislead."""
        counts = self._model.counts
        if not counts.spec.encoder:
            return False
        classes = max(len(counts.labels), len(set(assessment.predicted.values())))
        return counts.total_examples + len(assessment.predicted) <= YOUNG * classes

    def _gather(self, evidence: HeldOutScores) -> None:
        if len(evidence.lengths):
            self._unjudged.append(evidence)
        size = sum(len(each.lengths) for each in self._unjudged)
        if size < _STRETCH:
            return
        stretch, self._unjudged = HeldOutScores.join(self._unjudged), []
        if self._is_fair(stretch):
            self._evidence.append(stretch)
            self._held += size
            self._fresh += size
            self._keep(_WINDOW)

    def _is_fair(self, stretch: HeldOutScores) -> bool:
        """Many people teach only mistakes, which say nothing of how often the model is right."""
        calibration = self._model.calibration
        assert calibration is not None
        expected = (1 / np.exp(calibration.logits(stretch.gaps, stretch.lengths)).sum(axis=1)).sum()
        right = np.count_nonzero(stretch.gaps[:, 0] == 0)
        return bool(right >= expected * (_FAIR if calibration.examples else _FAIR_UNFITTED))

    def _keep(self, size: float) -> None:
        while self._held - len(self._evidence[0].lengths) >= size:
            self._held -= len(self._evidence.popleft().lengths)
