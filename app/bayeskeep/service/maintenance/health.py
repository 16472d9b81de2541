"""Whether the store can take lessons, as far as this worker knows."""

import logging
import threading
import time

from bayeskeep.errors import BayeskeepError
from bayeskeep.store import files
from bayeskeep.store.database import Database

log = logging.getLogger(__name__)

_EVERY = 0.5  # seconds
_SLOW = 1.0
_PATIENCE = 5  # a store that has not answered for this many seconds counts as down, though we go on waiting


class Health:
    def __init__(self, store: Database) -> None:
        self._store = store
        self._readable, self._heard = True, 0.0  # as the follower last found it, and when
        self._writable, self._asked = True, 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="bayeskeep-health", daemon=True)

    @property
    def answers(self) -> bool:
        """Whether it is worth asking the store anything."""
        return self._readable and not (self._asked and time.monotonic() > self._asked + _PATIENCE)

    @property
    def up(self) -> bool:
        return self.answers and self._writable and not self._store.failing

    @property
    def is_slow(self) -> bool:
        """Whether the follower has been waiting for the store for a while."""
        return bool(self._heard) and time.monotonic() > self._heard + _SLOW

    def heard(self) -> None:
        if not self._readable:
            log.info("store is back")
        self._readable, self._heard = True, time.monotonic()

    def lost(self, error: BayeskeepError) -> None:
        if self._readable:
            log.warning("store is out of reach", extra={"reason": str(error)})
        self._readable = False

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(_EVERY):
            self._asked = time.monotonic()
            try:
                self._probe()
            except BayeskeepError as error:
                if self._writable:
                    log.warning("store takes no lessons", extra={"reason": str(error)})
                self._writable = False
            else:
                if not self._writable:
                    log.info("store takes lessons again")
                self._writable = True
            self._asked = 0.0

    def _probe(self) -> None:
        self._store.probe()
        self._asked = 0.0
        for name in list(self._store.failing):  # only a real write shows that a disk or a lock is free again
            with self._store.write(name) as tx:
                tx.run("UPDATE heads SET due = due WHERE name = ?", name)
                files.put_part(tx, next(files.parts_of("", 0, bytes(65_536))))
                tx.run("DELETE FROM blobs WHERE model = ''")
            self._store.failing.discard(name)
