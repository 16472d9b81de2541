"""Making a version from files."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayeskeep import tags
from bayeskeep.datasets import ReadOptions, Source
from bayeskeep.errors import Conflict, Damaged, NotFound
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Holdings, is_example, is_replaced
from bayeskeep.model.model import Model
from bayeskeep.service.jobs.lease import Job
from bayeskeep.service.jobs.runner import without_inputs
from bayeskeep.service.models import classes, encoders
from bayeskeep.service.records import Policy, check_name
from bayeskeep.service.registry.transaction import changing
from bayeskeep.service.versions import carrying
from bayeskeep.service.versions.activation import Activation, NewVersion
from bayeskeep.service.versions.recording import record
from bayeskeep.spec import Label, Vectorizer
from bayeskeep.store import erased, tenants
from bayeskeep.training.reading import options_to_train
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.stream import Exclusions
from bayeskeep.training.trainer import train
from bayeskeep.training.tuning import Choice

if TYPE_CHECKING:
    from bayeskeep.service.service import Service

_ON_A_CLUSTER = "kept no examples: on a cluster they never reach this process"


class Publishing(NamedTuple):
    """What to do with a model once it is trained."""

    note: str = ""
    activate: bool = True
    keep_lessons: bool = True
    keep_examples: bool | None = None  # by default as the model does, or as a new one would
    drop_encoder: bool = False  # by default, a model that has one keeps it
    force: bool = False  # it goes live even if the file seems to be cut off


def reading_for(service: "Service", name: str, recipe: Recipe, options: ReadOptions) -> ReadOptions:
    """How to read the files that `retrain` is to be given."""
    try:
        return options_to_train(options, recipe, service.live(name).model)
    except (NotFound, Damaged):
        return options_to_train(options, recipe, None)


def retrain(
    service: "Service", job: Job, name: str, source: Source, recipe: Recipe, how: Publishing
) -> dict[str, Any]:
    """If anything fails, nothing is stored."""
    check_name(name)
    with changing(service.registry, name, even_damaged=True) as change:
        job.hold(change)
    head, live = change.head, change.found.model if change.found else None
    policy = Policy.parse(head.policy)
    with service.store.copying() as tx:
        taught = carrying.Source.of(tx, name, live) if live else None
        barred, has_tenants = erased.hashes(tx, name), tenants.exist(tx, name)
    keeps = _keeps(name, how, policy.keep_examples if head.alive else None)
    if keeps is None:
        keeps = service.config.keeps_examples_of(source.input) and not recipe.cluster
    names: dict[Label, Label | None] = {}
    if taught and how.keep_lessons:
        if how.activate:
            carrying.require_all_recorded(name, taught)
        names = classes.obsolete_names(taught.holdings.class_changes, taught.classes, source)
        counted = taught.holdings.has(taught.taught, lambda held: is_example(held) and not held.kept).any()
        if (counted or (has_tenants and not policy.keep_examples)) and source.input == taught.spec.input:
            recipe = _with_features_of(taught, recipe)
    before = None if live is None or live.demonstration else live
    if before and not (recipe.encoder or recipe.kind or recipe.spec or how.drop_encoder):
        recipe = replace(recipe, encoder=before.spec.encoder)
    if (recipe.spec or recipe).encoder and (recipe.cluster or not keeps):
        raise encoders.needs_examples()
    known_labels, keep = before.counts.labels if before else (), keeps and not recipe.cluster
    holdings = Holdings()

    def store(entries: Iterable[Entry]) -> None:
        record(service.registry, name, job, entries, holdings, share=keep and not policy.forget_after_days)

    with ExitStack() as stack:
        early = None if job.yields else store  # at a low priority, it must hold no lock
        training = train(source, recipe, known_labels, Exclusions(barred, names), job.meter, keep, early)
        trained = job.compute(lambda: stack.enter_context(training))
        model = trained.model
        if trained.entries is not None:
            store(trained.entries)
            model.holdings = holdings
    notes = [*source.notes, *trained.notes, *([_ON_A_CLUSTER] if recipe.cluster else [])]
    report = report_on(model, trained.choice, trained.held_out, notes, trained.warnings)
    if before and taught and head.versions.based_on and how.activate and not how.force:
        report["held_back"] = _cut_off(before, taught, model)
    activate = how.activate and not report["held_back"]
    if taught and how.keep_lessons:
        model.holdings.class_changes = [*taught.holdings.class_changes]
        if activate:
            model = _carried_ahead(service, job, name, model)
    new = NewVersion(model, how.note, activate, how.keep_lessons, without_inputs(report), keeps, job)
    return result_of(service, name, model, service.versions.publish(name, new), report)


def _carried_ahead(service: "Service", job: Job, name: str, model: Model) -> Model:
    """With what has been taught so far, so that little is left to carry while lessons wait."""
    with changing(service.registry, name, even_damaged=True) as change:
        job.hold(change)
        live = change.found.model.holdings.copy() if change.found else None
    if change.found is None:
        return model

    def carry() -> Model:
        assert change.found is not None
        with service.store.copying() as tx:
            source = carrying.Source.of(tx, name, change.found.model, live)
            return carrying.carry(tx, name, source, model, afresh=True)

    with job.meter("carrying", 1):
        return job.compute(carry)


def report_on(
    model: Model, choice: Choice, held_out: dict[str, Any] | None, notes: list[str], warnings: list[str]
) -> dict[str, Any]:
    return {
        "kind": model.spec.kind,
        "input": model.spec.input,
        **_sizes(model),
        "expected_accuracy": choice.expected_accuracy,
        "baseline_accuracy": choice.baseline_accuracy,
        "held_out": held_out,
        "held_back": None,
        "notes": notes,
        "warnings": warnings,
    }


def result_of(
    service: "Service", name: str, model: Model, done: Activation, report: dict[str, Any]
) -> dict[str, Any]:
    """The sizes are those of what went live, with any lessons that it took over."""
    live = service.registry.loaded(name) if done.activated else None
    return {"model": name, **done._asdict(), **report, **_sizes(live.model if live else model)}


def _sizes(model: Model) -> dict[str, Any]:
    with model.lock:
        return {
            "examples": model.counts.total_examples,
            "classes": model.counts.labels,
            "class_examples": list(model.counts.class_examples().values()),
            "features": model.counts.cells.features,
        }


def _cut_off(live: Model, taught: carrying.Source, new: Model) -> str | None:
    """Why the new file seems to be only a part of what the last one was, if it does."""
    holdings, lessons = taught.holdings, taught.examples
    with live.lock:
        sizes, rows = Counter(live.counts.class_examples()), live.counts.total_examples - len(lessons)
    for held in holdings.find(lessons):
        sizes.subtract(tags.unpack(held.label) if held and held.label is not None else ())
    replaced = holdings.keys(lambda held: is_replaced(held) and held.label is not None)
    for held in holdings.find(replaced[~np.isin(replaced, taught.taught)]):
        sizes.update(tags.unpack(held.label) if held and held.label is not None else ())
        rows += 1
    for what, was, now in (
        ("classes", len(+sizes), len(new.counts.labels)),
        ("rows", rows - taught.anonymous, new.counts.total_examples),
    ):
        if 2 * now < was:
            return f"the file has {now:,} {what}, and the one before it had {was:,}"
    return None


def _keeps(name: str, how: Publishing, now: bool | None) -> bool | None:
    if now and how.keep_examples is False:
        raise Conflict(
            f"model {name!r} keeps its examples, and switching that off deletes them, so that must come "
            "first",
            model=name,
            policy={"keep_examples": False},
        )
    return now if how.keep_examples is None else how.keep_examples


def _with_features_of(live: carrying.Source, recipe: Recipe) -> Recipe:
    """Lessons whose inputs are not kept can go only to a model that makes the same features."""
    mine, given = live.spec.vectorizer, dict(recipe.vectorizer or {})
    name = given.pop("name", None)
    asked = Vectorizer.parse(given).model_dump(include=set(given))
    if mine and (name not in (None, mine.name, mine.family) or mine.replace(**asked) != mine):
        raise carrying.refusal("its inputs were not kept, so the vectorizer must stay as it is")
    return replace(recipe, features_from=live.spec)
