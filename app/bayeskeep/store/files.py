"""Files in the store: checkpoints, versions' model files, their holdings, and long changes.

A file never changes, and means nothing until a row names it. So it can be written ahead, in pieces.
"""

from collections.abc import Collection, Iterator
from typing import Any

from bayeskeep.errors import Damaged
from bayeskeep.model.formats import seal, unseal
from bayeskeep.store.database import PIECE, Transaction
from bayeskeep.store.heads import new_token

_INSERT = "INSERT INTO blobs VALUES (?, ?, ?, ?, ?)"


def parts_of(model: str, file: int, data: bytes) -> Iterator[tuple[Any, ...]]:
    parts = -(-len(data) // PIECE)
    for part in range(parts):
        place = model, file, part, parts
        yield *place, seal(data[part * PIECE : (part + 1) * PIECE], *place)


def put_part(tx: Transaction, row: tuple[Any, ...]) -> None:
    tx.run(_INSERT, *row)


def put(tx: Transaction, model: str, data: bytes) -> int:
    """Call it before any write that is not harmless alone."""
    file = new_token()
    for row in parts_of(model, file, data):
        put_part(tx, row)
        if len(data) > PIECE:
            tx.pause()
    return file


def get(tx: Transaction, model: str, file: int, what: str) -> bytes:
    pieces: list[bytes] = []
    parts = 1
    while len(pieces) < parts:
        sql = "SELECT parts, data FROM blobs WHERE model = ? AND file = ? AND part = ?"
        row = tx.one(sql, model, file, len(pieces))
        if row is None:
            raise Damaged(f"a part of {what} is missing")
        parts = row[0]
        pieces.append(unseal(row[1], what, model, file, len(pieces), parts))
    return b"".join(pieces)


def listed(tx: Transaction, model: str) -> list[int]:
    return [file for (file,) in tx.rows("SELECT file FROM blobs WHERE model = ? AND part = 0", model)]


def is_whole(tx: Transaction, model: str, file: int) -> bool:
    found, parts = tx.one("SELECT count(*), max(parts) FROM blobs WHERE model = ? AND file = ?", model, file)
    return bool(found == parts)


def delete_all_but(tx: Transaction, model: str, wanted: Collection[int]) -> None:
    for file, part in tx.rows("SELECT file, part FROM blobs WHERE model = ?", model):
        if file not in wanted:
            tx.run("DELETE FROM blobs WHERE model = ? AND file = ? AND part = ?", model, file, part)
            tx.pause()
