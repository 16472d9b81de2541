"""Erasing examples by id, for a person who asks to be forgotten."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayeskeep.errors import Damaged
from bayeskeep.model import entries, file
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import LAST_SERIAL, is_labelled, is_waiting
from bayeskeep.model.identity import check_ids, erased_hash, erasure_marks
from bayeskeep.model.labels import flattened
from bayeskeep.model.model import Model
from bayeskeep.service.jobs import lease
from bayeskeep.service.maintenance import garbage
from bayeskeep.service.models.classes import without_trace_of
from bayeskeep.service.registry.held import HeldEntries
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import ModelTransaction, changing
from bayeskeep.service.versions.activation import delete_version, load_version
from bayeskeep.spec import Label
from bayeskeep.store import erased, models, receipts

_FROM_A_FILE = "came from a model file, which has no ids, so what it learned from these examples may remain"


def erase(
    registry: Registry,
    name: str,
    ids: Sequence[str],
    delete_versions: bool = False,
    tenant: str | None = None,
) -> dict[str, Any]:
    """They leave the live model, its queue, its versions and its job records. No file brings them back."""
    check_ids(ids)
    ids = list(dict.fromkeys(ids))
    with changing(registry, name, tenant) as change:
        live, head = change.live, change.head
        rows = [
            row for row in change.ledger.with_ids(change.tx, ids) if row.serial <= head.ledger.last_serial
        ]
        known = {row.id for row in rows if row.weight}  # a tombstone is no example
        rows += _copies(change, rows)
        changed, deleted, barred, untraced = _erase_from_versions(change, rows, delete_versions)
        if rows:
            model, labels = _without(change, live.own.copy(), rows)
            change.replace_model(model)
            head.journal.lessons, head.ledger.erased_at = head.journal.lessons + 1, head.revision
            change.at_commit(change.ledger.delete, [row.serial for row in rows])
            if labels:
                change.at_commit(receipts.drop_labels, change.name)
        change.at_commit(lease.purge, name, tenant, "examples were erased")
        change.at_commit(erased.add, change.name, {*map(erased_hash, ids), *_marks(live.own, rows)})
        if head.alive:
            change.note_erasure()
    remaining = []
    if live.own.holdings.from_file and len(known) < len(ids):
        remaining.append(f"The live model {_FROM_A_FILE}: train it again without them.")
    if untraced:
        remaining.append(f"Version {', '.join(map(str, untraced))} {_FROM_A_FILE}: delete it.")
    return {
        "model": name,
        "revision": change.revision,
        "erased": len(known),
        "unknown_ids": [id for id in ids if id not in known],
        "versions_changed": changed,
        "versions_holding": barred,
        "versions_deleted": deleted,
        "remaining": remaining + (garbage.finish_erasure(registry, change.name) if head.alive else []),
    }


def _marks(model: Model, rows: list[Entry]) -> set[bytes]:
    marks = {erased_hash(row.content) for row in rows if row.content}
    return marks.union(*(erasure_marks(r.input, model.spec.main_column) for r in rows if r.input is not None))


def _copies(change: ModelTransaction, rows: list[Entry]) -> list[Entry]:
    """The same inputs under other ids, which only versions still hold, or which nothing holds."""
    keys = change.ledger.keys_with_contents(change.tx, {row.content for row in rows if row.weight})[
        :, 0
    ].copy()
    current = change.live.model.holdings.has(keys, lambda held: is_labelled(held) or is_waiting(held))
    keys = keys[~current & ~np.isin(keys, [row.key for row in rows])]
    return list(change.ledger.at(change.tx, (keys & LAST_SERIAL).tolist()).values())


def _without(change: ModelTransaction, model: Model, rows: list[Entry]) -> tuple[Model, set[Label]]:
    """The model with the rows subtracted, and the labels that only they had. It must be a copy."""
    keys = np.array([row.key for row in rows], np.int64)
    held = HeldEntries(change.tx, change.name, model.holdings).at(keys)
    model.apply(entries.removal(model, held))
    changes = model.holdings.class_changes
    labels = {*flattened([entry.held.label for entry in held if entry.held.label is not None])}
    labels |= {*flattened([r.held.label for r in rows if r.held.label is not None])} - {
        c.old for c in changes
    }
    named = {prior.label for prior in model.spec.settings.class_prior or ()}
    gone = labels - named - {label for label, size in model.counts.class_examples().items() if size}
    for label in gone:
        model = without_trace_of(model, label)
    model.holdings.class_changes = [each for each in changes if gone.isdisjoint((each.old, each.new))]
    return model.copy(), gone  # a fresh copy has no dead words in its memory


def _erase_from_versions(
    change: ModelTransaction, rows: list[Entry], delete: bool
) -> tuple[list[int], list[int], list[int], list[int]]:
    """Those that it changed, that it deleted, that still hold erased examples, and that cannot tell."""
    keys = np.array([row.key for row in rows], np.int64)
    changed, deleted, barred, untraced = [], [], [], []
    for number, row in list(change.catalog.rows.items()):
        version = change.catalog.versions.get(number)
        try:
            holdings = models.get_sidecar(change.tx, change.name, row.sidecar, "a version").holdings
            holds = bool(holdings.has(keys).any())
            model = load_version(change, number) if holds and version and not delete else None
        except Damaged:
            holds, model, version = True, None, None
        stuck = version is None or version.holds_erased
        if delete and (holds or stuck):
            delete_version(change, number)
            deleted.append(number)
            continue
        if model and version:
            model, labels = _without(change, model, rows)
            data = file.dump(snapshot := model.snapshot())
            stored = models.put(change.tx, change.name, snapshot, data)
            summary = version.replace(examples=model.counts.total_examples, bytes=len(data)).model_dump()
            report = 0 if labels else row.report  # it names the classes
            change.save_version(
                row._replace(file=stored[0], sidecar=stored[1], report=report, summary=summary)
            )
            changed.append(number)
        if stuck:
            barred.append(number)
        elif holdings.from_file:
            untraced.append(number)
    return changed, deleted, barred, untraced
