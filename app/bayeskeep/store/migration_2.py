"""The store of release 0.2.0, and how its rows become today's."""

import time
from contextlib import suppress
from dataclasses import fields
from typing import Any

import orjson

from bayeskeep.errors import Damaged
from bayeskeep.model.formats import holdings as sidecars
from bayeskeep.model.formats import seal, unseal, unseal_json
from bayeskeep.model.holdings import LAST_SERIAL, ClassChange, Held, Holdings
from bayeskeep.model.tenant import own_spec
from bayeskeep.spec import Spec, resolve
from bayeskeep.store import files, heads, models, tenants
from bayeskeep.store.database import Transaction
from bayeskeep.store.heads import Head, new_token
from bayeskeep.store.ledger import Ledger, pages
from bayeskeep.store.migration import old_rows

TABLES = {
    "heads": (1, "name, alive, revision, last_version, due, record"),
    "journal": (2, "model, revision, file, change"),
    "blobs": (3, "model, file, part, parts, data"),
    "versions": (2, "model, version, file, sidecar, report, summary"),
    "examples": (2, "owner, serial, time, revision, id_key, content_key, record"),
    "search": (3, "owner, bucket, segment, postings"),
    "tenants": (2, "model, tenant, revision, examples, counted, oldest, record"),
    "erased": (2, "model, id_hash, seal"),
    "receipts": (1, "key_hash, request_hash, model, expires, answer"),
    "imports": (1, "source, seal"),
    "jobs": (1, "id, model, updated, status"),
}


def copy(tx: Transaction) -> None:
    for table in ("journal", "blobs", "versions", "examples", "receipts", "imports", "jobs"):
        tx.run(f"INSERT INTO {table} SELECT * FROM old_{table}")
    for scope, hash, sealed in old_rows(tx, TABLES, "erased"):
        name = heads.TENANT + scope if "/" in scope else scope
        tx.run(
            "INSERT INTO erased VALUES (?, ?, ?)",
            name,
            hash,
            sealed if name == scope else seal(b"", name, hash),
        )
    parents = {}
    for *place, record in list(old_rows(tx, TABLES, "heads")):
        try:
            old = unseal_json(record, "its head", *place)
        except Damaged:
            tx.run("INSERT INTO heads VALUES (?, ?, ?, ?, ?, ?)", *place, record)
        else:
            parents[place[0]] = (*_model(tx, Head(*place), old), old)
    for row in old_rows(tx, TABLES, "tenants"):
        _tenant(tx, row, *parents.get(row[0], (Head(row[0], 1), None, {"tenants_after": 0, "renames": []})))


def _model(tx: Transaction, head: Head, old: dict[str, Any]) -> tuple[Head, Spec | None]:
    for part in (head.journal, head.versions, head.ledger):
        for each in fields(part):
            setattr(part, each.name, old.get(each.name, 0))
    head.policy, head.maintenance.garbage_at = old["policy"], head.due
    head.maintenance.unscrubbed, spec = int(old["unscrubbed"]), None
    waiting = _waiting(tx, head.name, old["waiting_after"], head.ledger.last_serial)
    if head.alive:
        with suppress(Damaged):
            holdings, spec, named = models.get_sidecar(tx, head.name, head.journal.sidecar, "its checkpoint")
            if waiting:
                holdings.hold(waiting)
                head.journal.sidecar = files.put(tx, head.name, sidecars.encode(holdings, spec, named))
                head.garbage_at(time.time())
    heads.save(tx, head)
    return head, spec


def _tenant(tx: Transaction, row: Any, parent: Head, spec: Spec | None, old: dict[str, Any]) -> None:
    """It becomes a model with a list of examples and no counts yet. They are made when it is first used."""
    model, tenant, revision = row[0], row[1].decode("utf-8", "replace"), row[2]
    name = heads.name_of(model, tenant)
    if revision <= old["tenants_after"]:  # its model was deleted
        for ledger in (Ledger(name), Ledger(name, "waiting")):
            ledger.drop_after(tx, 0)
        return
    head = Head(name, 1, revision, due=int(bool(parent.policy.get("forget_after_days"))))
    head.summary = {"tenant": tenant}
    head.journal.checkpoint, head.journal.origin = revision, new_token()
    with suppress(Damaged):  # it then has no sidecar, which is reported as damage
        line, _, rest = unseal(row[-1], "its row", *row[:-1]).partition(b"\n")
        holdings: Holdings = sidecars.decode(rest).holdings
        for changed, was, now in old["renames"]:
            holdings = holdings.renamed(was, now) if changed > revision else holdings
            holdings.class_changes.append(ClassChange(changed, was, now, changed))
        holdings.hold(_waiting(tx, name, orjson.loads(line)[1], LAST_SERIAL))
        spec = own_spec(spec) if spec else resolve("text")
        head.journal.sidecar = files.put(tx, name, sidecars.encode(holdings, spec, None))
    head.ledger.last_serial = Ledger(name).last_serial(tx)
    heads.save(tx, head)
    tenants.save(tx, model, tenant, row[3])


def _waiting(tx: Transaction, name: str, after: int, through: int) -> list[tuple[int, Held]]:
    """Inputs without a label had a ledger of their own. They move to the model's, under the same keys."""
    apart, ledger, held = Ledger(name, "waiting"), Ledger(name), []
    for keys in pages(apart.outline(tx, "serial > ? AND serial <= ?", after, through)[:, 0]):
        found = list(apart.at(tx, (keys & LAST_SERIAL).tolist(), []).values())
        ledger.delete(tx, [entry.serial for entry in found])  # what an interrupted write may have left
        ledger.add(tx, [*map(ledger.row_of, found)])
        held += [(entry.key, entry.held) for entry in found]
    apart.drop_after(tx, 0)
    return held
