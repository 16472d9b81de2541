"""Deleting from the store what nothing names any more.

A change only stops naming things, and notes in the head that tidying is due. So a commit stays short, and
whatever a crash interrupts here is finished later, by any worker.
"""

import time

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.errors import BayeskeepError, Damaged
from bayeskeep.model.holdings import LAST_SERIAL
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.writing.transaction import ModelTransaction, changing
from bayeskeep.store import files, heads, journal, models, postings, tenants, versions
from bayeskeep.store.ledger import Ledger, pages

_RETRY_AFTER = 900  # seconds, if this process dies at it
_SCRUB_AGAIN = 5


def tidy(cache: ModelCache, name: str) -> str | None:
    """Gives what prevents an erasure from being finished on the disk, if anything does."""
    with changing(cache, name, even_damaged=True) as change:
        head, now = change.head, int(time.time())
        head.pins = {job: until for job, until in head.pins.items() if until > now}
        head.due = claim = now + _RETRY_AFTER
        live = change.found.model.holdings.keys() if change.found else None
        for ledger in (change.ledger, Ledger(name, waiting=True)):
            ledger.drop_after(change.tx, head.last_serial)
    if change.damage:  # whatever is there may be needed to mend it
        return None
    drop_files(cache, name, head.checkpoint)
    _drop_tenants(cache, name, head.tenants_after)
    shared_through = None if head.pins else _sweep(cache, change, live)
    obstacle = cache.store.scrub() if head.unscrubbed else None
    with changing(cache, name) as after:
        if after.head.due == claim:
            after.head.due = min(after.head.pins.values(), default=0)
        if obstacle:
            after.head.tidy_at(time.time() + _SCRUB_AGAIN)
        elif after.head.scrubs == head.scrubs and head.unscrubbed:
            after.head.unscrubbed = False
        if shared_through is not None and after.head.catalog == head.catalog and not after.head.pins:
            after.head.shared_through = shared_through
    cache.store.shrink()
    return obstacle


def finish_erasure(cache: ModelCache, name: str) -> list[str]:
    """What remains of it on the disk, if anything. The erasure stands, so a failure here is no error."""
    try:
        obstacle = tidy(cache, name)
    except BayeskeepError as error:
        obstacle = str(error)
    later = f"Traces remain on the disk, since {obstacle}. A running server removes them when it can."
    return [later] if obstacle else []


def tidy_if_due(cache: ModelCache, name: str) -> None:
    with cache.store.read() as tx:
        due = name in heads.due(tx, time.time())
    if due:
        tidy(cache, name)


def drop_files(cache: ModelCache, name: str, journal_through: int) -> None:
    with cache.store.write(name) as tx:
        head = heads.read(tx, name)
        journal.trim(tx, name, min(journal_through, head.checkpoint))
        tx.pause()
        named = {file for row in versions.listed(tx, name) for file in (row.file, row.sidecar, row.report)}
        files.delete_all_but(tx, name, {head.file, head.sidecar, *named, *journal.files_named(tx, name)})


def _drop_tenants(cache: ModelCache, name: str, through: int) -> None:
    """Those of a model that was deleted at that revision."""
    while through:
        with cache.store.write(name) as tx:
            found = tenants.page(tx, name, 0, b"", 100, f"revision <= {through}")
            for tenant, _, _ in found:
                for waiting in (False, True):
                    Ledger(tenants.scope_of(name, tenant), waiting).drop_after(tx, 0)
                tenants.delete(tx, name, tenant)
        if len(found) < 100:
            return
        time.sleep(0.001)


def _sweep(cache: ModelCache, then: ModelTransaction, live: I64 | None) -> int | None:
    """Deletes the entries that nothing held then, which nothing can hold again but by a new pin.

    Gives the last serial that a version holds.
    """
    name, head = then.name, then.head
    shared = np.empty(0, np.int64)
    try:
        for row in then.catalog.rows.values():
            with cache.store.read() as tx:
                holdings = models.get_sidecar(tx, name, row.sidecar, "a version").holdings
            shared = np.union1d(shared, holdings.keys())
    except Damaged:
        return None
    held = shared if live is None else np.union1d(shared, live)
    for ledger, last in ((Ledger(name), head.last_serial), (Ledger(name, waiting=True), head.waiting_after)):
        with cache.store.copying() as tx:
            keys = ledger.outline(tx, "serial <= ?", last)[:, 0]
        unheld = keys[~np.isin(keys, held, assume_unique=True)] & LAST_SERIAL
        for serials in pages(unheld, 500):
            with changing(cache, name) as change:
                if change.head.last_pin != head.last_pin or change.model is not then.model:
                    change.head.tidy_at(time.time())
                    return None
                change.at_commit(ledger.delete, serials.tolist())
                change.at_commit(
                    postings.drop, ledger.owner, set((serials >> postings.SEGMENT_BITS).tolist())
                )
            time.sleep(0.001)
    if not head.alive:
        with cache.store.write(name) as tx:
            postings.drop(tx, then.ledger.owner, postings.segments(tx, then.ledger.owner))
    return int((shared & LAST_SERIAL).max(initial=0))
