"""Keeping a model within its policy, and its journal short."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from bayeskeep.bayes import guards
from bayeskeep.errors import BayeskeepError, Damaged, NotFound
from bayeskeep.model import entries, file
from bayeskeep.model.change import Change
from bayeskeep.model.holdings import LAST_SERIAL, SERIAL_BITS
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.reading.live import Live
from bayeskeep.service.writing import tidying
from bayeskeep.service.writing.tenant_transaction import Learner
from bayeskeep.service.writing.transaction import changing
from bayeskeep.store import files, heads, models
from bayeskeep.store.ledger import Ledger

log = logging.getLogger(__name__)

SHORTEST_BACKLOG = 4 << 20  # replaying this much takes a few tenths of a second
_FORGOTTEN_AT_ONCE = 2000

Chore = Callable[[ModelCache, str], object]


class Upkeep:
    """The lessons are safe whatever happens here, and whatever fails is tried again."""

    def __init__(self, cache: ModelCache) -> None:
        self._cache = cache
        self._background = ThreadPoolExecutor(2, "bayeskeep-upkeep")
        self._pending: set[tuple[Chore, str]] = set()
        self._lock = threading.Lock()

    def after_change(self, name: str, tidy: bool = False) -> None:
        """What callers could see is done before they are answered. A checkpoint holds nobody up."""
        if tidy:
            self.attempt(tidying.tidy, name)
        live = self._cache.models.get(name)
        if live is None:
            return
        if has_expired(live):
            self.attempt(forget, name)
        if _over_limit(live):
            self.attempt(evict, name)
        if _outgrown(live):
            self.later(checkpoint, name)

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
            chore(self._cache, name)
        except NotFound:
            pass
        except BayeskeepError as error:
            log.warning("upkeep put off", extra={"model": name, "reason": str(error)})
            if isinstance(error, Damaged) and (chore, name) in self._pending:
                time.sleep(1)  # or the log would fill
        except Exception:
            log.exception("upkeep failed", extra={"model": name})

    def close(self) -> None:
        self._background.shutdown()


def has_expired(live: Live) -> bool:
    if not live.policy.forget_after_days:
        return False
    cutoff = live.policy.cutoff(time.time())
    with live.model.lock:
        learned = len(live.model.holdings.older_than(cutoff))
    return bool(learned or (live.head.waiting and live.head.waiting_since < cutoff))


def forget(cache: ModelCache, name: str) -> None:
    """Unlearn what is past the policy's age. It goes through the journal, so every replica follows."""
    while (live := cache.models.get(name)) and has_expired(live):
        with changing(cache, name) as change:
            forget_some(change)


def forget_some(change: Learner) -> None:
    pool, model, cutoff = change.pool, change.live.model, change.live.policy.cutoff(time.time())
    if len(keys := model.holdings.older_than(cutoff)[:_FORGOTTEN_AT_ONCE]):
        change.append(entries.removal(model, change.held.at(keys), keys.tolist()))
    if pool.waiting and pool.waiting_since < cutoff:
        ledger = Ledger(change.scope, waiting=True)
        keys = ledger.keys_between(change.tx, pool.waiting_after, change.head.last_serial)
        expired = keys >> SERIAL_BITS < cutoff
        change.at_commit(ledger.delete, (keys[expired] & LAST_SERIAL).tolist())
        left = keys[~expired] >> SERIAL_BITS
        pool.waiting, pool.waiting_since = len(left), int(left.min()) if len(left) else 0


def evict(cache: ModelCache, name: str) -> None:
    """Past the limit the rarest features go, a tenth at once, since finding them is slow."""
    with changing(cache, name) as change:
        if _over_limit(change.live):
            counts = change.live.model.counts
            surplus = counts.cells.features - change.live.policy.max_features * 9 // 10
            change.append(Change(-guards.rarest(counts, surplus), evicted=surplus))
            log.warning("evicting the rarest features", extra={"model": name, "features": surplus})


def checkpoint(cache: ModelCache, name: str) -> None:
    """Once the journal has outgrown the model. Lessons go on meanwhile, and wait for one piece at most."""
    with cache.lock(name):
        live = cache.models.get(name)
        if live is None or not _outgrown(live):
            return
        then, snapshot = live.head, live.model.snapshot()
    log.debug("checkpoint begun", extra={"model": name})
    data = file.dump(snapshot)
    written = {heads.new_token(): data, heads.new_token(): models.sidecar_of(snapshot)}
    for token, contents in written.items():
        for row in files.parts_of(name, token, contents):
            with cache.store.write(name) as tx:
                head = heads.read(tx, name)
                if (head.origin, head.checkpoint) != (then.origin, then.checkpoint):
                    return  # an erasure must not be followed by words from before it
                files.put_part(tx, row)
            time.sleep(0.001)
    with changing(cache, name) as change:
        head = change.head
        if change.live.model is not live.model or head.checkpoint != then.checkpoint:
            return
        if not all(files.is_whole(change.tx, name, token) for token in written):
            return
        head.file, head.sidecar = written
        head.checkpoint, head.checkpoint_chain, head.checkpoint_size = then.revision, then.chain, len(data)
        head.backlog -= then.backlog
    tidying.drop_files(cache, name, then.checkpoint)  # the last stretch stays, for workers a little behind
    log.debug("checkpoint ended", extra={"model": name})


def _over_limit(live: Live) -> bool:
    return live.model.counts.cells.features > live.policy.max_features


def _outgrown(live: Live) -> bool:
    return live.head.backlog > max(SHORTEST_BACKLOG, live.head.checkpoint_size)
