"""A row for each tenant, which says what it holds. Its counts follow from its entries."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import orjson

from bayeskeep.model.formats import holdings as sidecars
from bayeskeep.model.formats import seal, unseal
from bayeskeep.model.holdings import SERIAL_BITS, Holdings, is_kept
from bayeskeep.store.database import Transaction

_NEVER = 2**62


def scope_of(model: str, tenant: str | None) -> str:
    """The name under which its entries and erased ids are stored."""
    return model if tenant is None else f"{model}/{hashlib.sha256(tenant.encode()).hexdigest()[:32]}"


@dataclass
class Record:
    name: str
    revision: int = 0  # of the model, when this was written; 0 if it never was
    holdings: Holdings = field(default_factory=Holdings)
    # As in a head:
    waiting: int = 0
    waiting_after: int = 0
    waiting_since: int = 0


def read(tx: Transaction, model: str, tenant: str, after: int) -> Record:
    """Rows from before revision `after` are those of a model that has been deleted."""
    sql = "SELECT * FROM tenants WHERE model = ? AND tenant = ? AND revision > ?"
    row = tx.one(sql, model, tenant.encode(), after)
    if row is None:
        return Record(tenant)
    line, _, rest = unseal(row[-1], "its row", *row[:-1]).partition(b"\n")
    return Record(tenant, row[2], sidecars.decode(rest).holdings, *orjson.loads(line))


def exists(tx: Transaction, model: str, tenant: str, after: int) -> bool:
    sql = "SELECT 1 FROM tenants WHERE model = ? AND tenant = ? AND revision > ?"
    return tx.one(sql, model, tenant.encode(), after) is not None


def save(tx: Transaction, model: str, record: Record) -> None:
    """One that holds nothing has no row."""
    delete(tx, model, record.name)
    holdings, keys = record.holdings, record.holdings.keys()
    if not len(keys) and not record.waiting:
        return
    oldest = min(
        int(keys[0]) >> SERIAL_BITS if len(keys) else _NEVER,
        record.waiting_since if record.waiting else _NEVER,
    )
    place = (
        model,
        record.name.encode(),
        record.revision,
        len(keys),
        len(keys) - holdings.count(is_kept),
        oldest,
    )
    line = orjson.dumps([record.waiting, record.waiting_after, record.waiting_since])
    sealed = seal(line + b"\n" + sidecars.encode(holdings, None, None), *place)
    tx.run("INSERT INTO tenants VALUES (?, ?, ?, ?, ?, ?, ?)", *place, sealed)


def delete(tx: Transaction, model: str, tenant: str) -> int:
    return tx.run("DELETE FROM tenants WHERE model = ? AND tenant = ?", model, tenant.encode())


def page(tx: Transaction, model: str, after: int, start: bytes, limit: int, where: str = "TRUE") -> list[Any]:
    """Names past `start`, each with its revision and its number of examples."""
    sql = f"""SELECT tenant, revision, examples FROM tenants
        WHERE model = ? AND tenant > ? AND revision > ? AND {where} ORDER BY tenant LIMIT ?"""
    return [
        (name.decode("utf-8", "replace"), *rest) for name, *rest in tx.rows(sql, model, start, after, limit)
    ]


def count(tx: Transaction, model: str, after: int) -> int:
    return int(tx.one("SELECT count(*) FROM tenants WHERE model = ? AND revision > ?", model, after)[0])


def older_than(tx: Transaction, model: str, after: int, time: int, limit: int) -> list[str]:
    sql = "SELECT tenant FROM tenants WHERE model = ? AND oldest < ? AND revision > ? LIMIT ?"
    return [name.decode() for (name,) in tx.rows(sql, model, time, after, limit)]
