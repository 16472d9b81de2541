"""A training run: choose a spec, count, and report on any rows held out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

from bayeskeep.bayes.counts import Counts
from bayeskeep.datasets import Source, joined_tags, label_warnings
from bayeskeep.errors import Invalid
from bayeskeep.model.entries import Entry
from bayeskeep.model.labels import label_text
from bayeskeep.model.model import Metadata, Model
from bayeskeep.spec import Label, Spec, resolve
from bayeskeep.training import entries, tuning
from bayeskeep.training.counting import count
from bayeskeep.training.evaluation import evaluate
from bayeskeep.training.reading import headings_of
from bayeskeep.training.recipe import Meter, Recipe, unmetered
from bayeskeep.training.spool import Spool
from bayeskeep.training.stream import Examples, Unerased, split

_ONE_PROCESS = "counted in one process: mail and rows with ids are learned in order, so they do not shard"


@dataclass
class Trained:
    model: Model
    entries: Iterable[Entry] | None  # for the ledger, if it is to have any
    notes: list[str]
    warnings: list[str]
    expected_accuracy: float | None
    held_out: dict[str, Any] | None


@contextmanager
def train(
    source: Source,
    recipe: Recipe,
    known_labels: Sequence[Label] = (),
    erased: frozenset[bytes] = frozenset(),
    meter: Meter = unmetered,
    keep: bool = False,
) -> Iterator[Trained]:
    """Labels take the type of those in `known_labels`. The entries can be read inside the block."""
    with ExitStack() as stack:
        examples: Examples = Unerased(source, resolve(source.input), erased) if erased else source
        held_out = None
        notes: list[str] = []
        if recipe.test_size:
            examples, held_out = split(examples, recipe.test_size, recipe.seed)
        first = next(examples.examples(), None)
        if first is None:
            raise Invalid("there are no examples to train on: the files hold no rows")
        spool = None
        if first.id is not None or source.input == "mail":
            spool = stack.enter_context(closing(Spool()))
            with meter("reading", examples.size) as progress:
                spool.fill(resolve(source.input), examples.examples(progress), erased)
            examples, notes = spool, [*_passed_over(spool), *[_ONE_PROCESS] * recipe.sharded]
        known_labels = known_labels or ([first.label] if first.label is not None else [])

        def count_all(spec: Spec) -> Counts:
            if spool or not recipe.sharded or spec.encoder:
                with meter("learning", examples.size) as progress:
                    return count(spec, examples.examples(progress), known_labels)
            from bayeskeep.training.sharding import count_in_shards  # joblib is slow to import

            counts, where = count_in_shards(spec, examples, known_labels, recipe, meter)
            notes.append(where)
            return counts

        choice = tuning.choose(
            examples, source.input, source.features, recipe, known_labels, count_all, source.hints
        )
        metadata, recorded = Metadata(calibration=choice.calibration, named=recipe.named), None
        if spool and (choice.spec.traits.adaptive or not keep):
            with meter("learning", spool.size) as progress:
                taught = entries.learn_each(
                    choice.spec, spool.examples(progress), known_labels, keep, spool.keep
                )
            calibration = choice.calibration or taught.calibration
            metadata = metadata.replace(
                calibration=calibration,
                quality=taught.quality.stored(),
                ham_scores=taught.ham_scores.stored(),
            )
            counts, recorded = taught.counts, spool.entries()
        else:
            counts = choice.counts or count_all(choice.spec)
        model = Model(
            choice.spec,
            counts,
            metadata.replace(tuned_on=counts.total_examples, headings=headings_of(source)),
        )
        if keep and recorded is None:
            recorded = _kept(model, examples, meter)
        _check_classes(model, recipe)
        report = evaluate([model], held_out.examples())[0] if held_out else None
        warnings = [*label_warnings(model.counts.labels), *model.info.warnings, *_left_out(model, report)]
        warnings += [] if model.spec.tagging else joined_tags(model.counts.labels)
        yield Trained(model, recorded, notes + choice.notes, warnings, choice.expected_accuracy, report)


def _kept(model: Model, examples: Examples, meter: Meter) -> Iterator[Entry]:
    with meter("keeping", examples.size) as progress:
        yield from entries.kept(model, examples.examples(progress))


def _check_classes(model: Model, recipe: Recipe) -> None:
    """One class is allowed where it is meant: a part to be merged, a named kind, or mail still to come."""
    labels, priors = model.counts.labels, model.spec.settings.class_prior
    if priors and len(labels) > len(priors):
        raise Invalid(f"class_prior must name every class in the files: {labels!r:.300}")
    if len(labels) == 1 and not (
        recipe.spec or recipe.kind or model.spec.input == "mail" or model.spec.tagging
    ):
        raise Invalid(
            f"every example has the label {labels[0]!r}, and a model needs two classes to choose between: "
            "check which column holds the labels, or add examples of another class",
            "one_class",
        )


def _left_out(model: Model, report: dict[str, Any] | None) -> list[str]:
    lost = sorted(report["per_class"].keys() - set(map(label_text, model.counts.labels))) if report else []
    named = ", ".join(map(repr, lost[:5])) + (f" and {len(lost) - 5} more" if len(lost) > 5 else "")
    return [
        f"Every example of {named} was held out, so this version never predicts that: "
        "train without a test size."
    ] * bool(lost)


def _passed_over(spool: Spool) -> list[str]:
    why = {
        "repeat an id, and count once": spool.repeated,
        "were given more than one label, and have the last: check those": spool.torn,
        "were passed over: their ids were erased": spool.erased,
    }
    return [f"{rows:,} rows {what}" for what, rows in why.items() if rows]
