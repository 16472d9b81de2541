"""A queue of lessons for each model or tenant. Those that arrive together share a commit."""

import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from bayeskeep import limits
from bayeskeep.errors import Unavailable
from bayeskeep.model.model import Model
from bayeskeep.service.lessons.commit import Commit
from bayeskeep.service.lessons.requests import Lesson, Request, Result
from bayeskeep.service.maintenance.scheduler import Maintenance
from bayeskeep.service.records import is_name
from bayeskeep.service.registry.live import no_such_model
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import changing, stored_name

_GROUP = 256  # lessons in one commit: more would only keep the first waiting
_WRITERS = limits.CONNECTIONS // 2  # models that are written at once, each over a connection of its own


class Queued(NamedTuple):
    request: Request
    done: "Future[Result]"


def _read(model: Model, requests: list[Request]) -> None:
    """Before the model is locked. Any fault is raised again, and reported, under the lock."""
    with suppress(Exception):
        Lesson.read_together(model, requests)
    for request in requests:
        with suppress(Exception):
            request.read(model)


class LessonQueues:
    """A queue exists while it has lessons. Its turn on a thread ends after one group, so all get theirs."""

    def __init__(self, registry: Registry, maintenance: Maintenance) -> None:
        self._registry, self._maintenance = registry, maintenance
        self._queues: dict[str, deque[Queued]] = {}
        self._lock = threading.Condition(threading.Lock())
        self._writers = ThreadPoolExecutor(_WRITERS, "bayeskeep-queue")
        self._closed = False

    def submit(self, request: Request) -> "Future[Result]":
        """The result comes once the request is on disk and in this worker's memory."""
        if not is_name(request.model):
            raise no_such_model(request.model)
        name, queued = stored_name(request.model, request.tenant), Queued(request, Future())
        with self._lock:
            waiting = self._queues.get(name)
            if self._closed or len(self._queues if waiting is None else waiting) >= limits.WAITING_LESSONS:
                raise Unavailable(
                    "too many lessons are waiting for the store: send this one again shortly", "overloaded"
                )
            if waiting is None:
                waiting = self._queues[name] = deque()
                self._writers.submit(self._run, name)
            waiting.append(queued)
        return queued.done

    def close(self) -> None:
        """Finish the lessons that were accepted."""
        with self._lock:
            self._closed = True
            self._lock.wait_for(lambda: not self._queues)
        self._writers.shutdown()

    def _run(self, name: str) -> None:
        with self._lock:
            waiting = self._queues[name]
            taken = [waiting.popleft() for _ in range(min(len(waiting), _GROUP))]
        group = deque(queued for queued in taken if queued.done.set_running_or_notify_cancel())
        try:
            if live := self._registry.loaded(name):
                _read(live.model, [each.request for each in group])
            while group:
                self._commit(name, group)
        finally:
            with self._lock:
                if waiting:
                    self._writers.submit(self._run, name)
                else:
                    del self._queues[name]
                    self._lock.notify_all()

    def _commit(self, name: str, group: deque[Queued]) -> None:
        """Takes at least one request from the group, and answers all that it takes."""
        results: list[tuple[Queued, Result | Exception]] = []
        try:
            with changing(self._registry, group[0].request.model, group[0].request.tenant) as change:
                commit = Commit(change)
                while group and (result := commit.take(group[0].request)) is not None:
                    results.append((group.popleft(), result))
        except Exception as error:  # nothing was applied, and each caller hears why
            failed = [*(queued for queued, _ in results), *group]
            group.clear()
            if isinstance(error, Unavailable):  # those behind have waited as long, and would fare no better
                with self._lock:
                    waiting = self._queues[name]
                    failed += [queued for queued in waiting if queued.done.set_running_or_notify_cancel()]
                    waiting.clear()
            results = [(queued, error) for queued in failed]
        else:
            self._maintenance.after_change(name)
        for queued, result in results:
            if isinstance(result, Exception):
                queued.done.set_exception(result)
            else:
                queued.done.set_result(result)
