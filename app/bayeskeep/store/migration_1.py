"""The store of release 0.1.0, and how its rows become today's."""

import time
from contextlib import suppress
from typing import Any

import orjson

from bayeskeep.errors import BayeskeepError
from bayeskeep.model import file
from bayeskeep.model.entries import Entry
from bayeskeep.model.formats import changes
from bayeskeep.model.formats import holdings as sidecars
from bayeskeep.model.holdings import Held, Holdings, key_of
from bayeskeep.model.identity import shortened
from bayeskeep.store import erased, files, heads, imports, journal, schema, versions
from bayeskeep.store.database import Transaction
from bayeskeep.store.heads import Head, JournalState, LedgerState, VersionState, new_token
from bayeskeep.store.ledger import Ledger
from bayeskeep.store.migration import old_rows

TABLES = {
    "heads": (
        1,
        "name TEXT, alive BIGINT, revision BIGINT, edition BIGINT, checkpoint BIGINT, "
        "checkpoint_size BIGINT, backlog BIGINT, activated BIGINT, lessons BIGINT, frozen_as BIGINT, "
        "last_version BIGINT, last_serial BIGINT, aliases TEXT, policy TEXT",
    ),
    "journal": (2, "model TEXT, revision BIGINT, change BLOB"),
    "blobs": (3, "model TEXT, version BIGINT, part BIGINT, data BLOB"),  # version 0 is the checkpoint
    "versions": (2, "model TEXT, version BIGINT, summary TEXT"),
    "examples": (
        2,
        "model TEXT, serial BIGINT, id BLOB, revision BIGINT, weight DOUBLE PRECISION, digest BLOB, "
        "counts BLOB",
    ),
    "holdings": (3, "model TEXT, version BIGINT, id BLOB, serial BIGINT, label TEXT"),
    "erased": (2, "model TEXT, id_hash BLOB"),
    "receipts": (1, "key_hash BLOB, request_hash BLOB, model TEXT, answer TEXT, expires BIGINT"),
    "imports": (1, "source TEXT"),
    "jobs": (1, "id TEXT, status TEXT, updated BIGINT"),
}
_FROM_A_FILE = ("Uploaded", "Imported from ", "Merged from ")  # how the notes of such versions start


def copy(tx: Transaction) -> None:
    now = int(time.time())
    for model, serial, id, revision, weight, digest, counts in old_rows(tx, TABLES, "examples"):
        # Its label is in the holdings. It has no time, so it takes that of the migration.
        entry = Entry(key_of(now, serial), id.decode(), Held(None), weight, revision, shortened(digest))
        ledger = Ledger(model)
        ledger.add(tx, [ledger.row_of(entry._replace(counts=counts))])
    for row in list(old_rows(tx, TABLES, "heads")):
        _model(tx, dict(zip(schema.columns_of(TABLES["heads"][1]), row, strict=True)), now)
    for model, hash in old_rows(tx, TABLES, "erased"):
        erased.add(tx, model, [hash])
    for (source,) in old_rows(tx, TABLES, "imports"):
        imports.note(tx, source)


def _model(tx: Transaction, old: dict[str, Any], now: int) -> None:
    name, policy = old["name"], orjson.loads(old["policy"])
    head = Head(name, old["alive"], old["revision"], old["last_version"], policy=policy)
    head.journal = JournalState(
        **{f: old[f] for f in ("checkpoint", "checkpoint_size", "backlog", "lessons")}
    )
    head.versions = VersionState(0, old["activated"], 0, old["frozen_as"], orjson.loads(old["aliases"]))
    head.ledger = LedgerState(old["last_serial"], old["last_serial"])
    if head.alive:
        head.versions.catalog, head.journal.origin = new_token(), new_token()
        from_file = False
        for version, text in tx.rows(
            "SELECT version, summary FROM old_versions WHERE model = ? ORDER BY 1", name
        ):
            summary = orjson.loads(text)
            holdings = _holdings(tx, name, version, summary["lessons"], 0, now)
            holdings.from_file = summary["note"].startswith(_FROM_A_FILE)
            if summary["revision"] + 1 == head.versions.activated:  # it went live as it was made
                head.versions.based_on, from_file = version, holdings.from_file
            versions.save(tx, name, versions.Row(version, *_files(tx, name, version, holdings), 0, summary))
        holdings = _holdings(tx, name, 0, head.journal.lessons, _journal(tx, head), now)
        holdings.from_file = from_file
        head.journal.file, head.journal.sidecar = _files(tx, name, 0, holdings)
    heads.save(tx, head)


def _journal(tx: Transaction, head: Head) -> int:
    """Chains the changes since the checkpoint, and counts the evictions among them."""
    head.journal.chain = head.journal.checkpoint_chain = new_token()
    evictions = 0
    for revision in range(head.journal.checkpoint + 1, head.revision + 1):
        sql = "SELECT change FROM old_journal WHERE model = ? AND revision = ?"
        row = tx.one(sql, head.name, revision)
        try:
            evictions += bool(changes.decode(row[0]).evicted)
        except (ValueError, TypeError, LookupError, BayeskeepError):  # left out, and so reported as damage
            continue
        link = journal.Link(revision, head.journal.chain, journal.chained(head.journal.chain, row[0]), row[0])
        journal.append(tx, [journal.row_of(tx, head.name, link)])
        head.journal.chain = link.after
    return evictions


def _holdings(tx: Transaction, model: str, version: int, lessons: int, evictions: int, now: int) -> Holdings:
    sql = """SELECT h.serial, h.label, e.revision FROM old_holdings h
        JOIN old_examples e ON e.model = h.model AND e.serial = h.serial
        WHERE h.model = ? AND h.version = ?"""
    rows, holdings = tx.rows(sql, model, version), Holdings()
    holdings.hold(
        (key_of(now, serial), Held(orjson.loads(label), evictions=evictions)) for serial, label, _ in rows
    )
    holdings.anonymous = max(lessons - len({revision for _, _, revision in rows if revision}), 0)
    return holdings


def _files(tx: Transaction, model: str, version: int, holdings: Holdings) -> tuple[int, int]:
    sql = "SELECT data FROM old_blobs WHERE model = ? AND version = ? ORDER BY part"
    data, spec = b"".join(part for (part,) in tx.rows(sql, model, version)), None
    with suppress(BayeskeepError):  # a damaged file is copied as it is, and reported when it is used
        spec = file.load(data).spec
    return files.put(tx, model, data), files.put(tx, model, sidecars.encode(holdings, spec, None))
