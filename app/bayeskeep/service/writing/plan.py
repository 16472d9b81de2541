"""What a request would change. Making a plan changes nothing, so one can be thrown away and made again."""

from dataclasses import dataclass, field, replace

from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Held, key_of
from bayeskeep.model.identity import serial_in
from bayeskeep.model.online_calibration import Assessment
from bayeskeep.service.writing.lessons import Result
from bayeskeep.service.writing.transaction import ModelTransaction
from bayeskeep.store.ledger import Ledger


@dataclass
class Plan:
    result: Result
    change: Change | None = None
    entries: list[Entry] = field(default_factory=list)  # new ones, which the change holds
    assessment: Assessment | None = None
    waiting: list[Entry] = field(default_factory=list)  # examples that start to wait for a label
    done_waiting: list[Entry] = field(default_factory=list)

    def carry_out(self, change: ModelTransaction) -> Result:
        head, live = change.head, change.live
        change.add_entries(self.entries)
        if self.change:
            counts, declared = live.model.counts, [*self.change.declared]
            if live.policy.closed_classes:  # a class that loses its last example stays allowed
                declared += [label for label in counts.labels if label not in counts.declared]
            calibration = live.calibrator.take(self.assessment) if self.assessment else None
            change.append(replace(self.change, declared=declared, calibration=calibration))
            head.lessons += 1
        if self.waiting or self.done_waiting:
            change.add_entries(self.waiting, waiting=True)
            change.at_commit(Ledger(change.name, waiting=True).delete, [e.serial for e in self.done_waiting])
            if not head.waiting:
                head.waiting_since = self.waiting[0].time
            head.waiting += len(self.waiting) - len(self.done_waiting)
        self.result.model, self.result.revision = change.name, head.revision
        return self.result


def waiting_with(change: ModelTransaction, ids: list[str]) -> list[Entry]:
    if not change.head.waiting:
        return []
    found = Ledger(change.name, waiting=True).with_ids(change.tx, ids)
    return [entry for entry in found if change.head.waiting_after < entry.serial <= change.head.last_serial]


def tombstones(change: ModelTransaction, unlearned: list[Entry]) -> list[Entry]:
    """Entries that record these ids' unlearning. One of our ids that no version knows needs none."""
    head = change.head
    needed = [e for e in unlearned if (serial_in(e.id) or 0) <= head.shared_through]
    return [
        Entry(key_of(entry.time, serial), entry.id, Held(None), revision=head.revision + 1)
        for serial, entry in enumerate(needed, head.last_serial + 1)
    ]
