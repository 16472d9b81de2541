"""What learning some examples adds to a model. Lessons, training and the estimator all come through here."""

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayeskeep import limits
from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes import guards
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds import filter
from bayeskeep.bayes.tally import Tally
from bayeskeep.model.change import Change
from bayeskeep.model.examples import LabelledBatch, count_into, one_by_one

if TYPE_CHECKING:
    from bayeskeep.model.model import Model

_PASSES = 4  # over a lesson's corrections: a later one can undo an earlier one


class Addition(NamedTuple):
    tally: Tally
    amounts: I64  # how many times over each example is learned, by its place in the lesson


def addition(
    model: "Model", parts: Sequence[LabelledBatch], removed: Tally | None = None, correct: bool = False
) -> Addition:
    """Checked, so that adding it cannot fail. `removed` is what the same change takes away first."""
    model.check_classes([label for part in parts for label in part.labels])
    amounts = np.ones(max((part.places[-1] + 1 for part in parts), default=0), np.int64)
    if model.spec.traits.adaptive:
        _weigh_messages(model.counts, parts, removed, amounts)
    elif correct:
        _weigh_corrections(model, parts, removed, amounts)
    if amounts.max(initial=1) > 1:
        parts = [part.times(amounts) for part in parts]
    tally = together(model.counts, parts)
    guards.check_addition(model.counts, tally)
    return Addition(tally, amounts)


def together(counts: Counts, parts: Sequence[LabelledBatch]) -> Tally:
    """The sum of the examples, each as it is weighted."""
    if len(parts) == 1:
        return parts[0].tally(counts.spec)
    lesson = Counts(counts.spec)
    for part in parts:
        count_into(lesson, part.tally(counts.spec))
    return lesson.tally()


def _weigh_messages(
    counts: Counts, parts: Sequence[LabelledBatch], removed: Tally | None, amounts: I64
) -> None:
    """Each amount depends on the messages before it, and a run of one class would learn too little."""
    spec, singles = counts.spec, one_by_one(parts)
    random.Random(0).shuffle(singles)
    lesson, gone = Counts(spec), Counts(spec, removed)
    for one in singles:
        seen = one.batch.bags, one.labels[0]
        table = filter.sides(counts, *seen) + filter.sides(lesson, *seen) - filter.sides(gone, *seen)
        amounts[one.places[0]] = filter.effort(table, one.labels[0], spec.settings.alpha)
        count_into(lesson, one.times(amounts).tally(spec))


def _weigh_corrections(
    model: "Model", parts: Sequence[LabelledBatch], removed: Tally | None, amounts: I64
) -> None:
    """Double each amount until the example's own answer is its label. If no amount will do, it stays."""
    spec = model.spec
    once = together(model.counts, parts)
    guards.check_addition(model.counts, once)
    draft = model.draft(parts, Tally.join([-removed, once]) if removed else once)
    waiting = {one.places[0]: one for one in one_by_one(parts) if _has_evidence(one.batch)}

    def is_right(one: LabelledBatch) -> bool:
        return draft.scores_of([one.batch]).predictions() == [*one.labels]

    def learn_as(one: LabelledBatch, amount: int) -> None:
        before, amounts[one.places[0]] = one.times(amounts).tally(spec), amount
        after = one.times(amounts).tally(spec)
        guards.check_addition(draft.counts, after)
        draft.apply(Change(Tally.join([-before, after])))

    for _ in range(_PASSES):
        wrong = [
            place
            for part in parts
            for place, label, answer in zip(
                part.places, part.labels, draft.scores_of([part.batch]).predictions(), strict=True
            )
            if answer != label and place in waiting
        ]
        if not wrong:
            break
        for place in wrong:
            one, start = waiting[place], int(amounts[place])
            most = min(limits.CORRECTION, limits.WEIGHT / float(one.weights[0]))
            while not is_right(one):
                if 2 * amounts[place] > most:
                    learn_as(waiting.pop(place), start)
                    break
                learn_as(one, 2 * int(amounts[place]))


def _has_evidence(one: Batch) -> bool:
    """Learning an input that has none many times over would only tilt the prior, for everyone."""
    numbers = any(np.isfinite(values).any() for values in one.numbers.values())
    return bool(len(one.bags.values) or numbers or (one.vectors and one.vectors.values.any()))
