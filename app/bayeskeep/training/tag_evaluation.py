"""The measures of a model with tags. Each tag is a question of its own, answered for every example."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayeskeep import tags
from bayeskeep.model.scores import Scores
from bayeskeep.spec import Label

_LEAST = 0.05  # most tags are plainly absent, and would make any model look well calibrated


def reliability(scores: Scores, labels: Sequence[Label]) -> tuple[Any, Any]:
    """The probability of each tag that was in question, and whether the example has it."""
    probabilities, truth = scores.probabilities(), scores.truth(labels)
    asked = probabilities >= _LEAST
    return probabilities[asked], truth[asked].astype(np.float64)


def by_class(confusion: Counter[tuple[Label, Any]]) -> tuple[Counter[Label], Counter[Label], Counter[Label]]:
    """How often each class or tag was true, was predicted, and was both."""
    support, predicted, hits = Counter[Label](), Counter[Label](), Counter[Label]()
    for (label, guess), count in confusion.items():
        true, said = set(tags.unpack(label)), set(tags.unpack(guess))
        for counter, which in ((support, true), (predicted, said), (hits, true & said)):
            counter.update(dict.fromkeys(which, count))
    return support, predicted, hits
