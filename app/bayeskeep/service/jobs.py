"""Training in the background, one file at a time, with a status to follow."""

import logging
import re
import secrets
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any

from bayeskeep import budget, limits
from bayeskeep.errors import BayeskeepError, NotFound, Unavailable
from bayeskeep.store import jobs
from bayeskeep.store.database import Database
from bayeskeep.training.recipe import Meter

log = logging.getLogger(__name__)
Status = dict[str, Any]

_REPORT_EVERY = 0.5  # seconds
_LOST_AFTER = 120  # seconds without a report: the worker that had the job is gone


class Jobs:
    def __init__(self, store: Database) -> None:
        self._store = store
        self._room = threading.BoundedSemaphore(limits.WAITING_UPLOADS)
        self._worker = ThreadPoolExecutor(1, "bayeskeep-training")
        self._reporters = ThreadPoolExecutor(limits.WAITING_UPLOADS, "bayeskeep-job")

    def close(self) -> None:
        """Finish the jobs that were accepted."""
        self._worker.shutdown()
        self._reporters.shutdown()

    def start(self, model: str, mode: str, work: Callable[[Meter], dict[str, Any]]) -> Status:
        if not self._room.acquire(blocking=False):
            raise Unavailable(
                "too many files are waiting to be trained on: send this one again later", "overloaded"
            )
        status = {
            "job": secrets.token_hex(16),
            "model": model,
            "mode": mode,
            "state": "queued",
            "stage": None,
            "progress": 0.0,
        }
        try:
            self._save(status)
        except Unavailable:
            self._room.release()
            raise
        accepted = dict(status)
        self._reporters.submit(self._report, status, self._worker.submit(_run, status, work))
        return accepted

    def status(self, id: str) -> Status:
        with self._store.read() as tx:
            found = jobs.find(tx, id) if re.fullmatch("[0-9a-f]{32}", id) else None
        if found is None:
            raise NotFound("there is no such job: a job's status is kept for 24 hours", "job_not_found")
        status, age = found
        if status["state"] in ("queued", "running") and age > _LOST_AFTER:
            fault = "the server stopped during this job: if the model has not changed, send the file again"
            return status | {"state": "failed", "error": fault, "code": "interrupted"}
        return status

    def _report(self, status: Status, running: "Future[None]") -> None:
        try:
            while not running.done():
                wait([running], _REPORT_EVERY)
                with suppress(Unavailable):
                    self._save(status)
            with suppress(Unavailable):
                self._save(status)
        finally:
            self._room.release()

    def _save(self, status: Status) -> None:
        with self._store.write() as tx:
            jobs.save(tx, status["job"], dict(status))


def _run(status: Status, work: Callable[[Meter], dict[str, Any]]) -> None:
    @contextmanager
    def meter(stage: str, size: int) -> Iterator[Callable[[int], None]]:
        status.update(stage=stage, progress=0.0)
        yield lambda step: status.update(progress=min(status["progress"] + step / max(size, 1), 1.0))

    status["state"] = "running"
    try:
        with budget.apart():
            result = work(meter)
        if result.get("held_out"):  # the store keeps no text, and the mistakes quote it
            result["held_out"]["mistakes"] = []
        status.update(state="done", progress=1.0, result=result)
    except BayeskeepError as error:
        status.update(state="failed", error=str(error).encode("utf-8", "replace").decode(), code=error.code)
    except Exception:
        log.exception("training failed", extra={"job": status["job"]})
        status.update(
            state="failed", error="the server failed: please report this with its log", code="internal_error"
        )
