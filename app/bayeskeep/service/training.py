"""Teaching a stored model from files."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

from bayeskeep.datasets import ReadOptions, Source
from bayeskeep.errors import Conflict, Damaged, Invalid, NotFound
from bayeskeep.model.holdings import Held
from bayeskeep.model.model import Model
from bayeskeep.service import encoders
from bayeskeep.service.records import Carry, Policy, check_name
from bayeskeep.service.service import Service
from bayeskeep.service.versions import Activation, NewVersion
from bayeskeep.service.writing import tidying
from bayeskeep.service.writing.pins import pinned
from bayeskeep.service.writing.recording import record
from bayeskeep.spec import Vectorizer
from bayeskeep.store import erased, heads
from bayeskeep.training.reading import options_to_train
from bayeskeep.training.recipe import Meter, Recipe, unmetered
from bayeskeep.training.trainer import train

_ON_A_CLUSTER = "kept no examples: on a cluster they never reach this process"
_LATER = "the lessons are carried over when this version goes live"


class Publishing(NamedTuple):
    """What to do with a model once it is trained."""

    note: str = ""
    activate: bool = True
    carry: Carry | None = None
    keep_examples: bool | None = None  # by default as the model does, or as a new one would
    drop_encoder: bool = False  # by default, a model that has one keeps it


def reading_for(service: Service, name: str, recipe: Recipe, options: ReadOptions) -> ReadOptions:
    """How to read the files that `retrain` is to be given."""
    try:
        return options_to_train(options, recipe, service.live(name).model)
    except (NotFound, Damaged):
        return options_to_train(options, recipe, None)


def retrain(
    service: Service, name: str, source: Source, recipe: Recipe, how: Publishing, meter: Meter = unmetered
) -> dict[str, Any]:
    """Make a new version from the files alone. If anything fails, nothing is stored."""
    check_name(name)
    try:
        before = service.live(name).model
    except (NotFound, Damaged):
        before = None
    with service.store.read() as tx:
        head, barred = heads.read_or_salvage(tx, name), erased.hashes(tx, name)
    policy = Policy.parse(head.policy)
    keeps = _keeps(name, how, policy.keep_examples if head.alive else None)
    if keeps is None:
        keeps = service.models.keeps_by_default(source.input) and not recipe.cluster
    if before and how.carry:
        recipe = _with_features_of(before, recipe)
    before = None if before is None or before.demonstration else before
    recipe = replace(recipe, before=before.spec if before else None)
    if before and not (recipe.encoder or recipe.kind or recipe.spec or how.drop_encoder):
        recipe = replace(recipe, encoder=before.spec.encoder)
    if (recipe.spec or recipe).encoder and (recipe.cluster or not keeps):
        raise encoders.needs_examples()
    known_labels, keep = before.counts.labels if before else (), keeps and not recipe.cluster
    with ExitStack() as stack:
        stack.callback(service.upkeep.attempt, tidying.tidy_if_due, name)
        trained = stack.enter_context(train(source, recipe, known_labels, barred, meter, keep))
        model, pin = trained.model, None
        if trained.entries is not None:
            pin = stack.enter_context(pinned(service.cache, name, head.erasures))
            share = keep and not policy.forget_after_days
            model.holdings = record(service.cache, name, pin, trained.entries, share)
        notes = [*source.notes, *trained.notes, *[_ON_A_CLUSTER] * bool(recipe.cluster)]
        report = report_on(model, trained.expected_accuracy, trained.held_out, notes, trained.warnings)
        new = NewVersion(model, how.note, how.activate, how.carry, 0, without_inputs(report), keeps, pin)
        done = service.versions.publish(name, new)
    report["notes"] = [*notes, *[_LATER] * bool(how.carry and not done.activated)]
    return result_of(name, model, done, report)


def report_on(
    model: Model,
    expected_accuracy: float | None,
    held_out: dict[str, Any] | None,
    notes: list[str],
    warnings: list[str],
) -> dict[str, Any]:
    return {
        "kind": model.spec.kind,
        "input": model.spec.input,
        **_sizes(model),
        "expected_accuracy": expected_accuracy,
        "held_out": held_out,
        "notes": notes,
        "warnings": warnings,
    }


def result_of(name: str, model: Model, done: Activation, report: dict[str, Any]) -> dict[str, Any]:
    """The sizes are those of what went live, with any lessons that it took over."""
    return {"model": name, **done._asdict(), **report, **_sizes(model)}


def _sizes(model: Model) -> dict[str, Any]:
    with model.lock:
        return {
            "examples": model.counts.total_examples,
            "classes": model.counts.labels,
            "class_examples": list(model.counts.class_examples().values()),
            "features": model.counts.cells.features,
        }


def without_inputs(report: dict[str, Any]) -> dict[str, Any]:
    """The read key can see a report, and erasing could not find an input there."""
    return report | {"held_out": report["held_out"] | {"mistakes": []}} if report.get("held_out") else report


def _keeps(name: str, how: Publishing, now: bool | None) -> bool | None:
    if now and how.keep_examples is False:
        raise Conflict(
            f"model {name!r} keeps its examples, and switching that off deletes them: "
            f"do so first, with `bayeskeep models policy {name} --no-keep-examples`, "
            f"""or PATCH /models/{name} {{"keep_examples": false}}"""
        )
    return now if how.keep_examples is None else how.keep_examples


def _with_features_of(live: Model, recipe: Recipe) -> Recipe:
    """Lessons whose inputs are not kept can go only to a model that makes the same features."""

    def counted(held: Held) -> bool:
        return held.label is not None and not held.kept

    with live.lock:
        if live.holdings.count() and not live.holdings.count(counted):
            return recipe
        needed = live.holdings.count(counted)
    mine = live.spec.vectorizer
    asked = Vectorizer.parse(dict(recipe.vectorizer or {})).model_dump(exclude_unset=True)
    if name := (recipe.vectorizer or {}).get("name"):
        asked = {
            key: value for key, value in asked.items() if key in (recipe.vectorizer or {}) and key != "name"
        }
    if mine and (name not in (None, mine.name, mine.family) or mine.replace(**asked) != mine):
        if not needed:
            return recipe
        raise Invalid(
            "the live model's lessons are kept as features, so carrying them over needs its vectorizer: "
            "leave out the vectorizer's options, or the lessons"
        )
    return replace(recipe, features_from=live.spec)
