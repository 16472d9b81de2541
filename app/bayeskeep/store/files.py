"""Model files in the store: the live model's checkpoint, and frozen versions with their summaries."""

import hashlib

from bayeskeep.store.database import Transaction

LIVE = 0  # in place of a version number
_PART = 1 << 20  # a driver copies a value while it holds the GIL, so values are kept small


def put(tx: Transaction, model: str, version: int, data: bytes) -> None:
    tx.run("DELETE FROM blobs WHERE model = ? AND version = ?", model, version)
    for start in range(0, len(data), _PART):
        tx.run(
            "INSERT INTO blobs VALUES (?, ?, ?, ?)",
            model,
            version,
            start // _PART,
            data[start : start + _PART],
        )


def get(tx: Transaction, model: str, version: int) -> bytes:
    """Empty if there is no such file."""
    rows = tx.stream("SELECT data FROM blobs WHERE model = ? AND version = ? ORDER BY part", model, version)
    return b"".join([data for (data,) in rows])


def describe(tx: Transaction, model: str, version: int, summary: str) -> None:
    sql = """INSERT INTO versions VALUES (?, ?, ?)
        ON CONFLICT (model, version) DO UPDATE SET summary = excluded.summary"""
    tx.run(sql, model, version, summary)


def summaries(tx: Transaction, model: str) -> list[str]:
    return [row[0] for row in tx.run("SELECT summary FROM versions WHERE model = ? ORDER BY version", model)]


def delete(tx: Transaction, model: str, version: int) -> None:
    for table in ("blobs", "versions"):
        tx.run(f"DELETE FROM {table} WHERE model = ? AND version = ?", model, version)


def source_of(model: str, data: bytes, how: str = "sha256") -> str:
    return f"{model} {how}:{hashlib.sha256(data).hexdigest()}"


def was_imported(tx: Transaction, source: str) -> bool:
    return tx.one("SELECT 1 FROM imports WHERE source = ?", source) is not None


def note_import(tx: Transaction, source: str) -> None:
    tx.run("INSERT INTO imports VALUES (?) ON CONFLICT DO NOTHING", source)
