"""SQLite: one file, shared by the workers of one machine."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bayeskeep.errors import Unavailable
from bayeskeep.store.database import Database, Transaction

FILE_NAME = "bayeskeep.db"
_PRAGMAS = (
    "auto_vacuum = INCREMENTAL",
    "journal_mode = WAL",
    "synchronous = FULL",  # a commit is on the disk, not just in the kernel
    "secure_delete = ON",  # erasing by id must also reach pages that were freed long before
    "journal_size_limit = 16777216",
)


class SQLite(Database):
    errors = (sqlite3.DatabaseError, OSError)
    begin_read, begin_write, for_update, lock_all = "BEGIN", "BEGIN IMMEDIATE", "", "SELECT 1"

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path, self.name = path, str(path.absolute())
        self._peeking = threading.Lock()
        self._peeker: sqlite3.Cursor | None = None

    def connect(self) -> Any:
        connection = sqlite3.connect(self.path, timeout=10, isolation_level=None, check_same_thread=False)
        try:
            for pragma in _PRAGMAS[0 if connection.execute("PRAGMA page_count").fetchone() == (0,) else 1 :]:
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self._turn(), super().write() as transaction:
            yield transaction

    def peek(self, model: str) -> int | None:
        with self._peeking:
            try:
                self._peeker = self._peeker or self.connect().cursor()
                rows = self._peeker.execute(
                    "SELECT revision + edition FROM heads WHERE name = ?", (model,)
                ).fetchall()
            except self.errors:
                return None  # predictions go on from memory
        return int(rows[0][0]) if rows else 0

    def scrub(self) -> None:
        with self._turn(), self.transaction("SELECT 1") as outside:
            outside.run("PRAGMA incremental_vacuum").fetchall()
            if outside.one("PRAGMA wal_checkpoint(TRUNCATE)")[0]:
                raise Unavailable(
                    "a long read, such as a backup, holds old pages: repeat this when it has ended"
                )

    def close(self) -> None:
        with self._peeking:
            if self._peeker:
                self._peeker.connection.close()
                self._peeker = None
        super().close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """SQLite's own lock makes writers poll, so one could starve the rest. This one queues them."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            turns = Path(f"{self.path}-turn").open("ab", buffering=0)  # noqa: SIM115 (closed below)
        except OSError as error:
            raise Unavailable(
                f"the store at {self.name} cannot be written ({error.strerror}): "
                "point BAYESKEEP_STORE at a folder that this user can write",
                "store_unavailable",
            ) from None
        with turns:
            fcntl.flock(turns, fcntl.LOCK_EX)
            yield
