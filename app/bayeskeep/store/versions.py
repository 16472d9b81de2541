"""The rows of frozen versions, which name their files."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from bayeskeep.errors import Damaged
from bayeskeep.model.formats import seal_json, unseal_json
from bayeskeep.store.database import Transaction


class Row(NamedTuple):
    version: int
    file: int
    sidecar: int
    report: int  # 0 if it has none
    summary: dict[str, Any] | None  # None if the row is damaged


def save(tx: Transaction, model: str, row: Row) -> None:
    delete(tx, model, row.version)
    place = model, *row[:-1]
    tx.run("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?)", *place, seal_json(row.summary, *place))


def listed(tx: Transaction, model: str) -> list[Row]:
    sql = "SELECT version, file, sidecar, report, summary FROM versions WHERE model = ? ORDER BY version"
    return [Row(*place, _summary(sealed, model, place)) for *place, sealed in tx.rows(sql, model)]  # type: ignore[call-arg]


def numbers(tx: Transaction, models: Iterable[str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for model, version in sorted(tx.rows_in("SELECT model, version FROM versions WHERE model", models)):
        found.setdefault(model, []).append(version)
    return found


def delete(tx: Transaction, model: str, version: int) -> None:
    tx.run("DELETE FROM versions WHERE model = ? AND version = ?", model, version)


def _summary(sealed: bytes, model: str, place: list[int]) -> Any:
    try:
        return unseal_json(sealed, "a version's row", model, *place)
    except Damaged:
        return None
