"""The answers to lessons that carried an idempotency key."""

import hashlib
import time
from typing import Any, NamedTuple

import orjson

from bayeskeep.errors import Conflict
from bayeskeep.store.database import Transaction

LIFETIME = 24 * 3600


class IdempotencyKey(NamedTuple):
    """What makes a lesson safe to send again: hashes of its key and of the request."""

    key: bytes
    request: bytes

    @classmethod
    def of(cls, key: str, request: bytes) -> "IdempotencyKey":
        return cls(hashlib.sha256(key.encode()).digest(), hashlib.sha256(request).digest())


def find(tx: Transaction, retry: IdempotencyKey) -> dict[str, Any] | None:
    sql = "SELECT request_hash, answer FROM receipts WHERE key_hash = ? AND expires > ?"
    row = tx.one(sql, retry.key, int(time.time()))
    if row and row[0] != retry.request:
        raise _reused()
    return orjson.loads(row[1]) if row else None


def keep(tx: Transaction, retry: IdempotencyKey, answer: dict[str, Any]) -> None:
    now = int(time.time())
    kept = tx.run(
        """INSERT INTO receipts VALUES (?, ?, ?, ?, ?) ON CONFLICT (key_hash) DO UPDATE
        SET request_hash = excluded.request_hash, model = excluded.model,
            answer = excluded.answer, expires = excluded.expires
        WHERE receipts.expires <= ?""",
        *retry, answer["model"], orjson.dumps(answer).decode(), now + LIFETIME + 1, now,
    )  # fmt: skip
    if not kept.rowcount:  # another replica has just used the key for another model
        raise _reused()


def expire(tx: Transaction) -> None:
    tx.run("DELETE FROM receipts WHERE expires <= ?", int(time.time()))


def _reused() -> Conflict:
    return Conflict(
        "this Idempotency-Key came with a different request in the last 24 hours: "
        "use a new key for each lesson",
        "idempotency_key_reused",
    )
