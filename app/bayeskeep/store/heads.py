"""A model's head: one row that says where it stands. Every change to the model rewrites it."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from bayeskeep.errors import Damaged
from bayeskeep.model.formats import SEAL, seal_json, unseal_json
from bayeskeep.store.database import Transaction


def new_token() -> int:
    """Unlike a counter's next value, it is not used again after the database has lost its last commits."""
    return secrets.randbits(62) + 1


@dataclass
class Head:
    """A deleted model keeps its head, so that its revisions and version numbers are never used again."""

    name: str
    alive: int = 0
    revision: int = 0  # rises when the live counts change
    last_version: int = 0
    due: int = 0  # the time from which it needs tidying, if it does

    # The live model: a checkpoint, and the journal since then
    chain: int = 0  # a hash of its history
    origin: int = 0  # a token that changes when it is replaced whole
    checkpoint: int = 0  # the revision that the checkpoint holds
    checkpoint_chain: int = 0
    checkpoint_size: int = 0
    file: int = 0
    sidecar: int = 0
    backlog: int = 0  # the cost of replaying the journal since the checkpoint, in bytes
    lessons: int = 0  # how many it has had since it was trained

    # Versions
    catalog: int = 0  # a token that changes with the list of versions
    activated: int = 0  # the revision at which a version last went live
    based_on: int = 0  # that version
    set_aside: int = 0  # the version that has the lessons which that activation left behind
    frozen_as: int = 0  # the version that equals the live model, if any
    aliases: dict[str, int] = field(default_factory=dict)
    policy: dict[str, Any] = field(default_factory=dict)

    # The ledger
    last_serial: int = 0
    shared_through: int = 0  # no version holds an entry with a later serial
    waiting: int = 0  # examples without a label
    waiting_after: int = 0  # those with this serial or an earlier one wait no longer
    waiting_since: int = 0  # none of them is older
    pins: dict[str, int] = field(default_factory=dict)  # jobs that need every entry to stay, and until when
    last_pin: int = 0
    erasures: int = 0  # of shared examples, which a job may have read
    scrubs: int = 0  # how often something was deleted that must leave no trace
    unscrubbed: bool = False  # the database's files may still have traces of an erasure

    # Tenants
    tenants_after: int = 0  # the revision at which a model of this name was last deleted
    renames: list[list[Any]] = field(default_factory=list)  # revision, old and new: tenants follow when read

    stamp: bytes = field(default=b"", compare=False)  # the row's checksum, so it changes with any change

    def tidy_at(self, time: float) -> None:
        self.due = min(self.due or int(time), int(time))


_COLUMNS = ("name", "alive", "revision", "last_version", "due")
_SELECT = f"SELECT {', '.join(_COLUMNS)}, record FROM heads WHERE name = ?"
_SAVE = f"""INSERT INTO heads VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE
    SET {", ".join(f"{name} = excluded.{name}" for name in (*_COLUMNS[1:], "record"))}"""


def read(tx: Transaction, name: str) -> Head:
    row = tx.one(_SELECT, name)
    if row is None:
        return Head(name)
    *place, record = row
    return Head(*place, **unseal_json(record, "its head", *place) | {"stamp": record[:SEAL]})


def read_or_salvage(tx: Transaction, name: str) -> Head:
    """In place of a damaged head, one that names no live model, and uses no number again."""
    try:
        return read(tx, name)
    except Damaged:
        _, _, revision, last_version, _, _ = tx.one(_SELECT, name)
        journal = tx.one("SELECT max(revision) FROM journal WHERE model = ?", name)[0] or 0
        versions = tx.one("SELECT max(version) FROM versions WHERE model = ?", name)[0] or 0
        return Head(name, 1, max(revision, journal), max(last_version, versions), catalog=new_token())


def save(tx: Transaction, head: Head) -> None:
    rest = vars(head).copy()
    place = [rest.pop(name) for name in _COLUMNS]
    del rest["stamp"]
    record = seal_json(rest, *place)
    tx.run(_SAVE, *place, record)
    head.stamp = record[:SEAL]


def stamp(tx: Transaction, name: str) -> bytes | None:
    row = tx.one(f"SELECT substr(record, 1, {SEAL}) FROM heads WHERE name = ?", name)
    return row and row[0]  # type: ignore[no-any-return]


def stamps(tx: Transaction) -> dict[str, bytes]:
    """Of every model that exists."""
    return dict(tx.rows(f"SELECT name, substr(record, 1, {SEAL}) FROM heads WHERE alive <> 0"))


def due(tx: Transaction, now: float) -> list[str]:
    return [name for (name,) in tx.rows("SELECT name FROM heads WHERE due BETWEEN 1 AND ?", int(now))]
