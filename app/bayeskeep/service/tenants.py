"""Listing and erasing tenants, and keeping them within their model's policy."""

import time
from typing import Any

from bayeskeep.errors import Conflict, Invalid, NotFound
from bayeskeep.model.change import Change
from bayeskeep.model.model import Model
from bayeskeep.model.tenant import group_of
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.reading.tenants import check_tenant, obstacle_to_tenants
from bayeskeep.service.writing import tidying, upkeep
from bayeskeep.service.writing.tenant_transaction import TenantTransaction
from bayeskeep.service.writing.transaction import ModelTransaction, changing
from bayeskeep.store import tenants
from bayeskeep.store.ledger import Ledger

_AT_ONCE = 100  # tenants in one transaction


class Tenants:
    def __init__(self, cache: ModelCache) -> None:
        self._cache = cache

    def page(self, name: str, limit: int, cursor: str | None = None) -> dict[str, Any]:
        """In the order of their names."""
        after = self._cache.refreshed(name).head.tenants_after
        try:
            start = bytes.fromhex(cursor or "")
        except ValueError:
            raise Invalid("cursor must be the `next` of the page before") from None
        with self._cache.store.read() as tx:
            found, total = tenants.page(tx, name, after, start, limit + 1), tenants.count(tx, name, after)
        return {
            "model": name,
            "tenants": [{"tenant": tenant, "examples": examples} for tenant, _, examples in found[:limit]],
            "next": found[limit - 1][0].encode().hex() if len(found) > limit else None,
            "total": total,
        }

    def erase(self, name: str, tenant: str) -> dict[str, Any]:
        """All its examples go, and its name. It can be taught again."""
        with changing(self._cache, name) as change:
            check_tenant(change.live, tenant)
            if not tenants.exists(change.tx, name, tenant, change.head.tenants_after):
                raise NotFound(f"model {name!r} has no tenant {tenant!r:.300}", "tenant_not_found")
            change.append(Change(tenants=group_of(tenant)))
            change.at_commit(tenants.delete, name, tenant)
            for waiting in (False, True):
                change.at_commit(Ledger(tenants.scope_of(name, tenant), waiting).drop_after, 0)
            change.note_erasure()
            nothing, revision = tenants.Record(tenant), change.head.revision
            change.after_commit.append(
                lambda: self._cache.tenants.install(change.live, nothing, None, revision)
            )
        remaining = tidying.finish_erasure(self._cache, name)
        return {"model": name, "revision": revision, "tenant": tenant, "remaining": remaining}


def forget(cache: ModelCache, name: str) -> None:
    """Unlearn the tenants' examples that are past the policy's age."""
    while live := cache.models.get(name):
        cutoff, after = live.policy.cutoff(time.time()), live.head.tenants_after
        with cache.store.read() as tx:
            expired = tenants.older_than(tx, name, after, cutoff, _AT_ONCE)
        if not expired:
            return
        with changing(cache, name) as change:
            for tenant in expired:
                own = TenantTransaction(change, cache.tenants, tenant)
                upkeep.forget_some(own)
                own.finish(always=True)


def check_change(change: ModelTransaction, model: Model) -> None:
    """Tenants are counted again when the shared model is replaced. Refuse one for which they could not be."""
    name, old = change.name, change.found.model.spec if change.found else None
    if not exist(change):
        return
    reason = None
    if obstacle := obstacle_to_tenants(model):
        reason = f"has {obstacle}, which tenants do not work with"
    elif old and old.input != model.spec.input and not (old.input == "text" and model.spec.main_column):
        reason = f"reads {model.spec.input}, and their examples are {old.input}"
    elif old and not model.spec.has_features_of(old) and have_counted(change):
        reason = "makes other features, and some of their inputs are not kept"
    if reason:
        raise Conflict(
            f"model {name!r} has tenants, and this version {reason}: erase the tenants first, "
            "or keep the live model",
            "incompatible_spec",
        )


def exist(change: ModelTransaction) -> bool:
    return bool(tenants.page(change.tx, change.name, change.head.tenants_after, b"", 1))


def have_counted(change: ModelTransaction) -> bool:
    """Whether any tenant has examples whose inputs are not kept."""
    return bool(tenants.page(change.tx, change.name, change.head.tenants_after, b"", 1, "counted > 0"))
