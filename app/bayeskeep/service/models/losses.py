"""What a change of policy would take from a model and its tenants."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from bayeskeep import budget
from bayeskeep.errors import Damaged
from bayeskeep.model.holdings import is_kept, is_waiting
from bayeskeep.service.records import Policy
from bayeskeep.service.registry.live import Live
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import live_of
from bayeskeep.store import tenants


def losses(registry: Registry, name: str, changes: Mapping[str, Any]) -> dict[str, int]:
    """Nothing is changed. Each of the model's tenants is loaded."""
    parent = registry.live(name)
    policy = parent.policy.replace(**changes)
    examples, inputs = _lost(parent, policy)
    losers = 0
    for tenant in _tenants(registry, name):
        budget.check()
        with suppress(Damaged):  # a change of policy passes over it too
            own, deleted = _lost(live_of(registry, name, tenant), policy)
            examples, inputs, losers = examples + own, inputs + deleted, losers + bool(own or deleted)
    return {"examples": examples, "inputs": inputs, "tenants": losers}


def _lost(live: Live, policy: Policy) -> tuple[int, int]:
    """How many examples would be unlearned, and how many other inputs deleted."""
    with live.model.lock:
        holdings = live.own.holdings
        if not policy.keep_examples:
            return 0, holdings.count(is_kept) + holdings.count(is_waiting)
        old = holdings.older_than(policy.cutoff(time.time()))
        return int(holdings.has(old, is_kept).sum()), int(holdings.has(old, is_waiting).sum())


def _tenants(registry: Registry, name: str) -> Iterator[str]:
    after = b""
    while True:
        with registry.store.read() as tx:
            some = [*tenants.page(tx, name, after, 1000)]
        if not some:
            return
        yield from some
        after = some[-1].encode()
