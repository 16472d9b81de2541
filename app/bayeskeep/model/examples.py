"""Labelled examples, checked and vectorized: ready to be scored, learned or unlearned."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayeskeep import limits, tags
from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64
from bayeskeep.arrays.strings import Strings
from bayeskeep.bayes import guards
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds import KINDS
from bayeskeep.bayes.tally import Tally
from bayeskeep.errors import Invalid
from bayeskeep.features.inputs import Inputs, Reader, size_of
from bayeskeep.features.table import Columns
from bayeskeep.model.labels import check_labels, taught_as
from bayeskeep.spec import Label, Spec

LIGHTEST = 2.0**-32  # a lighter example would add no counts, so it is skipped like one of weight 0


@dataclass(frozen=True, slots=True)
class LabelledBatch:
    """A few examples, none of weight 0."""

    batch: Batch
    labels: Sequence[Label]
    weights: F64
    places: Sequence[int]  # in the lesson

    def take(self, which: Sequence[int]) -> "LabelledBatch":
        if len(which) == len(self.labels):
            return self
        index = np.array(which, np.int64)
        labels, places = [self.labels[i] for i in which], [self.places[i] for i in which]
        return LabelledBatch(self.batch.take(index), labels, self.weights[index], places)

    def times(self, amounts: I64) -> "LabelledBatch":
        """With each example learned several times over. `amounts` is by place in the lesson."""
        return replace(self, weights=self.weights * amounts[list(self.places)])

    def tally(self, spec: Spec) -> Tally:
        tally = Tally.of(KINDS[spec.kind].counted(self.batch), self.labels, self.weights)
        return tally.spread(tags.classes_of) if spec.traits.multilabel else tally


def parts_of(
    reader: Reader, known: Columns, inputs: Inputs, labels: Sequence[Label], weights: Sequence[float] | None
) -> Iterator[LabelledBatch]:
    size, labels = size_of(inputs), taught_as(reader.spec, labels)
    for name, values in (("labels", labels), ("weights", weights)):
        if values is not None and len(values) != size:
            raise Invalid(f"there are {size} inputs but {len(values)} {name}: send one for each input")
    if weights is not None and not all(0 <= weight <= limits.WEIGHT for weight in weights):
        raise Invalid(f"weights must be from 0 to {limits.WEIGHT:g}")
    check_labels(labels, ())
    start = 0
    for batch in reader.batches(inputs, reader.extended(inputs, known)):
        end = start + batch.bags.size
        if weights is None:
            yield LabelledBatch(batch, labels[start:end], np.ones(end - start), range(start, end))
        else:
            part = LabelledBatch(
                batch, labels[start:end], np.array(weights[start:end], float), range(start, end)
            )
            if kept := np.flatnonzero(part.weights >= LIGHTEST).tolist():
                yield part.take(kept)
        start = end


def features_in(spec: Spec, batch: Batch) -> list[Strings]:
    """Every feature that scoring or learning the batch looks up."""
    counted = (
        KINDS[spec.kind].counted(batch).bags.features if spec.traits.pairs_columns else batch.bags.features
    )
    return [counted, *(bags.features for bags in batch.apart.values())]


def one_by_one(parts: Sequence[LabelledBatch]) -> list[LabelledBatch]:
    return [part.take([index]) for part in parts for index in range(len(part.labels))]


def only(parts: Sequence[LabelledBatch], places: Container[int]) -> list[LabelledBatch]:
    """Just the examples at these places of the lesson."""
    chosen = ([i for i, place in enumerate(part.places) if place in places] for part in parts)
    return [part.take(which) for part, which in zip(parts, chosen, strict=True) if which]


def count_into(counts: Counts, tally: Tally) -> None:
    check_labels(tally.labels, counts.labels)
    guards.check_addition(counts, tally)
    counts.add(tally)
