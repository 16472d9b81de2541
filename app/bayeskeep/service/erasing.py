"""Erasing examples by id, for a person who asks to be forgotten."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayeskeep.errors import Damaged
from bayeskeep.model import entries
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import LAST_SERIAL, Holdings, is_example
from bayeskeep.model.identity import check_ids, erased_hash, serial_in
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.versions import amend, delete_version
from bayeskeep.service.writing import tidying
from bayeskeep.service.writing.lessons import Unlearning
from bayeskeep.service.writing.plan import waiting_with
from bayeskeep.service.writing.tenant_transaction import TenantTransaction
from bayeskeep.service.writing.transaction import ModelTransaction, changing
from bayeskeep.service.writing.unlearning import plan_unlearning
from bayeskeep.store import erased, models, postings
from bayeskeep.store.ledger import Ledger

_FROM_A_FILE = "came from a model file, which has no ids, so what it learned from these examples may remain"


def erase(cache: ModelCache, name: str, ids: Sequence[str], delete_versions: bool) -> dict[str, Any]:
    """They leave the live model, journal, ledger and checkpoint, and their ids are refused for good.

    A version is frozen, so one that holds them is either deleted or barred from going live.
    """
    check_ids(ids)
    ids = list(dict.fromkeys(ids))
    with changing(cache, name) as change:
        live, head, tx = change.live.model, change.head, change.tx
        held, waiting = list(change.held.with_ids(ids).values()), waiting_with(change, ids)
        rows = change.ledger.with_ids(tx, ids)
        contents = {
            e.content for e in (*rows, *waiting) if e.input is not None and serial_in(e.id) is not None
        }
        rows += _copies(change, contents, rows)
        holding, found, untraced = _bar_versions(change, rows)
        if delete_versions:  # also those barred by an earlier call, whose ids the ledger no longer has
            holding = sorted(
                {*holding, *(n for n, each in change.catalog.versions.items() if each.holds_erased)}
            )
            for number in holding:
                delete_version(change, number)
        model = live.copy()
        model.apply(entries.removal(model, held))
        change.replace_model(model.copy())  # a fresh copy has no dead words in its memory
        for ledger, gone in ((change.ledger, rows), (Ledger(name, waiting=True), waiting)):
            for segment in postings.segments(tx, ledger.owner):
                postings.drop(tx, ledger.owner, [segment])
                tx.pause()
            change.at_commit(ledger.delete, [entry.serial for entry in gone])
        change.at_commit(erased.add, name, [*map(erased_hash, ids), *map(erased_hash, contents)])
        head.waiting -= len(waiting)
        head.lessons, head.erasures = head.lessons + 1, head.erasures + 1
        change.note_erasure()
    unlearned = {entry.id for entry in held if is_example(entry.held)} | {entry.id for entry in waiting}
    known, remaining = found | unlearned, []
    if live.holdings.from_file and len(unlearned) < len(ids):
        remaining.append(f"The live model {_FROM_A_FILE}: train it again without them.")
        found = set()
    if untraced:
        remaining.append(f"Version {', '.join(map(str, untraced))} {_FROM_A_FILE}: delete it.")
    remaining += tidying.finish_erasure(cache, name)
    return {
        "model": name,
        "revision": head.revision,
        "erased": len((found | unlearned).intersection(ids)),
        "unknown_ids": [id for id in ids if id not in known],
        "versions_holding": [] if delete_versions else holding,
        "versions_deleted": holding if delete_versions else [],
        "remaining": remaining,
    }


def erase_for_tenant(cache: ModelCache, name: str, tenant: str, ids: Sequence[str]) -> dict[str, Any]:
    """A tenant's examples are in no version, checkpoint or journal."""
    ids = list(dict.fromkeys(ids))
    with changing(cache, name) as change:
        own = TenantTransaction(change, cache.tenants, tenant)
        result = plan_unlearning(own, Unlearning(name, ids=ids)).carry_out(own)
        change.at_commit(erased.add, own.scope, [*map(erased_hash, ids)])
        change.note_erasure()
    return {
        "model": name,
        "revision": result.revision,
        "erased": len(ids) - len(result.unknown_ids or ()),
        "unknown_ids": result.unknown_ids,
        "versions_holding": [],
        "versions_deleted": [],
        "remaining": tidying.finish_erasure(cache, name),
    }


def _copies(change: ModelTransaction, contents: set[int], rows: list[Entry]) -> list[Entry]:
    """The same inputs under other ids of ours, which only versions still hold."""
    keys = change.ledger.keys_with_contents(change.tx, contents)[:, 0].copy()
    keys = keys[~change.live.model.holdings.has(keys) & ~np.isin(keys, [row.key for row in rows])]
    found = change.ledger.at(change.tx, (keys & LAST_SERIAL).tolist())
    return [entry for entry in found.values() if serial_in(entry.id) is not None]


def _bar_versions(change: ModelTransaction, rows: list[Entry]) -> tuple[list[int], set[str], list[int]]:
    """The versions that hold any of the rows; the ids of those rows; and the versions that cannot tell."""
    keys = np.array([row.key for row in rows], np.int64)
    holding, ids, untraced = [], set(), []
    for number, row in list(change.catalog.rows.items()):
        try:
            holdings: Holdings = models.get_sidecar(change.tx, change.name, row.sidecar, "a version").holdings
        except Damaged:
            holding.append(number)
            continue
        if mine := {rows[place].id for place in np.flatnonzero(holdings.has(keys, is_example))}:
            holding.append(number)
            ids |= mine
        elif holdings.from_file:
            untraced.append(number)
    for number in set(holding) & change.catalog.versions.keys():
        amend(change, number, holds_erased=True)
    return holding, ids, untraced
