"""The one thread that writes lessons. Those that arrive together share a commit."""

import logging
import queue
import threading
from collections import deque
from concurrent.futures import Future
from typing import Any, NamedTuple

from bayeskeep import limits
from bayeskeep.errors import BayeskeepError, Unavailable
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.writing import planning, upkeep
from bayeskeep.service.writing.planning import Lesson
from bayeskeep.service.writing.transaction import ModelTransaction, editing
from bayeskeep.store import files, ledger, receipts

log = logging.getLogger(__name__)
Answer = dict[str, Any]

_GROUP = 256  # lessons in one commit: more would only keep the first waiting


class Job(NamedTuple):
    lesson: Lesson
    done: "Future[Answer]"


class Teacher:
    def __init__(self, replica: ModelCache) -> None:
        self._replica = replica
        self._queue: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="bayeskeep-teacher", daemon=True)
        self._thread.start()

    def submit(self, lesson: Lesson) -> "Future[Answer]":
        """The answer comes once the lesson is on disk and in this worker's memory."""
        if self._closed or self._queue.qsize() >= limits.WAITING_LESSONS:
            raise Unavailable(
                "too many lessons are waiting for the store: send this one again shortly", "overloaded"
            )
        job = Job(lesson, Future())
        self._queue.put(job)
        return job.done

    def close(self) -> None:
        """Finish the lessons that were accepted."""
        self._closed = True
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            arrived = [self._queue.get()]
            arrived += [self._queue.get() for _ in range(min(self._queue.qsize(), _GROUP - 1))]
            by_model: dict[str, deque[Job]] = {}
            for job in arrived:
                if job is not None and job.done.set_running_or_notify_cancel():
                    by_model.setdefault(job.lesson.model, deque()).append(job)
            for name, jobs in by_model.items():
                self._teach(name, jobs)
            if any(job is None for job in arrived):
                return
            del arrived, by_model

    def _teach(self, name: str, jobs: deque[Job]) -> None:
        if live := self._replica.models.get(name):
            for job in jobs:
                try:
                    job.lesson.parts(live.model)
                except Exception:  # raised again, and reported, under the lock
                    continue
        while jobs:
            results: list[tuple[Job, Answer | Exception]] = []
            try:
                with editing(self._replica, name) as edit:
                    _fill(edit, jobs, results)
            except Exception as error:  # nothing was applied, and each caller hears why
                results = [(job, error) for job in [*(job for job, _ in results), *jobs]]
                jobs.clear()
            else:
                self._attempt(upkeep.evict, name)
                results = [(job, self._reviewed(job.lesson, result)) for job, result in results]
            for job, result in results:
                if isinstance(result, Exception):
                    job.done.set_exception(result)
                else:
                    job.done.set_result(result)
        self._attempt(upkeep.checkpoint, name)

    def _reviewed(self, lesson: Lesson, result: Answer | Exception) -> Answer | Exception:
        live = self._replica.models.get(lesson.model)
        if live is None or isinstance(result, Exception):
            return result
        try:
            return result | planning.review(live, lesson)
        except BayeskeepError:  # the model was replaced meanwhile, and the lesson stands without a review
            return result

    def _attempt(self, chore: Any, name: str) -> None:
        """The lessons are safe whatever happens here, and the next lesson tries again."""
        try:
            chore(self._replica, name)
        except BayeskeepError as error:
            log.warning("upkeep put off", extra={"model": name, "reason": str(error)})
        except Exception:
            log.exception("upkeep failed", extra={"model": name})


def _fill(edit: ModelTransaction, jobs: deque[Job], results: list[tuple[Job, Answer | Exception]]) -> None:
    """Move jobs into this commit until one must wait for the next."""
    while jobs:
        lesson = jobs[0].lesson
        try:
            if lesson.retry and (earlier := receipts.find(edit.tx, lesson.retry)):
                results.append((jobs.popleft(), earlier))
                continue
            plan = planning.plan(edit, lesson)
        except planning.MustGoFirst:
            return
        except BayeskeepError as error:
            results.append((jobs.popleft(), error))
            continue
        if plan.change:
            edit.append(plan.change)
            edit.head.lessons += 1
        if plan.entries:
            entries = [entry._replace(revision=edit.head.revision) for entry in plan.entries]
            ledger.add(edit.tx, edit.head, files.LIVE, entries)
        answer = {"model": lesson.model, "revision": edit.head.revision, **plan.answer}
        if lesson.retry:
            receipts.keep(edit.tx, lesson.retry, answer)
        results.append((jobs.popleft(), answer))
        if plan.last:
            return
