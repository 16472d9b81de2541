"""Running jobs: a few at once, and one at a time for each model.

Beside a server each has a process of its own. So it shares no interpreter with predictions, gives all its
memory back, and cannot take the server with it. A command runs its job on a thread, which spares a start.
"""

import logging
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from bayeskeep import budget, limits, logs, processes
from bayeskeep.budget import Budget, MemoryPool
from bayeskeep.config import Config
from bayeskeep.errors import KINDS, BayeskeepError, Conflict, NotFound, Unavailable
from bayeskeep.service.jobs import lease
from bayeskeep.service.jobs.lease import Job
from bayeskeep.store import jobs
from bayeskeep.store.jobs import Status

if TYPE_CHECKING:
    from bayeskeep.service.service import Service

log = logging.getLogger(__name__)

Work = Callable[["Service", Job], dict[str, Any]]  # it can be pickled
_AT_ONCE = 2
_REPORT_EVERY, _NEWS_EVERY = 0.5, 0.2  # seconds
_CANCELLED = Conflict("this job was cancelled, and changed nothing", "cancelled")
_GAVE_WAY = Conflict("this job gave way to other work, and changed nothing", "interrupted")
_FAILED = BayeskeepError("the server failed: please report this with its log", "internal_error")


@dataclass
class _Accepted:
    id: str
    model: str
    mode: str
    work: Work
    budget: Budget = field(default_factory=lambda: Budget(MemoryPool()))  # abandoning it stops the work
    news: dict[str, Any] = field(default_factory=dict)  # not in the store yet
    thread: threading.Thread | None = None


class Jobs:
    def __init__(self, service: "Service") -> None:
        self._service, self._store = service, service.store
        self._accepted: dict[str, _Accepted] = {}
        self._changed = threading.Condition()
        self._reporter: threading.Thread | None = None
        self.private_results: dict[str, dict[str, Any]] = {}  # a command's, with the inputs that they quote

    def close(self, finish: bool = True) -> None:
        """Wait for the jobs that were accepted; or, unless they are to `finish`, cancel them."""
        for id in [] if finish else list(self._accepted):
            with suppress(BayeskeepError):
                self.cancel(id)
        with self._changed:
            self._changed.wait_for(lambda: not self._accepted and self._reporter is None)

    @property
    def is_idle(self) -> bool:
        return not self._accepted

    def stop_retuning(self, model: str | None = None) -> None:
        """Cancel the job in which that model, or any, tunes itself here."""
        for each in list(self._accepted.values()):
            if each.mode == "retune" and model in (None, each.model):
                with suppress(BayeskeepError):
                    self.cancel(each.id, _GAVE_WAY)

    def start(self, model: str, mode: str, work: Work, tenant: str | None = None) -> Status:
        accepted = _Accepted(secrets.token_hex(16), model, mode, work)
        status = {
            "job": accepted.id,
            "model": model,
            **({} if tenant is None else {"tenant": tenant}),
            "mode": mode,
            "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "state": "queued",
            "stage": None,
            "progress": 0.0,
        }
        waiting = list(self._accepted.values())
        if (
            len(waiting) >= limits.WAITING_UPLOADS
            or sum(each.model == model for each in waiting) >= limits.WAITING_UPLOADS_EACH
        ):
            raise Unavailable("too many jobs are waiting: send this one again later", "overloaded")
        self.stop_retuning(model)  # a user's job does not wait for it
        with self._store.write() as tx:
            jobs.add(tx, status)
        with self._changed:
            self._accepted[accepted.id] = accepted
            self._start_next()
            if self._reporter is None:
                self._reporter = threading.Thread(target=self._report, name="bayeskeep-jobs", daemon=True)
                self._reporter.start()
        return status

    def run(self, model: str, mode: str, work: Work, tenant: str | None = None) -> dict[str, Any]:
        """Start a job, and wait for its result."""
        id = self.start(model, mode, work, tenant)["job"]
        with self._changed:
            self._changed.wait_for(lambda: id not in self._accepted)
        status = self.status(id)
        if status["state"] == "failed":
            raise KINDS.get(status["type"], BayeskeepError)(
                status["error"], status["code"], **status["fields"]
            )
        return status["result"]  # type: ignore[no-any-return]

    def status(self, id: str) -> Status:
        with self._store.read() as tx:
            status = jobs.find(tx, id) if re.fullmatch("[0-9a-f]{32}", id) else None
        if status is None:
            raise no_such_job()
        if status["state"] == "done":  # whoever hears so here finds its result here too
            with suppress(BayeskeepError):
                if self._service.registry.loaded(status["model"]):
                    self._service.registry.live(status["model"])
            return status | {"result": self.private_results.get(id, status["result"])}
        return self._as_it_stands(status)

    def listed(self, model: str | None, limit: int, scopes: Sequence[str] = ("*",)) -> list[Status]:
        """The newest first. Without a `model`, those of the names and prefixes in `scopes`."""
        found: dict[str, Status] = {}
        with self._store.read() as tx:
            for scope in [model] if model else scopes:
                name, prefix = (None, scope[:-1]) if scope.endswith("*") else (scope, "")
                found |= {each["job"]: each for each in jobs.listed(tx, limit, name, prefix)}
        newest = sorted(found.values(), key=lambda status: status["created"], reverse=True)
        return [*map(self._as_it_stands, newest[:limit])]

    def cancel(self, id: str, why: BayeskeepError = _CANCELLED) -> Status:
        """It then changes nothing, whichever replica has it. One that has made its change is left alone."""
        with self._store.write() as tx:
            status = lease.end(tx, id, why, lambda now: not now.get("committed"))
        if status is None:
            raise no_such_job()
        if status.get("code") != why.code:
            raise Conflict("this job has already ended, or made its change", "job_ended")
        self._stop(id)
        return status

    def dismiss(self, id: str) -> Status:
        """Cancel it if it can still be, and delete its record unless it is making its change just now."""
        with suppress(Conflict):
            self.cancel(id)
        if not jobs.is_open(status := self.status(id)):
            with self._store.write() as tx:
                jobs.delete(tx, id)
        return status

    def _as_it_stands(self, status: Status) -> Status:
        if jobs.is_silent(status) and status["job"] not in self._accepted:
            with self._store.write() as tx:
                return lease.end(tx, status["job"], lease.KILLED, jobs.is_silent) or status
        return status

    def _stop(self, id: str) -> None:
        with self._changed:
            if accepted := self._accepted.get(id):
                accepted.budget.abandoned = True
                if accepted.thread is None:
                    del self._accepted[id]
                    self._changed.notify_all()

    def _start_next(self) -> None:
        """Call it under the lock."""
        busy = {each.model for each in self._accepted.values() if each.thread}
        for each in self._accepted.values():
            if len(busy) < _AT_ONCE and each.model not in busy:
                busy.add(each.model)
                each.thread = threading.Thread(
                    target=self._run, args=[each], name="bayeskeep-job", daemon=True
                )
                each.thread.start()

    def _run(self, accepted: _Accepted) -> None:
        budget.current.set(accepted.budget)
        try:
            self._tell(accepted.id, {"state": "running"})
            result = self._result(accepted)
            last = {"state": "done", "progress": 1.0, "result": without_inputs(result)}
            if not self._service.serves:
                self.private_results[accepted.id] = result
        except BayeskeepError as error:
            last = lease.failure(error)
        except processes.ProcessEnded:
            last = lease.failure(lease.KILLED)
        except Exception:
            log.exception("a job failed", extra={"job": accepted.id})
            last = lease.failure(_FAILED)
        budget.current.set(None)
        for _ in range(limits.JOB_SILENCE):  # after which it counts as killed anyway
            with suppress(Unavailable):
                self._tell(accepted.id, accepted.news | last)
                break
            time.sleep(1)
        self._service.maintenance.after_job(accepted.model)
        with self._changed:
            del self._accepted[accepted.id]
            self._start_next()
            self._changed.notify_all()

    def _result(self, accepted: _Accepted) -> dict[str, Any]:
        if not self._service.serves:
            return accepted.work(self._service, Job(accepted.id, partial(_meter, accepted.news.update)))
        with processes.started(partial(_work, self._service.config, accepted.id, accepted.work)) as process:
            while "result" not in (news := process.receive()):
                accepted.news.update(news)
        return news["result"]  # type: ignore[no-any-return]

    def _report(self) -> None:
        """Renew the leases, and stop the jobs whose leases have been ended elsewhere."""
        while True:
            with self._changed:
                if self._changed.wait_for(lambda: not self._accepted, _REPORT_EVERY):
                    self._reporter = None
                    self._changed.notify_all()
                    return
            for accepted in list(self._accepted.values()):
                with suppress(BayeskeepError):
                    self._tell(accepted.id, dict(accepted.news))

    def _tell(self, id: str, news: dict[str, Any]) -> None:
        with self._store.write() as tx:
            status = jobs.update(tx, id, lambda now: news if jobs.is_open(now) else None)
        if status is None or not jobs.is_open(status):
            self._stop(id)


def no_such_job() -> NotFound:
    return NotFound("there is no such job: a job's status is kept for 24 hours", "job_not_found")


def without_inputs(report: dict[str, Any]) -> dict[str, Any]:
    """The read key can see a report that is stored, so it quotes no example."""
    return report | {"held_out": report["held_out"] | {"mistakes": []}} if report.get("held_out") else report


def _work(config: Config, id: str, work: Work, server: Connection) -> None:
    """In the job's own process."""
    from bayeskeep.service.service import Service

    logs.configure(config.log_level)
    with Service(config) as service, budget.apart():
        server.send({"result": work(service, Job(id, partial(_meter, server.send), yields=True))})


@contextmanager
def _meter(
    tell: Callable[[dict[str, Any]], object], stage: str, size: int
) -> Iterator[Callable[[int], None]]:
    done, said = 0, time.monotonic()

    def advance(step: int) -> None:
        nonlocal done, said
        done += step
        if time.monotonic() > said + _NEWS_EVERY:
            said = time.monotonic()
            budget.check()
            tell({"progress": min(done / max(size, 1), 1.0)})

    budget.check()
    tell({"stage": stage, "progress": 0.0})
    yield advance
