"""Changing a model: lock it, catch up, write, commit, and only then change what is in memory."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from bayeskeep import limits, tags
from bayeskeep.errors import Damaged, Invalid, TooLarge
from bayeskeep.model import file
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.formats import changes
from bayeskeep.model.holdings import LAST_SERIAL, SERIAL_BITS
from bayeskeep.model.model import Model
from bayeskeep.model.tenant import TenantModel
from bayeskeep.service.records import Policy, is_name
from bayeskeep.service.registry import alignment
from bayeskeep.service.registry.held import HeldEntries
from bayeskeep.service.registry.live import Catalog, Live, no_such_model
from bayeskeep.service.registry.registry import Registry
from bayeskeep.store import heads, journal, models, tenants, versions
from bayeskeep.store.database import AT_ONCE, Transaction
from bayeskeep.store.heads import Head, new_token
from bayeskeep.store.ledger import Ledger, Row

_ENTRY_COST = 8000  # replaying any change takes about as long as this many of its bytes
_COLLECT_WITHIN = 600  # seconds, for entries that a version may or may not still hold
SHORT_BACKLOG = 64_000  # replaying this much takes about as long as loading the smallest checkpoint
_CHECKPOINT_WITHIN = 60  # seconds, so that a model which has been dropped from memory loads quickly


class ModelTransaction:
    """One transaction on one model or tenant. `live` is the model as it was when the transaction began.

    What is long, such as files and entries, is written ahead and means nothing yet. The rest waits for the
    commit, which is short.
    """

    def __init__(
        self, tx: Transaction, head: Head, found: Live | None, catalog: Catalog, damage: Damaged | None
    ) -> None:
        self.tx, self.name, self.found, self.catalog, self.damage = tx, head.name, found, catalog, damage
        self.head, self.ledger = head.copy(), Ledger(head.name)
        self.model = found.model if found else None  # the live model to be
        self.parent: Live | None = None  # of a tenant
        self.changes: list[tuple[int, Change]] = []
        self.chains: list[int] = []
        self._first_serial, self._replaced = head.ledger.last_serial + 1, False
        self._rows: list[Row] = []
        self._at_commit: list[Callable[[], object]] = []

    @property
    def live(self) -> Live:
        if self.found is None:
            raise self.damage or no_such_model(self.name)
        return self.found

    @property
    def held(self) -> HeldEntries:
        return HeldEntries(self.tx, self.name, self.live.model.holdings)

    @property
    def revision(self) -> int:
        """A tenant's is never below its parent's."""
        return max(self.head.revision, self.parent.head.revision if self.parent else 0)

    def require_model(self) -> None:
        """It may be damaged."""
        if not self.head.alive:
            raise no_such_model(self.name)

    def at_commit(self, write: Callable[..., object], *arguments: Any) -> None:
        self._at_commit.append(lambda: write(self.tx, *arguments))

    def note_erasure(self) -> None:
        """What this transaction deletes must leave no trace in the database's files."""
        self.head.maintenance.unscrubbed = new_token()
        self.head.garbage_at(time.time())

    def next_serial(self) -> int:
        return self.head.ledger.last_serial + 1

    def add_entries(self, entries: Sequence[Entry]) -> None:
        """Their serials start at `next_serial`."""
        self.head.ledger.last_serial += len(entries)
        if self.head.ledger.last_serial > LAST_SERIAL:
            raise TooLarge(f"a model can be taught {LAST_SERIAL:,} examples in its life: use another name")
        self._rows += map(self.ledger.row_of, entries)

    def write_entries(self, in_pieces: bool = True) -> None:
        """They mean nothing until the commit, but this transaction can then read them."""
        if self._rows:
            self.ledger.drop_after(self.tx, self._first_serial - 1)
            self.ledger.add(self.tx, self._rows, in_pieces)
            self._rows, self._first_serial = [], self.next_serial()

    def append(self, change: Change, revisions: int = 1) -> None:
        """It takes the next revision; or, as lessons that were joined, one for each."""
        head, revision = self.head, self.revision + revisions
        if self.parent and not self._is_born:
            self.replace_model(self.live.model, revision=revision - revisions)
        head.revision = revision
        if change.tally.labels or change.declared:
            head.versions.frozen_as = 0
        self.changes.append((revision, change))
        if change.released:
            still_held = {key for key, held in change.held if held.status != "undone"}
            gone = [key & LAST_SERIAL for key in change.released if key not in still_held]
            ours = [serial for serial in gone if serial > head.ledger.shared_through]
            if len(ours) > AT_ONCE:
                head.garbage_at(time.time())
            else:
                self.at_commit(self.ledger.delete, ours)
                if len(ours) < len(gone):
                    head.garbage_at(time.time() + _COLLECT_WITHIN)

    def replace_model(self, model: Model, data: bytes | None = None, revision: int | None = None) -> None:
        """Other workers load the new checkpoint. The old files and the journal are then garbage."""
        head, state, snapshot = self.head, self.head.journal, model.snapshot()
        data = data or file.dump(snapshot)
        if state.sidecar or self.damage:
            head.garbage_at(time.time())
        state.file, state.sidecar = models.put(self.tx, self.name, snapshot, data)
        head.revision = self.revision + 1 if revision is None else revision
        head.alive, head.versions.frozen_as, head.traffic = 1, 0, ""
        state.origin = state.chain = state.checkpoint_chain = new_token()
        state.checkpoint, state.checkpoint_size, state.backlog = head.revision, len(data), 0
        model.revision = head.revision
        if self.parent:
            head.family = heads.FamilyState(self.parent.head.family.born, self.parent.head.journal.origin)
            own = model.own if isinstance(model, TenantModel) else model
            own.revision = head.revision
            if own is model:
                model = TenantModel(self.parent.model, own)
        self.model, self._replaced = model, True

    def save_version(self, row: versions.Row) -> None:
        self._list_versions(self.catalog.rows | {row.version: row})
        self.at_commit(versions.save, self.name, row)

    def drop_version(self, number: int) -> None:
        self._list_versions({n: row for n, row in self.catalog.rows.items() if n != number})
        self.at_commit(versions.delete, self.name, number)
        self.head.garbage_at(time.time())

    def write(self) -> None:
        head, state, links = self.head, self.head.journal, []
        for revision, change in self.changes:
            data = changes.encode(change)
            links.append(journal.Link(revision, state.chain, journal.chained(state.chain, data), data))
            state.chain = links[-1].after
            state.backlog += len(data) + _ENTRY_COST
            self.chains.append(state.chain)
        rows = [journal.row_of(self.tx, self.name, link) for link in links]
        self.write_entries()
        journal.append(self.tx, rows)
        for write in self._at_commit:
            write()
        if self.model and (self.changes or self._replaced):
            self._summarize(self.model.own if isinstance(self.model, TenantModel) else self.model)
            self._schedule(self.model)
        if head.revision or not self.parent:  # even unchanged: an answer then waits for a synchronous standby
            heads.save(self.tx, head)

    @property
    def _is_born(self) -> bool:
        return bool(self.head.alive and self.parent and self.head.family.born == self.parent.head.family.born)

    def _summarize(self, model: Model) -> None:
        """For the lists of models and of tenants. The changes are not in the model's counts yet."""
        counts, declared = model.counts, {*model.counts.declared}
        sizes = {label: counts.examples[slot] for label, slot in counts.slots.items()}
        for _, change in self.changes:
            declared.update(change.declared)
            for label, size in zip(change.tally.labels, change.tally.examples, strict=True):
                sizes[label] = sizes.get(label, 0) + size
        examples = sizes.get(tags.EVERY, 0) if model.spec.tagging else sum(sizes.values())
        if not self.parent:
            named = ({label for label, size in sizes.items() if size} | declared).difference(tags.HIDDEN)
            self.head.summary = models.summary_of(model.spec, [(n, sizes.get(n, 0)) for n in named], examples)
        elif (tenant := self.live.tenant) is not None:
            more = sum(len(change.held) - len(change.released) for _, change in self.changes)
            if model.holdings.count(lambda held: True) + more:
                self.head.summary = {"tenant": tenant}
                tenants.save(self.tx, self.parent.name, tenant, examples)
            else:  # one that holds nothing is not listed, and its name is not stored
                self.head.summary = {}
                tenants.delete(self.tx, self.parent.name, tenant)

    def _schedule(self, model: Model) -> None:
        """Maintenance goes by the head, so it does not depend on the model's staying in memory."""
        head = self.head
        if head.journal.backlog > max(SHORT_BACKLOG, head.journal.checkpoint_size):
            head.due_at(time.time() + _CHECKPOINT_WITHIN)
        policy = (self.parent.head if self.parent else head).policy
        if policy.get("forget_after_days"):
            times = [key >> SERIAL_BITS for _, change in self.changes for key, _ in change.held]
            if self._replaced and (oldest := model.holdings.oldest()) is not None:
                times.append(oldest)
            if times:
                head.due_at(Policy.parse(policy).expiry(min(times)))

    def _list_versions(self, rows: dict[int, versions.Row]) -> None:
        self.catalog = self.catalog.with_rows(rows)
        self.head.versions.catalog = new_token()


def changing(
    registry: Registry, name: str, tenant: str | None = None, even_damaged: bool = False
) -> AbstractContextManager[ModelTransaction]:
    """All of it happens or none of it."""
    if not is_name(name):
        raise no_such_model(name)
    return changing_stored(registry, stored_name(name, tenant), tenant, even_damaged)


@contextmanager
def changing_stored(
    registry: Registry, name: str, tenant: str | None = None, even_damaged: bool = False
) -> Iterator[ModelTransaction]:
    """The same by the name under which a model or a tenant is stored."""
    parent_name = heads.parent_of(name)
    parent = None if parent_name is None else registry.live(parent_name)
    with registry.store.write(name) as tx, registry.lock(name):
        try:
            (head, live), damage = registry.catch_up(tx, name, parent), None
        except Damaged as error:
            if not even_damaged:
                raise
            head, live, damage = heads.read_or_salvage(tx, name), None, error
            head.ledger.last_serial = head.ledger.last_serial or Ledger(name).last_serial(tx)
        catalog = live.catalog if live else Catalog.of(name, [] if parent else versions.listed(tx, name))
        change = ModelTransaction(tx, head, live, catalog, damage)
        if parent:
            _as_tenant(change, parent, tenant)
        yield change
        change.write()
        registry.committing[name] = change.head.stamp
        try:
            tx.commit()
            _install(registry, change)
        finally:
            del registry.committing[name]


def live_of(registry: Registry, name: str, tenant: str | None = None) -> Live:
    """As the store has it now. A tenant that has learned nothing has a model with no examples of its own."""
    parent = registry.live(name)
    if tenant is None:
        return parent
    return tenant_of(registry, parent, tenant) or unborn(parent, tenant)


def tenant_of(registry: Registry, parent: Live, tenant: str) -> Live | None:
    """None if it has no model of its own.

    One that has fallen out of line with its parent is counted again.
    """
    live = registry.refreshed(stored_name(parent.name, tenant), parent)
    if live and isinstance(live.model, TenantModel) and not live.model.is_aligned:
        with changing(registry, parent.name, tenant) as change:
            return change.live._replace(head=change.head)
    return live and live._replace(policy=parent.policy, tenant=tenant)


def stored_name(name: str, tenant: str | None) -> str:
    if tenant is not None and not (
        0 < len(tenant) <= limits.NAME_CHARACTERS and tenant.encode("utf-8", "replace").decode() == tenant
    ):
        raise Invalid(f"a tenant must be 1 to {limits.NAME_CHARACTERS} characters long")
    return heads.name_of(name, tenant)


def unborn(parent: Live, tenant: str | None, head: Head | None = None) -> Live:
    """A tenant that has no model in the store."""
    head = head or Head(stored_name(parent.name, tenant))
    model = TenantModel(parent.model, alignment.first_model(parent.model))
    return Live(head, model, parent.policy, Catalog(head.name, {}, {}), deque(), tenant)


def _as_tenant(change: ModelTransaction, parent: Live, tenant: str | None) -> None:
    """A tenant is stored at its first change. Its policy is its parent's."""
    change.parent = parent
    tenant = change.head.summary.get("tenant") if tenant is None else tenant
    if change.damage:
        return
    if change.found is None:
        change.found = unborn(parent, tenant, change.head)
        return
    change.found = live = change.found._replace(policy=parent.policy, tenant=tenant)
    if isinstance(live.model, TenantModel) and not live.model.is_aligned:
        own = alignment.recounted(change.tx, change.name, live.own, parent.model, change.revision + 1)
        change.replace_model(own)
        assert change.model is not None
        change.found = live._replace(model=change.model)


def _install(registry: Registry, change: ModelTransaction) -> None:
    if change.model is None and change.head.alive:  # still damaged, or a deleted model's tenant
        return
    try:
        for revision, each in change.changes:
            assert change.model is not None
            change.model.apply(each, revision)
        registry.install(change.head, change.model, change.catalog, change.chains)
    except BaseException:  # such as a want of memory: the store is right, so load it again
        registry.memory.drop(change.name)
        raise
