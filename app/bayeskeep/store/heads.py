"""A model's head: one row that says where it stands. Every change to the model rewrites it."""

import hashlib
import secrets
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from bayeskeep.errors import Damaged
from bayeskeep.model.formats import SEAL, seal_json, unseal_json
from bayeskeep.store.database import Transaction

# A tenant's head is named TENANT + model + "/" + a hash, which sorts after the name of every model.
TENANT = "~"


def new_token() -> int:
    """Unlike a counter's next value, it is not used again after the database has lost its last commits."""
    return secrets.randbits(62) + 1


def name_of(model: str, tenant: str | None) -> str:
    """The name under which a model or one of its tenants is stored."""
    if tenant is None:
        return model
    return f"{TENANT}{model}/{hashlib.sha256(tenant.encode()).hexdigest()[:32]}"


def parent_of(name: str) -> str | None:
    return name[1:].partition("/")[0] if name.startswith(TENANT) else None


@dataclass
class JournalState:
    """The live model is a checkpoint, and the changes since then."""

    chain: int = 0  # a hash of its history
    origin: int = 0  # a token that changes when it is replaced whole
    checkpoint: int = 0  # the revision that the checkpoint holds
    checkpoint_chain: int = 0
    checkpoint_size: int = 0
    file: int = 0  # 0 for a tenant that has not been counted since it was migrated
    sidecar: int = 0
    backlog: int = 0  # the cost of replaying the journal since the checkpoint, in bytes
    lessons: int = 0  # how many it has had on top of its training


@dataclass
class VersionState:
    catalog: int = 0  # a token that changes with the list of versions
    activated: int = 0  # the revision at which a version last went live
    based_on: int = 0  # that version
    frozen_as: int = 0  # the version that equals the live model, if any
    aliases: dict[str, int] = field(default_factory=dict)


@dataclass
class LedgerState:
    last_serial: int = 0
    shared_through: int = 0  # no version or job holds an entry with a later serial
    erased_at: int = 0  # the revision of its last erasure


@dataclass
class MaintenanceState:
    garbage_at: int = 0  # the time from which files and entries that nothing names are to be deleted
    unscrubbed: int = 0  # a token, while the database's files may still have traces of an erasure
    with_tenants: bool = False  # those may be in its tenants' rows too
    tenants_behind: int = 0  # a token, while its tenants have yet to follow a new policy or its deletion
    retuned_at: int = 0  # how many examples it had when it last tried to tune itself
    retuned_time: int = 0  # when that last succeeded


@dataclass
class FamilyState:
    born: int = 0  # the revision at which the model was created; a tenant has that of its parent
    parent_origin: int = 0  # of a tenant: its parent's origin when it was last counted


_PARTS = {
    "journal": JournalState,
    "versions": VersionState,
    "ledger": LedgerState,
    "maintenance": MaintenanceState,
    "family": FamilyState,
}


@dataclass
class Head:
    """A deleted model keeps its head, so that its revisions and version numbers are never used again."""

    name: str
    alive: int = 0
    revision: int = 0  # rises with every change to its examples
    last_version: int = 0
    due: int = 0  # the time from which it needs maintenance, if it does
    journal: JournalState = field(default_factory=JournalState)
    versions: VersionState = field(default_factory=VersionState)
    ledger: LedgerState = field(default_factory=LedgerState)
    maintenance: MaintenanceState = field(default_factory=MaintenanceState)
    family: FamilyState = field(default_factory=FamilyState)
    policy: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, Any] = field(
        default_factory=dict
    )  # what a list of models shows, so that it loads none
    traffic: str = ""  # a sample of the answers since its last lesson, which the next takes into the journal
    stamp: bytes = field(default=b"", compare=False)  # the row's checksum, so it changes with any change

    def copy(self) -> "Head":
        """Dicts are shared: they are replaced, never changed."""
        other = copy(self)
        for part in _PARTS:
            setattr(other, part, copy(getattr(self, part)))
        return other

    def due_at(self, time: float) -> None:
        self.due = min(self.due or int(time), int(time))

    def garbage_at(self, time: float) -> None:
        self.maintenance.garbage_at = min(self.maintenance.garbage_at or int(time), int(time))
        self.due_at(time)


_COLUMNS = ("name", "alive", "revision", "last_version", "due")
_SELECT = f"SELECT {', '.join(_COLUMNS)}, head FROM heads"
_SAVE = f"""INSERT INTO heads VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE
    SET {", ".join(f"{name} = excluded.{name}" for name in (*_COLUMNS[1:], "head"))}"""
STAMP = f"substr(head, 1, {SEAL})"


def read(tx: Transaction, name: str) -> Head:
    row = tx.one(f"{_SELECT} WHERE name = ?", name)
    return Head(name) if row is None else _head(row)


def read_or_salvage(tx: Transaction, name: str) -> Head:
    """In place of a damaged head, one that names no live model, and uses no number again."""
    try:
        return read(tx, name)
    except Damaged:
        _, _, revision, last_version, _, _ = tx.one(f"{_SELECT} WHERE name = ?", name)
        journal = tx.one("SELECT max(revision) FROM journal WHERE model = ?", name)[0] or 0
        versions = tx.one("SELECT max(version) FROM versions WHERE model = ?", name)[0] or 0
        numbers = max(revision, journal), max(last_version, versions)
        return Head(name, 1, *numbers, versions=VersionState(catalog=new_token()))


def save(tx: Transaction, head: Head) -> None:
    rest = vars(head).copy()
    place = [rest.pop(name) for name in _COLUMNS]
    del rest["stamp"]
    sealed = seal_json(rest, *place)
    tx.run(_SAVE, *place, sealed)
    head.stamp = sealed[:SEAL]


def stamp(tx: Transaction, name: str) -> bytes:
    """Empty if there is no such head."""
    row = tx.one(f"SELECT {STAMP} FROM heads WHERE name = ?", name)
    return row[0] if row else b""


def stamps(tx: Transaction, names: Iterable[str]) -> dict[str, bytes]:
    return dict(tx.rows_in(f"SELECT name, {STAMP} FROM heads WHERE name", names))


def is_alive(tx: Transaction, name: str) -> bool:
    return tx.one("SELECT 1 FROM heads WHERE name = ? AND alive <> 0", name) is not None


def page(tx: Transaction, prefix: str, after: str, limit: int) -> dict[str, Head | Damaged]:
    """The models whose names start with `prefix` and come after `after`, in order."""
    sql = f"{_SELECT} WHERE name >= ? AND name > ? AND name < ? AND alive <> 0 ORDER BY name LIMIT ?"
    found: dict[str, Head | Damaged] = {}
    for row in tx.rows(sql, prefix, after, prefix + TENANT, limit):
        try:
            found[row[0]] = _head(row)
        except Damaged as error:
            found[row[0]] = error
    return found


def names(tx: Transaction) -> list[str]:
    """Of every model and tenant. Only commands that read the whole store anyway may ask this."""
    return [name for (name,) in tx.rows("SELECT name FROM heads WHERE alive <> 0 ORDER BY name")]


def tenants_of(tx: Transaction, model: str, after: str, limit: int) -> list[str]:
    """Their stored names."""
    sql = "SELECT name FROM heads WHERE name > ? AND name < ? AND alive <> 0 ORDER BY name LIMIT ?"
    return [name for (name,) in tx.rows(sql, max(after, f"{TENANT}{model}/"), f"{TENANT}{model}0", limit)]


def due(tx: Transaction, now: float, limit: int) -> list[str]:
    sql = "SELECT name FROM heads WHERE due > 0 AND due <= ? ORDER BY due LIMIT ?"
    return [name for (name,) in tx.rows(sql, int(now), limit)]


def count(tx: Transaction, more: int = 0) -> int:
    """How many models there are, once `more` have been added to their number."""
    if more:
        tx.run("UPDATE totals SET models = models + ?", more)
    return int(tx.one("SELECT models FROM totals")[0])


def recount(tx: Transaction) -> int:
    tx.run("UPDATE totals SET models = (SELECT count(*) FROM heads WHERE alive <> 0 AND name < ?)", TENANT)
    return count(tx)


def _head(row: Any) -> Head:
    *place, sealed = row
    fields = unseal_json(sealed, "its head", *place)
    parts = {name: part(**fields[name]) for name, part in _PARTS.items()}
    return Head(*place, **fields | parts | {"stamp": sealed[:SEAL]})
