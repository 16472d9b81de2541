"""A model tunes itself again as it grows.

A worker looks only at the models that it was asked about lately, and tunes one at a time in a job. The job
builds a candidate without some of the newest examples, which then judge it against the live model. Nothing
is stored but the last step, so a job that is killed changes nothing.
"""

import logging
import threading
import time
from functools import partial
from typing import TYPE_CHECKING, Any

from bayeskeep.arrays.compiled import I64
from bayeskeep.errors import BayeskeepError, Conflict
from bayeskeep.model import entries
from bayeskeep.model.holdings import is_kept
from bayeskeep.model.model import Model
from bayeskeep.service.jobs.lease import Job
from bayeskeep.service.maintenance import garbage
from bayeskeep.service.registry.held import HeldEntries, not_kept
from bayeskeep.service.registry.live import Live
from bayeskeep.service.registry.transaction import changing
from bayeskeep.service.versions import activation, carrying, rebuilding
from bayeskeep.service.versions.salvaging import Recovered
from bayeskeep.store import heads, jobs
from bayeskeep.store.database import Database, Transaction
from bayeskeep.training.building import Build
from bayeskeep.training.tuning import retuning

if TYPE_CHECKING:
    from bayeskeep.service.service import Service

log = logging.getLogger(__name__)

SHARE = 0.1  # of the time, over the long run, that a worker spends on it
BURST = 300  # seconds that it may save up, so that one model which grows quickly is not kept waiting
_WAITING = 1000  # models. Any other is noticed again when it is next used
_NOT_WANTED = Conflict("the model no longer needs this job, which changed nothing", "interrupted")


def is_wanted(live: Live) -> bool:
    """A model that equals a version stays as it is, and so does one whose whole spec was given."""
    model, head = live.model, live.head
    if heads.parent_of(head.name) or head.versions.frozen_as or (model.named is None and model.tuned_on):
        return False
    return _is_allowed(live) and retuning.is_due(model, head.maintenance.retuned_at) and not not_kept(model)


def _is_allowed(live: Live) -> bool:
    return live.policy.retune and live.policy.learning and live.policy.keep_examples


class Allowance:
    """The seconds that may be spent. They accrue at `SHARE`, up to `BURST`."""

    def __init__(self) -> None:
        self._empty_at = -float("inf")

    def wait(self, now: float) -> float:
        """How long it is until there are some."""
        return max(self._empty_at - now, 0)

    def spend(self, start: float, end: float) -> None:
        self._empty_at = max(self._empty_at, start - BURST / SHARE) + (end - start) / SHARE


class Retuner:
    def __init__(self, service: "Service") -> None:
        self._service, self._allowance = service, Allowance()
        self._waiting: dict[str, None] = {}  # the first to be noticed comes first
        self._closed, self._thread = threading.Event(), threading.Thread()

    def close(self) -> None:
        self._closed.set()
        while self._thread.is_alive():
            self._service.jobs.stop_retuning()
            self._thread.join(0.1)

    def consider(self, live: Live) -> None:
        """Only one thread may call it."""
        if len(self._waiting) < _WAITING and is_wanted(live):
            self._waiting[live.name] = None
        if self._waiting and not self._thread.is_alive():
            self._thread = threading.Thread(target=self._work, name="bayeskeep-retuner", daemon=True)
            self._thread.start()

    def run(self, name: str) -> dict[str, Any] | None:
        """Tune a model now, if it needs that and has no other job. Gives the job's result."""
        service = self._service
        live = service.registry.live(name)
        with service.store.read() as tx:
            if not is_wanted(live) or _open_jobs(tx, name):
                return None
        try:
            return service.jobs.run(name, "retune", partial(retune, name=name))
        except BayeskeepError as error:
            if not (isinstance(error, Conflict) and error.code == "interrupted"):  # it would fail again
                with garbage.head_of(service.registry, name) as (_, head):
                    head.maintenance.retuned_at = live.model.counts.total_examples * head.alive
            raise

    def _work(self) -> None:
        while self._waiting and not self._closed.wait(self._allowance.wait(time.monotonic())):
            if not self._service.jobs.is_idle:
                self._closed.wait(1)
                continue
            name, start = [*self._waiting][0], time.monotonic()  # noqa: RUF015 (another thread adds to it)
            try:
                self.run(name)
            except BayeskeepError as error:
                log.info("a model did not tune itself", extra={"model": name, "code": error.code})
            del self._waiting[name]
            self._allowance.spend(start, time.monotonic())


def retune(service: "Service", job: Job, name: str) -> dict[str, Any]:
    """The job. Lessons that come meanwhile are carried over."""
    with service.store.read() as tx:
        if _open_jobs(tx, name)[:1] != [job.id]:  # another worker was first
            raise _NOT_WANTED
    old, live = rebuilding.snapshot(service, job, name)
    if live is None or not is_wanted(service.registry.live(name)):
        raise _NOT_WANTED
    with service.registry.lock(name):
        without = live.copy()
    build = rebuilding.build_for(service, job, old, live, {})
    model, scale, notes = job.compute(lambda: _candidate(service.store, name, old, without, build))
    with changing(service.registry, name) as change:
        head = change.head
        if head.versions.activated != old.activated or not _is_allowed(change.live):
            raise _NOT_WANTED
        job.commit(change)
        head.maintenance.retuned_at = old.holdings.count(is_kept) * (model is None)
        if model:
            activation.replace_live(change, model, scale)
            head.maintenance.retuned_time = int(time.time())
    service.maintenance.after_change(name)
    return {"model": name, "replaced": bool(model), "examples": old.holdings.count(is_kept), "notes": notes}


def _candidate(
    store: Database, name: str, old: Recovered, live: Model, build: Build
) -> tuple[Model | None, float | None, list[str]]:
    """A model of all the examples, or None if it would be worse; its margins' scale; and notes.

    `live` is a copy, and is used up.
    """
    keys = _held_back(old, live)
    rest = old.holdings.copy()
    rest.release(keys.tolist())
    model, choice, lost = rebuilding.rebuilt(store, name, old._replace(holdings=rest), build)
    if lost:
        raise Conflict(f"{lost:,} examples of model {name!r} are damaged in the store", "example_damaged")
    with store.read() as tx:
        unseen = HeldEntries(tx, name, live.holdings).at(keys)
    live.apply(entries.removal(live, unseen))
    examples = [*rebuilding.Kept(store, name, old.holdings, keys).examples()]
    no_worse, scale = retuning.compare(model, live, examples)
    if not no_worse:
        return None, None, ["the live model stays: it did better on examples that neither had learned"]
    model.known_vectors = build.vectors
    with store.copying() as tx:
        source = carrying.Source(old.spec, old.holdings, keys, 0, (), ())
        model = carrying.carry(tx, name, source, model, rebuilt=True, afresh=True)
    model.known_vectors = None
    model.note_tuning()
    return model, scale, choice.notes


def _held_back(old: Recovered, live: Model) -> I64:
    keys = old.holdings.keys(is_kept)
    return keys[retuning.held_back(len(keys), live.tuned_on)]


def _open_jobs(tx: Transaction, name: str) -> list[str]:
    """Their ids, the oldest first."""
    found = (each for each in jobs.listed(tx, 100, name) if jobs.is_open(each) and not jobs.is_silent(each))
    return [id for _, id in sorted((each["created"], each["job"]) for each in found)]
