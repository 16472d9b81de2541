"""Verifying a store: every row against its checksum, then every model and version as a whole."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from bayeskeep.errors import BayeskeepError, Damaged
from bayeskeep.model.formats import unseal
from bayeskeep.model.holdings import Holdings, is_example
from bayeskeep.service.encoders import in_use
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.salvaging import salvage
from bayeskeep.store import encoders, files, models, schema, versions
from bayeskeep.store.database import Database, Transaction
from bayeskeep.store.ledger import Ledger
from bayeskeep.store.scanning import scan
from bayeskeep.store.sqlite import SQLite

_REPAIR = "`bayeskeep check --repair` deletes the row."
_ADD_AGAIN = "`bayeskeep encoders add` mends it, if it is given the same files."
# Tables whose rows no model is made of, with what the loss of one means.
_LOOSE = {
    "search": f"{_REPAIR} The next search makes it again.",
    "receipts": f"{_REPAIR} A retry of that lesson would then count again.",
    "jobs": _REPAIR,
    "imports": f"{_REPAIR} That file is then imported again, if it is still in the import folder.",
    "erased": f"{_REPAIR} One erased id is then no longer refused: erase it again.",
}


class Finding(NamedTuple):
    model: str | None
    problem: str
    remedy: str


def check(store: Database) -> list[Finding]:
    """It reads one moment of the store, and changes nothing."""
    found: list[Finding] = []
    try:
        with store.copying() as tx:
            if isinstance(store, SQLite) and (fault := tx.one("PRAGMA integrity_check(1)")[0]) != "ok":
                remedy = "Restore a backup; or back this store up, which may still work, and restore that."
                found.append(Finding(None, f"SQLite's file is damaged: {fault}", remedy))
            names = dict(tx.rows("SELECT name, alive FROM heads ORDER BY name"))
            rows = list(_damaged_rows(tx))
            for name in (name for name, alive in names.items() if alive):
                found += [*_model(store, tx, name), *_encoders(tx, name)]
            owners = {Ledger(name, waiting).owner: name for name in names for waiting in (False, True)}
            named = {finding.model for finding in found}
            for table, place in rows:
                found += _row(table, place, owners, named)
    except Damaged as error:
        found.append(Finding(None, str(error), "Restore a backup."))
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
    if name in (encoders.OWNER, encoders.NAMES):
        return [Finding(None, "a part of an encoder does not match its checksum", _ADD_AGAIN)]
    if table in _LOOSE:
        return [Finding(name, problem, _LOOSE[table])]
    if table == "tenants" or (table == "examples" and name is None):
        return [Finding(name, problem, "It is a tenant's, which is refused until it is deleted.")]
    if table == "examples":
        remedy = f"`bayeskeep rebuild {name}` goes on without it; then delete the versions from before."
        return [Finding(name, f"entry {columns['serial']} of its ledger does not match its checksum", remedy)]
    return (
        []
        if name in named
        else [Finding(name, problem, "No model needs it, and a later checkpoint drops it.")]
    )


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
            yield Finding(
                name, str(error), f"`bayeskeep models delete {name} --version {row.version}` drops it."
            )
    try:
        live = ModelCache(store, quiet=True).catch_up(tx, name)[1]
    except Damaged as error:
        fault = error.__cause__ or error
        remedy = "Upgrade Bayeskeep." if error.code == "newer_format" else _remedy(tx, name, sound)
        yield Finding(name, str(fault), remedy)
        return
    try:
        _require_entries(live.model.holdings if live else Holdings(), keys, "the live model")
    except Damaged as error:
        yield Finding(name, str(error), _remedy(tx, name, sound))


def _encoders(tx: Transaction, name: str) -> Iterator[Finding]:
    for encoder in set(in_use(tx, name)):
        if not encoders.has(tx, encoder.checksum):
            yield Finding(name, f"its encoder {encoder.name!r} is missing from the store", _ADD_AGAIN)


def _require_entries(holdings: Holdings, keys: Any, what: str) -> None:
    if missing := np.count_nonzero(~np.isin(holdings.keys(is_example), keys)):
        raise Damaged(f"{missing:,} examples of {what} are missing from the ledger")


def _remedy(tx: Transaction, name: str, sound: list[int]) -> str:
    ways = []
    with suppress(BayeskeepError):
        salvage(tx, name)
        ways.append(f"`bayeskeep rebuild {name}` makes it again from its examples.")
    if sound:
        ways.append(f"`bayeskeep models activate {name} {sound[-1]}` goes back to its latest sound version.")
    return " ".join([*ways, f"`bayeskeep models delete {name}` deletes it. Or restore a backup."])
