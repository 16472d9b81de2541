"""Giving a version, before it goes live, what another model has learned."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayeskeep.errors import BadExample, Conflict
from bayeskeep.model import entries
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Holdings, is_kept
from bayeskeep.model.identity import serial_in
from bayeskeep.model.model import Model
from bayeskeep.service.reading.held import HeldEntries, not_kept
from bayeskeep.service.records import Carry, Policy
from bayeskeep.spec import Label, Spec
from bayeskeep.store.database import Transaction
from bayeskeep.store.ledger import pages


class Giver(NamedTuple):
    """What is needed of the model whose lessons are carried."""

    spec: Spec | None
    holdings: Holdings
    all_kept: bool = False
    declared: Sequence[Label] = ()

    @classmethod
    def of(cls, model: Model) -> "Giver":
        all_kept = not not_kept(model)
        with model.lock:
            return cls(model.spec, model.holdings.copy(), all_kept, sorted(model.counts.declared))


class Carried(NamedTuple):
    entries: int = 0
    lessons: int = 0


def carry(tx: Transaction, name: str, giver: Giver, taker: Model, how: Carry) -> Carried:
    """`taker` is changed, so it must be a copy that nobody else has."""
    theirs, mine = HeldEntries(tx, name, giver.holdings), HeldEntries(tx, name, taker.holdings)
    keys = giver.holdings.beyond(taker.holdings)
    if how.what == "changes":
        if not giver.all_kept:
            raise Conflict(
                f"this version was rebuilt from examples that model {name!r} no longer keeps in full, so it "
                "cannot take over what has changed since: train a new one",
                "examples_not_kept",
            )
        for some in pages(taker.holdings.beyond(giver.holdings)):
            taker.apply(entries.removal(taker, mine.at(some), some.tolist()))
        taker.check_classes(giver.declared)
        taker.apply(Change(declared=giver.declared))
    else:
        if how.what == "lessons" and giver.holdings.anonymous and not giver.all_kept:
            raise Conflict(
                f"{giver.holdings.anonymous:,} lessons of model {name!r} had no ids and were not kept, so "
                "they cannot be carried over: use keep_lessons_after, which carries those that had ids",
                "examples_not_kept",
            )
        lessons = theirs.ledger.outline(tx, "revision > ?", how.after)[:, 0]
        keys = keys[np.isin(keys, lessons)]
    count, revisions = 0, set[int]()
    for some in pages(keys):
        found = theirs.at(some, damaged=[] if how.what == "changes" else None)
        if how.what == "ids":
            found = [entry for entry in found if serial_in(entry.id) is None]
        if how.what != "changes":
            taker.apply(entries.removal(taker, _superseded(mine, found, by_content=how.what == "lessons")))
        _add(giver, taker, found)
        count, revisions = count + len(found), revisions | {entry.revision for entry in found}
    return Carried(count, len(revisions))


def forget_expired(tx: Transaction, name: str, model: Model, policy: Policy) -> bool:
    """From a model that is not yet live. Whether there was anything to forget."""
    if not policy.forget_after_days:
        return False
    if missing := not_kept(model):
        raise Conflict(
            f"model {name!r} forgets examples by age, and {missing:,} of this version's are not kept, so it "
            "cannot go live: set forget_after_days to null first",
            "examples_not_kept",
        )
    held, keys = HeldEntries(tx, name, model.holdings), model.holdings.older_than(policy.cutoff(time.time()))
    for some in pages(keys):
        model.apply(entries.removal(model, held.at(some), some.tolist()))
    return bool(len(keys))


def _superseded(mine: HeldEntries, lessons: list[Entry], by_content: bool) -> list[Entry]:
    """The entries with the same ids; and for any other lesson, one row of a file with the same input."""
    same_id = mine.with_ids(entry.id for entry in lessons)
    gone = {entry.key: entry for entry in same_id.values()}
    others = [entry for entry in lessons if by_content and is_kept(entry.held) and entry.id not in same_id]
    rows = {
        content: [row for row in found if not row.revision and row.held.label is not None]
        for content, found in mine.with_contents({entry.content for entry in others}).items()
    }
    for lesson in others:
        if free := [row for row in rows.get(lesson.content, ()) if row.key not in gone]:
            row = next((row for row in free if row.held.label == lesson.held.label), free[0])
            gone[row.key] = row
    return list(gone.values())


def _add(giver: Giver, taker: Model, found: list[Entry]) -> None:
    if giver.spec and giver.spec.traits.multilabel != taker.spec.traits.multilabel and found:
        raise Conflict(
            "the lessons cannot be carried over between a model with tags and one without",
            "incompatible_spec",
        )
    counted = [entry for entry in found if entry.counts is not None]
    if counted:
        columns, theirs = entries.tally_of(taker, counted).columns, taker.counts.columns
        clash = any(theirs.get(name, type_) != type_ for name, type_ in columns) or (
            taker.spec.input == "numbers" and theirs and any(name not in theirs for name, _ in columns)
        )
        if clash or giver.spec is None or not taker.spec.has_features_of(giver.spec):
            raise Conflict(
                "the lessons cannot be carried over: they are kept as features, and this version makes other "
                "features. Train it with --keep-lessons-after, which keeps the live model's features",
                "incompatible_spec",
            )
    try:
        taker.apply(entries.addition(taker, found))
    except BadExample as error:
        id = [entry for entry in found if is_kept(entry.held)][error.index].id
        raise Conflict(
            f"the lessons cannot be carried over: this version cannot read example {id!r} ({error.fault})",
            "incompatible_spec",
        ) from None
