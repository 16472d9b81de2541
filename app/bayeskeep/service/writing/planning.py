"""Working out what a lesson changes, against a model whose head is locked."""

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bayeskeep.bayes import guards
from bayeskeep.bayes.tally import Tally
from bayeskeep.errors import Conflict, Invalid
from bayeskeep.features.inputs import Inputs
from bayeskeep.model import additions
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry, entry_of, tally_of
from bayeskeep.model.examples import LabelledBatch
from bayeskeep.model.identity import check_ids, digests, own_ids
from bayeskeep.model.model import Model
from bayeskeep.model.verdicts import HAM, SPAM, why_none
from bayeskeep.service.reading.cache import Live
from bayeskeep.service.writing.transaction import ModelTransaction
from bayeskeep.spec import Label
from bayeskeep.store import ledger
from bayeskeep.store.receipts import IdempotencyKey


@dataclass(slots=True)
class Lesson:
    """Learn or unlearn: all of it or none of it. To unlearn by id, give only `ids`."""

    model: str
    inputs: Inputs = ()
    labels: Sequence[Label] = ()
    weights: Sequence[float] | None = None
    ids: Sequence[str] | None = None
    classes: Sequence[Label] = ()
    unlearn: bool = False
    retry: IdempotencyKey | None = None
    _read: tuple[Any, Any, list[LabelledBatch]] | None = field(default=None, init=False, repr=False)

    def parts(self, model: Model) -> list[LabelledBatch]:
        """Read before the head is locked, and again only if the model reads differently by then."""
        if self._read is None or self._read[0] is not model.spec or self._read[1] is not model.counts.columns:
            if self.ids is None:
                self.ids = own_ids(model.spec, self.inputs)
            by_id = self.unlearn and self.ids is not None
            if self.ids is not None:
                check_ids(self.ids)
                if not by_id and len(self.ids) != len(self.inputs):
                    raise Invalid(
                        f"there are {len(self.inputs)} inputs but {len(self.ids)} ids: send one for each"
                    )
            parts = [] if by_id else model.parts(self.inputs, self.labels, self.weights)
            self._read = model.spec, model.counts.columns, parts
        return self._read[2]


@dataclass(slots=True)
class Plan:
    answer: dict[str, Any]
    change: Change | None = None
    entries: Sequence[Entry] = ()
    last: bool = False  # it changes something that the checks of a later lesson depend on


class MustGoFirst(Exception):
    """The lesson needs the exact counts, and earlier lessons of this commit are not yet in memory."""


def plan(edit: ModelTransaction, lesson: Lesson) -> Plan:
    """Writes nothing."""
    if not edit.live.policy.learning:
        raise Conflict(
            f"learning is switched off for model {lesson.model!r}: "
            f"""switch it on with PATCH /models/{lesson.model} {{"learning": true}}""",
            "learning_off",
        )
    parts, counts = lesson.parts(edit.live.model), edit.live.model.counts
    planned = (_unlearning if lesson.unlearn else _learning)(edit, lesson, parts)
    if (
        planned.change and edit.live.policy.closed_classes
    ):  # a class that loses its last example stays allowed
        staying = [label for label in counts.labels if label not in counts.declared]
        planned.change = replace(planned.change, declared=[*planned.change.declared, *staying])
    return planned


def _unlearning(edit: ModelTransaction, lesson: Lesson, parts: list[LabelledBatch]) -> Plan:
    if edit.changes:
        raise MustGoFirst
    if lesson.ids is None:
        count = sum(len(part.labels) for part in parts)
        change = edit.live.model.removal(parts) if count else None
        return Plan(
            {"unlearned": count, "unknown_ids": []}, change, _released(edit, lesson, parts), last=True
        )
    held = ledger.find(edit.tx, lesson.model, set(lesson.ids))
    answer = {
        "unlearned": len(held),
        "unknown_ids": [id for id in dict.fromkeys(lesson.ids) if id not in held],
    }
    if not held:
        return Plan(answer)
    tally = guards.removable(edit.live.model.counts, tally_of(held.values()))
    return Plan(answer, Change(-tally), [Entry(id) for id in held], last=True)


def _released(edit: ModelTransaction, lesson: Lesson, parts: list[LabelledBatch]) -> list[Entry]:
    """An example that was taught with an id gives it up, or the id could be subtracted once more."""
    contents = digests(edit.live.model.spec, lesson.inputs, parts)
    going = Counter((lesson.labels[place], digest) for place, digest in contents.items())
    released = []
    for entry in sorted(
        ledger.with_content(edit.tx, lesson.model, set(contents.values())), key=lambda e: -e.serial
    ):
        if entry.label is not None and going[entry.label, entry.digest] > 0:
            going[entry.label, entry.digest] -= 1
            released.append(Entry(entry.id))
    return released


def review(live: Live, lesson: Lesson) -> dict[str, Any]:
    """For mail just learned: its ids, its verdicts now, and whether a correction failed to take."""
    model = live.model
    if model.spec.input != "mail" or lesson.unlearn:
        return {}
    parts = lesson.parts(model)
    with model.lock:
        judged = model.scores_of(part.batch for part in parts).judged(live.policy.verdicts)
    if judged is None:
        return {"ids": lesson.ids}
    wrong = sum(map(operator.ne, judged.verdicts, (label for part in parts for label in part.labels)))
    warning = judged.lacking or (
        wrong and f"The verdict on {wrong} of these messages is still not the label taught."
    )
    return {"ids": lesson.ids, "verdicts": judged.verdicts} | ({"warnings": [warning]} if warning else {})


def _learning(edit: ModelTransaction, lesson: Lesson, parts: list[LabelledBatch]) -> Plan:
    model, counts = edit.live.model, edit.live.model.counts
    model.check_classes([*lesson.labels, *lesson.classes], edit.live.policy.closed_classes)
    cautions = _guard_verdicts(model, lesson)
    replaced: list[Entry] = []
    answer: dict[str, Any] = {}
    fresh = parts
    if lesson.ids is not None:
        contents = digests(model.spec, lesson.inputs, parts)
        parts, fresh, replaced, answer = _by_id(edit, lesson, parts, contents)
    if (replaced or model.spec.traits.adaptive) and edit.changes:
        raise MustGoFirst
    removed = guards.removable(counts, tally_of(replaced)) if replaced else None
    entries = []
    if lesson.ids is None:
        added = additions.together(counts, parts)
    else:
        each = list(additions.one_by_one(counts, parts, removed))
        entries = [entry_of(lesson.ids[one.places[0]], one, contents, tally) for one, tally in each]
        added = Tally.join([tally for _, tally in each])
        added = added.netted() if len(each) > 1 else added
    if edit.changes and edit.pending + guards.size_of(added) > guards.headroom(counts):
        raise MustGoFirst
    guards.check_addition(counts, added)
    declared = [label for label in dict.fromkeys(lesson.classes) if label not in counts.declared]
    new_classes = sorted({label for label in (*added.labels, *declared) if label not in counts.slots})
    answer = {"learned": sum(added.examples), "new_classes": new_classes, **answer, **cautions}
    if not added.labels and not declared:
        return Plan(answer)
    outcomes, calibration = edit.live.assessor.assess(fresh) if fresh else ([], None)
    change = Change(Tally.join([-removed, added]) if removed else added, declared, outcomes, calibration)
    new_columns = any(name not in counts.columns for name, _ in added.columns)
    return Plan(answer, change, entries, last=bool(replaced or new_classes or new_columns))


def _guard_verdicts(model: Model, lesson: Lesson) -> dict[str, Any]:
    """A third class ends a filter's verdicts. For mail, one typo would then let all spam through."""
    if model.counts.labels != [HAM, SPAM]:
        return {}
    strays = set(lesson.labels) - {HAM, SPAM}
    if model.spec.input == "mail" and (undeclared := strays - set(lesson.classes)):
        raise Invalid(
            f"label {min(undeclared)!r} would switch this filter's verdicts off: use {HAM!r} or {SPAM!r}, "
            "or name the new class in `classes`",
            "unknown_class",
        )
    return {"warnings": why_none([HAM, SPAM, *strays])} if strays else {}


def _by_id(
    edit: ModelTransaction, lesson: Lesson, parts: list[LabelledBatch], contents: dict[int, bytes]
) -> tuple[list[LabelledBatch], list[LabelledBatch], list[Entry], dict[str, Any]]:
    """The examples to learn; those of them whose ids are new; the entries that they replace; and a report."""
    ids = lesson.ids or ()
    latest = {ids[place]: place for place in contents}  # within a lesson too, the last word on an id stands
    held, erased = (
        ledger.find(edit.tx, lesson.model, latest),
        ledger.erased_among(edit.tx, lesson.model, latest),
    )
    wanted = {
        place
        for id, place in latest.items()
        if id not in erased
        and not (id in held and (held[id].label, held[id].digest) == (lesson.labels[place], contents[place]))
    }
    replaced = [held[ids[place]] for place in sorted(wanted) if ids[place] in held]
    report: dict[str, Any] = {"replaced": len(replaced), "unchanged": len(latest) - len(wanted) - len(erased)}
    if erased:
        report["erased_ids"] = sorted(erased)
    fresh = {place for place in wanted if ids[place] not in held}
    return _at(parts, wanted), _at(parts, fresh), replaced, report


def _at(parts: list[LabelledBatch], places: set[int]) -> list[LabelledBatch]:
    chosen = ([i for i, place in enumerate(part.places) if place in places] for part in parts)
    return [part.take(which) for part, which in zip(parts, chosen, strict=True) if which]
