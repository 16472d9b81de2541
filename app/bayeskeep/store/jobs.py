"""A row for each job. It tells every replica how the job is going, and it is the job's only lease.

While a row is `running`, no entry of its model is deleted. Whoever cancels the job, erases an example or
finds that the job has gone silent ends the row, and the job can then commit nothing.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from bayeskeep import limits
from bayeskeep.errors import Damaged
from bayeskeep.model.formats import seal_json, unseal_json
from bayeskeep.store.database import Transaction

LIFETIME = 24 * 3600
Status = dict[str, Any]
_SELECT = "SELECT id, model, updated, status FROM jobs"


def is_open(status: Status) -> bool:
    return status["state"] in ("queued", "running")


def is_silent(status: Status) -> bool:
    return is_open(status) and time.time() > status["updated"] + limits.JOB_SILENCE


def add(tx: Transaction, status: Status, updated: int | None = None) -> None:
    now = int(time.time())
    tx.run("DELETE FROM jobs WHERE updated < ?", now - LIFETIME)
    place = status["job"], status["model"], updated or now
    tx.run("INSERT INTO jobs VALUES (?, ?, ?, ?)", *place, seal_json(status, *place))


def find(tx: Transaction, id: str) -> Status | None:
    row = tx.one(f"{_SELECT} WHERE id = ?", id)
    return row and _status(row)


def update(tx: Transaction, id: str, change: Callable[[Status], Status | None]) -> Status | None:
    """Add to its status what `change` gives for it, with no other writer in between. Gives the new status."""
    while row := tx.one(f"{_SELECT} WHERE id = ?", id):
        status = _status(row)
        if (news := change(status)) is None:
            return status
        status = status | news | {"updated": int(time.time())}
        sealed = seal_json(status, id, row[1], status["updated"])
        sql = "UPDATE jobs SET updated = ?, status = ? WHERE id = ? AND status = ?"
        if tx.run(sql, status["updated"], sealed, id, row[3]):
            return status
    return None


def listed(tx: Transaction, limit: int, name: str | None = None, prefix: str = "") -> list[Status]:
    """The latest ones of a model, or of all whose names have a prefix, less any that are damaged."""
    where, values = ("model = ?", [name]) if name else ("model >= ? AND model < ?", [prefix, f"{prefix}~"])
    found = []
    for row in tx.rows(f"{_SELECT} WHERE {where} ORDER BY updated DESC LIMIT ?", *values, limit):
        with suppress(Damaged):
            found.append(_status(row))
    return found


def of_model(tx: Transaction, model: str) -> list[Status]:
    return listed(tx, 2**31, model)


def delete(tx: Transaction, id: str) -> None:
    tx.run("DELETE FROM jobs WHERE id = ?", id)


def _status(row: Any) -> Status:
    return {**unseal_json(row[3], "the job's status", *row[:3]), "updated": row[2]}
