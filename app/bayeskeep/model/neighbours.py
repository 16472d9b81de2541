"""The examples whose vectors are nearest to an input's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64, I8x2
from bayeskeep.bayes.counts import Counts
from bayeskeep.spec import Label
from bayeskeep.tags import EVERY

SHOWN = 3  # of each class in an explanation


@dataclass(frozen=True)
class Neighbour:
    label: Label
    similarity: float
    content: int  # the hash of its input, which no caller is shown


def in_classes(counts: Counts, one: Batch, slots: I64) -> list[Neighbour]:
    """The nearest few in each of these classes. Call it under the model's lock."""
    if not (counts.vectors and one.vectors):
        return []
    cosines, classes = _cosines(counts, one.vectors.values), counts.vectors.rows.classes
    return [each for slot in slots for each in _best(counts, cosines * (classes == slot), SHOWN)]


def nearest(counts: Counts, one: I8x2, top: int) -> list[Neighbour]:
    """Call it under the model's lock."""
    assert counts.vectors is not None
    cosines = _cosines(counts, one)
    if EVERY in counts.slots:  # an example also has a row for each of its tags
        cosines *= counts.vectors.rows.classes == counts.slots[EVERY]
    return list(_best(counts, cosines, top))


def _cosines(counts: Counts, one: I8x2) -> F64:
    from bayeskeep.bayes.vector_sources import cosines

    assert counts.vectors is not None
    return cosines(counts.vectors, one)


def _best(counts: Counts, cosines: F64, top: int) -> Iterator[Neighbour]:
    """Ties go by hash, so that every replica gives one order."""
    assert counts.vectors is not None
    rows, labels = counts.vectors.rows, {slot: label for label, slot in counts.slots.items()}
    least = np.partition(cosines, -top)[-top] if top < len(cosines) else 0
    places = np.flatnonzero((cosines >= least) & (cosines > 0))
    for place in places[np.lexsort((rows.contents[places], -cosines[places]))][:top]:
        yield Neighbour(
            labels[rows.classes[place]], min(float(cosines[place]), 1.0), int(rows.contents[place])
        )
