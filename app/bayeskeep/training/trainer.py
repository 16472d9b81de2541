"""Training on files: which rows count, a build, and a report on any rows held out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from bayeskeep.datasets import Source, joined_tags, label_warnings
from bayeskeep.errors import Invalid
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Held
from bayeskeep.model.identity import input_hashes
from bayeskeep.model.labels import flattened, label_text, some_named
from bayeskeep.model.model import Model
from bayeskeep.spec import Label, resolve
from bayeskeep.training.building import Build
from bayeskeep.training.evaluation import evaluate
from bayeskeep.training.recipe import Meter, Recipe, unmetered
from bayeskeep.training.spool import Spool
from bayeskeep.training.stream import Examples, Exclusions, Filtered, lessons_in, split
from bayeskeep.training.tuning import Choice

_ONE_PROCESS = "counted in one process: mail and rows with ids are learned in order, so they do not shard"


@dataclass
class Trained:
    model: Model
    choice: Choice
    entries: Iterable[Entry] | None  # for the ledger, if it is to have any. They have no keys yet
    notes: list[str]
    warnings: list[str]
    held_out: dict[str, Any] | None


@contextmanager
def train(
    source: Source,
    recipe: Recipe,
    known_labels: Sequence[Label] = (),
    exclusions: Exclusions | None = None,
    meter: Meter = unmetered,
    keep: bool = False,
    store_early: Callable[[Iterable[Entry]], None] | None = None,
) -> Iterator[Trained]:
    """Labels take the type of those in `known_labels`. The entries can be read inside the block.

    While other processes count, this one gives them to `store_early` instead.
    """
    everything: Examples = source
    notes: list[str] = []
    if exclusions and (exclusions.erased or exclusions.names):
        everything = filtered = Filtered(source, resolve(source.input), exclusions)
        notes += filtered.notes()
    examples, held_out = (
        split(everything, recipe.test_size, recipe.seed) if recipe.test_size else (everything, None)
    )
    first = next(examples.examples(), None)
    if first is None:
        raise Invalid("there are no examples to train on: " + (", ".join(notes) or "the files hold no rows"))
    by_id = first.id is not None or source.input == "mail"
    if by_id and recipe.sharded:
        recipe, notes = replace(recipe, jobs=1, cluster=None), [*notes, _ONE_PROCESS]
    build = Build(recipe, source.input, source.features, source.hints, known_labels, meter)
    with ExitStack() as stack:

        def distinct(rows: Examples) -> Examples:
            if not by_id:
                return rows
            spool = stack.enter_context(closing(Spool()))
            with meter("reading", rows.size) as progress:
                spool.fill(resolve(source.input), rows.examples(progress))
            return spool

        examples, report = distinct(examples), None
        kept = _Kept(build, examples)
        if keep and store_early and not recipe.refit:
            build.meanwhile = lambda: store_early(kept.entries())
        choice = build.choose(examples)
        if held_out and recipe.refit:
            report = evaluate([build.model(examples, choice)], held_out.examples())[0]
            examples, choice.counts, held_out = distinct(everything), None, None
            kept = _Kept(build, examples)
            notes.append(f"learned the {report['examples']:,} rows that were held out too, after the report")
        entries: Iterable[Entry] | None = None
        # An entry is made as its example is counted if amounts depend on order, or the input is not kept.
        if isinstance(spool := examples, Spool) and (choice.spec.traits.adaptive or not keep):
            model = build.model(spool, choice, lambda _, counted: spool.keep(counted), keep)
            entries = spool.entries()
        else:
            model = build.model(examples, choice)
            entries = kept.checked_against(model) if keep else None
        model.headings = source.headings
        _check_classes(model, recipe)
        report = evaluate([model], held_out.examples())[0] if held_out else report
        warnings = [*label_warnings(model.counts.labels), *model.info.warnings, *_left_out(model, report)]
        warnings += [] if model.spec.tagging else joined_tags(model.counts.labels)
        notes += [
            *(examples.notes() if isinstance(examples, Spool) else ()),
            *build.notes[-1:],
            *choice.notes,
        ]
        yield Trained(model, choice, entries, notes, warnings, report)


class _Kept:
    """The entries of kept examples. They come from a reading of their own, which needs no model."""

    def __init__(self, build: Build, examples: Examples) -> None:
        self._build, self._examples, self._sizes = build, examples, Counter[Label]()

    def entries(self) -> Iterator[Entry]:
        build, states = self._build, dict[Label, Held]()
        with build.meter("keeping", self._examples.size) as progress:
            for chunk, inputs, labels, _ in lessons_in(self._examples, build.known_labels, progress):
                self._sizes.update(flattened(labels))
                contents = input_hashes(resolve(build.input), inputs)
                for each, label, content in zip(chunk, labels, contents, strict=True):
                    held = states.get(label) or states.setdefault(label, Held(label, kept=True))
                    yield Entry(0, each.id or "", held, each.weight, 0, content, each.input)

    def checked_against(self, model: Model) -> Iterator[Entry]:
        """Those that have not been given yet."""
        if not self._sizes:
            yield from self.entries()
        if self._sizes != Counter(model.counts.class_examples()):
            raise Invalid("the files changed while they were being read: train again")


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
    if not lost:
        return []
    return [
        f"Every example of {some_named(lost)} was held out, so this version never predicts that: "
        "train without a test size."
    ]
