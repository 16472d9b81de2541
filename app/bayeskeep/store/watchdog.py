"""Keeping time for open PostgreSQL transactions, in both directions.

A server that is there and does not answer, being paused or waiting for a lost standby, is cut off. And the
server, which frees the locks of a process that has gone quiet, is told that ours is only computing.
"""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from bayeskeep import limits


class Watched:
    """One transaction. Without `timed`, its statements may take any time."""

    def __init__(self, connection: Any, timed: bool) -> None:
        self._connection, self._timed = connection, timed
        self._lock, self._ended = threading.RLock(), False
        self._asked: float | None = None
        self._answered = time.monotonic()

    @contextmanager
    def asking(self) -> Iterator[None]:
        with self._lock:
            self._asked = time.monotonic()
            try:
                yield
            finally:
                self._asked, self._answered = None, time.monotonic()

    def cut_if_late(self) -> None:
        if self._timed and (asked := self._asked) and time.monotonic() > asked + limits.STATEMENT_SECONDS:
            with (
                suppress(OSError, psycopg.Error),
                socket.socket(fileno=os.dup(self._connection.fileno())) as s,
            ):
                s.shutdown(socket.SHUT_RDWR)

    def speak_if_quiet(self) -> None:
        if time.monotonic() < self._answered + limits.IDLE_LOCK_SECONDS / 4:
            return
        if not self._lock.acquire(blocking=False):
            return
        try:
            if not self._ended:
                with self.asking():
                    self._connection.execute("SELECT 1")
        except psycopg.Error:
            self._connection.close()  # or its COMMIT would roll back, and raise nothing
        finally:
            self._lock.release()

    def end(self) -> None:
        with self._lock:
            self._ended = True


class Watchdog:
    def __init__(self) -> None:
        self._watched: set[Watched] = set()
        self._stopping = threading.Event()
        for duty in (Watched.cut_if_late, Watched.speak_if_quiet):  # the second can itself be left waiting
            threading.Thread(target=self._run, args=[duty], name="bayeskeep-watchdog", daemon=True).start()

    def watch(self, connection: Any, timed: bool) -> Watched:
        watched = Watched(connection, timed)
        self._watched.add(watched)
        return watched

    def forget(self, watched: Watched) -> None:
        watched.end()
        self._watched.discard(watched)

    def stop(self) -> None:
        self._stopping.set()

    def _run(self, duty: Callable[[Watched], None]) -> None:
        while not self._stopping.wait(0.5):
            for watched in self._watched.copy():
                duty(watched)
