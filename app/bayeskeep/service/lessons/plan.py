"""What a request would change. Making a plan changes nothing, so one can be thrown away and made again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bayeskeep import limits
from bayeskeep.errors import Conflict, Invalid
from bayeskeep.model import entries
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.evidence import INPUT, from_text
from bayeskeep.model.holdings import is_labelled, is_waiting
from bayeskeep.model.identity import marks_to_check
from bayeskeep.model.online_calibration import Assessment
from bayeskeep.service.lessons.requests import Request, Result
from bayeskeep.service.registry.transaction import ModelTransaction
from bayeskeep.store import erased


@dataclass
class Plan:
    result: Result
    change: Change | None = None
    entries: list[Entry] = field(default_factory=list)  # new ones, which the change holds
    assessment: Assessment | None = None
    contents: dict[int, int] = field(default_factory=dict)  # the examples' hashes, by place

    def carry_out(self, change: ModelTransaction, lessons: int = 1) -> Result:
        live, whole = change.live, self.change
        change.add_entries(self.entries)
        if whole and whole.tally.labels and live.policy.closed_classes and not change.parent:
            counts = live.model.counts  # a class that loses its last example stays allowed
            undeclared = [label for label in counts.labels if label not in counts.declared]
            whole = replace(whole, declared=[*whole.declared, *undeclared])
        if whole and self.assessment:
            whole = replace(whole, traffic=from_text(change.head.traffic, INPUT).tobytes())
            whole, change.head.traffic = self.assessment.recorded_in(whole, live.model, self.contents), ""
        if whole:
            change.append(whole, lessons)
            change.head.journal.lessons += lessons * bool(whole.tally.labels or whole.declared)
        self.result.model, self.result.revision = live.name, change.revision
        return self.result


def replacing(change: ModelTransaction, found: Sequence[Entry]) -> Change:
    """Take back entries whose ids a lesson teaches again. The last few of an id stay, for undoing."""
    if not found:
        return Change()
    earlier = change.held.replaced(entry.id for entry in found)
    too_old = [entry.key for each in earlier.values() for entry in each[: 1 - limits.UNDOABLE]]
    unreadable = [entry for entry in found if entry.held.status == "unreadable"]
    removal = entries.replacement(
        change.live.own, [entry for entry in found if entry.held.status == "current"]
    )
    return replace(removal, released=[*removal.released, *too_old, *(entry.key for entry in unreadable)])


def erased_places(change: ModelTransaction, inputs: Sequence[Any]) -> set[int]:
    """Which of these inputs were erased, from this model or from a tenant's parent."""
    gone: set[int] = set()
    for name in {change.name, change.live.name}:
        if erased.any_of(change.tx, name):
            marks = [marks_to_check(change.live.model.spec, input) for input in inputs]
            known = erased.known(change.tx, name, set().union(*marks))
            gone |= {place for place, each in enumerate(marks) if not known.isdisjoint(each)}
    return gone


def require_unchanged(change: ModelTransaction, request: Request) -> None:
    """Refuse a change to an example that is no longer as the caller saw it."""
    if request.revisions is None:
        return
    if request.ids is None or len(request.ids) != len(request.revisions):
        raise Invalid("revisions go with ids: send one for each")
    now = change.held.with_ids(request.ids, lambda held: is_labelled(held) or is_waiting(held))
    seen = zip(request.ids, request.revisions, strict=True)
    if changed := [id for id, revision in seen if id not in now or now[id].revision != revision]:
        raise Conflict(
            f"somebody has changed or removed the example {changed[0]!r:.300} since you read it, so nothing "
            "was changed: read it again",
            "example_changed",
            ids=changed,
        )
