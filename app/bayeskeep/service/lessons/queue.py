"""A queue of lessons for each model or tenant. Those that arrive together share a commit."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from bayeskeep import limits
from bayeskeep.errors import BayeskeepError, Unavailable
from bayeskeep.service.lessons import commit
from bayeskeep.service.lessons.requests import Request, Result
from bayeskeep.service.maintenance.scheduler import Maintenance
from bayeskeep.service.records import is_name
from bayeskeep.service.registry.live import no_such_model
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import changing, stored_name

_GROUP = 256  # lessons in one commit: more would only keep the first waiting
_REGROUPING = 0.01  # seconds
_WRITERS = limits.CONNECTIONS // 2  # models that are written at once, each over a connection of its own


class Queued(NamedTuple):
    request: Request
    done: "Future[Result]"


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
            self._lock.notify_all()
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
        group = [queued for queued in taken if queued.done.set_running_or_notify_cancel()]
        try:
            self._commit_all(name, group)
        finally:
            with self._lock:
                if waiting:
                    # Those just answered mostly send more at once. A commit for the few would hold them up.
                    self._lock.wait_for(lambda: len(waiting) >= len(taken), _REGROUPING)
                    self._writers.submit(self._run, name)
                else:
                    del self._queues[name]
                    self._lock.notify_all()

    def _commit_all(self, name: str, group: list[Queued]) -> None:
        """Answers every request: with its result, or with why nothing of it was applied."""
        try:
            for batch in self._batches(name, group):
                if len(batch) == 1 or not self._commit(name, batch):
                    for queued in batch:
                        self._commit(name, [queued])
        except Unavailable as error:  # those behind have waited as long, and would fare no better
            with self._lock:
                waiting = self._queues[name]
                group += [queued for queued in waiting if queued.done.set_running_or_notify_cancel()]
                waiting.clear()
            for queued in group:
                if not queued.done.done():
                    queued.done.set_exception(error)

    def _batches(self, name: str, group: list[Queued]) -> Iterator[list[Queued]]:
        """Runs of lessons that can be joined, each judged by the model as the runs before have left it."""
        start = 0
        while start < len(group):
            live, end = self._registry.loaded(name), start + 1
            if live and (shape := commit.shape_of(live.model, group[start].request)):
                while end < len(group) and commit.shape_of(live.model, group[end].request) == shape:
                    end += 1
            yield group[start:end]
            start = end

    def _commit(self, name: str, batch: list[Queued]) -> bool:
        """False if the requests could not be committed together, and so have no answer yet."""
        first, requests = batch[0].request, [queued.request for queued in batch]
        whole = commit.joined(requests) if batch[1:] else None
        try:
            if live := self._registry.loaded(name):
                with suppress(BayeskeepError):  # it is raised again under the lock
                    (whole or first).read(live.model)
            with changing(self._registry, first.model, first.tenant) as change:
                results = (
                    commit.carry_out_together(change, requests, whole)
                    if whole
                    else [commit.carry_out(change, first)]
                )
        except Unavailable:
            raise
        except Exception as error:
            for queued in batch:
                queued.done.set_exception(error)
            return True
        self._maintenance.after_change(name)
        for queued, result in zip(batch, results, strict=False):
            queued.done.set_result(result)
        return bool(results)
