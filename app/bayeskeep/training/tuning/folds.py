"""Cross-validation around a whole search.

Bins and weights are fitted to the rows that leave-one-out scores, so with many columns and few rows
those scores flatter. What to expect, and the calibration, come from rows that the search never saw.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.model.calibration import HeldOutScores
from bayeskeep.model.model import Model
from bayeskeep.spec import Spec

_FOLDS, _ENOUGH = 8, 4000


class Estimate(NamedTuple):
    accuracy: float
    examples: int
    evidence: HeldOutScores


def cross_validate(inputs: list[Any], truth: I64, search: Callable[[I64], Spec]) -> Estimate:
    """The examples are in random order. `search` is given the places of those that it may look at."""
    folds, found, right, scored = np.arange(len(truth)) % _FOLDS, [], 0, 0
    for fold in range(_FOLDS):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        model = Model(search(seen))
        model.learn([inputs[i] for i in seen], truth[seen].tolist(), classes=range(truth.max() + 1))
        scores = model.score([inputs[i] for i in unseen])
        found.append(HeldOutScores.of(scores.joint, truth[unseen], scores.lengths))
        right, scored = right + int((scores.winners() == truth[unseen]).sum()), scored + len(unseen)
        if scored >= _ENOUGH:
            break
    return Estimate(right / scored, scored, HeldOutScores.join(found))
