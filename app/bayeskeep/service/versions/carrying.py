"""Giving a model that is about to go live all that another was taught.

What was taught is every entry that a lesson wrote, tombstones too, and every change to a class. The target
gains what it lacks of that, and for each id the latest word stands. Training, rebuilding, activating and
evaluating all carry through here.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayeskeep import limits, tags
from bayeskeep.arrays.compiled import I64
from bayeskeep.errors import BadExample, Conflict, Invalid
from bayeskeep.model import entries, learning
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import (
    ClassChange,
    Held,
    Holdings,
    in_queue,
    is_example,
    is_kept,
    is_replaced,
    is_tombstone,
)
from bayeskeep.model.identity import serial_in
from bayeskeep.model.model import Model
from bayeskeep.model.tenant import counting_hash
from bayeskeep.service.lessons.unlearning import undone
from bayeskeep.service.models import classes
from bayeskeep.service.records import Policy
from bayeskeep.service.registry.held import HeldEntries, not_kept
from bayeskeep.spec import Label, Spec, column_key
from bayeskeep.store.database import Transaction
from bayeskeep.store.ledger import Ledger, pages

_UNDONE = Held(None, status="undone")


class Source(NamedTuple):
    """What is needed of the model whose lessons are carried."""

    spec: Spec
    holdings: Holdings
    taught: I64  # the keys of those entries that lessons wrote
    anonymous: int  # how many examples were taught or unlearned with no entry
    classes: Sequence[Label]
    columns: Sequence[str]  # that it reads

    @classmethod
    def of(cls, tx: Transaction, name: str, model: Model, holdings: Holdings | None = None) -> "Source":
        """`holdings` are the model's at some earlier moment."""
        unknown, counts = not_kept(model), model.counts
        with model.lock:
            holdings = holdings or model.holdings.copy()
        lessons = Ledger(name).outline(tx, "revision > 0")[:, 0].copy()
        read = [column for column in counts.columns if column not in model.spec.unread_columns]
        anonymous = holdings.anonymous if unknown else 0
        return cls(model.spec, holdings, lessons[holdings.has(lessons)], anonymous, counts.labels, read)

    @property
    def examples(self) -> I64:
        """The keys of the examples that it was taught."""
        return self.taught[self.holdings.has(self.taught, is_example)]


def require_all_recorded(name: str, source: Source, shared: int = 0) -> None:
    """`shared` is how many of the source's anonymous examples the target has too."""
    if source.anonymous > shared:
        raise refusal(
            f"{source.anonymous - shared:,} examples of model {name!r} had no ids and were not kept",
            "examples_not_kept",
        )


def carry(
    tx: Transaction, name: str, source: Source, target: Model, rebuilt: bool = False, afresh: bool = False
) -> Model:
    """`target` must be a copy that nobody else has, and is used up.

    A target that was `rebuilt` from the source has its rows already, so no lesson takes the place of one.
    `afresh` works out the amounts of corrections from 1. That is slower than going on from those that they
    had.
    """
    known = {each.token for each in target.holdings.class_changes}
    theirs = {each.token for each in source.holdings.class_changes}
    later = [each for each in target.holdings.class_changes if each.token not in theirs]
    for change in source.holdings.class_changes:
        if change.token not in known:
            target = classes.changed(tx, name, target, change)
    held, mine = HeldEntries(tx, name, source.holdings), HeldEntries(tx, name, target.holdings)
    _follow_undoing(mine, target, source.holdings.keys(lambda state: state.status == "undone"))
    lacking = source.taught[~target.holdings.has(source.taught)]
    lessons = lacking[source.holdings.has(lacking, lambda state: is_example(state) or is_tombstone(state))]
    corrections: list[Entry] = []
    for keys in pages(lessons):
        found = _following(held.at(keys, damaged=[] if rebuilt else None), later)
        _check_readable(source, target, found)
        found, superseded = _latest(mine, found)
        if not rebuilt:
            superseded += _rows_alike(mine, source, found, superseded)
        removed = {entry.id for entry in found if is_tombstone(entry.held)}
        target.apply(entries.replacement(target, [e for e in superseded if e.id not in removed]))
        gone = [e for e in superseded if e.id in removed] + [
            e for c in mine.replaced(removed).values() for e in c
        ]
        target.apply(entries.removal(target, gone))
        corrections += [entry for entry in found if is_kept(entry.held) and entry.held.corrected]
        _add(target, [entry for entry in found if not (is_kept(entry.held) and entry.held.corrected)], afresh)
    for start in range(0, len(corrections), limits.CORRECTED):  # last, against all else that it will know
        _add(target, corrections[start : start + limits.CORRECTED], afresh, correct=True)
    _carry_history(source, target, source.holdings.keys(is_replaced) if rebuilt else lacking, later)
    return target


def take_queue(source: Holdings, target: Holdings) -> None:
    """The inputs that wait for a label stay, whichever version goes live."""
    keys = source.keys(in_queue)
    keys = keys[~target.has(keys)]
    target.hold((key, held) for key, held in zip(keys.tolist(), source.find(keys), strict=True) if held)


def forget_expired(tx: Transaction, name: str, model: Model, policy: Policy) -> None:
    """From a model that is not yet live."""
    if not policy.forget_after_days:
        return
    if missing := not_kept(model):
        raise Conflict(
            f"model {name!r} forgets examples by age, and {missing:,} of this version's are not kept, so it "
            "cannot go live",
            "examples_not_kept",
            model=name,
            policy={"forget_after_days": None},
        )
    held, keys = HeldEntries(tx, name, model.holdings), model.holdings.older_than(policy.cutoff(time.time()))
    for some in pages(keys):
        model.apply(entries.removal(model, held.at(some), some.tolist()))


def refusal(why: str, code: str = "incompatible_spec") -> Conflict:
    return Conflict(f"what was taught cannot be kept: {why}", code, options={"keep_lessons": False})


def _follow_undoing(mine: HeldEntries, target: Model, keys: I64) -> None:
    """The target loses the lessons that were undone after it had learned them."""
    holdings = target.holdings
    holdings.release(keys[holdings.has(keys, is_replaced)].tolist())
    for some in pages(keys[holdings.has(keys, is_example)]):
        target.apply(undone(mine, target, mine.at(some), 0)[0])
    holdings.hold((key, _UNDONE) for key in keys[~holdings.has(keys)].tolist())


def _following(lessons: list[Entry], changes: Sequence[ClassChange]) -> list[Entry]:
    """With the changes to classes that only the target has had."""
    for each in changes:
        if each.new is None:
            lessons = [e for e in lessons if e.held.label != each.old or e.revision > each.revision]
        lessons = [
            e if e.held.label is None else e.holding(label=tags.renamed(e.held.label, each.old, each.new))
            for e in lessons
        ]
    return lessons


def _latest(mine: HeldEntries, lessons: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """The lessons that are later than what the target has under their ids, and what it has."""
    same = mine.with_ids(entry.id for entry in lessons)
    lessons = [e for e in lessons if e.id not in same or same[e.id].revision <= e.revision]
    return lessons, [same[entry.id] for entry in lessons if entry.id in same]


def _rows_alike(mine: HeldEntries, source: Source, lessons: list[Entry], taken: list[Entry]) -> list[Entry]:
    """For each other lesson, a row of the target's file that has its input and may be the same example.

    It is not, if both have ids of the caller's; nor if the source counted both under the same label.
    """
    ids, keys = {entry.id for entry in taken}, {entry.key for entry in taken}
    others = [entry for entry in lessons if entry.content and entry.id not in ids]
    alike = mine.with_contents({entry.content for entry in others}, is_example)
    rows = {content: [row for row in found if not row.revision] for content, found in alike.items()}
    matched = []
    for lesson in others:
        free = [
            row
            for row in rows.get(lesson.content, ())
            if row.key not in keys
            and (serial_in(row.id) is not None or serial_in(lesson.id) is not None)
            and not (lesson.held.label in (None, row.held.label) and _holds(source, row))
        ]
        if free:
            row = next((row for row in free if row.held.label == lesson.held.label), free[0])
            keys.add(row.key)
            matched.append(row._replace(id=lesson.id))
    return matched


def _holds(source: Source, row: Entry) -> bool:
    return bool(source.holdings.has(np.array([row.key]), is_example)[0])


def _check_readable(source: Source, target: Model, lessons: list[Entry]) -> None:
    examples = [entry for entry in lessons if is_example(entry.held)]
    if examples and source.spec.traits.multilabel != target.spec.traits.multilabel:
        raise refusal("one of the two models has tags, and the other has none")
    if examples and (source.spec.input == "mail") != (target.spec.input == "mail"):
        raise refusal(f"it is {source.spec.input}, and this version reads {target.spec.input}")
    if counted := [entry for entry in examples if entry.counts is not None]:
        columns, theirs = entries.tally_of(target, counted).columns, target.counts.columns
        clash = any(theirs.get(name, type_) != type_ for name, type_ in columns) or (
            target.spec.input == "numbers" and theirs and any(name not in theirs for name, _ in columns)
        )
        if clash or not target.spec.has_features_of(source.spec):
            raise refusal("its inputs were not kept, and this version counts other features")
    if source.spec.input == target.spec.input == "table" and source.columns:
        was, now = (
            {column_key(name): name for name in each} for each in (source.columns, target.counts.columns)
        )
        used = {column_key(name) for e in examples if isinstance(e.input, dict) for name in e.input}
        lost = [was[key] for key in was if key in used and key not in now]
        gained = [now[key] for key in now if key not in was and now[key] not in source.spec.unread_columns]
        if lost and gained:
            raise refusal(
                f"it has the columns {lost!r:.200}, and this version has {gained!r:.200} instead. If "
                "they are "
                "the same, give them their old names"
            )


def _add(target: Model, lessons: list[Entry], afresh: bool, correct: bool = False) -> None:
    """Where an amount depends on what else a model knows, it is worked out again."""
    kept = [entry for entry in lessons if is_kept(entry.held)]
    try:
        if kept and (correct or (afresh and target.spec.traits.adaptive)):
            before = entries.amounts_of(kept) ** (not afresh)
            parts = [part.times(before) for part in entries.parts_for(target, kept)]
            amounts = before * learning.addition(target, parts, correct=correct).amounts
            again = {e.key: amount for e, amount in zip(kept, amounts.tolist(), strict=True)}
            lessons = [e.holding(amount=again.get(e.key, e.held.amount)) for e in lessons]
        target.apply(entries.addition(target, lessons))
    except BadExample as error:
        raise refusal(
            f"this version cannot read the example {kept[error.index].id!r} ({error.fault})"
        ) from None
    except Invalid as error:
        raise refusal(str(error)) from None


def _carry_history(source: Source, target: Model, keys: I64, changes: Sequence[ClassChange]) -> None:
    """What lessons replaced comes along, so that they can still be undone."""
    readable = counting_hash(source.spec) == counting_hash(target.spec)
    keys = keys[~target.holdings.has(keys) & ~source.holdings.has(keys, in_queue)]
    holdings = source.holdings
    for each in changes:
        holdings = holdings.renamed(each.old, each.new)
    target.holdings.hold(
        (key, held)
        for key, held in zip(keys.tolist(), holdings.find(keys), strict=True)
        if held and is_replaced(held) and (held.kept or held.label is None or readable)
    )
