"""Backups. A backup is itself a SQLite store, so it restores into either kind and migrates like any other."""

import os
import shutil
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from bayeskeep.errors import Conflict, Invalid, Unavailable
from bayeskeep.store.database import Database
from bayeskeep.store.schema import TABLES, migrated
from bayeskeep.store.sqlite import SQLite

_ROWS_AT_ONCE = 50  # some hold a megabyte


def back_up(store: Database, path: Path) -> int:
    """One moment of a running store, and how many models it has. The file appears whole or not at all."""
    if not path.parent.is_dir():
        raise Invalid(f"there is no folder {path.parent}: make it first")
    if isinstance(store, SQLite) and str(path.resolve()).startswith(str(store.path.resolve())):
        raise Invalid(f"{path} is among the store's own files: choose another name")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, "backup")
        with closing(migrated(SQLite(partial))) as backup:
            models = _copy(store, backup)
        if not models and path.exists():
            raise Invalid(
                f"the store at {store.name} has no models, so {path} is kept: check BAYESKEEP_STORE"
            )
        partial.chmod(0o600)  # the ledger is as sensitive as the text
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    return models


def restore(path: Path, store: Database) -> int:
    with path.open("rb") as start:
        if start.read(15) != b"SQLite format 3":
            raise Invalid(f"{path} is not a backup: make one with `bayeskeep backup`")
    # Opening may migrate, and the backup itself must not change.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copyfile(path, Path(folder, "backup")))
        with closing(SQLite(copy)) as backup:
            sound = False
            with suppress(Unavailable), backup.read() as tx:
                ours = tx.one("SELECT 1 FROM sqlite_master WHERE name = 'heads'")
                sound = ours and tx.one("PRAGMA quick_check") == ("ok",)
            if not sound:
                raise Invalid(f"{path} is damaged, or is not a Bayeskeep backup")
            return _copy(migrated(backup), store)


def _copy(source: Database, target: Database) -> int:
    with source.read() as reading, target.write() as writing:
        writing.run(target.lock_all)
        if writing.one("SELECT 1 FROM heads LIMIT 1"):
            raise Conflict(
                f"the store at {target.name} is in use: restore into a new folder or an empty database"
            )
        for table in TABLES:
            rows = reading.stream(f"SELECT * FROM {table}")
            while some := [row for _, row in zip(range(_ROWS_AT_ONCE), rows, strict=False)]:
                writing.each(f"INSERT INTO {table} VALUES ({', '.join('?' * len(some[0]))})", some)
        return int(writing.one("SELECT count(*) FROM heads WHERE alive = 1")[0])
