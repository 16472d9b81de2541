"""A lock between the threads and processes of one machine. It is freed when its holder dies."""

import fcntl
import os
import threading
import time
from pathlib import Path


class FileLock:
    """SQLite's own lock makes writers poll, so one could starve the rest. This one queues them."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._ours = (
            threading.Lock()
        )  # held by the one thread of this process that has the file, or awaits it
        self._file = -1

    def acquire(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        if not self._ours.acquire(timeout=seconds):
            return False
        try:
            self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666)
        except OSError:
            self._ours.release()
            raise
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return self._wait(deadline)
        return True

    def release(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_UN)  # a forked child may have the file open too
        os.close(self._file)
        self._ours.release()

    def _wait(self, deadline: float) -> bool:
        """`flock` has no time limit, so a thread waits, and lets go at once if we have given up by then."""
        got, decided = threading.Event(), threading.Lock()

        def wait() -> None:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            if decided.acquire(blocking=False):
                got.set()
            else:
                self.release()

        threading.Thread(target=wait, name="bayeskeep-lock", daemon=True).start()
        try:
            got.wait(deadline - time.monotonic())
        finally:
            gave_up = decided.acquire(blocking=False)
        return not gave_up
