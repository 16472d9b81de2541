"""A training run: choose a spec, count, and report on any rows held out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

from bayeskeep.bayes.counts import Counts
from bayeskeep.datasets import Source, label_warnings
from bayeskeep.errors import Invalid
from bayeskeep.model.entries import Entry
from bayeskeep.model.model import Metadata, Model
from bayeskeep.spec import Label, Spec, resolve
from bayeskeep.training import tuning
from bayeskeep.training.counting import count
from bayeskeep.training.evaluation import evaluate
from bayeskeep.training.recipe import Meter, Recipe, unmetered
from bayeskeep.training.spool import Erased, Spool
from bayeskeep.training.stream import Examples, split

_ONE_PROCESS = "counted in one process: mail and rows with ids are learned in order, so they do not shard"


@dataclass
class Trained:
    model: Model
    entries: Iterable[Entry]
    notes: list[str]
    warnings: list[str]
    expected_accuracy: float | None
    held_out: dict[str, Any] | None


@contextmanager
def train(
    source: Source,
    recipe: Recipe,
    known_labels: Sequence[Label] = (),
    erased: Erased = lambda ids: set(),
    meter: Meter = unmetered,
) -> Iterator[Trained]:
    """Labels take the type of those in `known_labels`. The entries can be read inside the block."""
    with ExitStack() as stack:
        examples: Examples = source
        held_out = None
        notes: list[str] = []
        if recipe.test_size:
            examples, held_out = split(source, recipe.test_size, recipe.seed)
        first = next(examples.examples(), None)
        if first is None:
            raise Invalid("there are no examples to train on: the files hold no rows")
        spool = None
        if first.id is not None or source.input == "mail":
            spool = stack.enter_context(closing(Spool()))
            with meter("reading", examples.size) as progress:
                spool.fill(resolve(source.input), examples.examples(progress), erased)
            examples, notes = spool, _passed_over(spool)
        known_labels = known_labels or ([first.label] if first.label is not None else [])

        def count_all(spec: Spec) -> Counts:
            if spool or not recipe.sharded:
                with meter("learning", examples.size) as progress:
                    return count(spec, examples.examples(progress), known_labels)
            from bayeskeep.training.sharding import count_in_shards  # joblib is slow to import

            counts, where = count_in_shards(spec, examples, known_labels, recipe, meter)
            notes.append(where)
            return counts

        choice = tuning.choose(examples, source.input, source.features, recipe, known_labels, count_all)
        if spool:
            model = _learned_by_id(spool, choice, known_labels, meter)
            notes += [_ONE_PROCESS] if recipe.sharded else []
        else:
            counts = choice.counts or count_all(choice.spec)
            model = Model(choice.spec, counts, Metadata(calibration=choice.calibration))
        if (priors := choice.spec.settings.class_prior) and len(model.counts.labels) > len(priors):
            raise Invalid(f"class_prior must name every class in the files: {model.counts.labels!r:.300}")
        report = evaluate([model], held_out.examples())[0] if held_out else None
        warnings = [*label_warnings(model.counts.labels), *model.info.warnings]
        entries = spool.entries() if spool else ()
        yield Trained(model, entries, notes + choice.notes, warnings, choice.expected_accuracy, report)


def _passed_over(spool: Spool) -> list[str]:
    why = {
        "repeat an id, and count once": spool.repeated,
        "were given more than one label, and have the last: check those": spool.torn,
        "were passed over: their ids were erased": spool.erased,
    }
    return [f"{rows:,} rows {what}" for what, rows in why.items() if rows]


def _learned_by_id(spool: Spool, choice: tuning.Choice, known_labels: Sequence[Label], meter: Meter) -> Model:
    with meter("learning", spool.size) as progress:
        model = spool.learn(choice.spec, known_labels, progress)
    metadata = Metadata(calibration=choice.calibration or model.calibration, quality=model.quality.stored())
    return Model(choice.spec, model.counts, metadata)
