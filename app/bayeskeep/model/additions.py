"""What learning some examples adds to a model's counts."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds import filter
from bayeskeep.bayes.tally import Tally
from bayeskeep.model.examples import LabelledBatch, count_into


def together(counts: Counts, parts: Sequence[LabelledBatch]) -> Tally:
    spec = counts.spec
    if spec.traits.adaptive:
        return Tally.join([tally for _, tally in one_by_one(counts, parts)]).netted()
    if len(parts) == 1:
        return parts[0].tally(spec)
    lesson = Counts(spec)
    for part in parts:
        count_into(lesson, part.tally(spec))
    return lesson.tally()


def one_by_one(
    counts: Counts, parts: Sequence[LabelledBatch], removed: Tally | None = None
) -> Iterator[tuple[LabelledBatch, Tally]]:
    """Each example with what it adds, once `removed` has been unlearned."""
    spec = counts.spec
    singles = [part.take([index]) for part in parts for index in range(len(part.labels))]
    if not spec.traits.adaptive:
        yield from ((one, one.tally(spec)) for one in singles)
        return
    # Each weight depends on the examples before it, and a run of one class would learn too little.
    random.Random(0).shuffle(singles)
    lesson, gone = Counts(spec), Counts(spec, removed)
    for one in singles:
        seen = one.batch.bags, one.labels[0]
        table = filter.sides(counts, *seen) + filter.sides(lesson, *seen) - filter.sides(gone, *seen)
        tally = replace(
            one, weights=one.weights * filter.effort(table, one.labels[0], spec.settings.alpha)
        ).tally(spec)
        count_into(lesson, tally)
        yield one, tally
