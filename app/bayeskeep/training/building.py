"""The one build: choose a spec for some examples, and count them.

Training on files, rebuilding from kept examples and the estimator all come through here. Memory use depends
on the size of the model, and not on the number of examples.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.vectors import VectorTable
from bayeskeep.datasets import Example
from bayeskeep.datasets.source import Hints, Progress
from bayeskeep.model import learning
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry, counts_of
from bayeskeep.model.examples import one_by_one
from bayeskeep.model.holdings import Held
from bayeskeep.model.identity import input_hashes
from bayeskeep.model.model import Model
from bayeskeep.model.online_calibration import Assessment, assess
from bayeskeep.spec import Input, Label, Spec
from bayeskeep.training import tuning
from bayeskeep.training.recipe import Meter, Recipe, unmetered
from bayeskeep.training.stream import Examples, lessons_in, placed

# It is told of each chunk of examples, with an entry for each that says what it added. They have no keys yet.
Recorder = Callable[[Sequence[Example], list[Entry]], None]


@dataclass
class Build:
    recipe: Recipe
    input: Input
    numeric: Mapping[str, bool] = field(default_factory=dict)  # a table's columns: does each hold numbers?
    hints: Hints | None = None
    known_labels: Sequence[Label] = ()  # the examples' labels are converted to their type
    meter: Meter = unmetered
    vectors: VectorTable | None = None  # an encoder's, which need not be made again
    notes: list[str] = field(default_factory=list)
    meanwhile: Callable[[], None] | None = None  # work for this process while others count

    def choose(self, examples: Examples) -> tuning.Choice:
        if not self.known_labels and (label := next(examples.examples()).label) is not None:
            self.known_labels = [label]

        def count(spec: Spec) -> Counts:
            return self._counted(spec, examples).counts

        choice = tuning.choose(
            examples, self.input, self.numeric, self.recipe, self.known_labels, count, self.hints
        )
        if self.hints and self.hints.decimal and not self.recipe.spec:
            choice.spec = choice.spec.replace(decimal=self.hints.decimal)
        return choice

    def model(
        self, examples: Examples, choice: tuning.Choice, record: Recorder | None = None, keep: bool = True
    ) -> Model:
        """Unless they are to `keep` their inputs, the entries for `record` have their counts."""
        metadata = choice.metadata()
        if choice.counts and not record:
            counts = choice.counts
        else:
            counted = self._counted(choice.spec, examples, record, keep)
            counts = counted.counts
            if choice.spec.traits.adaptive:
                metadata = counted.snapshot().metadata
        model = Model(choice.spec, counts, metadata.replace(named=self.recipe.named))
        model.note_tuning()
        return model

    def _counted(
        self, spec: Spec, examples: Examples, record: Recorder | None = None, keep: bool = True
    ) -> Model:
        if self.recipe.sharded and not (record or spec.encoder or spec.traits.adaptive):
            from bayeskeep.training.sharding import count_in_shards  # it imports this module

            meanwhile, self.meanwhile = self.meanwhile, None
            counts, where = count_in_shards(
                spec, examples, self.known_labels, self.recipe, self.meter, meanwhile
            )
            self.notes.append(where)
            return Model(spec, counts)
        model = Model(spec)
        model.known_vectors = self.vectors
        with self.meter("learning", examples.size) as progress:
            learn(model, examples, self.known_labels, progress, record, keep)
        model.known_vectors = None
        return model


def learn(
    model: Model,
    examples: Examples,
    known_labels: Sequence[Label] = (),
    progress: Progress = None,
    record: Recorder | None = None,
    keep: bool = True,
) -> None:
    spec = model.spec
    for chunk, inputs, labels, weights in lessons_in(examples, known_labels, progress):
        with placed(chunk):
            parts = model.parts(inputs, labels, weights)
        added = learning.addition(model, parts)
        change, assessment = Change(added.tally), Assessment()
        contents = input_hashes(spec, inputs) if record or spec.traits.adaptive else []
        if (
            spec.traits.adaptive
        ):  # what depends on order cannot be left out afterwards, so it is scored on the way
            assessment = assess(model, parts)
            change = assessment.recorded_in(change, model, dict(enumerate(contents)))
        if record:
            found = []
            for one in one_by_one(parts):
                (at,), (label,) = one.places, one.labels
                held = Held(
                    label, int(added.amounts[at]) if keep else 1, keep, 0, assessment.predicted.get(at)
                )
                entry = Entry(0, chunk[at].id or "", held, chunk[at].weight, 0, contents[at])
                counts = None if keep else counts_of(one.times(added.amounts).tally(spec))
                found.append(entry._replace(input=inputs[at] if keep else None, counts=counts))
            record(chunk, found)
        model.apply(change)
