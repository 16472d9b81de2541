"""SQLite: one file, shared by the workers of one machine."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from bayeskeep import limits
from bayeskeep.errors import BayeskeepError, Damaged, Unavailable
from bayeskeep.store.database import Database, Obstacle, Transaction
from bayeskeep.store.file_lock import FileLock
from bayeskeep.store.sqlite_pool import Pool

FILE_NAME = "bayeskeep.db"
_RESERVE = 8 * limits.MiB  # twice what the write-ahead log holds between its checkpoints
_MIGRATION_SECONDS = 3600
_AT_REST = 0.5  # seconds without a write
_LONG_READ = "a long read, such as a backup, still holds old pages of the store's file"


class SQLite(Database):
    errors = (sqlite3.DatabaseError, OSError)

    def __init__(self, path: Path, read_only: bool = False) -> None:
        super().__init__()
        self.path, self.name = path.absolute(), str(path.absolute())
        self._reserve, self._naming = Path(f"{self.path}-reserve"), threading.Lock()
        self._turn = FileLock(Path(f"{self.path}-turn"))
        self.pool = Pool(self.path, read_only, lambda: self._holding(self._turn, limits.LOCK_SECONDS))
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
            connection, asked = stack.enter_context(self.pool.lend()), time.monotonic()
            if model is not None:
                with self._naming:
                    lock = self._locks.get(model) or FileLock(self._lock_file(model), lasting=False)
                    self._locks[model] = lock
                stack.enter_context(self._holding(lock, limits.LOCK_SECONDS))
            transaction = _Transaction(self, connection, purpose == "migration", time.monotonic() - asked)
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

    def moment(self) -> object:
        rows = self.pool.peek("PRAGMA data_version")
        return rows and (self.pool.generation, rows[0][0])

    def peek(self, sql: str, *values: Any) -> list[Any] | None:
        return self.pool.peek(sql, *values)

    def scrub(self, model: str | None, owner: int) -> Obstacle | None:
        """Freed pages are zeroed as they go. What is left is to empty the write-ahead log."""
        for _ in range(10):
            if self._empty_log():
                return None
            time.sleep(0.05)
        return Obstacle(_LONG_READ)

    def probe(self) -> None:
        """It also keeps some space in reserve, since deleting from a full disk would need some.

        And it empties the log of a store at rest, whose one file can then be copied or replaced.
        """
        if (modified := self.pool.log_modified()) and time.time() > modified + _AT_REST:
            self._empty_log()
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
            return Damaged(f"the file {self.name} is damaged ({error})", "store_damaged")
        if isinstance(error, OSError) or code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            return Unavailable(
                f"the store at {self.name} cannot be written ({getattr(error, 'strerror', error)}): "
                "point BAYESKEEP_STORE at a folder that this user can write",
                "store_unavailable",
            )
        return super().explain(error)

    def close(self) -> None:
        self.pool.close()
        if self._reserved:
            with suppress(OSError):
                self._reserve.unlink()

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

    def _lock_file(self, model: str) -> Path:
        return Path(f"{self.path}-lock-{model.replace('/', '-')}")

    @contextmanager
    def _holding(self, lock: FileLock, seconds: float) -> Iterator[None]:
        if not lock.acquire(seconds):
            raise self.busy()
        try:
            yield
        finally:
            lock.release()

    def _empty_log(self) -> bool:
        with self.write() as tx:
            assert isinstance(tx, _Transaction)
            tx.connection.rollback()  # but keep the turn
            with _waiting(tx.connection, 0.02):
                return not tx.one("PRAGMA wal_checkpoint(TRUNCATE)")[0]


@contextmanager
def _waiting(connection: sqlite3.Connection, seconds: float) -> Iterator[None]:
    """For this long at most, for a lock of SQLite's own."""
    connection.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {limits.LOCK_SECONDS * 1000}")


class _Transaction(Transaction):
    """It takes the one writer's turn at its first write. Until then, its model's lock guards it."""

    errors = SQLite.errors

    def __init__(self, database: SQLite, connection: sqlite3.Connection, whole: bool, waited: float) -> None:
        self._database, self.connection, self._whole = database, connection, whole
        self._turn: FileLock | None = None
        self._waited = waited  # for its model's lock

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self.connection.execute(sql, values).fetchall()

    def run(self, sql: str, *values: Any) -> int:
        self.begin()
        return self.connection.execute(sql, values).rowcount

    def each(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self.begin()
            self.connection.executemany(sql, rows)

    def unindexed(self, column: str) -> str:
        return f"+{column}"

    def begin(self) -> None:
        """The waits for the model, for the turn and for another program share one time limit."""
        if self._turn is not None:
            return
        seconds = _MIGRATION_SECONDS if self._whole else max(limits.LOCK_SECONDS - self._waited, 1)
        deadline, self._waited = time.monotonic() + seconds, 0
        self._turn = self._database.take_turn(seconds)
        self._database.pool.require_same_files()
        left = deadline - time.monotonic()
        with _waiting(self.connection, max(left, 0.1)) if left < limits.LOCK_SECONDS - 0.1 else nullcontext():
            self.connection.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self.connection.commit()
        if self._turn is not None:
            self.end()
            self._database.pool.require_same_files()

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
