"""Changing a model: lock it, catch up, write, commit, and only then change what is in memory."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from bayeskeep.errors import Damaged, TooLarge
from bayeskeep.model import file
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.formats import changes
from bayeskeep.model.holdings import LAST_SERIAL
from bayeskeep.model.model import Model
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.reading.held import HeldEntries
from bayeskeep.service.reading.live import Catalog, Live, no_such_model
from bayeskeep.service.records import is_name
from bayeskeep.store import heads, journal, models, versions
from bayeskeep.store.database import AT_ONCE, Transaction
from bayeskeep.store.heads import Head, new_token
from bayeskeep.store.ledger import Ledger, Row

_ENTRY_COST = 1000  # replaying any change takes about as long as this many of its bytes
_SWEEP_WITHIN = 600  # seconds, for entries that a version may or may not still hold


class ModelTransaction:
    """One transaction on one model. `live` is the model as it was when the transaction began.

    What is long, such as files and entries, is written ahead and means nothing yet. The rest waits for the
    commit, which is short.
    """

    def __init__(
        self, tx: Transaction, head: Head, found: Live | None, catalog: Catalog, damage: Damaged | None
    ) -> None:
        self.tx, self.name, self.found, self.catalog, self.damage = tx, head.name, found, catalog, damage
        self.head, self.ledger = replace(head), Ledger(head.name)
        self.model = found.model if found else None  # the live model to be
        self.changes: list[tuple[int, Change]] = []
        self.chains: list[int] = []
        self.scope = head.name
        self.after_commit: list[Callable[[], object]] = []
        self._first_serial = head.last_serial + 1
        self._rows: list[Row] = []
        self._waiting: list[Row] = []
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
    def pool(self) -> Head:
        return self.head

    def require_model(self) -> None:
        """It may be damaged."""
        if not self.head.alive:
            raise no_such_model(self.name)

    def at_commit(self, write: Callable[..., object], *arguments: Any) -> None:
        self._at_commit.append(lambda: write(self.tx, *arguments))

    def note_erasure(self) -> None:
        self.head.unscrubbed = True
        self.head.scrubs += 1
        self.head.tidy_at(time.time())

    def take_serials(self, count: int) -> None:
        self.head.last_serial += count
        if self.head.last_serial > LAST_SERIAL:
            raise TooLarge(f"a model can be taught {LAST_SERIAL:,} examples in its life: use another name")

    def add_entries(self, entries: Sequence[Entry], waiting: bool = False) -> None:
        """Their serials follow `head.last_serial`."""
        self.take_serials(len(entries))
        if waiting:
            self._waiting += map(Ledger(self.name, waiting=True).row_of, entries)
        else:
            self._rows += map(self.ledger.row_of, entries)

    def append(self, change: Change) -> None:
        head = self.head
        head.revision += 1
        if change.tenants is None:
            head.frozen_as = 0
        self.changes.append((head.revision, change))
        if change.released:
            ours = [serial for key in change.released if (serial := key & LAST_SERIAL) > head.shared_through]
            if head.pins or len(ours) > AT_ONCE:
                head.tidy_at(time.time())
            else:
                self.at_commit(self.ledger.delete, ours)
                if len(ours) < len(change.released):
                    head.tidy_at(time.time() + _SWEEP_WITHIN)

    def replace_model(self, model: Model, data: bytes | None = None) -> None:
        """Other workers load the new checkpoint. The old files and the journal go when it is tidied."""
        head, snapshot = self.head, model.snapshot()
        data = data or file.dump(snapshot)
        head.file, head.sidecar = models.put(self.tx, self.name, snapshot, data)
        head.alive, head.frozen_as, head.revision = 1, 0, head.revision + 1
        head.origin = head.chain = head.checkpoint_chain = new_token()
        head.checkpoint, head.checkpoint_size, head.backlog = head.revision, len(data), 0
        head.tidy_at(time.time())
        self.model, model.revision = model, head.revision

    def save_version(self, row: versions.Row) -> None:
        self._list_versions(self.catalog.rows | {row.version: row})
        self.at_commit(versions.save, self.name, row)

    def drop_version(self, number: int) -> None:
        self._list_versions({n: row for n, row in self.catalog.rows.items() if n != number})
        self.at_commit(versions.delete, self.name, number)
        self.head.tidy_at(time.time())

    def write(self) -> None:
        head, links = self.head, []
        for revision, change in self.changes:
            data = changes.encode(change)
            links.append(journal.Link(revision, head.chain, journal.chained(head.chain, data), data))
            head.chain = links[-1].after
            head.backlog += len(data) + _ENTRY_COST
            self.chains.append(head.chain)
        rows = [journal.row_of(self.tx, self.name, link) for link in links]
        for ledger, entries in ((self.ledger, self._rows), (Ledger(self.name, waiting=True), self._waiting)):
            if entries:
                ledger.drop_after(self.tx, self._first_serial - 1)
                ledger.add(self.tx, entries)
        journal.append(self.tx, rows)
        for write in self._at_commit:
            write()
        heads.save(self.tx, head)  # even unchanged: an answer then waits for any synchronous standby

    def _list_versions(self, rows: dict[int, versions.Row]) -> None:
        self.catalog = self.catalog.with_rows(rows)
        self.head.catalog = new_token()


@contextmanager
def changing(cache: ModelCache, name: str, even_damaged: bool = False) -> Iterator[ModelTransaction]:
    """All of it happens or none of it."""
    if not is_name(name):
        raise no_such_model(name)
    with cache.store.write(name) as tx, cache.lock(name):
        try:
            (head, live), damage = cache.catch_up(tx, name), None
        except Damaged as error:
            if not even_damaged:
                raise
            head, live, damage = heads.read_or_salvage(tx, name), None, error
            head.last_serial = head.last_serial or Ledger(name).last_serial(tx)
        catalog = live.catalog if live else Catalog.of(name, versions.listed(tx, name))
        change = ModelTransaction(tx, head, live, catalog, damage)
        yield change
        change.write()
        cache.committing[name] = change.head.stamp
        try:
            tx.commit()
            _install(cache, change)
        finally:
            del cache.committing[name]


def _install(cache: ModelCache, change: ModelTransaction) -> None:
    if change.model is None and change.head.alive:  # still damaged
        return
    try:
        for step in change.after_commit:
            step()
        for revision, each in change.changes:
            change.live.model.apply(each, revision)
        cache.install(change.head, change.model, change.catalog, change.chains)
    except BaseException:  # such as a want of memory: the store is right, so load it again
        cache.models.pop(change.name, None)
        raise
