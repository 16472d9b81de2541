"""One tenant's part in a transaction on its model."""

from collections.abc import Sequence
from dataclasses import replace

from bayeskeep import limits
from bayeskeep.errors import TooLarge
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import LAST_SERIAL, Holdings
from bayeskeep.model.tenant import TenantModel, group_of
from bayeskeep.service.reading.held import HeldEntries
from bayeskeep.service.reading.tenants import TenantCache
from bayeskeep.service.writing.transaction import ModelTransaction
from bayeskeep.store import tenants
from bayeskeep.store.ledger import Ledger


class TenantTransaction:
    """Plans take it in place of a `ModelTransaction`. No version shares its entries."""

    def __init__(self, parent: ModelTransaction, cache: TenantCache, tenant: str) -> None:
        self._parent, self._cache, self._shared = parent, cache, parent.live
        self.tx, self.name, self.head, self.at_commit = parent.tx, parent.name, parent.head, parent.at_commit
        found = cache.at_hand(parent.live, tenant) or cache.load(parent.tx, parent.live, tenant)
        assert found.tenant is not None
        self._model = (
            found.model if isinstance(found.model, TenantModel) else TenantModel(found.model, Holdings())
        )
        self.pool = replace(found.tenant, holdings=self._model.holdings.copy())
        self.live = found._replace(model=self._model)
        self.scope, self.ledger = found.scope, Ledger(found.scope)
        self._changes: list[Change] = []
        self._rows: list[tuple[Ledger, Sequence[Entry]]] = []

    @property
    def held(self) -> HeldEntries:
        return HeldEntries(self.tx, self.name, self._model.holdings, tenant=self.pool.name)

    def check_room(self, more: int) -> None:
        if self._model.own_examples + more > limits.TENANT_EXAMPLES:
            raise TooLarge(
                f"a tenant can hold {limits.TENANT_EXAMPLES:,} examples: give this one a model of its own"
            )

    def add_entries(self, entries: Sequence[Entry], waiting: bool = False) -> None:
        self._parent.take_serials(len(entries))
        self._rows.append((Ledger(self.scope, waiting), entries))

    def append(self, change: Change) -> None:
        self._changes.append(Change(change.tally, held=change.held, released=change.released))
        if change.released:
            self.pool.holdings.release(change.released)
            self.at_commit(self.ledger.delete, [key & LAST_SERIAL for key in change.released])
        self.pool.holdings.hold(change.held)

    def finish(self, always: bool = False) -> None:
        """The journal tells other workers to read this tenant again."""
        added = any(entries for _, entries in self._rows)
        if not (always or added or self._changes or self.pool.waiting != self.live.pool.waiting):
            return
        for ledger, entries in self._rows:
            if entries and not self.pool.revision:  # what a deleted model's tenant of this name may have left
                self.at_commit(ledger.drop_after, 0)
            self.at_commit(ledger.add, [*map(ledger.row_of, entries)], False)
        self._parent.append(Change(tenants=group_of(self.pool.name)))
        self.pool.revision = self.head.revision
        self.at_commit(tenants.save, self.name, self.pool)
        self._parent.after_commit.append(self._apply)

    def _apply(self) -> None:
        for change in self._changes:
            self._model.apply(change)
        record = replace(self.pool, holdings=self._model.holdings)
        self._cache.install(self._shared, record, self._model, self.head.revision)


Learner = ModelTransaction | TenantTransaction
