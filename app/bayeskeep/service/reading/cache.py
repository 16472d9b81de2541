"""This process's copies of the store's models, and how they catch up."""

import logging
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from bayeskeep import limits
from bayeskeep.errors import Damaged, NotFound, Unavailable
from bayeskeep.model.formats import changes
from bayeskeep.model.holdings import Holdings
from bayeskeep.model.model import Model
from bayeskeep.model.tenant import TenantModel
from bayeskeep.service.reading.live import Catalog, Live, damaged_model, damaged_version, no_such_model
from bayeskeep.service.reading.tenants import TenantCache
from bayeskeep.service.records import Policy, is_name
from bayeskeep.store import files, heads, journal, models, versions
from bayeskeep.store.database import Database, Transaction
from bayeskeep.store.heads import Head

log = logging.getLogger(__name__)

VERSIONS_IN_MEMORY = 16
_HISTORY = 4096  # revisions
_RETRY_DAMAGED = 5  # seconds


class Damage(NamedTuple):
    error: Damaged
    stamp: bytes | None
    found: float


class ModelCache:
    def __init__(self, store: Database, quiet: bool = False) -> None:
        self.store, self._quiet = store, quiet
        self.models: dict[str, Live] = {}
        self.damaged: dict[str, Damage] = {}
        # The stamp that this process is committing. Nobody has been told of it yet, so readers need not wait.
        self.committing: dict[str, bytes] = {}
        self.tenants = TenantCache()
        self._frozen: OrderedDict[tuple[str, int], Model] = OrderedDict()  # by the model's name and file
        self._holdings: dict[tuple[str, int], Holdings] = {}
        self._locks: WeakValueDictionary[str, Any] = WeakValueDictionary()
        self._naming = threading.Lock()

    @contextmanager
    def lock(self, name: str, seconds: float = 6 * limits.LOCK_SECONDS) -> Iterator[None]:
        """Held by the one thread that may change this copy of a model."""
        with self._naming:
            lock = self._locks.setdefault(name, threading.Lock())
        if not lock.acquire(timeout=seconds):
            raise Unavailable(f"model {name!r} is busy: send this again shortly", "overloaded")
        try:
            yield
        finally:
            lock.release()

    def current(self, name: str) -> Live | None:
        """The model, if it is known to be up to date without a wait."""
        live = self.models.get(name)
        if live is None:
            return None
        stamp = self.store.peek(name)
        return live if stamp is None or stamp in (live.head.stamp, self.committing.get(name)) else None

    def refreshed(self, name: str, wait: bool = True) -> Live:
        """The model as the store has it now."""
        if not is_name(name):
            raise no_such_model(name)
        with self.store.read() as tx:
            stamp = heads.stamp(tx, name)
        live, damage = self.models.get(name), self.damaged.get(name)
        if damage and damage.stamp == stamp and time.monotonic() < damage.found + _RETRY_DAMAGED:
            raise Damaged(str(damage.error), damage.error.code)
        if live is None or stamp not in (live.head.stamp, self.committing.get(name, b"")):
            with self.lock(name) if wait else self.lock(name, 0), self.store.read() as tx:
                live = self.catch_up(tx, name)[1]
        if live is None:
            raise no_such_model(name)
        return live

    def as_tenant(self, live: Live, tenant: str | None) -> Live:
        """For a tenant without examples, `model` is the shared one."""
        if tenant is None:
            return live
        try:
            if found := self.tenants.at_hand(live, tenant):
                return found
            with self.store.read() as tx:
                return self.tenants.load(tx, live, tenant)
        except Unavailable:
            if found := self.tenants.at_hand(live, tenant, even_stale=True):
                return found
            raise

    def own(self, name: str, tenant: str | None) -> Live:
        """As the store has it now, holding the shared examples or just one tenant's."""
        live = self.refreshed(name)
        found = self.as_tenant(live, tenant)
        if tenant is not None and found.model is live.model:
            return found._replace(model=TenantModel(live.model, Holdings()))
        return found

    def behind(self) -> list[str]:
        """The models that have appeared, changed or gone in the store."""
        with self.store.read() as tx:
            stamps = heads.stamps(tx)
        mine = {name: live.head.stamp for name, live in self.models.copy().items()}
        names = {*stamps, *mine, *self.damaged}
        return sorted(name for name in names if stamps.get(name) != mine.get(name, b""))

    def catch_up(self, tx: Transaction, name: str) -> tuple[Head, Live | None]:
        """Call it under the model's lock. What it gives has been proved to continue the store's history."""
        live = self.models.get(name)
        try:
            if live is not None and live.head.stamp == heads.stamp(tx, name):
                return live.head, live
            head = heads.read(tx, name)
            if not head.alive:
                if live is not None and head.revision <= live.head.revision:
                    self._report_loss(tx, live, head)
                return head, self.install(head, None, Catalog(name, {}, {}), [])
            model, chains = (live and self._continued(tx, live, head)) or _loaded(tx, head)
        except Damaged as error:
            raise self._contain(tx, name, error) from error
        same = live is not None and live.head.catalog == head.catalog
        catalog = live.catalog if live and same else Catalog.of(name, versions.listed(tx, name))
        return head, self.install(head, model, catalog, chains)

    def install(self, head: Head, model: Model | None, catalog: Catalog, chains: list[int]) -> Live | None:
        name, old = head.name, self.models.get(head.name)
        self.damaged.pop(name, None)
        if old is None or old.catalog is not catalog:
            wanted = {row.file for row in catalog.rows.values()}
            for key in [key for key in list(self._frozen) if key[0] == name and key[1] not in wanted]:
                self._frozen.pop(key, None)
        if old is not None and old.model is not model:
            self.tenants.drop(name)
        if model is None:
            self.models.pop(name, None)
            return None
        if old is not None and old.model is model:
            policy = old.policy if old.head.policy == head.policy else Policy.parse(head.policy)
            live = old._replace(head=head, policy=policy, catalog=catalog)
        else:
            model.prepare()
            history = deque([head.checkpoint_chain], _HISTORY)
            live = Live(head, model, Policy.parse(head.policy), catalog, history)
        live.history.extend(chains)
        self.models[name] = live
        return live

    def has_room(self) -> bool:
        return len(self._frozen) < VERSIONS_IN_MEMORY

    def frozen_in_memory(self, live: Live, number: int) -> Model | None:
        key = live.head.name, live.catalog.rows[number].file
        try:
            self._frozen.move_to_end(key)
        except KeyError:
            return None
        return self._frozen.get(key)

    def frozen(self, live: Live, number: int) -> Model:
        name, row = live.head.name, live.catalog.rows[number]
        with self.lock(f"{name}@{number}"):
            model = self.frozen_in_memory(live, number)
            if model is None:
                with self.reading_version(live, number) as tx:
                    model = models.get(tx, name, row.file, None, "its file")
                model.revision = live.versions[number].revision
                model.prepare()
                self._frozen[name, row.file] = model
                if len(self._frozen) > VERSIONS_IN_MEMORY:
                    self._frozen.popitem(last=False)
        return model

    def frozen_holdings(self, live: Live, number: int) -> Holdings:
        key = live.head.name, live.catalog.rows[number].sidecar
        if (holdings := self._holdings.get(key)) is None:
            with self.reading_version(live, number) as tx:
                holdings = models.get_sidecar(tx, *key, "its file").holdings
            self._holdings = dict([*self._holdings.items(), (key, holdings)][-VERSIONS_IN_MEMORY:])
        return holdings

    def frozen_bytes(self, live: Live, number: int) -> bytes:
        with self.reading_version(live, number) as tx:
            return files.get(tx, live.head.name, live.catalog.rows[number].file, "its file")

    @contextmanager
    def reading_version(self, live: Live, number: int) -> Iterator[Transaction]:
        name = live.head.name
        with self.store.read() as tx:
            try:
                yield tx
            except Damaged as error:
                if all(row.file != live.catalog.rows[number].file for row in versions.listed(tx, name)):
                    raise NotFound(
                        f"version {number} of model {name!r} has been deleted", "version_not_found"
                    ) from None
                raise damaged_version(name, number, error) from None

    def _continued(self, tx: Transaction, live: Live, head: Head) -> tuple[Model, list[int]] | None:
        """Our copy brought up to date; or None if the store's history does not go on from it."""
        mine = live.head
        if head.revision > mine.revision:
            if head.origin != mine.origin or not journal.holds(tx, head.name, mine.revision + 1):
                return None
            links = list(journal.between(tx, head.name, mine.revision, head.revision))
            if links[0].before == mine.chain:
                return live.model, _replayed(live.model, links, mine.chain, head)
        elif (head.revision, head.chain) == (mine.revision, mine.chain):
            return live.model, []
        self._report_loss(tx, live, head)
        return None

    def _report_loss(self, tx: Transaction, live: Live, head: Head) -> None:
        known, mine = set(live.history), live.head
        shared = [head.checkpoint] if head.checkpoint_chain in known else []
        with suppress(Damaged):
            links = journal.between(tx, head.name, head.checkpoint, min(head.revision, mine.revision))
            shared += [link.revision for link in links if link.after in known]
        lost = f"{shared[-1] + 1} to {mine.revision}" if shared else f"up to {mine.revision}"
        log.error(
            "the store has lost revisions that this replica had, as after a failover: reloading the model",
            extra={"model": head.name, "lost_revisions": lost, "store_revision": head.revision},
        )

    def _contain(self, tx: Transaction, name: str, fault: Damaged) -> Damaged:
        error = damaged_model(name, fault)
        if name not in self.damaged and not self._quiet:
            log.error("a model is out of service", extra={"model": name, "reason": str(error)})
        self.models.pop(name, None)
        self.damaged[name] = Damage(error, heads.stamp(tx, name), time.monotonic())
        return Damaged(str(error), error.code)


def _loaded(tx: Transaction, head: Head) -> tuple[Model, list[int]]:
    model = models.get(tx, head.name, head.file, head.sidecar, "its checkpoint")
    model.revision = head.checkpoint
    links = list(journal.between(tx, head.name, head.checkpoint, head.revision))
    return model, _replayed(model, links, head.checkpoint_chain, head)


def _replayed(model: Model, links: list[journal.Link], chain: int, head: Head) -> list[int]:
    """Nothing is applied until the whole chain has been checked."""
    chains = [link.after for link in links]
    if [chain, *chains] != [*(link.before for link in links), head.chain]:
        raise Damaged("its journal does not lead to its head")
    for link in links:
        model.apply(changes.decode(link.change), link.revision)
    return chains
