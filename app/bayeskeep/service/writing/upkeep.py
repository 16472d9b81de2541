"""Keeping a model within its limit, and its journal short."""

import logging

from bayeskeep.bayes import guards
from bayeskeep.model import file
from bayeskeep.model.change import Change
from bayeskeep.service.reading.cache import Live, ModelCache
from bayeskeep.service.writing.transaction import editing

log = logging.getLogger(__name__)

SHORTEST_BACKLOG = 4 << 20  # replaying this much takes a few tenths of a second


def evict(replica: ModelCache, name: str) -> None:
    """Past the limit the rarest features go, a tenth at once, since finding them is slow."""
    if _over_limit(replica.models.get(name)):
        with editing(replica, name) as edit:
            if _over_limit(edit.found):
                counts = edit.live.model.counts
                surplus = counts.cells.features - edit.live.policy.max_features * 9 // 10
                edit.append(Change(-guards.rarest(counts, surplus), evicted=surplus))
                log.warning("evicting the rarest features", extra={"model": name, "features": surplus})


def checkpoint(replica: ModelCache, name: str) -> None:
    """Once the journal has outgrown the model. Its last stretch stays, for workers a little behind."""
    if _due(replica.models.get(name)):
        with editing(replica, name) as edit:
            if _due(edit.found):
                log.debug("checkpoint begun", extra={"model": name})
                edit.checkpoint(file.dump(edit.live.model), trim_through=edit.head.checkpoint)
        log.debug("checkpoint ended", extra={"model": name})


def _over_limit(live: Live | None) -> bool:
    return live is not None and live.model.counts.cells.features > live.policy.max_features


def _due(live: Live | None) -> bool:
    return live is not None and live.head.backlog > max(SHORTEST_BACKLOG, live.head.checkpoint_size)
