"""A model's answer to some inputs. Every transport makes its own reply from this."""

from typing import Any, NamedTuple

import numpy as np

from bayeskeep import tags
from bayeskeep.features.inputs import Inputs
from bayeskeep.model.scores import Scores
from bayeskeep.model.sure import Doubt
from bayeskeep.model.verdicts import Judgement
from bayeskeep.service.registry.live import Target

_SLICE = 1 << 16  # probabilities that are worked out at a time


class Prediction(NamedTuple):
    target: Target
    scores: Scores  # with the revision, the classes and the probabilities
    labels: list[Any]  # for a model with tags, each is a list
    judgement: Judgement | None  # for a model that gives verdicts
    remarks: list[str]  # warnings about these inputs
    inputs: Inputs

    @property
    def warnings(self) -> list[str]:
        lacking = self.judgement and self.judgement.lacking
        return [*self.scores.info.warnings, *self.remarks, *([lacking] if lacking else ())]

    def doubts(self, target_accuracy: float | None = None) -> list[Doubt | None] | None:
        """For each input, None if its answer is sure. None for a model that does not say."""
        return self.scores.doubts(self.inputs, target_accuracy or self.target.policy.target_accuracy)

    def confident(self, least: float, raw: bool = False) -> list[Any]:
        """The labels, with None for each whose probability is below `least`. Of tags, those are left out."""
        if self.scores.info.spec.tagging and self.scores.info.learned:
            classes = self.scores.info.classes
            sure = (
                row
                for part in self.scores.slices(_SLICE)
                for row in part.tagged() & (part.probabilities() >= least)
            )
            return [[classes[at] for at in row.nonzero()[0].tolist()] for row in sure]
        labels = self.labels.copy()
        if self.scores.info.learned and labels:
            best = np.concatenate(
                [part.probabilities(raw).max(axis=1) for part in self.scores.slices(_SLICE)]
            )
            for index in np.flatnonzero(best < least):
                labels[index] = None
        return labels


def predict(target: Target, inputs: Inputs, scores: Scores | None = None) -> Prediction:
    """`scores` are those of the inputs, if a batch or an explanation has made them already."""
    scores = scores or target.model.score(inputs)
    if target.version is None:
        target.model.note_traffic(scores)
    judgement = scores.judged(target.policy.verdicts)
    labels = [*map(tags.shown, scores.predictions())] if scores.info.spec.tagging else scores.predictions()
    return Prediction(target, scores, labels, judgement, target.model.remarks(inputs), inputs)
