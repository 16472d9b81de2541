"""The tenants that this process has in memory. They are loaded on demand, and the least used make way."""

import threading
from collections import OrderedDict
from dataclasses import dataclass

from bayeskeep import limits
from bayeskeep.errors import BadExample, Conflict, Damaged, Invalid
from bayeskeep.model import entries
from bayeskeep.model.change import Change
from bayeskeep.model.holdings import Holdings
from bayeskeep.model.model import Model
from bayeskeep.model.tenant import TenantModel, group_of
from bayeskeep.service.reading.held import HeldEntries
from bayeskeep.service.reading.live import Live
from bayeskeep.store import tenants
from bayeskeep.store.database import Transaction
from bayeskeep.store.ledger import pages
from bayeskeep.store.tenants import Record

_UNKNOWN = 1000  # bytes, for remembering that a tenant has no examples


@dataclass(slots=True)
class _Loaded:
    shared: Model
    record: Record
    model: TenantModel | None
    checked: int  # the revision of the shared model at which it was current
    memory: int = 0


class TenantCache:
    def __init__(self) -> None:
        self._loaded: OrderedDict[tuple[str, str], _Loaded] = OrderedDict()
        self._memory = 0
        self._lock = threading.Lock()

    def at_hand(self, live: Live, tenant: str, even_stale: bool = False) -> Live | None:
        """The model as a tenant has it, which without examples is the shared one. None if not known."""
        key = live.head.name, tenant
        found = self._loaded.get(key)
        if found is None or found.shared is not live.model:
            return None
        if live.model.tenants_changed.get(group_of(tenant), 0) > found.checked and not even_stale:
            return None
        self._keep(key, found)
        return live._replace(model=found.model or live.model, tenant=found.record)

    def load(self, tx: Transaction, live: Live, tenant: str) -> Live:
        """`tx` must have begun after `live` was found."""
        check_tenant(live, tenant)
        name, head = live.head.name, live.head
        try:
            record = tenants.read(tx, name, tenant, head.tenants_after)
            model = _counted(tx, live, record) if record.revision else None
        except Damaged as error:
            raise Damaged(
                f"a tenant of model {name!r} is damaged in the store ({error}): delete the tenant, "
                "or restore a backup",
                "tenant_damaged",
            ) from None
        self.install(live, record, model, head.revision)
        return live._replace(model=model or live.model, tenant=record)

    def install(self, live: Live, record: Record, model: TenantModel | None, revision: int) -> None:
        self._keep((live.head.name, record.name), _Loaded(live.model, record, model, revision))

    def drop(self, name: str) -> None:
        """When the shared model is replaced or deleted."""
        with self._lock:
            for key in [key for key in self._loaded if key[0] == name]:
                self._memory -= self._loaded.pop(key).memory

    def _keep(self, key: tuple[str, str], loaded: _Loaded) -> None:
        with self._lock:
            if old := self._loaded.pop(key, None):
                self._memory -= old.memory
            loaded.memory = loaded.model.memory if loaded.model else _UNKNOWN
            self._loaded[key], self._memory = loaded, self._memory + loaded.memory
            while self._memory > limits.TENANT_BYTES and len(self._loaded) > 1:
                self._memory -= self._loaded.popitem(last=False)[1].memory


def check_tenant(live: Live, tenant: str) -> None:
    if not 0 < len(tenant) <= limits.NAME_CHARACTERS or tenant.encode("utf-8", "replace").decode() != tenant:
        raise Invalid(f"a tenant must be 1 to {limits.NAME_CHARACTERS} characters long")
    if obstacle := obstacle_to_tenants(live.model):
        raise Conflict(
            f"model {live.head.name!r} has {obstacle}, so it takes no tenants", "tenants_not_offered"
        )


def obstacle_to_tenants(model: Model) -> str | None:
    """What a model has that tenants do not work with, if anything."""
    if model.spec.tagging:
        return "tags"
    return "an encoder" if model.spec.encoder else None


def _counted(tx: Transaction, live: Live, record: Record) -> TenantModel:
    """Classes that were renamed since its row was written are renamed here."""
    for revision, old, new in live.head.renames:
        if revision > record.revision:
            record.holdings = record.holdings.renamed(old, new)
    model = TenantModel(live.model, Holdings())
    held = HeldEntries(tx, live.head.name, record.holdings, tenant=record.name)
    for keys in pages(record.holdings.keys()):
        found = held.at(keys)
        try:
            tally = entries.tally_of(model, found)
            model.check_classes(tally.labels)
        except (BadExample, Invalid) as error:
            raise Conflict(
                f"model {live.head.name!r} can no longer read this tenant's examples "
                f"({getattr(error, 'fault', error)}): activate an earlier version, or delete the tenant",
                "incompatible_spec",
            ) from None
        model.apply(Change(tally, held=[(entry.key, entry.held) for entry in found]))
    return model
