"""Listing and erasing tenants, and bringing them along when their model's policy changes or it is deleted."""

import time
from typing import Any

from bayeskeep.errors import Damaged, Invalid, NotFound
from bayeskeep.service.examples import keeping
from bayeskeep.service.jobs import lease
from bayeskeep.service.maintenance import chores, garbage
from bayeskeep.service.records import Policy
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import changing_stored, stored_name
from bayeskeep.store import claims, heads, receipts, tenants
from bayeskeep.store.database import Transaction
from bayeskeep.store.heads import Head
from bayeskeep.store.ledger import Ledger


def page(registry: Registry, name: str, limit: int, cursor: str | None = None) -> dict[str, Any]:
    """In the order of their names."""
    registry.live(name)
    try:
        start = bytes.fromhex(cursor or "")
    except ValueError:
        raise Invalid("cursor must be the `next` of the page before") from None
    with registry.store.read() as tx:
        found, total = [*tenants.page(tx, name, start, limit + 1).items()], tenants.count(tx, name)
    return {
        "model": name,
        "tenants": [{"tenant": tenant, "examples": examples} for tenant, examples in found[:limit]],
        "next": found[limit - 1][0].encode().hex() if len(found) > limit else None,
        "total": total,
    }


def erase(registry: Registry, name: str, tenant: str) -> dict[str, Any]:
    """All its examples go, and its name. It can be taught again."""
    parent, stored = registry.live(name), stored_name(name, tenant)
    with registry.store.write(stored) as tx:
        head = heads.read_or_salvage(tx, stored)
        if not head.alive or (head.stamp and head.family.born != parent.head.family.born):
            raise NotFound(f"model {name!r} has no tenant {tenant!r:.300}", "tenant_not_found")
        head = deleted(tx, head, parent.head.revision)
        tenants.delete(tx, name, tenant)
        lease.purge(tx, name, tenant, "the tenant was erased", even_queued=True)
        heads.save(tx, head)
    registry.memory.drop(stored)
    remaining = garbage.finish_erasure(registry, stored)
    return {"model": name, "revision": head.revision, "tenant": tenant, "remaining": remaining}


def deleted(tx: Transaction, old: Head, after: int = 0) -> Head:
    """The head that a model or a tenant leaves. All that it had is then garbage, and is scrubbed."""
    head = Head(old.name, 0, max(old.revision, after) + 1, old.last_version)
    head.journal.checkpoint, head.journal.origin = head.revision, heads.new_token()
    head.ledger.last_serial = old.ledger.last_serial or Ledger(old.name).last_serial(tx)
    head.maintenance.unscrubbed = heads.new_token()
    head.garbage_at(time.time())
    receipts.drop(tx, old.name)
    claims.drop(tx, old.name)
    return head


def bring_along(registry: Registry, name: str) -> None:
    """Visit each tenant of one model. If this is interrupted, maintenance starts it again."""
    with registry.store.read() as tx:
        parent = heads.read(tx, name)
    after, policy = "", Policy.parse(parent.policy)
    while True:
        with registry.store.read() as tx:
            some = heads.tenants_of(tx, name, after, 100)
        if not some:
            break
        for after in some:
            try:
                if not remove_if_orphan(registry, after):
                    _follow_policy(registry, after, policy)
            except Damaged:  # it is refused until it is erased, and the others go on
                continue
    with garbage.head_of(registry, name) as (_, head):
        if head.maintenance.tenants_behind == parent.maintenance.tenants_behind:
            head.maintenance.tenants_behind = 0


def remove_if_orphan(registry: Registry, name: str) -> bool:
    """Whether the tenant's model was deleted. Its scrubbing is then left to that model's."""
    parent_name = heads.parent_of(name) or ""
    with registry.store.write(name) as tx:
        head, parent = heads.read_or_salvage(tx, name), heads.read(tx, parent_name)
        if parent.alive and (head.family.born == parent.family.born or not head.stamp):
            return False
        heads.save(tx, deleted(tx, head))
    garbage.collect(registry, name, scrub=False)
    return True


def _follow_policy(registry: Registry, name: str, policy: Policy) -> None:
    if policy.forget_after_days:
        chores.forget(registry, name)
    with changing_stored(registry, name) as change:
        holdings = change.live.model.holdings
        if policy.forget_after_days and (oldest := holdings.oldest()) is not None:
            change.head.due_at(policy.expiry(oldest))
        if drops := not policy.keep_examples and holdings.count(lambda held: held.kept):
            keeping.drop_inputs(change)
    if drops:
        garbage.collect(registry, name, scrub=False)
