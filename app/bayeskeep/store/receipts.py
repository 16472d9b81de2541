"""The answers to lessons that carried an idempotency key."""

import hashlib
import time
from typing import Any, NamedTuple

from bayeskeep.errors import Conflict, Damaged
from bayeskeep.model.formats import seal_json, unseal_json
from bayeskeep.store.database import Transaction

LIFETIME = 24 * 3600


class IdempotencyKey(NamedTuple):
    """What makes a lesson safe to send again: hashes of its key and of the request."""

    key: bytes
    request: bytes

    @classmethod
    def of(cls, key: str, request: bytes) -> "IdempotencyKey":
        return cls(hashlib.sha256(key.encode()).digest(), hashlib.sha256(request).digest())


def find(tx: Transaction, key: IdempotencyKey) -> dict[str, Any] | None:
    sql = "SELECT request_hash, model, expires, answer FROM receipts WHERE key_hash = ? AND expires > ?"
    row = tx.one(sql, key.key, int(time.time()))
    if row is None:
        return None
    try:
        answer: dict[str, Any] = unseal_json(row[3], "the answer to this Idempotency-Key", key.key, *row[:3])
    except Damaged as error:
        raise Damaged(f"{error}: a lesson with this key was stored, so do not send it again") from None
    if row[0] != key.request:
        raise _reused()
    return answer


def keep(tx: Transaction, key: IdempotencyKey, answer: dict[str, Any], expires: int | None = None) -> None:
    now = int(time.time())
    place = *key, answer["model"], expires or now + LIFETIME + 1
    kept = tx.run(
        """INSERT INTO receipts VALUES (?, ?, ?, ?, ?) ON CONFLICT (key_hash) DO UPDATE
        SET request_hash = excluded.request_hash, model = excluded.model,
            answer = excluded.answer, expires = excluded.expires
        WHERE receipts.expires <= ?""",
        *place, seal_json(answer, *place), now,
    )  # fmt: skip
    if not kept:  # another replica has just used the key for another model
        raise _reused()


def expire(tx: Transaction) -> None:
    sql = (
        "DELETE FROM receipts WHERE key_hash IN (SELECT key_hash FROM receipts WHERE expires <= ? LIMIT 1000)"
    )
    while tx.run(sql, int(time.time())):
        tx.pause()


def drop(tx: Transaction, model: str) -> None:
    tx.run("DELETE FROM receipts WHERE model = ?", model)


def _reused() -> Conflict:
    return Conflict(
        "this Idempotency-Key came with a different request in the last 24 hours: "
        "use a new key for each lesson",
        "idempotency_key_reused",
    )
