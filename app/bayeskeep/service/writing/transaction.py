"""Changing a model: lock its head, catch up, write, commit, and only then change what is in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from bayeskeep.bayes import guards
from bayeskeep.model import file
from bayeskeep.model.change import Change
from bayeskeep.model.model import Model
from bayeskeep.service.reading.cache import Live, ModelCache, no_such_model
from bayeskeep.service.records import is_name
from bayeskeep.store import files, heads, journal
from bayeskeep.store.database import Transaction
from bayeskeep.store.heads import Head

_ENTRY_COST = 1000  # replaying any entry takes about as long as this many of its bytes


class ModelTransaction:
    """One transaction on one model. `live` is the model as it was when the edit began."""

    def __init__(self, tx: Transaction, head: Head, found: Live | None) -> None:
        self.tx, self.head, self.found = tx, replace(head), found
        self.model = found.model if found else None  # the live model to be
        self.changes: list[tuple[int, Change]] = []
        self.pending = 0.0  # the most that those changes add to one feature

    @property
    def live(self) -> Live:
        if self.found is None:
            raise no_such_model(self.head.name)
        return self.found

    def append(self, change: Change) -> None:
        self.head.revision += 1
        self.head.frozen_as = 0
        self.pending += guards.size_of(change.tally)
        self.changes.append((self.head.revision, change))

    def replace_model(self, model: Model, data: bytes | None = None) -> None:
        """The journal goes too, which is how other workers know to load the new checkpoint."""
        self.head.alive, self.head.frozen_as = 1, 0
        self.head.revision += 1
        self.model, model.revision = model, self.head.revision
        self.checkpoint(data or file.dump(model), self.head.revision)

    def checkpoint(self, data: bytes, trim_through: int) -> None:
        head = self.head
        files.put(self.tx, head.name, files.LIVE, data)
        journal.trim(self.tx, head.name, trim_through)
        head.checkpoint, head.checkpoint_size, head.backlog = head.revision, len(data), 0

    def write(self) -> None:
        entries = [(revision, change.encode()) for revision, change in self.changes]
        journal.append(self.tx, self.head.name, entries)
        self.head.backlog += sum(len(data) + _ENTRY_COST for _, data in entries)
        heads.save(self.tx, self.head)


@contextmanager
def editing(replica: ModelCache, name: str) -> Iterator[ModelTransaction]:
    """All of the edit happens or none of it."""
    if not is_name(name):
        raise no_such_model(name)
    with replica.store.write() as tx:
        head = heads.lock(tx, name)
        with replica.lock(name):
            edit = ModelTransaction(tx, head, replica.catch_up(tx, head))
            yield edit
            edit.write()
            versions = replica.versions_at(tx, edit.head)
            replica.committing[name] = edit.head.stamp
            try:
                tx.commit()
                for revision, change in edit.changes:
                    edit.live.model.apply(change, revision)
                replica.install(edit.head, edit.model, versions)
            finally:
                del replica.committing[name]
