"""Keeping a model within its policy, and its journal short. Models go by their stored names here."""

import heapq
import logging
import time

import numpy as np

from bayeskeep.bayes import guards
from bayeskeep.model import entries, file
from bayeskeep.model.change import Change
from bayeskeep.model.evidence import INPUT, as_text, from_text
from bayeskeep.service.maintenance import garbage
from bayeskeep.service.registry.live import Live
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import SHORT_BACKLOG, changing_stored
from bayeskeep.store import files, heads, models

log = logging.getLogger(__name__)

BUSY_BACKLOG = 4 << 20  # that of a model which is being taught; replaying it takes a few tenths of a second
_FORGOTTEN_AT_ONCE = 2000
_NOTED, _NOTED_MODELS = 50, 10  # inputs of the traffic that are worth a write, and such writes at a time


def with_policy(registry: Registry, name: str) -> Live | None:
    """As this process last had it. A tenant's policy is its parent's."""
    live, parent = registry.loaded(name), registry.loaded(heads.parent_of(name) or name)
    return live._replace(policy=parent.policy) if live and parent else None


def has_expired(live: Live) -> bool:
    if not live.policy.forget_after_days:
        return False
    with live.model.lock:
        oldest = live.model.holdings.oldest()
    return oldest is not None and oldest < live.policy.cutoff(time.time())


def is_over_limit(live: Live) -> bool:
    return live.own.counts.cells.features > live.policy.max_features


def has_outgrown(live: Live, busy: bool = False) -> bool:
    """A checkpoint holds lessons up, so a model that is `busy` with them lets its journal grow longer."""
    size = live.head.journal.checkpoint_size
    return live.head.journal.backlog > (max(BUSY_BACKLOG, 3 * size) if busy else max(SHORT_BACKLOG, size))


def forget(registry: Registry, name: str) -> None:
    """Unlearn what is past the policy's age. It goes through the journal, so every replica follows."""
    more = True
    while more:
        with changing_stored(registry, name) as change:
            live = change.live
            keys = live.own.holdings.older_than(live.policy.cutoff(time.time()))
            more, keys = len(keys) > _FORGOTTEN_AT_ONCE, keys[:_FORGOTTEN_AT_ONCE]
            if len(keys):
                change.append(entries.removal(live.own, change.held.at(keys), keys.tolist()))


def evict(registry: Registry, name: str) -> None:
    """Past the limit the rarest features go, a tenth at once, since finding them is slow."""
    with changing_stored(registry, name) as change:
        if is_over_limit(change.live):
            counts = change.live.own.counts
            surplus = counts.cells.features - change.live.policy.max_features * 9 // 10
            change.append(Change(-guards.rarest(counts, surplus), evicted=surplus))
            log.warning("evicting the rarest features", extra={"model": name, "features": surplus})


def with_most_traffic(lives: list[Live]) -> list[Live]:
    """The few whose traffic is most worth a write. The others' goes on gathering."""
    busiest = heapq.nlargest(_NOTED_MODELS, lives, key=lambda live: len(live.own.quality.noted))
    return [live for live in busiest if len(live.own.quality.noted) >= _NOTED]


def store_traffic(registry: Registry, name: str) -> None:
    """In the head, where every replica sees it and no answer changes. So asking never makes a revision."""
    if (live := registry.loaded(name)) is None:
        return
    quality = live.own.quality
    with garbage.head_of(registry, name) as (_, head):
        if head.alive and head.journal.origin == live.head.journal.origin:
            inputs = np.concatenate([from_text(head.traffic, INPUT), quality.noted.inputs(take=True)])
            head.traffic = as_text(quality.gauge.traffic.worth_keeping(inputs).tobytes())


def checkpoint(registry: Registry, name: str) -> None:
    """Once the journal has outgrown the model. Lessons go on meanwhile, and wait for one piece at most."""
    with registry.lock(name):
        live = registry.loaded(name)
        if live is None or not has_outgrown(live):
            return
        revision, then, snapshot = live.head.revision, live.head.journal, live.model.snapshot()
    log.debug("checkpoint begun", extra={"model": name})
    data = file.dump(snapshot)
    written = {heads.new_token(): data, heads.new_token(): models.sidecar_of(snapshot)}

    def continues(now: heads.JournalState) -> bool:
        """An erasure must not be followed by words from before it."""
        return (now.origin, now.checkpoint) == (then.origin, then.checkpoint)

    for token, contents in written.items():
        for row in files.parts_of(name, token, contents):
            with registry.store.write(name) as tx:
                if not continues(heads.read(tx, name).journal):
                    return
                files.put_part(tx, row)
            time.sleep(0.001)
    with changing_stored(registry, name) as change:
        state = change.head.journal
        # After a failover the same revision may stand for another history, whose chain then differs.
        if not continues(state) or (
            change.live.model is not live.model and then.chain not in change.live.history
        ):
            return
        if not all(files.is_whole(change.tx, name, token) for token in written):
            return
        state.file, state.sidecar = written
        state.checkpoint, state.checkpoint_chain, state.checkpoint_size = revision, then.chain, len(data)
        state.backlog -= then.backlog
    garbage.drop_files(registry, name, then.checkpoint)  # the last stretch stays, for workers a little behind
    log.debug("checkpoint ended", extra={"model": name})
