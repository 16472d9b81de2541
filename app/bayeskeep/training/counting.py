"""Counting a stream of examples, in memory that follows the model and not the stream."""

from collections.abc import Iterable, Sequence

from bayeskeep.bayes.counts import Counts
from bayeskeep.datasets import Example
from bayeskeep.features.inputs import reader_for
from bayeskeep.model.examples import count_into, parts_of
from bayeskeep.spec import Label, Spec
from bayeskeep.training.stream import chunks, labels_of, placed


def count(spec: Spec, examples: Iterable[Example], known_labels: Sequence[Label] = ()) -> Counts:
    """Labels are converted to the type of those in `known_labels`."""
    counts, reader = Counts(spec), reader_for(spec)
    for chunk in chunks(examples):
        labels = labels_of(chunk, counts.labels or known_labels)
        with placed(chunk):
            for part in parts_of(reader, counts.columns, [example.input for example in chunk], labels, None):
                count_into(counts, part.tally(spec))
    return counts
