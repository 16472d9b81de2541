"""A model's answer to some inputs. Every transport makes its own reply from this."""

from typing import NamedTuple

import numpy as np

from bayeskeep.features.inputs import Inputs
from bayeskeep.model.scores import Scores
from bayeskeep.model.verdicts import Judgement
from bayeskeep.service.reading.live import Target
from bayeskeep.spec import Label

_SLICE = 1 << 16  # probabilities that are worked out at a time


class Prediction(NamedTuple):
    target: Target
    scores: Scores  # with the revision, the classes and the probabilities
    labels: list[Label | None]
    judgement: Judgement | None  # for a model that gives verdicts
    remarks: list[str]  # warnings about these inputs

    @property
    def warnings(self) -> list[str]:
        lacking = self.judgement and self.judgement.lacking
        return [*self.scores.info.warnings, *self.remarks, *([lacking] if lacking else ())]

    def confident(self, least: float, raw: bool = False) -> list[Label | None]:
        """The labels, with None for each whose probability is below `least`."""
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
    judgement = scores.judged(target.policy.verdicts)
    return Prediction(target, scores, scores.predictions(), judgement, target.model.remarks(inputs))
