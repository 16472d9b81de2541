"""A training file's rows as entries for the ledger. They have no keys yet, and perhaps no ids."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from bayeskeep.datasets import Example
from bayeskeep.errors import Invalid
from bayeskeep.model import learning
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry, counts_of
from bayeskeep.model.examples import one_by_one
from bayeskeep.model.holdings import Held
from bayeskeep.model.identity import feature_hashes, input_hashes
from bayeskeep.model.labels import flattened
from bayeskeep.model.model import Model
from bayeskeep.model.online_calibration import Assessment, assess
from bayeskeep.spec import Label, Spec
from bayeskeep.training.stream import chunks, labels_of, placed


def kept(model: Model, examples: Iterable[Example]) -> Iterator[Entry]:
    """Of examples that the model has counted, each once."""
    sizes: Counter[Label] = Counter()
    for chunk in chunks(examples):
        labels, inputs = labels_of(chunk, model.counts.labels), [example.input for example in chunk]
        sizes.update(flattened(labels))
        for example, label, content in zip(chunk, labels, input_hashes(model.spec, inputs), strict=True):
            yield Entry(0, example.id or "", Held(label, kept=True), 1.0, 0, content, example.input)
    if sizes != Counter(model.counts.class_examples()):
        raise Invalid("the files changed while they were being read: train again")


def learn_each(
    spec: Spec,
    examples: Iterable[Example],
    known_labels: Sequence[Label],
    keep: bool,
    take: Callable[[list[Entry]], None],
) -> Model:
    """Where an entry needs what its example added: if amounts depend on order, or inputs are not kept."""
    model = Model(spec)
    for chunk in chunks(examples):
        inputs, labels = (
            [example.input for example in chunk],
            labels_of(chunk, model.counts.labels or known_labels),
        )
        with placed(chunk):
            parts = model.parts(inputs, labels, None)
        added = learning.addition(model, parts)
        contents = (
            dict(enumerate(input_hashes(spec, inputs))) if keep else feature_hashes(spec, inputs, parts)
        )
        # What depends on order cannot be left out afterwards, so it is scored on the way.
        assessment = assess(model, parts) if spec.traits.adaptive else Assessment()
        entries = []
        for one in one_by_one(parts):
            (place,), (label,) = one.places, one.labels
            held = Held(
                label, int(added.amounts[place]) if keep else 1, keep, 0, assessment.predicted.get(place)
            )
            counts = None if keep else counts_of(one.times(added.amounts).tally(spec))
            input = inputs[place] if keep else None
            entries.append(Entry(0, chunk[place].id or "", held, 1.0, 0, contents[place], input, counts))
        take(entries)
        model.apply(assessment.recorded_in(Change(added.tally), model, contents))
    return model
