"""Which model files the store has seen, so that the import folder does not undo later work."""

import hashlib

from bayeskeep.model.formats import seal
from bayeskeep.store.database import Transaction


def source_of(model: str, data: bytes, how: str = "sha256") -> str:
    return f"{model} {how}:{hashlib.sha256(data).hexdigest()}"


def has(tx: Transaction, source: str) -> bool:
    return tx.one("SELECT 1 FROM imports WHERE source = ?", source) is not None


def note(tx: Transaction, source: str) -> None:
    tx.run("INSERT INTO imports VALUES (?, ?) ON CONFLICT DO NOTHING", source, seal(b"", source))
