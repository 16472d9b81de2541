"""When a model that is taught should be tuned again, and whether the result may replace it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayeskeep import tags
from bayeskeep.arrays.compiled import F64
from bayeskeep.bayes.signals import MARGIN
from bayeskeep.datasets import Example
from bayeskeep.model.model import Model
from bayeskeep.model.online_calibration import YOUNG
from bayeskeep.training.stream import chunks, labels_of

_FEWEST = 100  # examples: below this, tuning gains less than its own noise
_GROWTH = 1.4  # so all the tunings of a model together cost a few times its last
_FOR_NEWS, _FEWEST_NEW = 1.1, 20  # the growth that will do when there is something new to tune for
_AFTER_A_LOSS = 1.2
_ALIKE = 0.85  # the correlation of two models' margins
_EVERY, _MOST_HELD_BACK = 3, 1000


def is_due(model: Model, tried_at: int = 0) -> bool:
    """`tried_at` is how many examples it had when a retuning last failed to replace it."""
    spec, counts, size = model.spec, model.counts, model.counts.total_examples
    if not spec.calibrated or spec.traits.adaptive or spec.settings.class_prior or len(counts.labels) < 2:
        return False
    if size < max(
        _FEWEST, _AFTER_A_LOSS * tried_at, _FOR_NEWS * model.tuned_on, model.tuned_on + _FEWEST_NEW
    ):
        return False
    if model.quality.is_taught_only_mistakes:  # they are no fair sample, and would make it far too modest
        return False
    new_columns = spec.input == "table" and not counts.columns.keys() <= spec.columns.keys()
    was_young = model.tuned_on < YOUNG * len(counts.labels)  # and so was bound to meet more classes
    new_classes = model.classes_known > model.tuned_classes > 0 and not was_young
    return size >= _GROWTH * model.tuned_on or new_columns or new_classes


def held_back(size: int, tuned_on: int) -> range:
    """Which of a model's examples, oldest first, are to judge a retuning. No earlier tuning has seen them.

    They are spread among the newest, so that a class that has just come is on both sides.
    """
    newest = min(max(size - tuned_on, _FEWEST_NEW), size // 2, _EVERY * _MOST_HELD_BACK)
    return range(size - newest, size, _EVERY)


class Comparison(NamedTuple):
    no_worse: bool
    scale: float | None  # of the candidate's margins to the live model's, if that is about all that differs


def compare(candidate: Model, live: Model, unseen: Sequence[Example]) -> Comparison:
    """Neither model may hold the examples."""
    (new, margins), (old, before) = _tried(candidate, unseen), _tried(live, unseen)
    alike = margins.std() and before.std() and np.corrcoef(np.log1p([margins, before]))[0, 1] >= _ALIKE
    return Comparison(new >= old - 1e-9, float(margins.sum() / before.sum()) if alike else None)


def _tried(model: Model, examples: Sequence[Example]) -> tuple[float, F64]:
    """How many answers are right, and their margins. With tags, an answer counts by its F1."""
    right, margins = 0.0, []
    for chunk in chunks(examples):
        scores = model.score([example.input for example in chunk])
        margins.append(scores.signals[:, MARGIN])
        for label, answer in zip(labels_of(chunk, model.counts.labels), scores.predictions(), strict=True):
            wanted, given = {*tags.unpack(label)}, set() if answer is None else {*tags.unpack(answer)}
            right += 1 if wanted == given else 2 * len(wanted & given) / (len(wanted) + len(given))
    return right, np.concatenate(margins)
