"""Renaming, merging and dropping classes.

A model records each such change, so that it outlasts a training.
"""

from collections.abc import Callable, Sequence

from bayeskeep import tags
from bayeskeep.bayes import guards
from bayeskeep.errors import Conflict, Invalid, NotFound
from bayeskeep.model import entries
from bayeskeep.model.change import Change
from bayeskeep.model.holdings import ClassChange, is_example
from bayeskeep.model.labels import check_labels, label_text
from bayeskeep.model.model import Model
from bayeskeep.service.lessons.unlearning import unlearned
from bayeskeep.service.registry.held import HeldEntries
from bayeskeep.service.registry.transaction import ModelTransaction
from bayeskeep.spec import Label
from bayeskeep.store.database import Transaction
from bayeskeep.store.heads import new_token
from bayeskeep.training.stream import Examples


def change_class(change: ModelTransaction, old: Label, new: Label | None) -> None:
    """Of the live model, or of a tenant's own examples. With no `new`, the class is dropped."""
    live = change.live
    check_labels([old, *([] if new is None else [new])], live.model.counts.labels)
    if old not in live.own.counts.slots:
        whose = "this tenant has no examples of the" if change.parent else f"model {live.name!r} has no"
        raise NotFound(f"{whose} class {old!r}", "class_not_found")
    if old == new:
        raise Invalid("the new label is the same as the old one")
    model = live.own.copy()
    if new is None and not model.spec.tagging:
        _unlearn_relabelled(change, model, old)
    model = changed(change.tx, change.name, model, ClassChange(new_token(), old, new, change.revision + 1))
    change.replace_model(model)
    change.head.journal.lessons += 1


def changed(tx: Transaction, name: str, model: Model, change: ClassChange) -> Model:
    """The model with a change made and recorded. It must be a copy that nobody else has."""
    old, new = change.old, change.new
    if type(old) is type(next(iter(model.counts.labels), old)):
        if new is None:
            model = _dropped(tx, name, model, old)
        else:
            if model.spec.tagging and old in model.counts.slots and new in model.counts.slots:
                _remove_overlap(tx, name, model, old, new)
            model = model.relabelled(old, new)
    model.holdings.class_changes.append(change)
    return model


def obsolete_names(
    changes: Sequence[ClassChange], classes: Sequence[Label], rows: Examples | None = None
) -> dict[Label, Label | None]:
    """What each name that a model once had stands for now; None if its class was dropped.

    A name that is a class again stands for that class; but not in training `rows` that lack the new name,
    and so are still labelled as before the change.
    """
    names: dict[Label, Label | None] = {}
    for each in changes:
        names = {old: each.new if new == each.old else new for old, new in names.items()}
        names[each.old] = each.new
    again = {old for old in names if old in classes}
    renamed = {old: new for old in again if (new := names[old]) is not None and new in classes}
    if rows and renamed:
        labels = {row.label for row in rows.examples()}
        given = {label_text(tag) for label in labels if label is not None for tag in tags.unpack(label)}
        again -= {old for old, new in renamed.items() if label_text(new) not in given}
    return {old: new for old, new in names.items() if old not in again and old != new}


def without_trace_of(model: Model, label: Label) -> Model:
    """Of a class that has no examples left."""
    model.quality.forget({label})
    snapshot = model.snapshot()
    holdings = snapshot.holdings.copy(
        [
            held._replace(predicted=None)
            if held.predicted is not None and label in tags.unpack(held.predicted)
            else held
            for held in snapshot.holdings.states
        ]
    )
    metadata = snapshot.metadata.replace(declared=sorted({*snapshot.metadata.declared} - {label}))
    return snapshot._replace(
        spec=model.spec.without_class(label), metadata=metadata, holdings=holdings
    ).model()


def _unlearn_relabelled(change: ModelTransaction, model: Model, label: Label) -> None:
    """An example that was moved to the class goes with it, and must not come back under its old label."""
    held = HeldEntries(change.tx, change.name, model.holdings)
    for page in held.each(lambda state: is_example(state) and state.label == label):
        moved = held.replaced(entry.id for entry in page if entry.revision)
        removal, tombstones = unlearned(change, model, [entry for entry in page if entry.id in moved])
        change.add_entries(tombstones)
        model.apply(removal)


def _dropped(tx: Transaction, name: str, model: Model, label: Label) -> Model:
    """With all its examples, kept or not. Of a model with tags, the examples stay and lose that tag."""
    for page in HeldEntries(tx, name, model.holdings).each(lambda held: held.label == label):
        model.apply(entries.removal(model, page))
    _remove_tag(tx, name, model, lambda named: label in named, label)
    if label in model.counts.slots:
        model.apply(Change(-guards.whole_class(model.counts, label)))
    model.holdings = model.holdings.renamed(label, None)
    return without_trace_of(model, label)


def _remove_overlap(tx: Transaction, name: str, model: Model, old: Label, new: Label) -> None:
    """Before two tags are merged, an example that has both must lose one, or it would count twice."""
    if missing := model.counts.total_examples - model.holdings.count():
        raise Conflict(
            f"merging tags needs to know each example's, and {missing:,} have no id and are not kept: "
            "merge them in the file, and train again",
            "examples_not_kept",
        )
    _remove_tag(tx, name, model, lambda named: old in named and new in named, old)


def _remove_tag(
    tx: Transaction, name: str, model: Model, chosen: Callable[[Sequence[Label]], bool], tag: Label
) -> None:
    """From the examples whose tags are `chosen`."""
    held = HeldEntries(tx, name, model.holdings)
    for found in held.each(
        lambda h: is_example(h) and tags.is_packed(h.label) and chosen(tags.shown(h.label))
    ):
        less = [entry.holding(label=tags.renamed(entry.held.label or "", tag, None)) for entry in found]
        again = entries.addition(model, less)  # while the model has their vectors
        model.apply(entries.removal(model, found))
        model.apply(again)
