"""The status of jobs, where every worker and replica can read it."""

import time
from contextlib import suppress
from typing import Any

from bayeskeep.errors import Damaged
from bayeskeep.model.formats import seal_json, unseal_json
from bayeskeep.store.database import Transaction

LIFETIME = 24 * 3600

Found = tuple[dict[str, Any], float]  # a status, and how many seconds old it is
_SELECT = "SELECT id, model, updated, status FROM jobs"


def save(tx: Transaction, status: dict[str, Any], updated: int | None = None) -> None:
    now = int(time.time())
    tx.run("DELETE FROM jobs WHERE updated < ? OR id = ?", now - LIFETIME, status["job"])
    place = status["job"], status["model"], updated or now
    tx.run("INSERT INTO jobs VALUES (?, ?, ?, ?)", *place, seal_json(status, *place))


def find(tx: Transaction, id: str) -> Found | None:
    row = tx.one(f"{_SELECT} WHERE id = ?", id)
    return row and _found(row)


def listed(tx: Transaction, model: str | None, limit: int) -> list[Found]:
    """The latest ones, less any that are damaged."""
    where, values = ("WHERE model = ?", [model]) if model else ("", [])
    found = []
    for row in tx.rows(f"{_SELECT} {where} ORDER BY updated DESC LIMIT ?", *values, limit):
        with suppress(Damaged):
            found.append(_found(row))
    return found


def _found(row: Any) -> Found:
    return unseal_json(row[3], "the job's status", *row[:3]), time.time() - row[2]
