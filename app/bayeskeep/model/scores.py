"""A batch's scores at one revision, and the answers that follow from them."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.model.calibration import Calibration
from bayeskeep.model.ham_scores import HamScores
from bayeskeep.model.verdicts import Judgement, Thresholds, judge, thresholds_for
from bayeskeep.spec import Label, Spec


class RevisionInfo(NamedTuple):
    """What holds for every answer from one revision of a model."""

    revision: int
    classes: list[Label]  # sorted; the next two follow that order
    examples: list[int]
    log_prior: F64
    calibration: Calibration | None
    warnings: list[str]
    learned: bool
    gives_verdicts: bool
    spec: Spec
    ham_scores: HamScores


class Scores(NamedTuple):
    info: RevisionInfo
    likelihoods: F64x2  # by input and class
    lengths: I64
    spam_odds: F64 | None
    predicted: list[Label | None] | None = None  # if worked out already, for the batch that this is part of

    @property
    def joint(self) -> F64x2:
        return self.likelihoods + self.info.log_prior

    def parts(self, sizes: Iterable[int]) -> Iterator["Scores"]:
        predicted = self.predictions()
        for part in starmap(slice, pairwise(accumulate(sizes, initial=0))):
            odds = None if self.spam_odds is None else self.spam_odds[part]
            yield Scores(self.info, self.likelihoods[part], self.lengths[part], odds, predicted[part])

    def slices(self, numbers: int) -> Iterator["Scores"]:
        """Parts of about so many scores each. Working on a whole batch takes several times its memory."""
        step = max(1, numbers // max(len(self.info.classes), 1))
        for start in range(0, len(self.lengths), step):
            part = slice(start, start + step)
            odds = None if self.spam_odds is None else self.spam_odds[part]
            yield Scores(self.info, self.likelihoods[part], self.lengths[part], odds)

    def winners(self) -> I64:
        """Indexes into the classes; a tie goes to the first."""
        return self.joint.argmax(axis=1)  # type: ignore[no-any-return]

    def predictions(self) -> list[Label | None]:
        if self.predicted is not None:
            return self.predicted.copy()
        if not self.info.learned:
            return [None] * len(self.lengths)
        classes = self.info.classes
        return [classes[winner] for winner in self.winners().tolist()]

    def log_probabilities(self, raw: bool = False) -> F64x2:
        """Minus infinity for a class that has no examples. With nothing learned, all classes are alike."""
        if not self.info.learned:
            return np.full(self.likelihoods.shape, -np.log(max(len(self.info.classes), 1)))
        joint = self.joint
        best = np.arange(len(joint)), joint.argmax(axis=1)
        logits = joint - joint[best][:, None]
        if self.info.calibration and not raw:
            logits = self.info.calibration.logits(-logits, self.lengths)
        others = np.exp(logits)
        others[best] = 0  # with log1p, a winner of 1 - 1e-30 stays apart from one of 1 - 1e-40
        return logits - np.log1p(others.sum(axis=1, keepdims=True))  # type: ignore[no-any-return]

    def probabilities(self, raw: bool = False) -> F64x2:
        return np.exp(self.log_probabilities(raw))

    def judged(self, chosen: Thresholds) -> Judgement | None:
        """None unless the classes are ham and spam."""
        if self.spam_odds is None:
            return None
        info = self.info
        thresholds = thresholds_for(info.spec, chosen, info.ham_scores)
        return judge(self.spam_odds, dict(zip(info.classes, info.examples, strict=True)), thresholds)

    def top(self, count: int, raw: bool = False) -> list[list[tuple[Label, float]]]:
        """The likeliest classes, with their probabilities."""
        ranked = np.argsort(-self.joint, axis=1, kind="stable")[:, : min(count, len(self.info.classes))]
        shares = np.take_along_axis(self.probabilities(raw), ranked, axis=1)
        return [
            [(self.info.classes[place], share) for place, share in zip(places, row, strict=True)]
            for places, row in zip(ranked.tolist(), shares.tolist(), strict=True)
        ]
