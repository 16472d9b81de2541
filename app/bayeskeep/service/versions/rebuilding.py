"""Tuning and counting a model again from the examples that it keeps, while lessons go on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.datasets import Example
from bayeskeep.datasets.source import Hints, Progress
from bayeskeep.encoders.loading import runtime_of
from bayeskeep.errors import Conflict, Damaged
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Held, Holdings, is_kept
from bayeskeep.model.model import Model
from bayeskeep.service.jobs.lease import Job
from bayeskeep.service.registry.held import HeldEntries, require_all_kept
from bayeskeep.service.registry.transaction import changing
from bayeskeep.service.versions import carrying
from bayeskeep.service.versions.activation import NewVersion
from bayeskeep.service.versions.salvaging import Recovered, salvage
from bayeskeep.service.versions.training import report_on, result_of
from bayeskeep.spec import Encoder, Spec, Vectorizer
from bayeskeep.store.database import Database
from bayeskeep.store.ledger import pages
from bayeskeep.training.building import Build
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.tuning import Choice
from bayeskeep.training.tuning.choice import FEWEST

if TYPE_CHECKING:
    from bayeskeep.service.service import Service

_SALVAGED = "The live model was damaged. This version has the examples that the ledger keeps, and no others."


def check(service: "Service", name: str, changes: Mapping[str, Any]) -> None:
    """Refuse at once what the job would refuse."""
    try:
        model = service.live(name).model
    except Damaged as error:
        if error.code == "newer_format":
            raise
        return
    require_all_kept(name, model, "rebuilding")
    if not model.counts.total_examples:
        raise Conflict(f"model {name!r} has no examples to rebuild from: teach it first", "nothing_learned")
    recipe = recipe_for(model.spec, model.named, changes)
    spec = recipe.resolved(model.spec.input, recipe.kind, recipe.columns if recipe.kind else {})
    if encoder := _encoder(service, model.spec, changes):
        spec.with_encoder(encoder)
        runtime_of(encoder)


def rebuild(
    service: "Service", job: Job, name: str, changes: Mapping[str, Any], note: str = "", activate: bool = True
) -> dict[str, Any]:
    """`changes` is any part of a spec. What neither it nor the model's user has named is tuned."""
    check(service, name, changes)
    old, live = snapshot(service, job, name)
    build = build_for(service, job, old, live, changes)
    model, choice, lost = job.compute(lambda: rebuilt(service.store, name, old, build))
    warnings = [] if live else [_SALVAGED]
    if lost:
        warnings.append(f"{lost:,} examples were damaged in the store, and are left out.")
    report = report_on(model, choice, None, choice.notes, [*warnings, *model.info.warnings])
    note = note or "Rebuilt from its examples"
    new = NewVersion(
        model, note, activate, True, report, keep_examples=True, job=job, rebuilt_from=old.activated
    )
    return result_of(service, name, model, service.versions.publish(name, new), report)


def snapshot(service: "Service", job: Job, name: str) -> tuple[Recovered, Model | None]:
    """What a rebuild starts from, and the live model unless that is damaged."""
    with changing(service.registry, name, even_damaged=True) as change:
        change.require_model()
        job.hold(change)
        if change.found:
            model, counts = change.found.model, change.found.model.counts
            require_all_kept(name, model, "rebuilding")
            holdings, declared = model.holdings.copy(), sorted(counts.declared)
            more = counts.columns, model.headings, change.head.versions.activated
            return Recovered(model.spec, model.named, holdings, declared, *more), model
    with service.store.copying() as tx:
        return salvage(tx, name), None


def build_for(
    service: "Service", job: Job, old: Recovered, live: Model | None, changes: Mapping[str, Any]
) -> Build:
    spec = old.spec
    recipe = replace(recipe_for(spec, old.named, changes), encoder=_encoder(service, spec, changes))
    numeric = (
        {name: type_ == "number" for name, type_ in old.columns.items()} if spec.input == "table" else {}
    )
    # The live model's vectors serve again, unless a table may come to read other columns.
    same = live and recipe.encoder and spec.input == "text" and spec.encoder == recipe.encoder
    vectors = live.counts.vectors if live and same else None
    return Build(recipe, spec.input, numeric, Hints.of(spec), meter=job.meter, vectors=vectors)


def rebuilt(store: Database, name: str, old: Recovered, build: Build) -> tuple[Model, Choice, int]:
    """The model, what tuning chose, and how many examples were too damaged to count.

    Corrections are no fair sample, so they tune only a small model. They are carried over afterwards.
    """
    plain = Kept(store, name, old.holdings, old.holdings.keys(_is_plain))
    sample = plain if plain.size >= FEWEST else replace(plain, keys=old.holdings.keys(is_kept))
    if next(sample.examples(), None) is None:
        raise Conflict(f"model {name!r} keeps no examples to rebuild from", "nothing_learned")
    choice, holdings = build.choose(sample), Holdings()

    def hold(chunk: Sequence[Example], counted: list[Entry]) -> None:
        holdings.hold((each.cells["key"], entry.held) for each, entry in zip(chunk, counted, strict=True))

    if sample is not plain:
        choice.counts = None
    model = build.model(plain, choice, hold if choice.spec.traits.adaptive else None)
    if not choice.spec.traits.adaptive:
        keys = plain.keys[~np.isin(plain.keys, [*plain.lost])]
        states = zip(keys.tolist(), old.holdings.find(keys), strict=True)
        holdings.hold((key, Held(held.label, kept=True)) for key, held in states if held)
    holdings.class_changes = [*old.holdings.class_changes]
    model.counts.declare(old.declared)
    model.holdings, model.headings, model.known_vectors = holdings, old.headings, build.vectors
    rest = old.holdings.keys(lambda held: not _is_plain(held))
    source = carrying.Source(old.spec, old.holdings, rest, 0, (), ())
    with build.meter("correcting", 1), store.copying() as tx:
        model = carrying.carry(tx, name, source, model, rebuilt=True, afresh=True)
    model.known_vectors = None
    model.note_tuning()
    return model, choice, old.holdings.count(is_kept) - model.counts.total_examples


def recipe_for(spec: Spec, named: Mapping[str, Any] | None, changes: Mapping[str, Any]) -> Recipe:
    if named is None:  # a named kind was never tuned, so all of it was chosen
        named = (
            {} if spec.calibrated else spec.model_dump(include={"kind", "vectorizer", "settings", "columns"})
        )
    kind = changes.get("kind", named.get("kind"))
    vectorizer, given = dict(named.get("vectorizer") or {}), dict(changes.get("vectorizer") or {})
    if "name" in given and Vectorizer.parse(given).family != Vectorizer.parse(vectorizer).family:
        vectorizer = {}
    return Recipe(
        kind,
        vectorizer | given or None,
        {**(named.get("settings") or {}), **(changes.get("settings") or {})},
        {**(named.get("columns") or {}), **(changes.get("columns") or {})},
    )


def _encoder(service: "Service", spec: Spec, changes: Mapping[str, Any]) -> Encoder | None:
    """A model keeps its own, unless another is named, or none, or a textbook kind."""
    if "encoder" in changes:
        return service.encoders.named(changes["encoder"])
    return None if changes.get("kind") else spec.encoder


def _is_plain(held: Held) -> bool:
    return is_kept(held) and not held.corrected


@dataclass
class Kept:
    """Some of a model's kept examples, the oldest first. A build reads them as it does a file's."""

    store: Database
    name: str
    holdings: Holdings
    keys: I64
    lost: set[int] = field(default_factory=set)  # those that are damaged

    @property
    def size(self) -> int:
        return len(self.keys)

    def shards(self, n: int) -> Sequence["Kept"]:
        return [self]

    def examples(self, progress: Progress = None) -> Iterator[Example]:
        for keys in pages(self.keys, 500):
            with self.store.read() as tx:
                page = HeldEntries(tx, self.name, self.holdings).at(keys, damaged=[])
            if len(page) < len(keys):
                self.lost |= set(keys.tolist()) - {entry.key for entry in page}
            if progress:
                progress(len(keys))
            for e in page:
                yield Example(e.input, e.held.label, e.id, f"example {e.id!r}", {"key": e.key}, e.weight)
