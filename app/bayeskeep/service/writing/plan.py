"""What a request would change. Making a plan changes nothing, so one can be thrown away and made again."""

from dataclasses import dataclass, field, replace

from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Held, key_of
from bayeskeep.model.identity import serial_in
from bayeskeep.model.online_calibration import Assessment
from bayeskeep.service.writing.lessons import Result
from bayeskeep.service.writing.tenant_transaction import Learner, TenantTransaction
from bayeskeep.store.ledger import Ledger


@dataclass
class Plan:
    result: Result
    change: Change | None = None
    entries: list[Entry] = field(default_factory=list)  # new ones, which the change holds
    assessment: Assessment | None = None
    contents: dict[int, int] = field(default_factory=dict)  # the examples' hashes, by place
    waiting: list[Entry] = field(default_factory=list)  # examples that start to wait for a label
    done_waiting: list[Entry] = field(default_factory=list)

    def carry_out(self, change: Learner) -> Result:
        pool, live = change.pool, change.live
        change.add_entries(self.entries)
        if self.change and live.tenant:
            change.append(self.change)
        elif self.change:
            counts, declared = live.model.counts, [*self.change.declared]
            if live.policy.closed_classes:  # a class that loses its last example stays allowed
                declared += [label for label in counts.labels if label not in counts.declared]
            whole = replace(self.change, declared=declared)
            if self.assessment:
                whole = self.assessment.recorded_in(whole, live.model, self.contents)
            change.append(whole)
            change.head.lessons += 1
        if self.waiting or self.done_waiting:
            change.add_entries(self.waiting, waiting=True)
            change.at_commit(Ledger(change.scope, waiting=True).delete, [e.serial for e in self.done_waiting])
            if not pool.waiting:
                pool.waiting_since = self.waiting[0].time
            pool.waiting += len(self.waiting) - len(self.done_waiting)
        if isinstance(change, TenantTransaction):
            change.finish()
        self.result.model, self.result.revision = change.name, change.head.revision
        return self.result


def waiting_with(change: Learner, ids: list[str]) -> list[Entry]:
    if not change.pool.waiting:
        return []
    found = Ledger(change.scope, waiting=True).with_ids(change.tx, ids)
    return [entry for entry in found if change.pool.waiting_after < entry.serial <= change.head.last_serial]


def tombstones(change: Learner, unlearned: list[Entry]) -> list[Entry]:
    """Entries that record these ids' unlearning. Only an id that a version or a file may know needs one."""
    head = change.head
    needed = [
        e for e in unlearned if (serial_in(e.id) or 0) <= head.shared_through and not change.live.tenant
    ]
    return [
        Entry(key_of(entry.time, serial), entry.id, Held(None), revision=head.revision + 1)
        for serial, entry in enumerate(needed, head.last_serial + 1)
    ]
