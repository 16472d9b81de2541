"""Counting a tenant's examples again, as its parent now reads them.

A change to a parent touches none of its tenants. Each is counted again when it is next used, and the result
is stored, so replicas agree. An example that the parent cannot read is set aside until it can.
"""

from collections.abc import Sequence

from bayeskeep import tags
from bayeskeep.errors import BayeskeepError
from bayeskeep.model import entries
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import LAST_SERIAL, ClassChange, Holdings, is_labelled
from bayeskeep.model.labels import convert, taught_as
from bayeskeep.model.model import Model
from bayeskeep.model.tenant import counting_hash, fits, own_spec, renames_of
from bayeskeep.service.registry.held import HeldEntries
from bayeskeep.store.database import Transaction
from bayeskeep.store.ledger import pages


def first_model(parent: Model) -> Model:
    """Of a tenant that has learned nothing."""
    model = Model(own_spec(parent.spec))
    model.holdings.class_changes = [each._replace(revision=0, inherited=True) for each in renames_of(parent)]
    return model


def recounted(tx: Transaction, name: str, own: Model, parent: Model, revision: int) -> Model:
    """`revision` is the one that the result will have."""
    model, before = Model(own_spec(parent.spec)), own.holdings.class_changes
    theirs, mine = {each.token for each in renames_of(parent)}, {each.token for each in before}
    undone = [each for each in before if each.inherited and each.token not in theirs]
    fresh = [
        # What was taught under a name that the parent has taken back gets the old one.
        *(
            ClassChange(each.token + 1, each.new, each.old, revision)
            for each in reversed(undone)
            if each.new is not None and each.new not in parent.counts.slots
        ),
        *(c._replace(revision=revision, inherited=True) for c in renames_of(parent) if c.token not in mine),
    ]
    changes = model.holdings.class_changes = [*(each for each in before if each not in undone), *fresh]
    if own.spec.encoder == parent.spec.encoder and own.spec.input == parent.spec.input == "text":
        model.known_vectors = own.counts.vectors
    held, features = (
        HeldEntries(tx, name, own.holdings),
        (counting_hash(own.spec), counting_hash(parent.spec)),
    )
    for keys in pages(own.holdings.keys()):
        found = held.at(keys)
        if undone:  # only the ledger knows which of two merged classes an example was taught as
            taught = held.ledger.at(tx, (keys & LAST_SERIAL).tolist())
            found = [entry.holding(label=taught[entry.serial].held.label) for entry in found]
        found = [_following(entry, changes if undone else fresh) for entry in found]
        _hold_others(model.holdings, found, features[0] == features[1])
        _count(model, parent, [entry for entry in found if is_labelled(entry.held)], *features)
    model.known_vectors = None
    model.follow_on_from(own)
    return model


def _following(entry: Entry, changes: Sequence[ClassChange]) -> Entry:
    label = entry.held.label
    for each in changes:
        if label is not None and each.revision > entry.revision:
            label = tags.renamed(label, each.old, each.new)
    return entry.holding(label=label)


def _hold_others(holdings: Holdings, found: list[Entry], same_features: bool) -> None:
    """What is not counted stays as it is, except for counts that could never be put back."""
    holdings.hold(
        (entry.key, entry.held)
        for entry in found
        if not is_labelled(entry.held) and (same_features or entry.counts is None)
    )


def _count(model: Model, parent: Model, examples: list[Entry], was: int, now: int) -> None:
    """`was` and `now` are the hashes of the old spec and the new."""
    try:
        readable = [_as_read_by(parent, entry, was, now) for entry in examples]
        model.counts.columns = {**model.counts.columns, **parent.counts.columns}  # read as the parent's types
        change = entries.addition(model, readable)
        if not fits(parent, change.tally.labels, change.tally.columns):
            raise BayeskeepError("its columns are of other types")
    except BayeskeepError:
        if len(examples) == 1:
            (entry,) = examples
            made_by = 0 if entry.held.kept else entry.held.features or was
            model.apply(
                Change(held=[(entry.key, entry.held._replace(status="unreadable", features=made_by))])
            )
        for half in (examples[: len(examples) // 2], examples[len(examples) // 2 :]) if examples[1:] else ():
            _count(model, parent, half, was, now)
    else:
        model.apply(change)


def _as_read_by(parent: Model, entry: Entry, was: int, now: int) -> Entry:
    if not entry.held.kept and (entry.held.features or was) != now:
        raise BayeskeepError("it has only counts, and they are of other features")
    assert entry.held.label is not None
    (label,) = taught_as(parent.spec, [convert(entry.held.label, parent.counts.labels)])
    return entry.holding(label=label, status="current", features=0)
