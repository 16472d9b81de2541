"""The ordered changes to a live model since its checkpoint. Each names the history that it continues."""

import hashlib
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from bayeskeep.model.formats import seal, unseal
from bayeskeep.model.identity import shortened
from bayeskeep.store import files
from bayeskeep.store.database import PIECE, Transaction

_LINK = struct.Struct("<qq")  # the chain before the change, and after it


class Link(NamedTuple):
    revision: int
    before: int
    after: int
    change: bytes


def chained(chain: int, change: bytes) -> int:
    digest = hashlib.sha256(chain.to_bytes(8))
    digest.update(change)
    return shortened(digest.digest())


def row_of(tx: Transaction, model: str, link: Link) -> tuple[Any, ...]:
    """A long change is written now, as a file, so that the commit itself is short."""
    file = files.put(tx, model, link.change) if len(link.change) > PIECE else 0
    payload = _LINK.pack(link.before, link.after) + (b"" if file else link.change)
    return model, link.revision, file, seal(payload, model, link.revision, file)


def append(tx: Transaction, rows: list[tuple[Any, ...]]) -> None:
    tx.each("INSERT INTO journal VALUES (?, ?, ?, ?)", rows)


def between(tx: Transaction, model: str, after: int, through: int) -> Iterator[Link]:
    """Every change in turn. A tenant's revisions have gaps, so only the chain shows that none is missing."""
    sql = """SELECT revision, file, change FROM journal WHERE model = ? AND revision > ? AND revision <= ?
        ORDER BY revision LIMIT 200"""
    while after < through and (rows := tx.rows(sql, model, after, through)):
        for after, file, sealed in rows:
            what = f"revision {after} in its journal"
            payload = unseal(sealed, what, model, after, file)
            change = files.get(tx, model, file, what) if file else payload[_LINK.size :]
            yield Link(after, *_LINK.unpack_from(payload), change)  # type: ignore[call-arg]


def files_named(tx: Transaction, model: str) -> set[int]:
    return {file for (file,) in tx.rows("SELECT file FROM journal WHERE model = ? AND file <> 0", model)}


def trim(tx: Transaction, model: str, through: int) -> None:
    """Of changes that the checkpoint holds, so it can go in pieces."""
    first = tx.one("SELECT min(revision) FROM journal WHERE model = ?", model)[0]
    sql = "SELECT revision, length(change) FROM journal WHERE model = ? AND revision <= ? ORDER BY revision"
    if first is None or first > through:
        return
    size = 0
    for revision, length in tx.rows(sql, model, through):
        size += length + 100
        if size > PIECE:
            tx.run("DELETE FROM journal WHERE model = ? AND revision <= ?", model, revision)
            tx.pause()
            size = 0
    tx.run("DELETE FROM journal WHERE model = ? AND revision <= ?", model, through)
