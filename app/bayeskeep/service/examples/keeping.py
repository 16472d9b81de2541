"""Switching `keep_examples` off: the inputs leave the store, and the counts stay as they are."""

from bayeskeep.model import entries
from bayeskeep.model.entries import Entry
from bayeskeep.model.examples import one_by_one
from bayeskeep.model.holdings import Held, is_kept, key_of
from bayeskeep.model.identity import serial_in
from bayeskeep.model.model import Model
from bayeskeep.service.registry.held import HeldEntries
from bayeskeep.service.registry.transaction import ModelTransaction
from bayeskeep.store import files, models

Made = dict[tuple[int, bytes | None], int]  # the new key for an old key and its counts


def drop_inputs(change: ModelTransaction) -> None:
    """From a model or a tenant, and from every version.

    An id that a caller may know can still be unlearned.
    """
    head, name, tx = change.head, change.name, change.tx
    made: Made = {}
    for row in list(change.catalog.rows.values()):
        if models.get_sidecar(tx, name, row.sidecar, f"version {row.version}").holdings.count(_has_input):
            model = models.get(tx, name, row.file, row.sidecar, f"version {row.version}")
            _without_inputs(change, model, made)
            sidecar = files.put(tx, name, models.sidecar_of(model.snapshot()))
            change.save_version(row._replace(sidecar=sidecar))
    if change.live.own.holdings.count(_has_input):
        frozen_as, model = head.versions.frozen_as, change.live.own.copy()
        _without_inputs(change, model, made)
        change.replace_model(model)
        head.versions.frozen_as = frozen_as
    if not change.parent:
        head.ledger.shared_through = head.ledger.last_serial
    change.note_erasure()


def _has_input(held: Held) -> bool:
    return held.kept


def _without_inputs(change: ModelTransaction, model: Model, made: Made) -> None:
    """Models that shared an entry go on sharing the one that takes its place."""
    held, new = HeldEntries(change.tx, change.name, model.holdings), []
    for page in held.each(is_kept, damaged=[]):
        for entry in _as_counts(model, [e for e in page if e.revision or serial_in(e.id) is None]):
            if (entry.key, entry.counts) not in made:
                made[entry.key, entry.counts] = key = key_of(entry.time, change.next_serial())
                change.add_entries([entry._replace(key=key)])
            new.append((made[entry.key, entry.counts], entry.held))
        change.write_entries()
    model.holdings.release(model.holdings.keys(_has_input).tolist())
    model.holdings.hold(new)


def _as_counts(model: Model, kept: list[Entry]) -> list[Entry]:
    """The same entries, with what they added in place of their inputs."""
    parts, amounts = entries.parts_for(model, kept) if kept else [], entries.amounts_of(kept)
    return [
        kept[place]
        ._replace(input=None, counts=entries.counts_of(one.times(amounts).tally(model.spec)))
        .holding(kept=False, amount=1)
        for one in one_by_one(parts)
        for place in one.places
    ]
