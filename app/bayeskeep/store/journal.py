"""The ordered changes to a live model since its checkpoint."""

from collections.abc import Iterator, Sequence

from bayeskeep.store.database import Transaction


def append(tx: Transaction, model: str, changes: Sequence[tuple[int, bytes]]) -> None:
    tx.each("INSERT INTO journal VALUES (?, ?, ?)", [(model, revision, data) for revision, data in changes])


def holds(tx: Transaction, model: str, revision: int) -> bool:
    return tx.one("SELECT 1 FROM journal WHERE model = ? AND revision = ?", model, revision) is not None


def after(tx: Transaction, model: str, revision: int) -> Iterator[tuple[int, bytes]]:
    sql = "SELECT revision, change FROM journal WHERE model = ? AND revision > ? ORDER BY revision"
    return tx.stream(sql, model, revision)


def trim(tx: Transaction, model: str, through: int) -> None:
    tx.run("DELETE FROM journal WHERE model = ? AND revision <= ?", model, through)
