"""SQLite: one file, shared by the workers of one machine."""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from bayeskeep import limits
from bayeskeep.errors import BayeskeepError, Damaged, Unavailable
from bayeskeep.model.formats import SEAL
from bayeskeep.store.database import Database, Transaction
from bayeskeep.store.file_lock import FileLock

FILE_NAME = "bayeskeep.db"
_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # a commit is on the disk, not just in the kernel
    "fullfsync = ON",  # and on macOS, not just in the drive's cache
    "checkpoint_fullfsync = ON",
    "secure_delete = ON",  # erasing by id must also reach pages that were freed long before
    "journal_size_limit = 16777216",
)
_RESERVE = 8 * limits.MiB  # twice what the write-ahead log holds between its checkpoints
_MIGRATION_SECONDS = 3600
_LONG_READ = "a long read, such as a backup, still holds old pages of the store's file"


class _Connection(sqlite3.Connection):
    files: tuple[int, int]  # the inodes that it has open


class SQLite(Database):
    errors = (sqlite3.DatabaseError, OSError)

    def __init__(self, path: Path, read_only: bool = False) -> None:
        super().__init__()
        self.path, self.name, self._read_only = path.absolute(), str(path.absolute()), read_only
        self._file, self._log, self._reserve = self.name, f"{self.path}-wal", Path(f"{self.path}-reserve")
        self._peeking, self._naming = threading.Lock(), threading.Lock()
        self._peeker: sqlite3.Cursor | None = None
        self._turn = FileLock(Path(f"{self.path}-turn"))
        self._locks: WeakValueDictionary[str, FileLock] = WeakValueDictionary()
        self._reserved = False

    def create(self) -> "SQLite":
        """Make the file, if there is none. Nothing else does, so a store that is deleted stays missing."""
        try:
            if not self.path.exists() or not self.path.stat().st_size:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self._holding(self._turn, limits.LOCK_SECONDS):
                    connection = sqlite3.connect(self.path, isolation_level=None)
                    connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
                    connection.close()
        except self.errors as error:
            raise self.explain(error) from None
        return self

    @contextmanager
    def transaction(self, purpose: str, model: str | None) -> Iterator[Transaction]:
        with ExitStack() as stack:
            connection = stack.enter_context(self._connection())
            if model is not None:
                with self._naming:
                    lock = self._locks.get(model) or FileLock(Path(f"{self.path}-lock-{model}"))
                    self._locks[model] = lock
                stack.enter_context(self._holding(lock, limits.LOCK_SECONDS))
            transaction = _Transaction(self, connection, whole=purpose == "migration")
            stack.callback(transaction.end)
            if purpose in ("read", "copying"):
                connection.execute("BEGIN")
            elif model is None:
                transaction.begin()
            yield transaction
            transaction.commit()

    def tables(self, tx: Transaction) -> dict[str, list[str]]:
        names = [name for (name,) in tx.rows("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {n: [row[0] for row in tx.rows("SELECT name FROM pragma_table_info(?)", n)] for n in names}

    def peek(self, model: str) -> bytes | None:
        with self._peeking:
            try:
                self._peeker = self._peeker or self._connect().cursor()
                sql = f"SELECT substr(record, 1, {SEAL}) FROM heads WHERE name = ?"
                rows = self._peeker.execute(sql, (model,)).fetchall()
            except (*self.errors, Unavailable):
                return None  # predictions go on from memory
        return bytes(rows[0][0]) if rows and isinstance(rows[0][0], bytes) else b""

    def scrub(self) -> str | None:
        """Freed pages are zeroed as they go. What is left is to empty the write-ahead log."""
        for _ in range(10):
            with self.write() as tx:
                assert isinstance(tx, _Transaction)
                tx.connection.rollback()  # but keep the turn
                tx.rows("PRAGMA busy_timeout = 20")
                try:
                    if not tx.one("PRAGMA wal_checkpoint(TRUNCATE)")[0]:
                        return None
                finally:
                    tx.rows(f"PRAGMA busy_timeout = {limits.LOCK_SECONDS * 1000}")
            time.sleep(0.05)
        return _LONG_READ

    def probe(self) -> None:
        """It also keeps some space in reserve, since deleting from a full disk would need some."""
        with self.write():
            free = shutil.disk_usage(self.path.parent).free
        if free < limits.MiB:
            raise self.unavailable("the disk is full")
        if free > 4 * _RESERVE and not self._reserve.exists():
            with suppress(OSError):
                self._reserved = True
                self._reserve.write_bytes(bytes(_RESERVE))

    def make_room(self) -> None:
        with suppress(OSError):
            if shutil.disk_usage(self.path.parent).free < _RESERVE:
                self._reserve.unlink()

    def explain(self, error: Exception) -> BayeskeepError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            return self.busy()
        if code == sqlite3.SQLITE_FULL:
            return self.unavailable("the disk is full: make room, or delete old versions")
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return Damaged(f"the file {self.name} is damaged ({error}): run `bayeskeep check`")
        if isinstance(error, OSError) or code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            return Unavailable(
                f"the store at {self.name} cannot be written ({getattr(error, 'strerror', error)}): "
                "point BAYESKEEP_STORE at a folder that this user can write",
                "store_unavailable",
            )
        return super().explain(error)

    def close(self) -> None:
        self._disconnect()
        if self._reserved:
            with suppress(OSError):
                self._reserve.unlink()

    def check_files(self, connection: _Connection) -> None:
        if connection.files != self._files():
            raise self.unavailable("its files were deleted or replaced")

    def take_turn(self, seconds: float) -> FileLock:
        if not self._turn.acquire(seconds):
            raise self.busy()
        return self._turn

    def shrink(self) -> None:
        """Only when much of the file is free, since the next checkpoint needs some room again."""
        with self.read() as tx:
            if 3 * tx.one("PRAGMA freelist_count")[0] < tx.one("PRAGMA page_count")[0]:
                return
        while True:
            time.sleep(0.001)
            with self.write() as tx:
                free = tx.one("PRAGMA freelist_count")[0]
                for _ in range(min(free, 256)):  # Python's driver takes one step of it at a time
                    tx.rows("PRAGMA incremental_vacuum(1)")
                if not 0 < tx.one("PRAGMA freelist_count")[0] < free:
                    return

    @contextmanager
    def _holding(self, lock: FileLock, seconds: float) -> Iterator[None]:
        if not lock.acquire(seconds):
            raise self.busy()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _connection(self) -> Iterator[_Connection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
        else:
            if connection.files != self._files():  # a snapshot was put back, or the files were deleted
                connection.close()
                self._disconnect()
                connection = self._connect()
        try:
            yield connection
        except self.errors:
            connection.close()
            connection = None
            raise
        finally:
            if connection is not None:
                self._idle.append(connection)

    def _connect(self) -> _Connection:
        if not self._files()[0]:
            raise self.unavailable("its file is gone")
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode={'ro' if self._read_only else 'rw'}",
            timeout=limits.LOCK_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            factory=_Connection,
            uri=True,
        )
        try:
            for pragma in () if self._read_only else _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
            connection.execute("PRAGMA schema_version").fetchall()  # a first read opens the log
        except sqlite3.Error:
            connection.close()
            raise
        connection.files = self._files()
        return connection

    def _disconnect(self) -> None:
        with self._peeking:
            if self._peeker:
                self._peeker.connection.close()
                self._peeker = None
        super().close()

    def _files(self) -> tuple[int, int]:
        return _inode(self._file), _inode(self._log)


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino  # noqa: PTH116 (on every transaction's path)
    except FileNotFoundError:
        return 0


class _Transaction(Transaction):
    """It takes the one writer's turn at its first write. Until then, its model's lock guards it."""

    errors = SQLite.errors

    def __init__(self, database: SQLite, connection: _Connection, whole: bool) -> None:
        self._database, self.connection, self._whole = database, connection, whole
        self._turn: FileLock | None = None

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self.connection.execute(sql, values).fetchall()

    def run(self, sql: str, *values: Any) -> int:
        self.begin()
        return self.connection.execute(sql, values).rowcount

    def each(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self.begin()
            self.connection.executemany(sql, rows)

    def begin(self) -> None:
        if self._turn is None:
            self._turn = self._database.take_turn(_MIGRATION_SECONDS if self._whole else limits.LOCK_SECONDS)
            self.connection.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self.connection.commit()
        if self._turn is not None:
            self.end()
            self._database.check_files(self.connection)

    def pause(self) -> None:
        if self._turn is not None and not self._whole:
            self.commit()
            time.sleep(0.001)  # or we would take the turn again before a waiter had woken

    def end(self) -> None:
        try:
            self.connection.rollback()
        finally:
            if self._turn is not None:
                self._turn.release()
                self._turn = None
