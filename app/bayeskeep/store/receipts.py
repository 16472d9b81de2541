"""The answers to lessons that carried an idempotency key."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from bayeskeep.errors import Conflict, Damaged
from bayeskeep.model.formats import seal_json, unseal_json
from bayeskeep.store.database import Transaction
from bayeskeep.store.heads import parent_of

LIFETIME = 24 * 3600


class IdempotencyKey(NamedTuple):
    """What makes a lesson safe to send again: hashes of its key and of the request."""

    key: bytes
    request: bytes

    @classmethod
    def of(cls, key: str, request: bytes) -> "IdempotencyKey":
        return cls(hashlib.sha256(key.encode()).digest(), hashlib.sha256(request).digest())


def find(tx: Transaction, model: str, key: IdempotencyKey) -> dict[str, Any] | None:
    """Each model and each tenant has keys of its own."""
    sql = "SELECT * FROM receipts WHERE key_hash = ? AND model = ? AND expires > ?"
    row = tx.one(sql, key.key, model, int(time.time()))
    if row is None and (parent := parent_of(model)):  # where format 2 put a tenant's
        row = tx.one(f"{sql} AND request_hash = ?", key.key, parent, int(time.time()), key.request)
    if row is None:
        return None
    try:
        answer: dict[str, Any] = unseal_json(row[-1], "the answer to this Idempotency-Key", *row[:-1])
    except Damaged as error:
        raise Damaged(f"{error}: a lesson with this key was stored, so do not send it again") from None
    if row[1] != key.request:
        raise Conflict(
            "this Idempotency-Key came with a different request in the last 24 hours: "
            "use a new key for each lesson",
            "idempotency_key_reused",
        )
    return answer


def any_known(tx: Transaction, model: str, keys: Sequence[IdempotencyKey]) -> bool:
    """Whether `find` may have something to say about any of them."""
    sql, hashes = "SELECT model FROM receipts WHERE key_hash", [key.key for key in keys]
    return any(found in (model, parent_of(model)) for (found,) in tx.rows_in(sql, hashes))


def keep(
    tx: Transaction, model: str, key: IdempotencyKey, answer: dict[str, Any], expires: int | None = None
) -> None:
    """Call it under the model's lock."""
    place = *key, model, expires or int(time.time()) + LIFETIME + 1
    tx.run(
        """INSERT INTO receipts VALUES (?, ?, ?, ?, ?) ON CONFLICT (key_hash, request_hash, model)
        DO UPDATE SET expires = excluded.expires, answer = excluded.answer""",
        *place, seal_json(answer, *place),
    )  # fmt: skip


def drop_labels(tx: Transaction, model: str) -> None:
    """From the model's answers, all that could name a class."""
    for *place, sealed in tx.rows("SELECT * FROM receipts WHERE model = ?", model):
        with suppress(Damaged):
            answer = unseal_json(sealed, "a receipt", *place)
            named: dict[str, Any] = {
                field: [] for field in ("new_classes", "predictions", "warnings") if answer.get(field)
            }
            if named:
                keep(tx, model, IdempotencyKey(*place[:2]), answer | named, place[3])


def expire(tx: Transaction) -> None:
    expired = "SELECT key_hash FROM receipts WHERE expires <= ? LIMIT 1000"
    while tx.run(
        f"DELETE FROM receipts WHERE expires <= ? AND key_hash IN ({expired})", *[int(time.time())] * 2
    ):
        tx.pause()


def drop(tx: Transaction, model: str) -> None:
    tx.run("DELETE FROM receipts WHERE model = ?", model)
