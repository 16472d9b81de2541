"""Training and rebuilding in the background, one job at a time, with a status to follow.

Each runs in a process of its own, at a low priority. So it shares no interpreter with predictions, gives
all its memory back, and cannot take the server with it.
"""

import logging
import pickle
import re
import secrets
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

from bayeskeep import limits
from bayeskeep.config import Config
from bayeskeep.errors import BayeskeepError, NotFound, Unavailable
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.store import jobs

log = logging.getLogger(__name__)
Status = dict[str, Any]
Work = Callable[..., dict[str, Any]]  # it can be pickled, and takes a `Service` and a `meter`

_REPORT_EVERY = 0.5  # seconds
_LOST_AFTER = 30  # seconds without a report: the worker that had the job is gone
_INTERRUPTED = {
    "state": "failed",
    "code": "interrupted",
    "error": "this job was stopped: its server went down, or it ran out of memory. Unless the model has a "
    "new version or lesson from it, it changed nothing: start it again",
}


class Jobs:
    def __init__(self, cache: ModelCache, config: Config) -> None:
        self._cache, self._store, self._config = cache, cache.store, config
        self._room = threading.BoundedSemaphore(limits.WAITING_UPLOADS)
        self._worker = ThreadPoolExecutor(1, "bayeskeep-training")
        self._reporters = ThreadPoolExecutor(limits.WAITING_UPLOADS, "bayeskeep-job")
        self._process: subprocess.Popen[bytes] | None = None

    def interrupt(self) -> None:
        """Kill the job that is running, which leaves nothing half done."""
        if self._process:
            self._process.kill()

    def close(self) -> None:
        """Finish the jobs that were accepted."""
        self._worker.shutdown()
        self._reporters.shutdown()

    def start(self, model: str, mode: str, work: Work) -> Status:
        if not self._room.acquire(blocking=False):
            raise Unavailable("too many jobs are waiting: send this one again later", "overloaded")
        status = {
            "job": secrets.token_hex(16),
            "model": model,
            "mode": mode,
            "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "state": "queued",
            "stage": None,
            "progress": 0.0,
        }
        try:
            self._save(status)
        except BayeskeepError:
            self._room.release()
            raise
        accepted = dict(status)
        self._reporters.submit(self._report, status, self._worker.submit(self._run, status, work))
        return accepted

    def status(self, id: str) -> Status:
        with self._store.read() as tx:
            found = jobs.find(tx, id) if re.fullmatch("[0-9a-f]{32}", id) else None
        if found is None:
            raise NotFound("there is no such job: a job's status is kept for 24 hours", "job_not_found")
        if found[0]["state"] == "done":  # whoever hears so here finds its result here too
            with suppress(BayeskeepError):
                self._cache.refreshed(found[0]["model"])
        return _as_it_stands(*found)

    def listed(self, model: str | None, limit: int) -> list[Status]:
        """The newest first."""
        with self._store.read() as tx:
            found = [_as_it_stands(*each) for each in jobs.listed(tx, model, limit)]
        return sorted(found, key=lambda status: status.get("created", ""), reverse=True)

    def _run(self, status: Status, work: Work) -> None:
        status["state"], last = "running", _INTERRUPTED
        command = [sys.executable, "-P", "-m", "bayeskeep.service.job_process"]
        try:
            # Its own group, so that Ctrl-C lets it finish. It ends when its input does, and so with us.
            # In a session of its own, Linux would give it an equal share whatever its priority.
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0
            ) as process:
                self._process = process
                assert process.stdin and process.stdout
                pickle.dump((self._config, work), process.stdin)
                process.stdin.flush()
                for news in map(orjson.loads, process.stdout):
                    if "state" in news:
                        last = news
                    else:
                        status.update(news)
        except (OSError, ValueError):
            log.exception("a job's process failed", extra={"job": status["job"]})
        if last["state"] == "done":
            with suppress(BayeskeepError):
                self._cache.refreshed(status["model"])
        status.update(last)

    def _report(self, status: Status, running: "Future[None]") -> None:
        try:
            while True:
                ended = not wait([running], _REPORT_EVERY).not_done
                with suppress(Unavailable):
                    self._save(status)
                if ended:
                    return
        finally:
            self._room.release()

    def _save(self, status: Status) -> None:
        with self._store.write() as tx:
            jobs.save(tx, dict(status))


def _as_it_stands(status: Status, age: float) -> Status:
    return status | _INTERRUPTED if status["state"] in ("queued", "running") and age > _LOST_AFTER else status
