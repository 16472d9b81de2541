"""The service: a store, this process's copies of its models, and what can be done with them."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from bayeskeep import budget, limits
from bayeskeep.config import Config
from bayeskeep.errors import Damaged, Invalid, NotFound, Unavailable
from bayeskeep.model.neighbours import Neighbour
from bayeskeep.model.tenant import TenantModel
from bayeskeep.service.examples import erasing, similar
from bayeskeep.service.examples.listing import Examples
from bayeskeep.service.jobs.runner import Jobs
from bayeskeep.service.keys import EVERY_MODEL, Keys
from bayeskeep.service.lessons.queue import LessonQueues
from bayeskeep.service.lessons.requests import Lesson, Request, Result, Unlearning
from bayeskeep.service.lessons.unlearning import find_rewritten
from bayeskeep.service.maintenance import chores, scheduler
from bayeskeep.service.maintenance.health import Health
from bayeskeep.service.models import describing
from bayeskeep.service.models.encoders import Encoders
from bayeskeep.service.models.models import Models
from bayeskeep.service.registry.follower import Follower
from bayeskeep.service.registry.live import Live
from bayeskeep.service.registry.live import Target as Target
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import stored_name, tenant_of, unborn
from bayeskeep.service.versions import imports
from bayeskeep.service.versions.catalog import Versions
from bayeskeep.service.versions.retuning import Retuner
from bayeskeep.store import heads
from bayeskeep.store.schema import open_store

log = logging.getLogger(__name__)

FOLLOW_EVERY = 0.2  # seconds: well inside the second in which replicas promise to follow
_WORTH_RETURNING = 64 << 20  # bytes of models that have left memory
_DUE_EVERY, _REMEMBER_EVERY, _EXPIRE_EVERY = 2, 60, 600


class Service:
    """Its methods block. `AsyncService` offers them to an event loop."""

    def __init__(self, config: Config) -> None:
        self.config, self.store = config, open_store(config.store)
        self.registry, self.health = Registry(self.store, config.model_memory * 10**6), Health(self.store)
        self.keys, self.encoders = Keys(self.store, config), Encoders(self.registry)
        self.maintenance = scheduler.Maintenance(self.registry)
        self.models = Models(self.registry, self.maintenance, config)
        self.versions = Versions(self.registry, self.maintenance)
        self.examples, self.queues = Examples(self.registry), LessonQueues(self.registry, self.maintenance)
        self.jobs = Jobs(self)
        self.retuner = Retuner(self)
        self.serves = False  # it has been started, as a server's is and a command's is not
        self.models_in_store = 0  # as the follower last found it
        self._follower, self._stopping = Follower(self.registry), threading.Event()
        self._thread = threading.Thread(target=self._follow, name="bayeskeep-follower", daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.retuner.close()
        self.jobs.close(finish=self.serves)  # a command has one left only after Ctrl-C
        self.queues.close()
        if self.serves:
            self._thread.join()
            if self.health.up:
                self._follower.remember()
        for part in (self._follower, self.maintenance, self.health, self.encoders, self.store):
            part.close()

    def start(self) -> None:
        """Keep following the store, as a server does."""
        self.import_files()
        self.serves = True
        with self.store.read() as tx:
            self.models_in_store = heads.count(tx)
        self._follower.follow()
        self._follower.preload(self._stopping.is_set)
        self._thread.start()
        self.health.start()

    def import_files(self) -> None:
        imports.import_files(self.registry, self.config)

    def exists(self, name: str) -> bool:
        with self.store.read() as tx:
            return heads.is_alive(tx, name)

    def live(self, name: str, tenant: str | None = None) -> Live:
        """As the store has it now; or, with the store out of reach, as it last was."""
        parent = self._current(name)
        if tenant is None:
            return parent
        live = self._tenant(parent, tenant) or unborn(parent, tenant)
        if isinstance(live.model, TenantModel):
            live.model.refresh()
        return live

    def target(self, name: str, version: int | str | None = None, tenant: str | None = None) -> Target:
        live = self._current(name)
        if version is None or version == "live":
            return _target(live, None if tenant is None else self._tenant(live, tenant), tenant)
        if tenant is not None:
            raise Invalid("a tenant's lessons are on top of the live model: leave out `version` or `tenant`")
        number = live.number(version)
        return Target(name, number, self.registry.frozen(live, number), live.policy)

    def cached_target(
        self,
        name: str,
        version: int | str | None,
        tenant: str | None,
        moment: object,
        even_stale: bool = False,
    ) -> Target | None:
        """None if finding it would block. `moment` is the store's."""
        registry = self.registry
        resident = registry.memory.get(name) if even_stale else registry.cached(name, moment)
        if resident is None or (live := resident.live) is None or name.startswith(heads.TENANT):
            return None
        if version is None or version == "live":
            if tenant is None:
                return Target(name, None, live.model, live.policy)
            stored = stored_name(name, tenant)
            resident = registry.memory.get(stored) if even_stale else registry.cached(stored, moment)
            model = resident and resident.live and resident.live.model
            if resident is None or (
                isinstance(model, TenantModel) and not (model.parent is live.model and model.is_aligned)
            ):
                return None
            return _target(live, resident.live, tenant)
        try:
            number = live.number(version)
        except NotFound:  # another replica may have just made it
            return None
        model = registry.frozen_in_memory(live, number) if tenant is None else None
        return None if model is None else Target(name, number, model, live.policy)

    def neighbours(
        self, target: Target, found: Sequence[Neighbour], with_inputs: bool
    ) -> list[dict[str, Any]]:
        """A tenant sees only its own inputs. With the store out of reach, an explanation goes without any."""
        if with_inputs and self.health.answers:
            with suppress(Unavailable, Damaged):
                live = self.registry.loaded(stored_name(target.name, target.tenant))
                return similar.shown_neighbours(self.store, live, found)
        return similar.shown_neighbours(self.store, None, found)

    def describe(self, name: str, tenant: str | None = None) -> dict[str, Any]:
        parent = self.live(name)
        return describing.describe(parent if tenant is None else self.live(name, tenant), parent)

    def catalog(
        self,
        scopes: Sequence[str] = (EVERY_MODEL,),
        prefix: str = "",
        limit: int = limits.PAGE,
        cursor: str | None = None,
    ) -> dict[str, Any]:
        return describing.page(self.registry, scopes, prefix, limit, cursor)

    def similar(
        self, name: str, inputs: Sequence[Any], top: int, tenant: str | None = None
    ) -> dict[str, Any]:
        return similar.similar(self.store, self.examples, self.live(name, tenant), inputs, top)

    def erase(
        self, name: str, ids: Sequence[str], delete_versions: bool = False, tenant: str | None = None
    ) -> dict[str, Any]:
        return erasing.erase(self.registry, name, ids, delete_versions, tenant)

    def prepare(self, request: Request) -> None:
        """Do what a request needs that can be done before its model is locked."""
        live = self.live(request.model, request.tenant)
        request.read(live.model)
        if isinstance(request, Unlearning):
            find_rewritten(self.store, live, request)
        if isinstance(request, Lesson) and request.correct:
            request.contradicting = similar.contradicting(self.examples, live, request)

    def teach(self, request: Request) -> Result:
        self.prepare(request)
        return self.queues.submit(request).result()

    def _current(self, name: str) -> Live:
        last = None if name.startswith(heads.TENANT) else self.registry.loaded(name)
        try:
            return self._unexpired(self.registry.live(name) if last is None or self.health.answers else last)
        except Unavailable:
            if last is None:
                raise
            return last

    def _tenant(self, parent: Live, tenant: str) -> Live | None:
        last = self.registry.memory.peek(stored_name(parent.name, tenant))
        try:
            if last is None or self.health.answers:
                live = tenant_of(self.registry, parent, tenant)
                return live and self._unexpired(live)
        except Unavailable:
            if last is None:
                raise
        return last.live and last.live._replace(policy=parent.policy, tenant=tenant)  # type: ignore[no-any-return]

    def _unexpired(self, live: Live) -> Live:
        """A model that nobody was following may be late in forgetting."""
        if not (chores.has_expired(live) and self.health.up):
            return live
        self.maintenance.attempt(chores.forget, live.head.name)
        now = self.registry.loaded(live.head.name) or live
        return now._replace(policy=live.policy, tenant=live.tenant)

    def _follow(self) -> None:
        next_times = dict.fromkeys(("due", "leisure", "remember", "expire"), time.monotonic())

        def is_time(what: str, every: float) -> bool:
            if passed := time.monotonic() > next_times[what] + every:
                next_times[what] = time.monotonic()
            return passed

        more_due = False
        while not self._stopping.wait(FOLLOW_EVERY):
            try:
                with self.store.read() as tx:
                    self.keys.follow(tx)
                    self.models_in_store = heads.count(tx)
                followed = self._follower.follow()
                if is_time("leisure", _DUE_EVERY):
                    self._look_after(followed)
                self.health.heard()
                if is_time("due", _DUE_EVERY) or more_due:
                    more_due = self.maintenance.start_due()
                if is_time("remember", _REMEMBER_EVERY):
                    self.maintenance.later(self._remember, "")
                if is_time("expire", _EXPIRE_EVERY):
                    self.maintenance.later(scheduler.expire_receipts, "")
            except (Unavailable, Damaged) as error:
                self.health.lost(error)
            except Exception:
                log.exception("following the store failed")

    def _look_after(self, names: list[str]) -> None:
        """Of the models and tenants that were used lately."""
        lives = [live for name in names if (live := chores.with_policy(self.registry, name))]
        for live in lives:
            if chores.has_expired(live):
                self.maintenance.later(chores.forget, live.head.name)
            if self.config.retune:
                self.retuner.consider(live)
        for live in chores.with_most_traffic(lives):
            self.maintenance.later(chores.store_traffic, live.head.name)
        if self.registry.memory.freed > _WORTH_RETURNING:
            self.registry.memory.freed = 0
            budget.return_free_memory()

    def _remember(self, *_: object) -> None:
        self._follower.remember()


def _target(parent: Live, own: Live | None, tenant: str | None) -> Target:
    """A tenant that has no model of its own gets the shared answer."""
    return Target(parent.name, None, (own or parent).model, parent.policy, tenant)
