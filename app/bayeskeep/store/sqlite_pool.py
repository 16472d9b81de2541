"""SQLite's connections, which follow its files when those are deleted or replaced under a running server.

SQLite itself would go on writing to a deleted file, and would lay an old write-ahead log over a snapshot
that was put back: https://www.sqlite.org/howtocorrupt.html, sections 1.4 and 2.5.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from bayeskeep import limits

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # a commit is on the disk, not just in the kernel
    "fullfsync = ON",  # and on macOS, not just in the drive's cache
    "checkpoint_fullfsync = ON",
    "secure_delete = ON",  # erasing by id must also reach pages that were freed long before
    "journal_size_limit = 16777216",
)


class Replaced(sqlite3.OperationalError):
    def __init__(self) -> None:
        super().__init__("its files were deleted or replaced")


class _Files(NamedTuple):
    """Inodes, with 0 for a file that is missing. While we have one open, no other file gets its number."""

    main: int
    log: int
    log_index: int


class Pool:
    def __init__(self, path: Path, read_only: bool, turn: Callable[[], AbstractContextManager[None]]) -> None:
        self._uri, self._read_only = f"{path.as_uri()}?mode={'ro' if read_only else 'rw'}", read_only
        self._main, self._log, self._log_index, self._turn = str(path), f"{path}-wal", f"{path}-shm", turn
        self._idle: list[sqlite3.Connection] = []
        self._lent, self._changed = 0, threading.Condition()
        # The first to open and the last to close. It has `_files` open, and also answers `peek`.
        self._keeper: sqlite3.Connection | None = None
        self._files, self._modified = _Files(0, 0, 0), 0
        self._peeking = threading.Lock()
        self.generation = 0  # it rises with each new keeper

    @contextmanager
    def lend(self) -> Iterator[sqlite3.Connection]:
        with self._changed:
            self._follow_files()
            connection, modified = self._idle.pop() if self._idle else self._connect(), self._modified
            self._lent += 1
        sound = True
        try:
            yield connection
        except (sqlite3.DatabaseError, OSError):
            sound = False
            raise
        finally:
            with self._changed:
                if sound and modified == self._modified:
                    self._idle.append(connection)
                else:
                    connection.close()
                self._lent -= 1
                self._changed.notify_all()

    def peek(self, sql: str, *values: Any) -> list[Any] | None:
        """A read that never waits long. None if it fails."""
        with self._peeking, suppress(sqlite3.Error):
            if self._keeper:
                return self._keeper.execute(sql, values).fetchall()
        return None

    def require_same_files(self) -> None:
        """Call it with a connection in hand."""
        if self._look()[0] != self._files:
            raise Replaced

    def log_modified(self) -> float | None:
        """None if the write-ahead log is empty."""
        log = _stat(self._log)
        return log.st_mtime if log and log.st_size else None

    def close(self) -> None:
        with self._changed:
            self._start_over(None)

    def _follow_files(self) -> None:
        files, modified = self._look()
        if self._keeper and (files, modified) == (self._files, self._modified):
            return
        if not files.main:  # the connections stay open, in case it is moved back
            raise Replaced
        if self._keeper and files != self._files:
            # Connections of one process share the log's index, so old and new ones must never overlap.
            if not self._changed.wait_for(lambda: not self._lent or self._look()[0] == self._files, 1):
                raise Replaced
            if self._keeper and self._look()[0] != self._files:  # unless another thread has seen to it
                self._leave_old_files()
            self._follow_files()
            return
        try:
            keeper = self._connect()  # the others have cached pages of what may now be another store
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT and self._keeper and not self._read_only:
                with self._turn():  # the index may remember the size of a file that has been overwritten
                    if self._look()[0] == self._files and not self.log_modified():
                        self._drop_log()
            raise
        keeper.execute("PRAGMA busy_timeout = 100")
        if not self._keeper:
            self._files = self._look()[0]._replace(main=files.main)
        self._start_over(keeper)
        self._modified = modified

    def _leave_old_files(self) -> None:
        """The first process to notice moves the log's lessons into the file that they belong to."""
        if self._read_only:
            self._start_over(None)
            return
        with self._turn():
            now, old = self._look()[0], self._files
            if self._keeper and now.log in (0, old.log) and now.log_index in (0, old.log_index):
                with self._peeking:
                    busy = self._keeper.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
                if busy and now.main == old.main:
                    raise Replaced
                if now.log or now.log_index:  # or another process may be opening new ones
                    self._drop_log()
            self._start_over(None)

    def _drop_log(self) -> None:
        for path in (self._log, self._log_index):
            Path(path).unlink(missing_ok=True)

    def _start_over(self, keeper: sqlite3.Connection | None) -> None:
        while self._idle:
            self._idle.pop().close()
        with self._peeking:
            old, self._keeper, self.generation = self._keeper, keeper, self.generation + 1
        if old:
            old.close()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._uri, timeout=limits.LOCK_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        try:
            for pragma in () if self._read_only else _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
            connection.execute("PRAGMA schema_version").fetchall()  # a first read opens the log
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _look(self) -> tuple[_Files, int]:
        """With the time when the main file was last written. An empty one is being copied over."""
        main, *others = map(_stat, (self._main, self._log, self._log_index))
        inodes = [each.st_ino if each else 0 for each in others]
        if main is None or not main.st_size:
            return _Files(0, *inodes), 0
        return _Files(main.st_ino, *inodes), main.st_ctime_ns


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)  # noqa: PTH116 (on every transaction's path)
    except FileNotFoundError:
        return None
