"""What to expect of a spec, and the evidence that a new model starts with."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayeskeep import tags
from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes.counts import Counts
from bayeskeep.model.calibration import Calibration, default_calibration
from bayeskeep.model.evidence import READING, Origin, code_of, held_out_scores
from bayeskeep.model.examples import LabelledBatch
from bayeskeep.model.model import Model
from bayeskeep.model.online_calibration import Assessment, contents_of
from bayeskeep.model.quality import EVIDENCE, Quality, StoredQuality
from bayeskeep.model.scores import Scores
from bayeskeep.model.traffic import NO_INPUTS, SAMPLE, Traffic, sampled
from bayeskeep.spec import Label, Spec
from bayeskeep.training.tuning.folds import Fold, folds
from bayeskeep.training.tuning.sampling import Group, Member

ENOUGH = 4000  # held-out examples
_SEARCHES = 8
_WORTH = 3.0  # the log likelihood by which a model must beat the classes' shares, to know anything


class Tuned(NamedTuple):
    spec: Spec
    # For some quarters of the sample, the spec with weights that were fitted without that quarter.
    without: Mapping[int, Spec] = {}

    def for_quarter(self, quarter: int) -> Spec | None:
        return self.without.get(quarter) if self.without else self.spec


class Estimate:
    """It is told the scores of held-out examples."""

    def __init__(self) -> None:
        self._fresh, self._repeats = Assessment(), Assessment()
        self._contents: dict[int, int] = {}
        self._inputs = [NO_INPUTS]
        self.guesses = False  # by the classes' shares, which holding an example out turns against it

    @classmethod
    def of(cls, tuned: Tuned, some: Iterable[Fold]) -> "Estimate":
        estimate = cls()
        estimate.add_folds(tuned, some, Origin.TUNING)
        return estimate

    def add_folds(self, tuned: Tuned, some: Iterable[Fold], origin: Origin) -> None:
        for fold in some:
            if spec := tuned.for_quarter(fold.quarter):
                model = fold.model(spec)
                for part in fold.parts:
                    self.add(part, model.scores_of([part.batch]), fold.contents, origin)
            if origin == Origin.TUNING and self.examples >= ENOUGH:
                break

    def add_repeats(self, tuned: Tuned, counts: Counts, sample: Sequence[Group]) -> None:
        """For names, which new inputs will repeat: examples that are held out while their like stay."""
        repeated = [
            [Member(group[0].example, 0)] if len(group) > 1 or group[0].copies > 1 else []
            for group in sample[: EVIDENCE // 2]
        ]
        self.add_folds(tuned, folds(counts, repeated), Origin.REPEAT)

    def add(self, part: LabelledBatch, scores: Scores, contents: Mapping[int, int], origin: Origin) -> None:
        (self._repeats if origin == Origin.REPEAT else self._fresh).add(
            part, scores, [origin] * len(part.labels)
        )
        self._contents.update(contents)
        if scores.info.has_choice:
            codes = [*map(code_of, scores.info.classes)]
            self._inputs.append(sampled(scores.signals, scores.lengths, codes))

    @property
    def examples(self) -> int:
        return len(self._fresh.scored)

    @property
    def accuracy(self) -> float:
        return self.baseline if self.guesses else _accuracy(self._fresh)

    @property
    def accuracy_on_repeats(self) -> float | None:
        return _accuracy(self._repeats) if self._repeats.scored else None

    @property
    def error(self) -> float:
        """Two standard errors of the accuracy (Agresti and Coull, 1998)."""
        share = (self.accuracy * self.examples + 2) / (self.examples + 4)
        return 2 * math.sqrt(share * (1 - share) / (self.examples + 4))

    @property
    def baseline(self) -> float:
        """The accuracy of always giving the most common label."""
        return max(self._labels().values()) / self.examples

    @property
    def micro_f1(self) -> float:
        pairs = [({*tags.unpack(each.label)}, {*tags.unpack(each.answer)}) for each in self._fresh.scored]
        return 2 * sum(len(a & b) for a, b in pairs) / max(sum(len(a) + len(b) for a, b in pairs), 1)

    def calibration(self, spec: Spec) -> Calibration | None:
        scores = held_out_scores(self._readings())
        return default_calibration(spec).fitted(scores) if len(scores.lengths) else None

    def is_worse_than_guessing(self, spec: Spec) -> bool:
        """In its answers, and in its probabilities too: those of a rare class can be useful by themselves."""
        if self.accuracy >= self.baseline or (calibration := self.calibration(spec)) is None:
            return False
        logits = calibration.logits(*(scores := held_out_scores(self._readings())))
        loss = (np.log(np.exp(logits).sum(axis=1)) - logits[:, 0]).sum()
        shares = np.array([*self._labels().values()]) / self.examples
        return bool(loss > -len(scores.lengths) * (shares @ np.log(shares)) - _WORTH)

    def quality(self) -> StoredQuality:
        quality, inputs = Quality(), np.concatenate(self._inputs)
        usual = inputs[np.random.default_rng(0).permutation(len(inputs))[:SAMPLE]]
        outcomes = [*self._fresh.outcomes(self._contents), *self._repeats.outcomes(self._contents)]
        quality.start_from(outcomes, Traffic(usual=usual))
        return quality.stored()

    def _labels(self) -> Counter[Label]:
        return Counter(each.label for each in self._fresh.scored)

    def _readings(self) -> Any:
        scored = [*self._fresh.scored, *self._repeats.scored]
        return np.frombuffer(b"".join(each.reading for each in scored), READING)


def _accuracy(found: Assessment) -> float:
    return sum(each.label == each.answer for each in found.scored) / len(found.scored)


def searched_again(
    inputs: list[Any], labels: list[Label], weights: list[float], search: Callable[[I64], Spec]
) -> Estimate:
    """Cross-validation around a whole search, for bins and weights, which can fit noise.

    The examples are in random order. `search` is given the places of those that it may look at.
    """
    estimate, turns = Estimate(), np.arange(len(labels)) % _SEARCHES

    def at(places: I64) -> Iterator[list[Any]]:
        return ([values[place] for place in places.tolist()] for values in (inputs, labels, weights))

    for turn in range(_SEARCHES):
        seen, unseen = np.flatnonzero(turns != turn), np.flatnonzero(turns == turn)
        model = Model(search(seen))
        model.learn(*at(seen), classes=sorted(set(labels)))  # type: ignore[misc, arg-type]
        asked, truth, _ = at(unseen)
        contents = dict(zip(unseen.tolist(), contents_of(model.spec, asked), strict=True))
        for part in model.parts(asked, truth, None):
            part = LabelledBatch(part.batch, part.labels, part.weights, unseen[part.places].tolist())
            estimate.add(part, model.scores_of([part.batch]), contents, Origin.TUNING)
        if estimate.examples >= ENOUGH:
            break
    return estimate
