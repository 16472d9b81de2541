"""Counting a stream of examples. Memory use depends on the size of the model, not of the stream."""

from collections.abc import Iterable, Sequence

from bayeskeep.bayes.counts import Counts
from bayeskeep.datasets import Example
from bayeskeep.model.model import Model
from bayeskeep.spec import Label, Spec
from bayeskeep.training.stream import chunks, labels_of, placed


def count(spec: Spec, examples: Iterable[Example], known_labels: Sequence[Label] = ()) -> Counts:
    """Labels are converted to the type of those in `known_labels`."""
    model = Model(spec)
    for chunk in chunks(examples):
        with placed(chunk):
            model.learn(
                [example.input for example in chunk], labels_of(chunk, model.counts.labels or known_labels)
            )
    return model.counts
