"""The status of training runs, where every worker and replica can read it."""

import time
from typing import Any

import orjson

from bayeskeep.store.database import Transaction

LIFETIME = 24 * 3600


def save(tx: Transaction, id: str, status: dict[str, Any]) -> None:
    now = int(time.time())
    tx.run("DELETE FROM jobs WHERE updated < ?", now - LIFETIME)
    tx.run(
        "INSERT INTO jobs VALUES (?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET status = excluded.status, updated = excluded.updated",
        id, orjson.dumps(status).decode(), now,
    )  # fmt: skip


def find(tx: Transaction, id: str) -> tuple[dict[str, Any], float] | None:
    """The status, and how many seconds old it is."""
    row = tx.one("SELECT status, updated FROM jobs WHERE id = ?", id)
    return (orjson.loads(row[0]), time.time() - row[1]) if row else None
