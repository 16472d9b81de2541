"""The one owner of what this process has loaded. Models are read when they are asked for, and catch up."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from bayeskeep import limits
from bayeskeep.errors import Damaged, NotFound, Unavailable
from bayeskeep.model.holdings import Holdings
from bayeskeep.model.model import Model
from bayeskeep.model.tenant import TenantModel
from bayeskeep.service.records import Policy, is_name
from bayeskeep.service.registry.live import Catalog, Live, damaged_model, damaged_version, no_such_model
from bayeskeep.service.registry.memory import Memory
from bayeskeep.store import files, heads, journal, models, versions
from bayeskeep.store.database import Database, Transaction
from bayeskeep.store.heads import Head

log = logging.getLogger(__name__)

_HISTORY = 4096  # revisions
_RETRY_DAMAGED = 5  # seconds
_FRESH = 0.6  # seconds. With the follower's own delay, replicas then follow within one
_RESIDENT_BYTES = 4000  # for a head, a policy and a list of versions
_PEEK = f"SELECT {heads.STAMP} FROM heads WHERE name = ?"


@dataclass(slots=True)
class Resident:
    """A model in memory; or the knowledge that a tenant has none of its own."""

    stamp: bytes
    live: Live | None
    checked: float  # when it was last known to be current
    asked: float = 0.0  # when a request last wanted it
    moment: object = None  # of the store, at which it was current


class Damage(NamedTuple):
    error: Damaged
    stamp: bytes
    found: float


class Registry:
    def __init__(self, store: Database, memory: int = 2**62, quiet: bool = False) -> None:
        self.store, self.memory, self._quiet = store, Memory(memory), quiet
        self.damaged: dict[str, Damage] = {}  # of those that were asked for
        # The stamp that this process is committing. Nobody has been told of it yet, so readers need not wait.
        self.committing: dict[str, bytes] = {}
        self.followed: float | None = None  # when a follower last heard from the store
        self._locks: WeakValueDictionary[str, Any] = WeakValueDictionary()
        self._naming = threading.Lock()

    @contextmanager
    def lock(self, name: str, seconds: float = 6 * limits.LOCK_SECONDS) -> Iterator[None]:
        """Held by the one thread that may load or change this copy of a model."""
        with self._naming:
            lock = self._locks.setdefault(name, threading.Lock())
        if not lock.acquire(timeout=seconds):
            raise Unavailable("the model is busy: send this again shortly", "overloaded")
        try:
            yield
        finally:
            lock.release()

    # Live models and tenants

    def loaded(self, name: str) -> Live | None:
        """As this process last had it."""
        resident: Resident | None = self.memory.peek(name)
        return resident.live if resident else None

    def cached(self, name: str, moment: object) -> Resident | None:
        """If it is known to be current without a wait.

        `moment` is the store's, taken after the request came.
        """
        resident: Resident | None = self.memory.get(name)
        if resident is None:
            return None
        resident.asked = self.followed or 0.0
        if moment is None:
            return resident if self.followed and resident.checked > self.followed - _FRESH else None
        if resident.moment != moment and (rows := self.store.peek(_PEEK, name)) is not None:
            stamp = rows[0][0] if rows else b""
            if stamp != resident.stamp:
                return resident if stamp == self.committing.get(name) else None
            resident.moment = moment
        return resident

    def live(self, name: str) -> Live:
        """The model as the store has it now."""
        live = self.refreshed(name) if is_name(name) else None
        if live is None:
            raise no_such_model(name)
        return live

    def refreshed(self, name: str, parent: Live | None = None) -> Live | None:
        """A model, or with its `parent` a tenant, by its stored name. None if the store has none."""
        now = time.monotonic()
        with self.store.read() as tx:
            stamp = heads.stamp(tx, name)
        resident, damage = self._resident(name, parent), self.damaged.get(name)
        if damage and damage.stamp == stamp and now < damage.found + _RETRY_DAMAGED:
            raise Damaged(str(damage.error), damage.error.code)
        if resident and stamp in (resident.stamp, self.committing.get(name)):
            resident.checked = now
            return resident.live
        with self.lock(name), self.store.read() as tx:
            return self.catch_up(tx, name, parent)[1]

    def catch_up(self, tx: Transaction, name: str, parent: Live | None = None) -> tuple[Head, Live | None]:
        """Call it under the model's lock. What it gives has been proved to continue the store's history."""
        resident = self._resident(name, parent)
        live = resident.live if resident else None
        try:
            if live is not None and live.head.stamp == heads.stamp(tx, name):
                return live.head, live
            head = heads.read(tx, name)
            if not head.alive or (parent and head.family.born != parent.head.family.born):
                if live is not None and head.revision <= live.head.revision:
                    self._report_loss(tx, live, head)
                return head, self.install(head, None, Catalog(name, {}, {}), [])
            model, chains = (live and self._continued(tx, live, head)) or _loaded(tx, head, parent)
        except Damaged as error:
            raise self._contain(tx, name, error) from error
        if live and live.head.versions.catalog == head.versions.catalog:
            return head, self.install(head, model, live.catalog, chains)
        rows = versions.listed(tx, name) if head.last_version else []
        return head, self.install(head, model, Catalog.of(name, rows), chains)

    def install(self, head: Head, model: Model | None, catalog: Catalog, chains: list[int]) -> Live | None:
        name, parent, now = head.name, heads.parent_of(head.name), time.monotonic()
        before: Resident | None = self.memory.peek(name)
        old = before.live if before else None
        self.damaged.pop(name, None)
        if old is not None and old.model is not model:
            self.memory.drop_owned(name)
        if model is None:
            if parent:
                self.memory.put(name, Resident(head.stamp, None, now), _RESIDENT_BYTES // 4, parent)
            else:
                self.memory.drop(name)
            return None
        if old is not None and old.model is model:
            policy = old.policy if old.head.policy == head.policy else Policy.parse(head.policy)
            live = old._replace(head=head, policy=policy, catalog=catalog)
        else:
            model.prepare()
            history = deque([head.journal.checkpoint_chain], _HISTORY)
            live = Live(head, model, Policy.parse(head.policy), catalog, history)
        live.history.extend(chains)
        resident = Resident(head.stamp, live, now, before.asked if before else 0.0)
        self.memory.put(name, resident, _RESIDENT_BYTES + model.memory, parent)
        return live

    # Versions

    def frozen_in_memory(self, live: Live, number: int) -> Model | None:
        return self.memory.get((live.name, live.catalog.rows[number].file))  # type: ignore[no-any-return]

    def frozen(self, live: Live, number: int) -> Model:
        """It can only predict."""
        name, row = live.name, live.catalog.rows[number]
        with self.lock(f"{name}@{number}"):
            model = self.frozen_in_memory(live, number)
            if model is None:
                with self.reading_version(live, number) as tx:
                    model = models.get(tx, name, row.file, None, "its file")
                model.revision = live.versions[number].revision
                model.prepare()
                self.memory.put((name, row.file), model, model.memory, name)
        return model

    def frozen_holdings(self, live: Live, number: int) -> Holdings:
        key = live.name, live.catalog.rows[number].sidecar
        holdings: Holdings | None = self.memory.get(key)
        if holdings is None:
            with self.reading_version(live, number) as tx:
                holdings = models.get_sidecar(tx, *key, "its file").holdings
            self.memory.put(
                key, holdings, _RESIDENT_BYTES + 12 * holdings.count(lambda held: True), live.name
            )
        return holdings

    def frozen_bytes(self, live: Live, number: int) -> bytes:
        with self.reading_version(live, number) as tx:
            return files.get(tx, live.name, live.catalog.rows[number].file, "its file")

    @contextmanager
    def reading_version(self, live: Live, number: int) -> Iterator[Transaction]:
        with self.store.read() as tx:
            try:
                yield tx
            except Damaged as error:
                now = {row.version: row.file for row in versions.listed(tx, live.name)}
                if number not in now:
                    raise NotFound(
                        f"version {number} of model {live.name!r} has been deleted", "version_not_found"
                    ) from None
                if now[number] != live.catalog.rows[number].file:
                    raise Unavailable("an erasure has just changed it: ask again", "overloaded") from None
                raise damaged_version(live.name, number, error) from None

    def _resident(self, name: str, parent: Live | None) -> Resident | None:
        """A tenant that was loaded over another copy of its parent is of no use."""
        resident: Resident | None = self.memory.get(name)
        model = resident and resident.live and resident.live.model
        return (
            None
            if parent and isinstance(model, TenantModel) and model.parent is not parent.model
            else resident
        )

    def _continued(self, tx: Transaction, live: Live, head: Head) -> tuple[Model, list[int]] | None:
        """Our copy brought up to date; or None if the store's history does not go on from it."""
        mine, chain = live.head.revision, live.head.journal.chain
        if head.revision > mine:
            if head.journal.origin != live.head.journal.origin:
                return None
            links = journal.between(tx, head.name, mine, head.revision)
            first = next(links, None)
            if first and first.before == chain:
                return live.model, models.replay(live.model, [first, *links], chain, head)
            if first is None or first.revision > mine + 1:  # a checkpoint has taken the changes that we lack
                return None
        elif (head.revision, head.journal.chain) == (mine, chain):
            return live.model, []
        self._report_loss(tx, live, head)
        return None

    def _report_loss(self, tx: Transaction, live: Live, head: Head) -> None:
        known, mine, state = set(live.history), live.head.revision, head.journal
        shared = [state.checkpoint] if state.checkpoint_chain in known else []
        with suppress(Damaged):
            links = journal.between(tx, head.name, state.checkpoint, min(head.revision, mine))
            shared += [link.revision for link in links if link.after in known]
        lost = f"{shared[-1] + 1} to {mine}" if shared else f"up to {mine}"
        log.error(
            "the store has lost revisions that this replica had, as after a failover: reloading the model",
            extra={"model": head.name, "lost_revisions": lost, "store_revision": head.revision},
        )

    def _contain(self, tx: Transaction, name: str, fault: Damaged) -> Damaged:
        error = damaged_model(name, fault)
        if name not in self.damaged and not self._quiet:
            log.error("a model is out of service", extra={"model": name, "reason": str(error)})
        self.memory.drop(name)
        self.damaged[name] = Damage(error, heads.stamp(tx, name), time.monotonic())
        return Damaged(str(error), error.code)


def _loaded(tx: Transaction, head: Head, parent: Live | None) -> tuple[Model, list[int]]:
    model, chains = models.load_live(tx, head)
    if parent is None:
        return model, chains
    # What a tenant's parent could not read is tried again whenever the parent has been replaced.
    retry = head.family.parent_origin != parent.head.journal.origin and model.holdings.count(
        lambda held: held.status == "unreadable"
    )
    return TenantModel(parent.model, model, counted=bool(head.journal.file) and not retry), chains
