"""Switching `keep_examples` off: the inputs leave the store, and the counts stay as they are."""

from bayeskeep.model import entries
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.examples import one_by_one
from bayeskeep.model.holdings import is_kept, key_of
from bayeskeep.model.identity import feature_hashes, serial_in
from bayeskeep.model.model import Model
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.reading.held import HeldEntries
from bayeskeep.service.writing.tenant_transaction import TenantTransaction
from bayeskeep.service.writing.transaction import ModelTransaction, changing
from bayeskeep.store import files, models, tenants
from bayeskeep.store.ledger import Ledger, pages


def drop_inputs(change: ModelTransaction) -> None:
    """From the live model and every version. An id that a caller may know can still be unlearned."""
    head, name, tx = change.head, change.name, change.tx
    made: dict[tuple[int, bytes | None], int] = {}
    for row in list(change.catalog.rows.values()):
        if models.get_sidecar(tx, name, row.sidecar, f"version {row.version}").holdings.count(is_kept):
            model = models.get(tx, name, row.file, row.sidecar, f"version {row.version}")
            _without_inputs(change, model, made)
            sidecar = files.put(tx, name, models.sidecar_of(model.snapshot()))
            change.save_version(row._replace(sidecar=sidecar))
    frozen_as, model = head.frozen_as, change.live.model.copy()
    if model.holdings.count(is_kept):
        _without_inputs(change, model, made)
        change.replace_model(model)
    head.frozen_as, head.shared_through, head.pins = frozen_as, head.last_serial, {}
    head.waiting, head.waiting_after = 0, head.last_serial
    change.note_erasure()


def drop_tenants_inputs(cache: ModelCache, name: str) -> None:
    """Afterwards, and a few at a time. A tenant that only had examples waiting for a label goes."""
    start: str | None = ""
    while start is not None:
        with changing(cache, name) as change:
            found = tenants.page(change.tx, name, change.head.tenants_after, start.encode(), 100)
            for tenant, _, _ in found:
                own = TenantTransaction(change, cache.tenants, tenant)
                if own.pool.waiting or own.pool.holdings.count(is_kept):
                    _drop_tenants_inputs(own)
                    change.note_erasure()
        start = found[-1][0] if found else None


def _drop_tenants_inputs(own: TenantTransaction) -> None:
    model = own.live.model
    for keys in pages(model.holdings.keys(is_kept)):
        new = [
            entry._replace(key=key_of(entry.time, serial))
            for serial, entry in enumerate(_as_counts(model, own.held.at(keys)), own.head.last_serial + 1)
        ]
        own.add_entries(new)
        own.append(Change(held=[(entry.key, entry.held) for entry in new], released=keys.tolist()))
    own.at_commit(Ledger(own.scope, waiting=True).drop_after, 0)
    own.pool.waiting = 0
    own.finish()


def _without_inputs(
    change: ModelTransaction, model: Model, made: dict[tuple[int, bytes | None], int]
) -> None:
    """`made` has the new key for an old key and its counts, so that models go on sharing entries."""
    held = HeldEntries(change.tx, change.name, model.holdings)
    for keys in pages(model.holdings.keys(is_kept)):
        known = [
            entry for entry in held.at(keys, damaged=[]) if entry.revision or serial_in(entry.id) is None
        ]
        model.holdings.release(keys.tolist())
        for entry in _as_counts(model, known):
            if (entry.key, entry.counts) not in made:
                made[entry.key, entry.counts] = key = key_of(entry.time, change.head.last_serial + 1)
                change.add_entries([entry._replace(key=key)])
            model.holdings.hold([(made[entry.key, entry.counts], entry.held)])


def _as_counts(model: Model, kept: list[Entry]) -> list[Entry]:
    """The same entries, with what they added in place of their inputs."""
    parts = entries.parts_for(model, kept) if kept else []
    contents = feature_hashes(model.spec, [entry.input for entry in kept], parts)
    amounts = entries.amounts_of(kept)
    return [
        kept[place]
        ._replace(
            content=contents[place],
            input=None,
            counts=entries.counts_of(one.times(amounts).tally(model.spec)),
        )
        .holding(kept=False, amount=1)
        for one in one_by_one(parts)
        for place in one.places
    ]
