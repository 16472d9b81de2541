"""Tuning and counting a model again from the examples that it keeps, while lessons go on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayeskeep import limits
from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.vectors import VectorTable
from bayeskeep.datasets import Example
from bayeskeep.datasets.source import Hints, Progress
from bayeskeep.errors import BadExample, Conflict, Damaged, Invalid
from bayeskeep.features.encoding.loading import runtime_of
from bayeskeep.model import entries, learning
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Held, Holdings, is_kept
from bayeskeep.model.model import Metadata, Model
from bayeskeep.model.online_calibration import Assessment, assess
from bayeskeep.service.reading.held import HeldEntries, require_all_kept
from bayeskeep.service.records import Carry
from bayeskeep.service.salvaging import Remains, salvage
from bayeskeep.service.service import Service
from bayeskeep.service.training import report_on, result_of
from bayeskeep.service.versions import NewVersion
from bayeskeep.service.writing import tidying
from bayeskeep.service.writing.pins import pinned
from bayeskeep.spec import Encoder, Spec, Vectorizer
from bayeskeep.store.database import Database
from bayeskeep.store.ledger import pages
from bayeskeep.training import tuning
from bayeskeep.training.recipe import Meter, Recipe, unmetered
from bayeskeep.training.tuning.choice import FEWEST

_SALVAGED = "The live model was damaged. This version has the examples that the ledger keeps, and no others."


def check(service: Service, name: str, changes: Mapping[str, Any]) -> None:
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


def _encoder(service: Service, spec: Spec, changes: Mapping[str, Any]) -> Encoder | None:
    """A model keeps its own, unless another is named, or none, or a textbook kind."""
    if "encoder" in changes:
        return service.encoders.named(changes["encoder"])
    return None if changes.get("kind") else spec.encoder


def rebuild(
    service: Service,
    name: str,
    changes: Mapping[str, Any],
    note: str = "",
    activate: bool = True,
    meter: Meter = unmetered,
) -> dict[str, Any]:
    """`changes` is any part of a spec. What neither it nor the model's user has named is tuned."""
    check(service, name, changes)
    with ExitStack() as stack:
        stack.callback(service.upkeep.attempt, tidying.tidy_if_due, name)
        pin = stack.enter_context(pinned(service.cache, name))
        old, warnings = _remains(service, name)
        recipe = replace(
            recipe_for(old.spec, old.named, changes), encoder=_encoder(service, old.spec, changes)
        )
        plain, corrections = (
            _Kept(service.store, name, old.holdings, old.holdings.keys(wanted))
            for wanted in (_is_plain, lambda held: is_kept(held) and held.corrected)
        )
        lender = _lender(service, name, recipe.encoder)
        model, choice = _tuned(old, recipe, plain, corrections, meter, lender)
        model.lender = lender
        with meter("correcting", corrections.size) as progress:
            corrections.teach(model, progress, correct=True)
        model.lender = None
        tombstones = old.holdings.keys(lambda held: held.label is None)
        model.holdings.hold((key, Held(None)) for key in tombstones.tolist())
        model.tuned_on = model.counts.total_examples
        if lost := len(plain.lost | corrections.lost):
            warnings.append(f"{lost:,} examples were damaged in the store, and are left out.")
        report = report_on(
            model, choice.expected_accuracy, None, choice.notes, [*warnings, *model.info.warnings]
        )
        note, carry = note or "Rebuilt from its examples", Carry(what="changes")
        done = service.versions.publish(
            name, NewVersion(model, note, activate, carry, old.lessons, report, True, pin)
        )
    return result_of(name, model, done, report)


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


def _remains(service: Service, name: str) -> tuple[Remains, list[str]]:
    try:
        live = service.live(name)
    except Damaged:
        with service.store.copying() as tx:
            return salvage(tx, name), [_SALVAGED]
    model = live.model
    with service.cache.lock(name):
        require_all_kept(name, model, "rebuilding")
        declared, columns = sorted(model.counts.declared), model.counts.columns
        return Remains(
            model.spec,
            model.named,
            model.holdings.copy(),
            live.head.lessons,
            declared,
            columns,
            model.headings,
        ), []


def _lender(service: Service, name: str, encoder: Encoder | None) -> VectorTable | None:
    """The live model's vectors, if they would be the same. A table may come to read other columns."""
    live = service.cache.models.get(name)
    if live and encoder and live.model.spec.input == "text" and live.model.spec.encoder == encoder:
        return live.model.counts.vectors
    return None


def _is_plain(held: Held) -> bool:
    return is_kept(held) and not held.corrected


def _tuned(
    old: Remains,
    recipe: Recipe,
    plain: "_Kept",
    corrections: "_Kept",
    meter: Meter,
    lender: VectorTable | None,
) -> tuple[Model, tuning.Choice]:
    """A model of the plain examples. Corrections are no fair sample, so they tune only a small model."""
    sample = plain
    if plain.size < FEWEST:
        sample = _Kept(plain.store, plain.name, old.holdings, np.union1d(plain.keys, corrections.keys))
    counted: list[Model] = []

    def count(spec: Spec, examples: _Kept = sample) -> Counts:
        counted[:] = [Model(spec)]
        counted[0].lender = lender
        with meter("learning", examples.size) as progress:
            examples.teach(counted[0], progress)
        return counted[0].counts

    first = next(sample.examples(), None)
    if first is None or first.label is None:
        raise Conflict(f"model {plain.name!r} keeps no examples to rebuild from", "nothing_learned")
    numeric = (
        {name: type_ == "number" for name, type_ in old.columns.items()} if old.spec.input == "table" else {}
    )
    choice = tuning.choose(sample, old.spec.input, numeric, recipe, [first.label], count, Hints.of(old.spec))
    counts = choice.counts if choice.counts and sample is plain else count(choice.spec, plain)
    metadata = Metadata(
        declared=tuple(old.declared),
        calibration=choice.calibration,
        named=recipe.named,
        headings=old.headings,
        ham_scores=counted[0].ham_scores.stored(),
    )
    return Model(choice.spec, counts, metadata, counted[0].holdings), choice


@dataclass
class _Kept:
    """Some of a model's kept examples, the oldest first. Tuning reads them as it does a file's."""

    store: Database
    name: str
    holdings: Holdings
    keys: I64
    lost: set[int] = field(default_factory=set)

    @property
    def size(self) -> int:
        return len(self.keys)

    def shards(self, n: int) -> Sequence["_Kept"]:
        return [self]

    def examples(self, progress: Progress = None) -> Iterator[Example]:
        for page in self._pages(progress, 500):
            yield from (
                Example(entry.input, entry.held.label, entry.id, f"example {entry.id!r}") for entry in page
            )

    def teach(self, model: Model, progress: Progress, correct: bool = False) -> None:
        """Amounts are worked out again."""
        for page in self._pages(progress, limits.CORRECTED if correct else 512):
            try:
                parts = entries.parts_for(model, page)
                added = learning.addition(model, parts, correct=correct)
            except BadExample as error:
                raise Invalid(f"example {page[error.index].id!r}: {error.fault}") from None
            # What depends on order cannot be left out afterwards, so it is scored on the way.
            scored = assess(model, parts) if model.spec.traits.adaptive and not correct else Assessment()
            held = [
                (e.key, Held(e.held.label, amount, True, 0, scored.predicted.get(at), e.held.corrected))
                for at, (e, amount) in enumerate(zip(page, added.amounts.tolist(), strict=True))
            ]
            ham_scores = scored.ham_scores({at: entry.content for at, entry in enumerate(page)})
            model.apply(Change(added.tally, held=held, ham_scores=ham_scores))

    def _pages(self, progress: Progress, size: int) -> Iterator[list[Entry]]:
        for keys in pages(self.keys, size):
            with self.store.read() as tx:
                page = HeldEntries(tx, self.name, self.holdings).at(keys, damaged=[])
            if len(page) < len(keys):
                self.lost |= set(keys.tolist()) - {entry.key for entry in page}
            if progress:
                progress(len(keys))
            if page:
                yield page
