"""The index for searching kept examples by their words.

It is made a segment of the ledger at a time, when a search first needs it. A word's hash picks one bucket of
each segment, so a search reads a 256th of the index. It holds only hashes, and can be dropped at any time.
"""

from collections.abc import Iterable

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.errors import Damaged
from bayeskeep.model.formats import seal, unseal
from bayeskeep.store.database import Transaction

SEGMENT_BITS = 12
SEGMENT = 1 << SEGMENT_BITS  # serials
_BUCKETS = 256
_CHECK = (1 << (32 - SEGMENT_BITS)) - 1  # a posting is these bits of the hash, then the place in the segment


def put(tx: Transaction, owner: int, segment: int, hashes: I64, serials: I64) -> None:
    buckets = hashes % _BUCKETS
    order = buckets.argsort(kind="stable")
    postings = ((hashes // _BUCKETS & _CHECK) << SEGMENT_BITS | serials % SEGMENT)[order].astype("<u4")
    pieces = np.split(postings, buckets[order].searchsorted(range(1, _BUCKETS)))
    drop(tx, owner, [segment])
    rows = [(owner, b, segment, seal(piece.tobytes(), owner, b, segment)) for b, piece in enumerate(pieces)]
    tx.each("INSERT INTO search VALUES (?, ?, ?, ?)", rows)


def find(tx: Transaction, owner: int, hash: int) -> tuple[I64, set[int]]:
    """The serials that may have a word, and the segments that were looked in."""
    bucket, pieces = hash % _BUCKETS, {}
    sql = "SELECT segment, postings FROM search WHERE owner = ? AND bucket = ?"
    for segment, sealed in tx.rows(sql, owner, bucket):
        try:
            pieces[segment] = unseal(sealed, "the search index", owner, bucket, segment)
        except Damaged:  # the segment is then made again
            continue
    postings = np.frombuffer(b"".join(pieces.values()), "<u4")
    hits = np.flatnonzero(postings >> SEGMENT_BITS == hash // _BUCKETS & _CHECK)
    ends = np.cumsum([len(piece) // 4 for piece in pieces.values()])
    segments = np.array(list(pieces), np.int64)[ends.searchsorted(hits, "right")]
    return np.unique(segments * SEGMENT + postings[hits] % SEGMENT), set(pieces)


def segments(tx: Transaction, owner: int) -> set[int]:
    return {row[0] for row in tx.rows("SELECT segment FROM search WHERE owner = ? AND bucket = 0", owner)}


def drop(tx: Transaction, owner: int, chosen: Iterable[int]) -> None:
    buckets = ", ".join(map(str, range(_BUCKETS)))
    for segment in chosen:
        tx.run(
            f"DELETE FROM search WHERE owner = ? AND bucket IN ({buckets}) AND segment = ?", owner, segment
        )
