"""The list of each model's tenants. It is the only place that has their names."""

from bayeskeep.model.formats import seal
from bayeskeep.store.database import Transaction


def save(tx: Transaction, model: str, tenant: str, examples: int) -> None:
    place = model, tenant.encode(), examples
    tx.run(
        """INSERT INTO tenants VALUES (?, ?, ?, ?) ON CONFLICT (model, tenant)
        DO UPDATE SET examples = excluded.examples, seal = excluded.seal""",
        *place, seal(b"", *place),
    )  # fmt: skip


def delete(tx: Transaction, model: str, tenant: str) -> None:
    tx.run("DELETE FROM tenants WHERE model = ? AND tenant = ?", model, tenant.encode())


def page(tx: Transaction, model: str, after: bytes, limit: int) -> dict[str, int]:
    """The names that come after `after`, each with its number of examples."""
    sql = "SELECT tenant, examples FROM tenants WHERE model = ? AND tenant > ? ORDER BY tenant LIMIT ?"
    return {name.decode("utf-8", "replace"): size for name, size in tx.rows(sql, model, after, limit)}


def count(tx: Transaction, model: str) -> int:
    return int(tx.one("SELECT count(*) FROM tenants WHERE model = ?", model)[0])


def exist(tx: Transaction, model: str) -> bool:
    return bool(page(tx, model, b"", 1))


def drop(tx: Transaction, model: str) -> None:
    tx.run("DELETE FROM tenants WHERE model = ?", model)
