"""A queue for each model, whose thread writes its lessons. Those that arrive together share a commit."""

import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from bayeskeep import limits
from bayeskeep.errors import Unavailable
from bayeskeep.model.model import Model
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.writing.commit import Commit
from bayeskeep.service.writing.lessons import Lesson, Request, Result
from bayeskeep.service.writing.transaction import changing
from bayeskeep.service.writing.upkeep import Upkeep

_GROUP = 256  # lessons in one commit: more would only keep the first waiting
_LINGER = 2.0  # seconds that a thread waits for its model's next lesson
_WRITERS = 32  # models that are written at once, each over a connection of its own


class Queued(NamedTuple):
    request: Request
    done: "Future[Result]"


class _Queue(NamedTuple):
    waiting: deque[Queued]
    arrived: threading.Condition
    thread: threading.Thread


def _read(model: Model, requests: list[Request]) -> None:
    """Before the model is locked. Any fault is raised again, and reported, under the lock."""
    with suppress(Exception):
        Lesson.read_together(model, requests)
    for request in requests:
        with suppress(Exception):
            request.read(model)


class LessonQueues:
    def __init__(self, cache: ModelCache, upkeep: Upkeep) -> None:
        self._cache, self._upkeep = cache, upkeep
        self._queues: dict[str, _Queue] = {}
        self._lock = threading.Lock()
        self._writers = threading.Semaphore(_WRITERS)
        self._closed = False

    def submit(self, request: Request) -> "Future[Result]":
        """The result comes once the request is on disk and in this worker's memory."""
        name, queued = request.model, Queued(request, Future())
        with self._lock:
            queue = self._queues.get(name)
            if self._closed or (queue and len(queue.waiting) >= limits.WAITING_LESSONS):
                raise Unavailable(
                    "too many lessons are waiting for the store: send this one again shortly", "overloaded"
                )
            if queue is None:
                thread = threading.Thread(target=self._run, args=[name], name="bayeskeep-queue", daemon=True)
                thread.start()
                queue = self._queues[name] = _Queue(deque(), threading.Condition(self._lock), thread)
            queue.waiting.append(queued)
            queue.arrived.notify()
        return queued.done

    def close(self) -> None:
        """Finish the lessons that were accepted."""
        with self._lock:
            self._closed, queues = True, list(self._queues.values())
            for queue in queues:
                queue.arrived.notify()
        for queue in queues:
            queue.thread.join()

    def _run(self, name: str) -> None:
        while (group := self._next_group(name)) is not None:
            if live := self._cache.models.get(name):
                _read(live.model, [each.request for each in group if each.request.tenant is None])
            while group:
                with self._writers:
                    self._commit(name, group)

    def _next_group(self, name: str) -> deque[Queued] | None:
        with self._lock:
            waiting, arrived, _ = self._queues[name]
            if not waiting and not self._closed:
                arrived.wait(_LINGER)
            if not waiting:
                del self._queues[name]
                return None
            taken = [waiting.popleft() for _ in range(min(len(waiting), _GROUP))]
        return deque(queued for queued in taken if queued.done.set_running_or_notify_cancel())

    def _commit(self, name: str, group: deque[Queued]) -> None:
        """Takes at least one request from the group, and answers all that it takes."""
        results: list[tuple[Queued, Result | Exception]] = []
        try:
            with changing(self._cache, name) as change:
                commit = Commit(change, self._cache.tenants)
                while group and (result := commit.take(group[0].request)) is not None:
                    results.append((group.popleft(), result))
        except Exception as error:  # nothing was applied, and each caller hears why
            failed = [*(queued for queued, _ in results), *group]
            group.clear()
            if isinstance(error, Unavailable):  # those behind have waited as long, and would fare no better
                with self._lock:
                    waiting = self._queues[name].waiting
                    failed += [queued for queued in waiting if queued.done.set_running_or_notify_cancel()]
                    waiting.clear()
            results = [(queued, error) for queued in failed]
        else:
            self._upkeep.after_change(name)
        for queued, result in results:
            if isinstance(result, Exception):
                queued.done.set_exception(result)
            else:
                queued.done.set_result(result)
