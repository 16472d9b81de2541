"""Verifying a store: every row against its checksum, then every model and version as a whole."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np

from bayeskeep.errors import BayeskeepError, Damaged
from bayeskeep.model.formats import unseal
from bayeskeep.model.holdings import Holdings, is_example
from bayeskeep.service.models.encoders import in_use
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.versions.salvaging import salvage
from bayeskeep.store import encoders, files, heads, models, schema, versions
from bayeskeep.store.database import Database, Transaction
from bayeskeep.store.ledger import Ledger
from bayeskeep.store.scanning import scan
from bayeskeep.store.sqlite import SQLite

# Tables whose rows no model is made of, with what the loss of one means.
_LOOSE = {
    "claims": "",
    "receipts": "A retry of that lesson would then count again.",
    "jobs": "",
    "imports": "That file is then imported again, if it is still in the import folder.",
    "erased": "One erased id is then no longer refused: erase it again.",
    "tenants": "That tenant is listed again at its next lesson.",
    "keys": "That key does not work: create another.",
}
# What would mend some damage. The command line says how each is done.
Action = Literal[
    "restore", "copy", "repair", "add_encoder", "erase_tenant", "rebuild", "activate", "delete",
    "delete_version", "upgrade",
]  # fmt: skip


class Finding(NamedTuple):
    model: str | None
    problem: str
    actions: tuple[Action, ...]
    version: int | None = None  # to activate or delete
    note: str = ""


def check(store: Database) -> list[Finding]:
    """It reads one moment of the store, and changes nothing."""
    found: list[Finding] = []
    try:
        with store.copying() as tx:
            if isinstance(store, SQLite) and (fault := tx.one("PRAGMA integrity_check(1)")[0]) != "ok":
                found.append(Finding(None, f"SQLite's file is damaged: {fault}", ("restore", "copy")))
            names = dict(tx.rows("SELECT name, alive FROM heads ORDER BY name"))
            rows = list(_damaged_rows(tx))
            for name in (name for name, alive in names.items() if alive):
                found += (
                    _tenant(tx, name)
                    if heads.parent_of(name)
                    else [*_model(store, tx, name), *_encoders(tx, name)]
                )
            owners = {Ledger(name).owner: name for name in names}
            named = {finding.model for finding in found}
            for table, place in rows:
                found += _row(table, place, owners, named)
    except Damaged as error:
        found.append(Finding(None, str(error), ("restore",)))
    return list(dict.fromkeys(found))


def repair(store: Database) -> int:
    """Deletes the damaged rows that no model is made of, and says how many."""
    with store.copying() as tx:
        rows = [(table, place) for table, place in _damaged_rows(tx) if table in _LOOSE]
    with store.write() as tx:
        for table, place in rows:
            size, columns = schema.TABLES[table]
            where = " AND ".join(f"{column} = ?" for column in schema.columns_of(columns)[:size])
            tx.run(f"DELETE FROM {table} WHERE {where}", *place[:size])
    return len(rows)


def _damaged_rows(tx: Transaction) -> Iterator[tuple[str, list[Any]]]:
    for table, definition in schema.TABLES.items():
        for rows in scan(tx, table, definition):
            for *place, sealed in rows:
                try:
                    unseal(sealed, table, *place)
                except Damaged:
                    yield table, place


def _row(table: str, place: list[Any], owners: dict[int, str], named: set[str | None]) -> list[Finding]:
    columns = dict(zip(schema.columns_of(schema.TABLES[table][1]), place, strict=False))
    name = columns.get("model") or columns.get("name") or owners.get(columns.get("owner", 0))
    problem = f"a row of the table {table} does not match its checksum"
    parent = heads.parent_of(name or "")
    if name in (encoders.OWNER, encoders.NAMES):
        return [Finding(None, "a part of an encoder does not match its checksum", ("add_encoder",))]
    if table in _LOOSE:
        return [Finding(parent or name, problem, ("repair",), note=_LOOSE[table])]
    if table == "examples" and parent:
        return [Finding(parent, "an example of a tenant does not match its checksum", ("erase_tenant",))]
    if table == "examples" and name:
        problem = f"entry {columns['serial']} of its ledger does not match its checksum"
        return [Finding(name, problem, ("rebuild",), note="Then delete the versions from before.")]
    if (parent or name) in named:
        return []
    return [Finding(parent or name, problem, (), note="No model needs it, and a later checkpoint drops it.")]


def _tenant(tx: Transaction, name: str) -> Iterator[Finding]:
    whose = "a tenant"
    try:
        head = heads.read(tx, name)
        whose = f"the tenant {head.summary.get('tenant')!r}"
        _require_entries(models.load_live(tx, head)[0].holdings, Ledger(name).outline(tx)[:, 0], "it")
    except Damaged as error:
        yield Finding(heads.parent_of(name), f"{whose} is damaged: {error}", ("erase_tenant",))


def _model(store: Database, tx: Transaction, name: str) -> Iterator[Finding]:
    keys, sound = Ledger(name).outline(tx)[:, 0], []
    for row in versions.listed(tx, name):
        what = f"version {row.version}"
        try:
            if row.summary is None:
                raise Damaged(f"the row of {what} does not match its checksum")
            if row.report:
                files.get(tx, name, row.report, f"the report of {what}")
            holdings = models.get(tx, name, row.file, row.sidecar, what).holdings
            if not row.summary.get("holds_erased"):
                _require_entries(holdings, keys, what)
                sound.append(row.version)
        except Damaged as error:
            yield Finding(name, str(error), ("delete_version",), row.version)
    try:
        live = Registry(store, quiet=True).catch_up(tx, name)[1]
        _require_entries(live.model.holdings if live else Holdings(), keys, "the live model")
    except Damaged as error:
        actions = ("upgrade",) if error.code == "newer_format" else _remedies(tx, name, sound)
        yield Finding(name, str(error.__cause__ or error), actions, sound[-1] if sound else None)


def _encoders(tx: Transaction, name: str) -> Iterator[Finding]:
    for encoder in set(in_use(tx, name)):
        if not encoders.has(tx, encoder.checksum):
            yield Finding(name, f"its encoder {encoder.name!r} is missing from the store", ("add_encoder",))


def _require_entries(holdings: Holdings, keys: Any, what: str) -> None:
    if missing := np.count_nonzero(~np.isin(holdings.keys(is_example), keys)):
        raise Damaged(f"{missing:,} examples of {what} are missing from the ledger")


def _remedies(tx: Transaction, name: str, sound: list[int]) -> tuple[Action, ...]:
    actions: list[Action] = []
    with suppress(BayeskeepError):
        salvage(tx, name)
        actions.append("rebuild")
    if sound:
        actions.append("activate")
    return *actions, "delete", "restore"
