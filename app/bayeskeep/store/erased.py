"""What was erased. Only a hash of each id or input stays, by which it is refused from then on."""

from collections.abc import Iterable

from bayeskeep.model.formats import seal
from bayeskeep.model.identity import erased_hash
from bayeskeep.store.database import Transaction


def add(tx: Transaction, model: str, hashes: Iterable[bytes]) -> None:
    rows = [(model, each, seal(b"", model, each)) for each in hashes]
    tx.each("INSERT INTO erased VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows)


def among(tx: Transaction, model: str, ids: Iterable[str]) -> set[str]:
    hashes = {erased_hash(id): id for id in ids}
    return {hashes[each] for each in known(tx, model, hashes)}


def known(tx: Transaction, model: str, hashes: Iterable[bytes]) -> set[bytes]:
    return {
        row[0] for row in tx.rows_in("SELECT id_hash FROM erased WHERE model = ? AND id_hash", hashes, model)
    }


def any_of(tx: Transaction, model: str) -> bool:
    return tx.one("SELECT 1 FROM erased WHERE model = ? LIMIT 1", model) is not None


def hashes(tx: Transaction, model: str) -> frozenset[bytes]:
    return frozenset(row[0] for row in tx.rows("SELECT id_hash FROM erased WHERE model = ?", model))
