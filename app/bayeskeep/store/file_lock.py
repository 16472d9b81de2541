"""A lock between the threads and processes of one machine. It is freed when its holder dies."""

import fcntl
import os
import threading
import time
from contextlib import suppress
from pathlib import Path


class FileLock:
    """SQLite's own lock makes writers poll, so one could starve the rest. This one queues them."""

    def __init__(self, path: Path, lasting: bool = True) -> None:
        """Unless it is `lasting`, the file is there only while somebody holds the lock."""
        self._path, self._lasting = path, lasting
        self._ours = (
            threading.Lock()
        )  # held by the one thread of this process that has the file, or awaits it
        self._file = -1

    def acquire(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self._ours.acquire(timeout=max(deadline - time.monotonic(), 0)):
            try:
                # Reading is enough for a lock, so a file that another user made will do.
                self._file = os.open(self._path, os.O_RDONLY | os.O_CREAT, 0o666)
            except OSError:
                self._ours.release()
                raise
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if not self._wait(deadline):
                    return False
            if self._lasting or os.fstat(self._file).st_nlink:
                return True
            self._let_go()  # the last holder has removed this file
        return False

    def release(self) -> None:
        if not self._lasting:
            with suppress(OSError):
                self._path.unlink()
        self._let_go()

    def _let_go(self) -> None:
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
                self._let_go()

        threading.Thread(target=wait, name="bayeskeep-lock", daemon=True).start()
        try:
            got.wait(deadline - time.monotonic())
        finally:
            gave_up = decided.acquire(blocking=False)
        return not gave_up
