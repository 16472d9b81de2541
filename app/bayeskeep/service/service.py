"""The service: a store, this process's copies of its models, and what can be done with them."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

from bayeskeep.config import Config
from bayeskeep.errors import BayeskeepError, NotFound, Unavailable
from bayeskeep.model.model import Model
from bayeskeep.service import erasing, imports
from bayeskeep.service.jobs import Jobs
from bayeskeep.service.models import Models, describe
from bayeskeep.service.reading.cache import Live, ModelCache
from bayeskeep.service.records import Policy
from bayeskeep.service.versions import Versions
from bayeskeep.service.writing.planning import Lesson
from bayeskeep.service.writing.queue import Answer, Teacher
from bayeskeep.store import receipts
from bayeskeep.store.schema import open_store

log = logging.getLogger(__name__)

FOLLOW_EVERY = 0.2  # seconds: well inside the second in which replicas promise to follow
_EXPIRE_EVERY = 600


class Target(NamedTuple):
    """The model that answers a request."""

    name: str
    version: int | None
    model: Model
    policy: Policy


class Service:
    """Its methods block. `front.AsyncService` offers them to an event loop."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.store = open_store(config.store)
        self.replica = ModelCache(self.store)
        self.models, self.versions = Models(self.replica), Versions(self.replica)
        self.teacher = Teacher(self.replica)
        self.jobs = Jobs(self.store)
        self.store_is_up = True
        self._stopping = threading.Event()
        self._follower = threading.Thread(target=self._follow, name="bayeskeep-follower", daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.jobs.close()
        self.teacher.close()
        if self._follower.is_alive():
            self._follower.join()
        self.store.close()

    def start(self) -> None:
        """Load every model and keep following the store, as a server does. A command loads what it uses."""
        self.import_files()
        self._catch_up()
        self._follower.start()

    def import_files(self) -> None:
        imports.import_files(self.replica, self.config.import_dir, self.config.starters)

    def target_at_hand(self, live: Live, version: int | str | None) -> Target | None:
        """None if finding it would block."""
        name = live.head.name
        if version is None or version == "live":
            return Target(name, None, live.model, live.policy)
        try:
            number = live.number(version)
        except NotFound:  # another replica may have just made it
            return None
        model = self.replica.frozen_in_memory(name, number)
        return None if model is None else Target(name, number, model, live.policy)

    def target(self, name: str, version: int | str | None = None) -> Target:
        live = self.live(name)
        if version is None or version == "live":
            return Target(name, None, live.model, live.policy)
        number = live.number(version)
        return Target(name, number, self.replica.frozen(live, number), live.policy)

    def live(self, name: str) -> Live:
        """As the store has it now; or, with the store out of reach, as it last was."""
        try:
            if self.store_is_up or name not in self.replica.models:
                return self.replica.refreshed(name)
        except Unavailable:
            if name not in self.replica.models:
                raise
        return self.replica.models[name]

    def describe(self, name: str) -> dict[str, Any]:
        return describe(self.live(name))

    def describe_all(self) -> list[dict[str, Any]]:
        if self.store_is_up:
            with suppress(Unavailable):
                self._catch_up()
        return [describe(live) for _, live in sorted(self.replica.models.copy().items())]

    def teach(self, lesson: Lesson) -> Answer:
        return self.teacher.submit(lesson).result()

    def erase(self, name: str, ids: Sequence[str], delete_versions: bool = False) -> dict[str, Any]:
        return erasing.erase(self.replica, name, ids, delete_versions)

    def _catch_up(self) -> None:
        for name in self.replica.behind():
            with suppress(NotFound):
                live = self.replica.refreshed(name)
                for number in set(live.aliases.values()) if self.replica.has_room() else ():
                    self.replica.frozen(live, number)  # so that aliases, too, answer with the store down

    def _follow(self) -> None:
        expired = time.monotonic()
        while not self._stopping.wait(FOLLOW_EVERY):
            try:
                self._catch_up()
                if not self.store_is_up:
                    log.info("store is back")
                self.store_is_up = True
                if time.monotonic() > expired + _EXPIRE_EVERY:
                    expired = time.monotonic()
                    with self.store.write() as tx:
                        receipts.expire(tx)
            except BayeskeepError as error:
                if self.store_is_up:
                    log.warning("store is out of reach", extra={"reason": str(error)})
                self.store_is_up = False
            except Exception:
                log.exception("following the store failed")
