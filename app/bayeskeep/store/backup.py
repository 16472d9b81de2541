"""Backups. A backup is itself a SQLite store, so it restores into either kind and migrates like any other."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from bayeskeep.errors import Conflict, Damaged, Invalid, Unavailable
from bayeskeep.model.formats import SCHEMA
from bayeskeep.store import heads, schema
from bayeskeep.store.database import Database, Transaction
from bayeskeep.store.scanning import scan
from bayeskeep.store.sqlite import SQLite


@contextmanager
def unchanged(location: str) -> Iterator[Database]:
    """A store that is only to be read: it is not migrated, and it may be on a read-only disk."""
    with ExitStack() as stack:
        store = stack.enter_context(closing(schema.connect(location, create=False, read_only=True)))
        if isinstance(store, SQLite):
            try:
                with store.read():
                    pass
            except Unavailable:  # even to read, SQLite makes a file beside it, unless a writer has done so
                store = stack.enter_context(_copied(store.path))
        with store.read() as tx:
            if 0 < schema.schema_of(store, tx) < SCHEMA:
                raise Invalid(
                    f"the store at {store.name} is of an older release, and has not been migrated: use that "
                    "release for this, or start this one on it first",
                    "older_format",
                )
        yield store


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    """A copy of a backup, in today's format."""
    if not _is_sqlite(path):
        raise Invalid(f"{path} is not a backup")
    with _copied(path) as backup:
        ours = False
        with suppress(Unavailable, Damaged), backup.read() as tx:
            ours = "heads" in backup.tables(tx)
        if not ours:
            raise Invalid(f"{path} is damaged, or is not a Bayeskeep backup")
        yield schema.migrated(backup)


def is_backup(path: Path) -> bool:
    """One that is too damaged to tell counts as a backup."""
    if not _is_sqlite(path):
        return False
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
            return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = 'heads'").fetchall())
    except sqlite3.DatabaseError:
        return True


def write(store: Database, path: Path) -> int:
    """One moment of a running store, and how many models it has."""
    with store.copying() as reading, closing(SQLite(path).create()) as backup, backup.migration() as writing:
        schema.create_tables(backup, writing)
        models = _copy(reading, writing) if schema.schema_of(store, reading) else 0
    path.chmod(0o600)  # it holds the examples
    with path.open("rb") as written:
        os.fsync(written.fileno())
    return models


def restore(backup: Database, store: Database) -> int:
    with backup.copying() as reading, store.migration() as writing:
        if writing.one("SELECT 1 FROM heads UNION ALL SELECT 1 FROM keys LIMIT 1"):
            raise Conflict(
                f"the store at {store.name} is in use: restore into a new folder or an empty database"
            )
        return _copy(reading, writing)


def _is_sqlite(path: Path) -> bool:
    with path.open("rb") as start:
        return start.read(15) == b"SQLite format 3"


def _copy(reading: Transaction, writing: Transaction) -> int:
    for table, definition in schema.TABLES.items():
        writing.run(f"DELETE FROM {table}")
        for rows in scan(reading, table, definition):
            writing.each(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
    return heads.recount(writing)


@contextmanager
def _copied(path: Path) -> Iterator[SQLite]:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copyfile(path, Path(folder, "copy")))
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}-wal", f"{copy}-wal")
        with closing(SQLite(copy)) as database:
            database.name = str(path)
            yield database
