"""Who is labelling which of the inputs that wait, so that two people are not handed the same one."""

import time
from collections.abc import Iterable

from bayeskeep import limits
from bayeskeep.model.formats import seal
from bayeskeep.store.database import Transaction


def holders(tx: Transaction, model: str) -> dict[int, int]:
    """By an entry's key, the hash of whoever has it now."""
    sql = "SELECT entry, holder FROM claims WHERE model = ? AND expires > ?"
    return dict(tx.rows(sql, model, int(time.time())))


def put(tx: Transaction, model: str, holder: int, keys: Iterable[int]) -> None:
    """Call it under the model's lock. These take the place of what the holder had."""
    now = int(time.time())
    tx.run("DELETE FROM claims WHERE model = ? AND (holder = ? OR expires <= ?)", model, holder, now)
    places = [(model, key, holder, now + limits.CLAIM_SECONDS) for key in keys]
    tx.each("INSERT INTO claims VALUES (?, ?, ?, ?, ?)", [(*place, seal(b"", *place)) for place in places])


def drop(tx: Transaction, model: str) -> None:
    tx.run("DELETE FROM claims WHERE model = ?", model)
