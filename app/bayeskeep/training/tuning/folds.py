"""Scoring examples as if they had never been learned, by the kinds that will serve.

A fold is a small part of a sample, with a copy of the counts from which it has been subtracted. The copy has
only the rows of the fold's own features, so it is cheap, and any spec that counts alike can score it.

Weights that are fitted to these scores would flatter them. So a sample also falls into quarters, and an
estimate scores each quarter with weights that were fitted to the others.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import I64, F64x2
from bayeskeep.arrays.strings import Strings
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds import kind_of
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.tally import Tally
from bayeskeep.model.examples import LabelledBatch
from bayeskeep.model.model import Model
from bayeskeep.model.online_calibration import contents_of
from bayeskeep.spec import Spec
from bayeskeep.training.stream import labels_of, placed
from bayeskeep.training.tuning.sampling import Group, Member

QUARTERS = 4
Gather = Callable[[list[Any]], Any]  # makes a model's inputs of the examples' inputs


class Fold(NamedTuple):
    counts: Counts  # without its groups, and with every class
    parts: list[LabelledBatch]  # the first example of each group. Their places are the groups' in the sample
    contents: dict[int, int]  # their hashes, by place

    @property
    def quarter(self) -> int:
        return self.parts[0].places[0] % QUARTERS

    def kind(self, spec: Spec) -> Kind:
        self.counts.spec = spec
        return kind_of(self.counts)

    def model(self, spec: Spec) -> Model:
        self.counts.spec = spec
        return Model(spec, self.counts)


def folds(counts: Counts, sample: Sequence[Group], gather: Gather = list) -> Iterator[Fold]:
    """An empty group is passed over. `counts` must hold every member, with its weight and its copies."""
    model, places = Model(counts.spec, counts), [place for place, group in enumerate(sample) if group]
    # Each takes at most a fortieth of the examples, but the encoder's sources are slow to work out.
    turns = min(-(-10 * len(places) // counts.total_examples), 5 if counts.vectors else 10)
    for quarter in range(QUARTERS):
        # Dealt out in order of class, so that each fold takes its fair share from every class.
        own = (place for place in places if place % QUARTERS == quarter)
        dealt = sorted(own, key=lambda place: str(sample[place][0].example.label))
        for turn in range(min(max(turns, 2), len(dealt))):
            yield _fold(model, sample, dealt[turn :: max(turns, 2)], gather)


def _fold(model: Model, sample: Sequence[Group], places: list[int], gather: Gather) -> Fold:
    spec, asked = model.spec, [sample[place][0] for place in places]
    parts = _parts(model, asked, gather)
    taken = [part.tally(spec) for part in parts]
    others: dict[int, list[Member]] = {}
    for place in places:
        for member in sample[place]:
            if times := member.copies - (member is sample[place][0]):
                others.setdefault(times, []).append(member)
    for times, members in others.items():
        taken += [part.tally(spec).times(times) for part in _parts(model, members, gather)]
    counts = model.counts.excerpt(Strings.join([tally.features for tally in taken]))
    counts.declare(counts.labels)
    counts.add(-Tally.join(taken))
    find = counts.cells.vocabulary.find
    parts = [
        replace(
            p, batch=p.batch._replace(rows=find(p.batch.bags.features)), places=[places[i] for i in p.places]
        )
        for p in parts
    ]
    contents = contents_of(spec, gather([member.example.input for member in asked]))
    return Fold(counts, parts, dict(zip(places, contents, strict=True)))


def _parts(model: Model, members: Sequence[Member], gather: Gather) -> list[LabelledBatch]:
    examples = [member.example for member in members]
    labels, weights = labels_of(examples, model.counts.labels), [example.weight for example in examples]
    with placed(examples):
        return model.parts(gather([example.input for example in examples]), labels, weights)


def scored(some: Iterable[Fold], spec: Spec, score: Callable[[Any, LabelledBatch], Any]) -> Any:
    """What `score` makes of each part, given the kind that lacks it, in the order of the sample."""
    pieces, places = [], list[int]()
    for fold in some:
        kind = fold.kind(spec)
        pieces += [score(kind, part) for part in fold.parts]
        places += [place for part in fold.parts for place in part.places]
    return np.concatenate(pieces)[np.argsort(places)]


class HeldOut:
    """Folds that are scored many times. Arrays are by example, in the order of the sample, and by label."""

    def __init__(self, some: Iterable[Fold]) -> None:
        self.folds = list(some)
        parts, counts = [part for fold in self.folds for part in fold.parts], self.folds[0].counts
        places = np.concatenate([part.places for part in parts])
        order = places.argsort()
        self.places: I64 = places[order]
        self.classes, labels = counts.labels, [label for part in parts for label in part.labels]
        self.labels = [labels[at] for at in order.tolist()]

    @property
    def truth(self) -> I64:
        places = self.folds[0].counts.places
        return np.array([places[label] for label in self.labels])

    def joint(self, spec: Spec) -> F64x2:
        joint: F64x2 = scored(self.folds, spec, _joint)
        return joint


def _joint(kind: Kind, part: LabelledBatch) -> F64x2:
    return (kind.likelihoods(part.batch) + kind.log_prior)[:, kind.counts.order]
