"""What a job's work is given: its lease on the model, a meter, and a place for long computing."""

import contextvars
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from bayeskeep import limits
from bayeskeep.errors import BayeskeepError, Conflict, Unavailable
from bayeskeep.service.registry.transaction import ModelTransaction
from bayeskeep.store import jobs
from bayeskeep.store.database import Transaction
from bayeskeep.training.recipe import Meter, unmetered

T = TypeVar("T")

_NICENESS = 10  # on a busy core, this gets about a tenth of it

KILLED = Unavailable(
    "this job was stopped: its server went down, or it ran out of memory. Unless the model has a new version "
    "or lesson from it, it changed nothing: start it again",
    "interrupted",
)


@dataclass(frozen=True)
class Job:
    id: str
    meter: Meter = unmetered
    yields: bool = False  # it runs beside a server, whose requests come first

    def hold(self, change: ModelTransaction) -> None:
        """Raises if the job has been ended. Otherwise every entry so far stays until it is over."""
        _require_open(jobs.find(change.tx, self.id))
        change.head.ledger.shared_through = change.head.ledger.last_serial
        change.head.garbage_at(time.time() + limits.JOB_SILENCE)  # whatever it leaves, if it is killed

    def commit(self, change: ModelTransaction) -> None:
        """This transaction is the job's result.

        It fails if the job has been ended, which it then cannot be.
        """

        def mark(tx: Transaction) -> None:
            _require_open(
                jobs.update(tx, self.id, lambda now: {"committed": True} if jobs.is_open(now) else None)
            )

        change.at_commit(mark)

    def compute(self, work: Callable[[], T]) -> T:
        """Do work that holds no lock of the store, at a low priority.

        Only that work yields. A job that was slow while it held a lock would keep lessons waiting.
        """
        if not (self.yields and sys.platform == "linux"):  # elsewhere a priority is not a thread's own
            return work()
        with ThreadPoolExecutor(1, initializer=_yield_the_processor) as thread:
            return thread.submit(contextvars.copy_context().run, work).result()


def failure(error: BayeskeepError) -> dict[str, Any]:
    """What a job's status says of an error."""
    kind = next(each for each in type(error).__mro__ if BayeskeepError in (each, each.__base__))
    message = str(error).encode("utf-8", "replace").decode()
    return {
        "state": "failed",
        "error": message,
        "code": error.code,
        "type": kind.__name__,
        "fields": error.fields,
    }


def end(
    tx: Transaction, id: str, why: BayeskeepError, only_if: Callable[[jobs.Status], bool]
) -> jobs.Status | None:
    return jobs.update(tx, id, lambda now: failure(why) if jobs.is_open(now) and only_if(now) else None)


def is_running(tx: Transaction, model: str) -> bool:
    """Whether a job has a lease on the model. One that has gone silent loses it here."""
    found = (each for each in jobs.of_model(tx, model) if each["state"] == "running")
    return any(jobs.is_open(end(tx, each["job"], KILLED, jobs.is_silent) or each) for each in list(found))


def purge(tx: Transaction, model: str, tenant: str | None, why: str, even_queued: bool = False) -> None:
    """End the jobs that may have read what is being removed, and delete the records that may quote it."""
    ended = Conflict(f"{why} while this job ran: start it again", "interrupted")
    for status in jobs.of_model(tx, model):
        if tenant is not None and status.get("tenant") != tenant:
            continue
        if not jobs.is_open(status):
            jobs.delete(tx, status["job"])
        elif even_queued or status["state"] == "running":
            end(tx, status["job"], ended, lambda now: not now.get("committed"))


def _require_open(status: jobs.Status | None) -> None:
    if status is None or not jobs.is_open(status):
        raise Conflict("this job has been ended, and changes nothing", "interrupted")


def _yield_the_processor() -> None:
    mine = threading.get_native_id()
    os.setpriority(os.PRIO_PROCESS, mine, max(os.getpriority(os.PRIO_PROCESS, mine), _NICENESS))
