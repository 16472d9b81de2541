"""When a model that is taught should be tuned again, and whether the result may replace it."""

from collections.abc import Sequence

from bayeskeep import tags
from bayeskeep.datasets import Example
from bayeskeep.model.model import Model
from bayeskeep.training.stream import chunks, labels_of

_FEWEST = 100  # examples: below this, tuning gains less than its own noise
_GROWTH = 1.4  # so all the tunings of a model together cost a few times its last
_FOR_NEWS, _FEWEST_NEW = 1.1, 20  # the growth that will do when there is something new to tune for
_AFTER_A_LOSS = 1.2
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
    new_columns = spec.input == "table" and not counts.columns.keys() <= spec.columns.keys()
    return size >= _GROWTH * model.tuned_on or new_columns or model.classes_known > model.tuned_classes > 0


def held_back(size: int, tuned_on: int) -> range:
    """Which of a model's examples, oldest first, are to judge a retuning. No earlier tuning has seen them.

    They are spread among the newest, so that a class that has just come is on both sides.
    """
    newest = min(max(size - tuned_on, _FEWEST_NEW), size // 2, _EVERY * _MOST_HELD_BACK)
    return range(size - newest, size, _EVERY)


def is_no_worse(candidate: Model, live: Model, unseen: Sequence[Example]) -> bool:
    """Neither model may hold the examples. With tags, an answer counts by its F1."""
    return _merit(candidate, unseen) >= _merit(live, unseen) - 1e-9


def _merit(model: Model, examples: Sequence[Example]) -> float:
    total = 0.0
    for chunk in chunks(examples):
        answers = model.score([example.input for example in chunk]).predictions()
        for label, answer in zip(labels_of(chunk, model.counts.labels), answers, strict=True):
            wanted, given = {*tags.unpack(label)}, set() if answer is None else {*tags.unpack(answer)}
            total += 1 if wanted == given else 2 * len(wanted & given) / (len(wanted) + len(given))
    return total
