"""A batch's scores at one revision, and the answers that follow from them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeskeep import limits, tags
from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.signals import WINNER
from bayeskeep.model.calibration import Calibration
from bayeskeep.model.ham_scores import HamScores
from bayeskeep.model.sure import TARGET, Doubt, Gauge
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
    may_be_untagged: bool
    places: Mapping[Label, int]  # of the classes
    has_choice: bool  # there is more than one answer that it could give
    gauge: Gauge | None  # for a model that says when it is sure
    answer_codes: list[int]  # under which the traffic counts each class


def says_when_sure(spec: Spec) -> bool:
    """A named kind is the textbook estimator, and mail has its verdicts."""
    return spec.calibrated and spec.input != "mail"


def may_be_untagged(counts: Counts) -> bool:
    """Unless a fiftieth of its examples have no tag, a model with tags always gives its best one."""
    return (
        tags.UNTAGGED in counts.slots
        and 50 * counts.examples[counts.slots[tags.UNTAGGED]] >= counts.total_examples
    )


NO_SIGNALS = np.empty((0, 3))


class Scores(NamedTuple):
    info: RevisionInfo
    likelihoods: F64x2  # by input and class
    lengths: I64
    spam_odds: F64 | None
    signals: F64x2 = NO_SIGNALS  # by input and signal; none for a named kind, or if nothing is learned
    predicted: list[Label | None] | None = None  # if worked out already, for the batch that this is part of

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        """Of one revision."""
        if len(parts) == 1:
            return parts[0]
        info, likelihoods, lengths, odds, signals, _ = zip(*parts, strict=True)
        return cls(
            info[0],
            np.concatenate(likelihoods),
            np.concatenate(lengths),
            None if odds[0] is None else np.concatenate(odds),
            np.concatenate(signals),
        )

    @property
    def joint(self) -> F64x2:
        return self.likelihoods + self.info.log_prior

    def parts(self, sizes: Iterable[int]) -> Iterator["Scores"]:
        predicted = self.predictions()
        for part in starmap(slice, pairwise(accumulate(sizes, initial=0))):
            yield self._part(part, predicted[part])

    def slices(self, numbers: int) -> Iterator["Scores"]:
        """Parts of about so many scores each. Working on a whole batch takes several times its memory."""
        step = max(1, numbers // max(len(self.info.classes), 1))
        for start in range(0, len(self.lengths), step):
            yield self._part(slice(start, start + step))

    def _part(self, part: slice, predicted: list[Label | None] | None = None) -> "Scores":
        odds = None if self.spam_odds is None else self.spam_odds[part]
        return Scores(
            self.info, self.likelihoods[part], self.lengths[part], odds, self.signals[part], predicted
        )

    def winners(self) -> I64:
        """Indexes into the classes; a tie goes to the first."""
        if len(self.signals):
            return self.signals[:, WINNER].astype(np.int64)
        return self.joint.argmax(axis=1)  # type: ignore[no-any-return]

    def doubts(self, inputs: Any, target: float = TARGET) -> list[Doubt | None] | None:
        """For each input that was scored, None if its answer is sure. None for a model with no `sure`."""
        if self.info.gauge is None:
            return None
        if not self.info.has_choice:
            return ["too_few_examples"] * len(self.lengths)
        return self.info.gauge.doubts(self.signals, self.lengths, inputs, target)

    def predictions(self) -> list[Label | None]:
        if self.predicted is not None:
            return self.predicted.copy()
        if not self.info.learned:
            return [None] * len(self.lengths)
        classes = self.info.classes
        if self.info.spec.tagging:
            return [
                tags.pack(classes[at] for at in row.nonzero()[0][: limits.TAGS].tolist())
                for row in self.tagged()
            ]
        return [classes[winner] for winner in self.winners().tolist()]

    def tagged(self) -> NDArray[np.bool_]:
        """For a model with tags: which of them each input is given."""
        assert self.info.spec.tagging is not None
        threshold, joint = self.info.spec.tagging.threshold, self.joint
        chosen: NDArray[np.bool_] = joint >= np.log(threshold / (1 - threshold))
        if not self.info.may_be_untagged:
            chosen[np.arange(len(joint)), joint.argmax(axis=1)] = True
        return chosen

    def truth(self, labels: Sequence[Label]) -> NDArray[np.bool_]:
        """By input and class: whether its label names that class."""
        places = self.info.places
        named = np.zeros((len(labels), len(places) + 1), bool)
        for row, label in zip(named, labels, strict=True):
            row[[places.get(tag, -1) for tag in tags.unpack(label)]] = True
        return named[:, :-1]

    def log_probabilities(self, raw: bool = False) -> F64x2:
        """Minus infinity for a class that has no examples. With nothing learned, all classes are alike."""
        if not self.info.learned:
            return np.full(self.likelihoods.shape, -np.log(max(len(self.info.classes), 1)))
        joint = self.joint
        if self.info.spec.tagging:  # log odds, each of its own tag
            return -np.logaddexp(0, -joint)
        best = np.arange(len(joint)), joint.argmax(axis=1)
        logits = joint - joint[best][:, None]
        if self.info.calibration and not raw:
            logits = self.info.calibration.logits(-logits, self.lengths)
        others = np.exp(logits)
        others[best] = 0  # with log1p, a winner of 1 - 1e-30 stays apart from one of 1 - 1e-40
        logs: F64x2 = logits - np.log1p(others.sum(axis=1, keepdims=True))
        if self.info.calibration and not raw and (spread := self.info.calibration.spread(self.info.examples)):
            possible = np.isfinite(self.info.log_prior)
            modest = np.log((1 - spread) * np.exp(logs) + spread / possible.sum())
            return np.where(possible & (self.lengths > 0)[:, None], modest, logs)
        return logs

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
