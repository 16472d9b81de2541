"""The keys that were created in the store. Only a hash of each secret is kept."""

from contextlib import suppress
from typing import Any

from bayeskeep.errors import Damaged
from bayeskeep.model.formats import seal_json, unseal_json
from bayeskeep.store.database import Transaction

_EVER = "-"  # a row that stays, so that revoking the last key does not open the store to everyone


def add(tx: Transaction, id: str, record: dict[str, Any]) -> None:
    tx.run("INSERT INTO keys VALUES (?, ?) ON CONFLICT DO NOTHING", _EVER, seal_json({}, _EVER))
    tx.run("INSERT INTO keys VALUES (?, ?)", id, seal_json(record, id))


def are_required(tx: Transaction) -> bool:
    return tx.one("SELECT 1 FROM keys LIMIT 1") is not None


def find(tx: Transaction, id: str) -> dict[str, Any] | None:
    row = tx.one("SELECT record FROM keys WHERE id = ?", id)
    return row and unseal_json(row[0], "this key's row", id)  # type: ignore[no-any-return]


def page(tx: Transaction, after: str, limit: int) -> list[dict[str, Any]]:
    """In the order of their ids, less any that are damaged."""
    sql, found = "SELECT id, record FROM keys WHERE id > ? ORDER BY id LIMIT ?", []
    for id, sealed in tx.rows(sql, max(after, _EVER), limit):
        with suppress(Damaged):
            found.append(unseal_json(sealed, "a key's row", id))
    return found


def delete(tx: Transaction, id: str) -> bool:
    return bool(tx.run("DELETE FROM keys WHERE id = ? AND id <> ?", id, _EVER))
