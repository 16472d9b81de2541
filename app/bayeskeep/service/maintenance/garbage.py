"""Deleting from the store what nothing names any more.

A change only stops naming things, and notes in the head that there is garbage. So a commit stays short, and
whatever a crash interrupts here is finished later, by any worker.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.errors import BayeskeepError, Damaged
from bayeskeep.model.holdings import LAST_SERIAL
from bayeskeep.service.jobs import lease
from bayeskeep.service.registry.registry import Registry
from bayeskeep.store import files, heads, journal, models, versions
from bayeskeep.store.database import Obstacle, Transaction
from bayeskeep.store.heads import Head
from bayeskeep.store.ledger import Ledger, pages

RETRY_AFTER = 900  # seconds, if this process dies at it
_AGAIN_SOON = 5


def collect(registry: Registry, name: str, scrub: bool = True) -> Obstacle | None:
    """Gives what prevents an erasure from being finished on the disk, if anything does."""
    with head_of(registry, name) as (tx, head):
        head.maintenance.garbage_at = claim = int(time.time()) + RETRY_AFTER
        head.due_at(claim)
        Ledger(name).drop_after(tx, head.ledger.last_serial)
        leased, then = heads.parent_of(name) is None and lease.is_running(tx, name), head.copy()
    parent = heads.parent_of(name)
    live = registry.refreshed(name, registry.live(parent) if parent else None) if then.alive else None
    drop_files(registry, name, then.journal.checkpoint)
    shared_through = None
    if not leased and (live is None or live.head.journal.origin == then.journal.origin):
        with registry.lock(name):
            held = live.model.holdings.keys(lambda held: held.status != "undone") if live else None
        try:
            shared_through = _sweep(registry, then, held)
        except Damaged:  # nobody knows what that version holds, so every entry stays
            shared_through = then.ledger.last_serial
    unscrubbed, obstacle = then.maintenance.unscrubbed, None
    if unscrubbed and scrub:
        obstacle = registry.store.scrub(None if then.maintenance.with_tenants else name, Ledger(name).owner)
    with head_of(registry, name) as (tx, head):
        if head.maintenance.garbage_at == claim:
            head.maintenance.garbage_at = 0
        if obstacle or shared_through is None:
            head.garbage_at(time.time() + (_AGAIN_SOON if not obstacle or obstacle.passes else RETRY_AFTER))
        elif head.maintenance.unscrubbed == unscrubbed:
            head.maintenance.unscrubbed, head.maintenance.with_tenants = 0, False
        if shared_through is not None and _is_as_it_was(tx, head, then):
            head.ledger.shared_through = shared_through
    registry.store.shrink()
    return obstacle


def finish_erasure(registry: Registry, name: str) -> list[str]:
    """What remains of it on the disk, if anything. The erasure stands, so a failure here is no error."""
    try:
        obstacle = collect(registry, name)
    except BayeskeepError as error:
        obstacle = Obstacle(str(error))
    if obstacle is None:
        return []
    then = "A running server removes them when it can" if obstacle.passes else "Run it as that owner"
    return [f"Traces remain on the disk, since {obstacle.reason}. {then}."]


def drop_files(registry: Registry, name: str, journal_through: int) -> None:
    with registry.store.write(name) as tx:
        state = heads.read(tx, name).journal
        journal.trim(tx, name, min(journal_through, state.checkpoint))
        tx.pause()
        named = {file for row in versions.listed(tx, name) for file in (row.file, row.sidecar, row.report)}
        files.delete_all_but(tx, name, {state.file, state.sidecar, *named, *journal.files_named(tx, name)})


@contextmanager
def head_of(registry: Registry, name: str) -> Iterator[tuple[Transaction, Head]]:
    """To change a head alone, with no need to load its model or its parent."""
    with registry.store.write(name) as tx:
        head = heads.read(tx, name)
        yield tx, head
        heads.save(tx, head)


def _is_as_it_was(tx: Transaction, head: Head, then: Head) -> bool:
    """Only a job, a new version or a new live model can take up an entry that nothing held."""
    same = (head.journal.origin, head.versions.catalog) == (then.journal.origin, then.versions.catalog)
    return same and (heads.parent_of(head.name) is not None or not lease.is_running(tx, head.name))


def _sweep(registry: Registry, then: Head, live: I64 | None) -> int | None:
    """Deletes the entries that nothing holds.

    Gives the last serial that a version holds, if it got through.
    """
    name, store, shared = then.name, registry.store, np.empty(0, np.int64)
    with store.read() as tx:
        rows = versions.listed(tx, name)
    for row in rows:
        with store.read() as tx:
            holdings = models.get_sidecar(tx, name, row.sidecar, "a version").holdings
        shared = np.union1d(shared, holdings.keys(lambda held: held.status != "undone"))
    held, ledger = shared if live is None else np.union1d(shared, live), Ledger(name)
    with store.copying() as tx:
        keys = ledger.outline(tx, "serial <= ?", then.ledger.last_serial)[:, 0]
    for serials in pages(keys[~np.isin(keys, held, assume_unique=True)] & LAST_SERIAL, 500):
        with store.write(name) as tx:
            if not _is_as_it_was(tx, heads.read(tx, name), then):
                return None
            ledger.delete(tx, serials.tolist())
        time.sleep(0.001)
    return int((shared & LAST_SERIAL).max(initial=0))
