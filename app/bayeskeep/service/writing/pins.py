"""While a job runs, no entry of its model is deleted: neither what it reads, nor what it writes."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bayeskeep.errors import BayeskeepError, Conflict
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.writing.transaction import ModelTransaction, changing
from bayeskeep.store.heads import new_token

LIFETIME = 120  # seconds without a word from the job, after which what it wrote is deleted


class Pin:
    def __init__(self, erasures: int) -> None:
        self.token, self._erasures = secrets.token_hex(8), erasures

    def check(self, change: ModelTransaction) -> None:
        if self.token not in change.head.pins:
            raise Conflict(
                f"model {change.name!r} was deleted or changed its policy, or this job was stopped for too "
                "long: start it again",
                "interrupted",
            )
        if change.head.erasures != self._erasures:
            raise Conflict(
                "examples were erased while this job ran, and it may have read them: start it again",
                "interrupted",
            )


@contextmanager
def pinned(cache: ModelCache, name: str, erasures: int | None = None) -> Iterator[Pin]:
    """`erasures` is their number when the job began, if that was earlier."""
    with changing(cache, name, even_damaged=True) as change:
        pin = Pin(change.head.erasures if erasures is None else erasures)
        change.head.last_pin = new_token()
        _extend(change, pin)
    ended = threading.Event()

    def keep_alive() -> None:
        while not ended.wait(LIFETIME / 6):
            with suppress(BayeskeepError), changing(cache, name, even_damaged=True) as change:
                if pin.token in change.head.pins:
                    _extend(change, pin)

    heartbeat = threading.Thread(target=keep_alive, name="bayeskeep-pin", daemon=True)
    heartbeat.start()
    try:
        yield pin
    finally:
        ended.set()
        heartbeat.join()
        with suppress(BayeskeepError), changing(cache, name, even_damaged=True) as change:
            change.head.pins = {job: until for job, until in change.head.pins.items() if job != pin.token}
            change.head.tidy_at(time.time())


def _extend(change: ModelTransaction, pin: Pin) -> None:
    until = int(time.time()) + LIFETIME
    change.head.pins = change.head.pins | {pin.token: until}
    change.head.tidy_at(until)
