"""The service: a store, this process's copies of its models, and what can be done with them."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from bayeskeep.config import Config
from bayeskeep.errors import BayeskeepError, Damaged, Invalid, NotFound, Unavailable
from bayeskeep.features.encoding.loading import runtime_of
from bayeskeep.model.neighbours import Neighbour
from bayeskeep.service import erasing, imports, tenants
from bayeskeep.service.describing import describe
from bayeskeep.service.encoders import Encoders
from bayeskeep.service.examples import Examples
from bayeskeep.service.health import Health
from bayeskeep.service.jobs import Jobs
from bayeskeep.service.models import Models
from bayeskeep.service.reading import neighbours
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.reading.live import Live
from bayeskeep.service.reading.live import Target as Target
from bayeskeep.service.records import Carry
from bayeskeep.service.versions import Versions
from bayeskeep.service.writing import tidying
from bayeskeep.service.writing.lessons import Request, Result
from bayeskeep.service.writing.queue import LessonQueues
from bayeskeep.service.writing.upkeep import Upkeep, forget, has_expired
from bayeskeep.store import heads, receipts
from bayeskeep.store.schema import open_store

log = logging.getLogger(__name__)

FOLLOW_EVERY = 0.2  # seconds: well inside the second in which replicas promise to follow
_TIDY_EVERY, _EXPIRE_EVERY = 2, 600


class Service:
    """Its methods block. `AsyncService` offers them to an event loop."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.store = open_store(config.store)
        self.cache, self.health = ModelCache(self.store), Health(self.store)
        self.encoders = Encoders(self.store)
        self.upkeep = Upkeep(self.cache)
        self.models, self.versions = (
            Models(self.cache, self.upkeep, config),
            Versions(self.cache, self.upkeep),
        )
        self.examples, self.tenants = Examples(self.cache), tenants.Tenants(self.cache)
        self.queues = LessonQueues(self.cache, self.upkeep)
        self.jobs = Jobs(self.cache, config)
        self._stopping = threading.Event()
        self._follower = threading.Thread(target=self._follow, name="bayeskeep-follower", daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.jobs.close()
        self.queues.close()
        if self._follower.is_alive():
            self._follower.join()
        self.upkeep.close()
        self.health.close()
        self.encoders.close()
        self.store.close()

    def start(self) -> None:
        """Load every model and keep following the store, as a server does. A command loads what it uses."""
        self.import_files()
        self._catch_up()
        for name, live in self.cache.models.copy().items():
            if has_expired(live):
                self.upkeep.attempt(forget, name)
            try:
                if live.model.spec.encoder:
                    runtime_of(live.model.spec.encoder)
            except BayeskeepError as error:
                log.warning("a model cannot read new inputs", extra={"model": name, "reason": str(error)})
        self._follower.start()
        self.health.start()

    def import_files(self) -> None:
        imports.import_files(self.cache, self.config.import_dir, self.config.starters)

    def target_at_hand(
        self, live: Live, version: int | str | None, tenant: str | None = None
    ) -> Target | None:
        """None if finding it would block."""
        name = live.head.name
        if version is None or version == "live":
            found = live if tenant is None else self.cache.tenants.at_hand(live, tenant)
            return found and Target(name, None, found.model, live.policy)
        if tenant is not None:
            return None
        try:
            number = live.number(version)
        except NotFound:  # another replica may have just made it
            return None
        model = self.cache.frozen_in_memory(live, number)
        return None if model is None else Target(name, number, model, live.policy)

    def target(self, name: str, version: int | str | None = None, tenant: str | None = None) -> Target:
        live = self.live(name)
        if version is None or version == "live":
            return Target(name, None, self.cache.as_tenant(live, tenant).model, live.policy)
        if tenant is not None:
            raise Invalid("a tenant's lessons are on top of the live model: leave out `version` or `tenant`")
        number = live.number(version)
        return Target(name, number, self.cache.frozen(live, number), live.policy)

    def candidate(self, name: str, version: int | str | None, carry: Carry | None = None) -> Target:
        """What would be live if this version were activated now."""
        live = self.live(name)
        if version is None or version == "live":
            return Target(name, None, live.model, live.policy)
        return self.versions.candidate(live, live.number(version), carry)

    def live(self, name: str) -> Live:
        """As the store has it now; or, with the store out of reach, as it last was."""
        last = self.cache.models.get(name)
        try:
            live = self.cache.refreshed(name) if last is None or self.health.answers else last
        except Unavailable:
            if last is None:
                raise
            return last
        if not self._follower.is_alive() and has_expired(live):  # no server does it for a command
            self.upkeep.attempt(forget, name)
            return self.cache.refreshed(name)
        return live

    def describe(self, name: str) -> dict[str, Any]:
        return describe(self.live(name))

    def describe_all(self) -> list[dict[str, Any]]:
        """Those that are in service. `damaged` has the rest."""
        if self.health.answers:
            with suppress(Unavailable):
                self._catch_up(wait=True)
        return [describe(live) for _, live in sorted(self.cache.models.copy().items())]

    def damaged(self) -> list[dict[str, str]]:
        found = sorted(self.cache.damaged.copy().items())
        return [{"name": name, "error": str(each.error), "code": each.error.code} for name, each in found]

    def neighbours(self, name: str, found: Sequence[Neighbour], with_inputs: bool) -> list[dict[str, Any]]:
        """With the store out of reach, an explanation goes without their inputs."""
        if with_inputs and self.health.answers and (live := self.cache.models.get(name)):
            with suppress(Unavailable, Damaged):
                return neighbours.shown(self.store, live, found)
        return neighbours.shown(self.store, None, found)

    def teach(self, request: Request) -> Result:
        request.read(self.target(request.model, None, request.tenant).model)
        return self.queues.submit(request).result()

    def erase(
        self, name: str, ids: Sequence[str], delete_versions: bool = False, tenant: str | None = None
    ) -> dict[str, Any]:
        if tenant is not None:
            return erasing.erase_for_tenant(self.cache, name, tenant, ids)
        return erasing.erase(self.cache, name, ids, delete_versions)

    def _catch_up(self, wait: bool = False) -> None:
        """One model's damage, or a long change to it, holds up no other."""
        for name in self.cache.behind():
            try:
                live = self.cache.refreshed(name, wait)
                for number in set(live.aliases.values()) if self.cache.has_room() else ():
                    self.cache.frozen(live, live.number(number))  # so that aliases answer with the store down
            except (NotFound, Damaged):
                continue
            except Unavailable as error:
                if error.code != "overloaded":
                    raise

    def _follow(self) -> None:
        tidied = expired = time.monotonic()
        while not self._stopping.wait(FOLLOW_EVERY):
            try:
                self._catch_up()
                if not self.health.readable:
                    log.info("store is back")
                self.health.readable = True
                for name, live in self.cache.models.copy().items():
                    if has_expired(live):
                        self.upkeep.later(forget, name)
                if time.monotonic() > tidied + _TIDY_EVERY:
                    tidied = time.monotonic()
                    with self.store.read() as tx:
                        for name in heads.due(tx, time.time() - _TIDY_EVERY):  # whoever changed it goes first
                            self.upkeep.later(tidying.tidy, name)
                    for name, live in self.cache.models.copy().items():
                        if live.policy.forget_after_days:
                            self.upkeep.later(tenants.forget, name)
                if time.monotonic() > expired + _EXPIRE_EVERY:
                    expired = time.monotonic()
                    self.upkeep.later(_expire_receipts, "")
            except (Unavailable, Damaged) as error:
                if self.health.readable:
                    log.warning("store is out of reach", extra={"reason": str(error)})
                self.health.readable = False
            except Exception:
                log.exception("following the store failed")


def _expire_receipts(cache: ModelCache, name: str) -> None:
    with cache.store.write() as tx:
        receipts.expire(tx)
