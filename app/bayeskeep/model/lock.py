"""A lock for many readers or one writer."""

import threading


class ReadWriteLock:
    """`with lock:` reads. A waiting writer holds the gate, so a stream of readers cannot starve it."""

    def __init__(self) -> None:
        self._gate = threading.Lock()
        self._room = threading.Lock()  # held by the writer, or by the readers together
        self._counting = threading.Lock()
        self._readers = 0

    def __enter__(self) -> None:
        with self._gate, self._counting:
            self._readers += 1
            if self._readers == 1:
                self._room.acquire()

    def __exit__(self, *_: object) -> None:
        with self._counting:
            self._readers -= 1
            if not self._readers:
                self._room.release()

    def readable(self, timeout: float) -> bool:
        """Whether no writer is at work or waiting, after `timeout` seconds at most."""
        if not self._gate.locked():
            return True
        if passed := self._gate.acquire(timeout=timeout):
            self._gate.release()
        return passed

    def acquire_write(self) -> None:
        self._gate.acquire()
        self._room.acquire()

    def release_write(self) -> None:
        self._room.release()
        self._gate.release()
