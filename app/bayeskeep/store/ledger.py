"""The examples taught with ids, and which of them the live model and each version hold."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import orjson

from bayeskeep.model.entries import Entry
from bayeskeep.spec import Label
from bayeskeep.store.database import Transaction
from bayeskeep.store.files import LIVE
from bayeskeep.store.heads import Head

_AT_ONCE = 500  # values in one statement
_SELECT = """SELECT h.id, h.label, e.weight, e.digest, e.counts, e.revision, e.serial
    FROM holdings h JOIN examples e ON e.model = h.model AND e.serial = h.serial
    WHERE h.model = ? AND h.version = ?"""
_HOLD = """INSERT INTO holdings VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (model, version, id) DO UPDATE SET serial = excluded.serial, label = excluded.label"""
_DROP_UNHELD = """DELETE FROM examples WHERE model = ? AND NOT EXISTS
    (SELECT 1 FROM holdings h WHERE h.model = examples.model AND h.serial = examples.serial)"""


def find(tx: Transaction, model: str, ids: Iterable[str], version: int = LIVE) -> dict[str, Entry]:
    """Those of the ids that are held."""
    rows = _where_in(
        tx, f"{_SELECT} AND e.counts IS NOT NULL AND h.id", (id.encode() for id in ids), model, version
    )
    return {entry.id: entry for entry in map(_entry, rows)}


def with_content(tx: Transaction, model: str, digests: Iterable[bytes]) -> list[Entry]:
    """The live model's entries that have any of these digests."""
    return [_entry(row) for row in _where_in(tx, f"{_SELECT} AND e.digest", digests, model, LIVE)]


def taught_after(tx: Transaction, model: str, revision: int, beyond: int) -> list[Entry]:
    """The live model's entries since a revision, but for those that version `beyond` holds too."""
    sql = f"""{_SELECT} AND e.revision > ? AND NOT EXISTS (SELECT 1 FROM holdings o WHERE o.model = h.model
        AND o.version = ? AND o.id = h.id AND o.serial = h.serial AND o.label = h.label) ORDER BY e.serial"""
    return [_entry(row) for row in tx.stream(sql, model, LIVE, revision, beyond)]


def add(tx: Transaction, head: Head, version: int, entries: Iterable[Entry]) -> None:
    """New examples, in place of any that the version holds under the same ids."""
    for some in _chunks(entries):
        numbered = [entry._replace(serial=serial) for serial, entry in enumerate(some, head.last_serial + 1)]
        head.last_serial += len(some)
        tx.each(
            "INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (head.name, e.serial, e.id.encode(), e.revision, e.weight, e.digest, e.counts)
                for e in numbered
            ],
        )
        hold(tx, head.name, version, numbered)
        if version == LIVE:
            tx.each(f"{_DROP_UNHELD} AND id = ?", [(head.name, entry.id.encode()) for entry in some])


def hold(tx: Transaction, model: str, version: int, entries: Sequence[Entry]) -> None:
    tx.each(_HOLD, [(model, version, e.id.encode(), e.serial, _json(e.label)) for e in entries])


def copy(tx: Transaction, model: str, source: int, target: int) -> None:
    """Make `target` hold just what `source` holds."""
    release(tx, model, target)
    sql = """INSERT INTO holdings
        SELECT model, ?, id, serial, label FROM holdings WHERE model = ? AND version = ?"""
    tx.run(sql, target, model, source)


def release(tx: Transaction, model: str, version: int) -> None:
    tx.run("DELETE FROM holdings WHERE model = ? AND version = ?", model, version)


def drop_unheld(tx: Transaction, model: str) -> None:
    tx.run(_DROP_UNHELD, model)


def relabel(tx: Transaction, model: str, old: Label, new: Label) -> None:
    sql = "UPDATE holdings SET label = ? WHERE model = ? AND version = ? AND label = ?"
    tx.run(sql, _json(new), model, LIVE, _json(old))


def holders(tx: Transaction, model: str, ids: Sequence[str]) -> dict[str, set[int]]:
    """For each id, who holds an example of it: versions, and `LIVE`."""
    sql = """SELECT e.id, h.version
        FROM examples e JOIN holdings h ON h.model = e.model AND h.serial = e.serial
        WHERE e.model = ? AND e.counts IS NOT NULL AND e.id"""
    found: dict[str, set[int]] = {}
    for id, version in _where_in(tx, sql, (id.encode() for id in ids), model):
        found.setdefault(id.decode(), set()).add(version)
    return found


def erase(tx: Transaction, model: str, ids: Sequence[str]) -> None:
    """Only a hash of each id stays, by which it is refused from now on."""
    rows = [(model, id.encode()) for id in ids]
    tx.each(
        "DELETE FROM holdings WHERE model = ? "
        "AND serial IN (SELECT serial FROM examples WHERE model = ? AND id = ?)",
        [(model, *row) for row in rows],
    )
    tx.each("DELETE FROM examples WHERE model = ? AND id = ?", rows)
    tx.each("INSERT INTO erased VALUES (?, ?) ON CONFLICT DO NOTHING", [(model, _hash(id)) for id in ids])


def erased_among(tx: Transaction, model: str, ids: Iterable[str]) -> set[str]:
    hashes = {_hash(id): id for id in ids}
    rows = _where_in(tx, "SELECT id_hash FROM erased WHERE model = ? AND id_hash", hashes, model)
    return {hashes[row[0]] for row in rows}


def holds_erased(tx: Transaction, model: str, version: int) -> bool:
    if not tx.one("SELECT 1 FROM erased WHERE model = ? LIMIT 1", model):
        return False
    rows = tx.stream("SELECT id FROM holdings WHERE model = ? AND version = ?", model, version)
    return any([erased_among(tx, model, [id.decode() for (id,) in some]) for some in _chunks(rows)])  # noqa: C419 (the stream must end)


def _hash(id: str) -> bytes:
    return hashlib.sha256(id.encode()).digest()


def _json(label: Label | None) -> str:
    return orjson.dumps(label).decode()


def _entry(row: Any) -> Entry:
    return Entry(row[0].decode(), orjson.loads(row[1]), *row[2:])


def _chunks(values: Iterable[Any]) -> Iterator[list[Any]]:
    rest = iter(values)
    while some := list(islice(rest, _AT_ONCE)):
        yield some


def _where_in(tx: Transaction, sql: str, values: Iterable[bytes], *before: Any) -> Iterator[Any]:
    for some in _chunks(values):
        yield from tx.run(f"{sql} IN ({', '.join('?' * len(some))})", *before, *some).fetchall()
