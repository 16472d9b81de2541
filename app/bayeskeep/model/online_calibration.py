"""Scoring a lesson before it is learned, for the running accuracy and for calibration."""

import random
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from bayeskeep.model import additions
from bayeskeep.model.calibration import Calibration, HeldOutScores, default_calibration
from bayeskeep.model.change import Change
from bayeskeep.model.examples import LabelledBatch
from bayeskeep.model.model import Model
from bayeskeep.model.quality import Outcome
from bayeskeep.model.scores import Scores

_WINDOW = 3000  # scores to fit from: three numbers need no more
_LARGE_LESSON = 100


class OnlineCalibrator:
    """The scores that it gathers are this worker's own; the numbers fitted to them go through the journal."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._evidence: deque[HeldOutScores] = deque()
        self._held = self._fresh = 0

    def assess(self, parts: Sequence[LabelledBatch]) -> tuple[list[Outcome], Calibration | None]:
        outcomes: list[Outcome] = []
        for part, scores in self._scored(parts):
            if not scores.info.learned:
                continue
            classes = scores.info.classes
            outcomes += zip(
                part.labels, [classes[winner] for winner in scores.winners().tolist()], strict=True
            )
            if self._model.spec.calibrated:
                places = {label: place for place, label in enumerate(classes)}
                truth = np.array([places.get(label, -1) for label in part.labels])
                self._gather(HeldOutScores.of(scores.joint, truth, scores.lengths))
        return outcomes, self._refit(len(outcomes)) if self._fresh else None

    def _scored(self, parts: Sequence[LabelledBatch]) -> Iterator[tuple[LabelledBatch, Scores]]:
        model = self._model
        size = sum(len(part.labels) for part in parts)
        if not model.spec.calibrated or size < max(_LARGE_LESSON, model.counts.total_examples):
            yield from ((part, model.scores_of([part.batch])) for part in parts)
            return
        # The lesson outweighs the model, whose scores would say little of what it is about to become.
        # So a copy learns it in rounds, each a fair sample of it, and scores each round first.
        copy, rounds = Model(model.spec, model.counts.tally()), 8
        turns = random.Random(0).choices(range(rounds), k=parts[-1].places[-1] + 1)
        for turn in range(rounds):
            chosen = ([i for i, place in enumerate(part.places) if turns[place] == turn] for part in parts)
            pieces = [part.take(which) for part, which in zip(parts, chosen, strict=True) if which]
            yield from [(piece, copy.scores_of([piece.batch])) for piece in pieces]
            if turn < rounds - 1:
                copy.apply(Change(additions.together(copy.counts, pieces)))

    def _gather(self, evidence: HeldOutScores) -> None:
        if size := len(evidence.lengths):
            self._evidence.append(evidence)
            self._held += size
            self._fresh += size
            self._keep(_WINDOW)

    def _keep(self, size: float) -> None:
        while self._held - len(self._evidence[0].lengths) >= size:
            self._held -= len(self._evidence.popleft().lengths)

    def _refit(self, arriving: int) -> Calibration | None:
        """Whenever the model has grown by a seventh, from scores made since it was half its size."""
        examples = self._model.counts.total_examples + arriving
        if self._fresh < min(max(examples / 7, 30), 1000):
            return None
        self._keep(max(examples / 2, 30))
        self._fresh = 0
        return default_calibration(self._model.spec).fitted(HeldOutScores.join(self._evidence))
