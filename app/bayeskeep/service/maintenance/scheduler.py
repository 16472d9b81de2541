"""When maintenance is done. A head says when its model is due, so no model is visited to find out."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from bayeskeep.errors import BayeskeepError, NotFound
from bayeskeep.service.maintenance import chores, garbage
from bayeskeep.service.models import tenants
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import SHORT_BACKLOG
from bayeskeep.store import heads, receipts

log = logging.getLogger(__name__)

Chore = Callable[[Registry, str], object]
_QUEUED = 100  # models that are due
_GRACE = 2  # seconds in which whoever changed a model sees to it first
_COARSEST = 60  # seconds that a model which nobody asks may be late in forgetting


class Maintenance:
    """The lessons are safe whatever happens here, and whatever fails is tried again."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._background = ThreadPoolExecutor(3, "bayeskeep-maintenance")
        self._pending: set[tuple[Chore, str]] = set()
        self._lock = threading.Lock()

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)

    def after_change(self, name: str, collect: bool = False) -> None:
        """What callers could see is done before they are answered. A checkpoint holds nobody up."""
        if collect:
            self.attempt(maintain, name)
        if live := chores.with_policy(self._registry, name):
            if chores.has_expired(live):
                self.attempt(chores.forget, name)
            if chores.is_over_limit(live):
                self.attempt(chores.evict, name)
            if chores.has_outgrown(live, busy=True):
                self.later(chores.checkpoint, name)

    def after_job(self, name: str) -> None:
        self.attempt(_collect_if_any, name)

    def start_due(self) -> bool:
        """Whether more may be due than it has started."""
        if len(self._pending) > _QUEUED // 2:
            return True
        with self._registry.store.read() as tx:
            names = heads.due(tx, time.time() - _GRACE, _QUEUED)
        for name in names:
            self.later(_maintain_if_due, name)
        return len(names) == _QUEUED

    def later(self, chore: Chore, name: str) -> None:
        def run() -> None:
            self.attempt(chore, name)
            self._pending.discard((chore, name))

        with self._lock:
            if (chore, name) not in self._pending:
                self._pending.add((chore, name))
                self._background.submit(run)

    def attempt(self, chore: Chore, name: str) -> None:
        try:
            chore(self._registry, name)
        except NotFound:
            pass
        except BayeskeepError as error:
            log.warning("maintenance put off", extra={"model": name, "reason": str(error)})
        except Exception:
            log.exception("maintenance failed", extra={"model": name})


def maintain(registry: Registry, name: str, if_due: bool = False) -> None:
    """Do all that a model or tenant needs now, and note in its head when it will need more."""
    now = time.time()
    with registry.store.write(name) as tx:
        head = heads.read_or_salvage(tx, name)
        if not head.stamp:  # it is damaged, and whatever is there may be needed to mend it
            tx.run("UPDATE heads SET due = 0 WHERE name = ?", name)
            return
        if if_due and not 0 < head.due <= now:  # another worker was first
            return
        head.due = claim = int(now) + garbage.RETRY_AFTER
        heads.save(tx, head)
    if head.maintenance.tenants_behind:
        tenants.bring_along(registry, name)
    parent, expiry, revision = heads.parent_of(name), None, head.revision
    if head.alive and not (parent and tenants.remove_if_orphan(registry, name)):
        registry.refreshed(name, registry.live(parent) if parent else None)
        if (live := chores.with_policy(registry, name)) and live.policy.forget_after_days:
            if chores.has_expired(live):
                chores.forget(registry, name)
            live = chores.with_policy(registry, name) or live
            with live.model.lock:
                oldest = live.model.holdings.oldest()
            soonest = now + min(_COARSEST, 86.4 * (live.policy.forget_after_days or 0))
            expiry = None if oldest is None else max(live.policy.expiry(oldest), soonest)
        if if_due:
            chores.checkpoint(registry, name)
    with registry.store.read() as tx:
        has_garbage = 0 < heads.read(tx, name).maintenance.garbage_at <= time.time()
    if has_garbage:
        garbage.collect(registry, name)
    with garbage.head_of(registry, name) as (_, head):
        head.due = 0 if head.due >= claim else head.due
        if head.revision != revision or head.journal.backlog > max(
            SHORT_BACKLOG, head.journal.checkpoint_size
        ):
            head.due_at(time.time() + _COARSEST)
        for time_ in filter(None, (expiry, head.maintenance.garbage_at)):
            head.due_at(time_)


def expire_receipts(registry: Registry, name: str) -> None:
    with registry.store.write() as tx:
        receipts.expire(tx)


def _maintain_if_due(registry: Registry, name: str) -> None:
    maintain(registry, name, if_due=True)


def _collect_if_any(registry: Registry, name: str) -> None:
    with registry.store.read() as tx:
        if not heads.read(tx, name).maintenance.garbage_at:
            return
    garbage.collect(registry, name)
    maintain(registry, name)
