"""Planning a lesson or a relabelling, against a model that is locked."""

import operator
import secrets
import time
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import count

from bayeskeep import limits, tags
from bayeskeep.bayes.tally import Tally
from bayeskeep.datasets import label_warnings
from bayeskeep.errors import Invalid
from bayeskeep.model import entries, learning, verdicts
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry
from bayeskeep.model.examples import LabelledBatch, one_by_one, only
from bayeskeep.model.holdings import Held, is_example, is_labelled, is_waiting, key_of
from bayeskeep.model.identity import feature_hashes, generated_id
from bayeskeep.model.online_calibration import Assessment, assess
from bayeskeep.service.lessons.plan import Plan, erased_places, replacing
from bayeskeep.service.lessons.requests import Lesson, Relabelling, Result
from bayeskeep.service.registry.held import require_some_kept
from bayeskeep.service.registry.transaction import ModelTransaction
from bayeskeep.spec import Label
from bayeskeep.store import erased


def plan_lesson(change: ModelTransaction, lesson: Lesson, moved: Sequence[tuple[Entry, Entry]] = ()) -> Plan:
    """`moved` are examples whose inputs are not kept, each with itself under another label."""
    with change.live.model.lock if change.parent else nullcontext():  # scoring changes a tenant's table
        return _Planner(change, lesson).plan(moved)


def plan_relabelling(change: ModelTransaction, request: Relabelling) -> Plan:
    """A lesson of the same examples, each under its own id and time, with the new label."""
    model, (label,) = change.live.model, request.labels
    ids = list(dict.fromkeys(request.read(model).ids or ()))
    if request.tags != "set" and not model.spec.tagging:
        raise Invalid("only a model with tags can add or remove one", "label_type")
    model.check_classes([label] if request.tags != "remove" else [], change.live.policy.closed_classes)
    found = change.held.with_ids(ids, lambda held: is_labelled(held) or is_waiting(held))
    kept = [found[id] for id in ids if id in found and found[id].input is not None]
    counted = [
        found[id] for id in ids if id in found and found[id].input is None and is_example(found[id].held)
    ]

    def new_label(entry: Entry) -> Label:
        if request.tags == "set":
            return label  # type: ignore[no-any-return]
        had, named = (
            {*tags.unpack(tags.UNTAGGED if entry.held.label is None else entry.held.label)},
            {*tags.unpack(label)},
        )
        return tags.pack(had | named if request.tags == "add" else had - named)

    now = int(time.time())
    lesson = Lesson(
        request.model,
        [entry.input for entry in kept],
        [*map(new_label, kept)],
        [entry.weight for entry in kept],
        [entry.id for entry in kept],
        correct=request.correct,
        times=[now if entry.held.label is None else entry.time for entry in kept] if kept else None,
    )
    moved = [(e, e.holding(label=new_label(e))) for e in counted if e.held.label != new_label(e)]
    plan = plan_lesson(change, lesson, moved)
    plan.result.unchanged = (plan.result.unchanged or 0) + len(counted) - len(moved)
    plan.result.unknown_ids = [id for id in ids if id not in found]
    return plan


class _Planner:
    """Examples go by their place in the lesson."""

    def __init__(self, change: ModelTransaction, lesson: Lesson) -> None:
        self.change, self.lesson = change, lesson
        self.model, self.policy = change.live.model, change.live.policy
        self.parts, self.ids, contents = lesson.read(self.model)
        self.keeps = self.policy.keep_examples
        self.contents = dict(enumerate(contents))
        # A tenant is counted again whenever its parent changes, so each of its examples needs an entry.
        self.records = self.keeps or self.ids is not None or change.parent is not None
        self.model.prepare_for(part.batch for part in self.parts)
        self.result, self.warnings = Result(), list[str]()

    def plan(self, moved: Sequence[tuple[Entry, Entry]]) -> Plan:
        model, lesson, result = self.model, self.lesson, self.result
        model.check_classes([*lesson.labels, *lesson.classes], self.policy.closed_classes)
        self.warnings += verdicts.check_lesson(model.spec, model.counts.labels, lesson.labels, lesson.classes)
        if lesson.times is not None:
            require_some_kept(self.change.live)
        if lesson.skip_erased and (gone := erased_places(self.change, lesson.inputs)):
            self.parts, result.erased = only(self.parts, set(range(len(lesson.inputs))) - gone), len(gone)
        parts, fresh, replaced = self._by_id() if self.ids is not None else (self.parts, self.parts, [])
        removal = replacing(self.change, [*replaced, *(old for old, _ in moved)])
        added = learning.addition(model, parts, -removal.tally if replaced else None, lesson.correct)
        assessment = assess(model, fresh, lesson.correct) if fresh else Assessment()
        new = self._entries(parts, added, assessment)
        tally = added.tally
        if moved:
            carried = entries.addition(model, [entry for _, entry in moved])
            tally = Tally.join([tally, carried.tally])
            first, revision = self.change.next_serial() + len(new), self.change.revision + 1
            new += [
                entry._replace(key=key_of(entry.time, serial), revision=revision)._replace(held=held)
                for serial, (_, entry), (_, held) in zip(count(first), moved, carried.held)
            ]
            result.replaced = (result.replaced or 0) + len(moved)
        declared = [label for label in dict.fromkeys(lesson.classes) if label not in model.counts.declared]
        result.learned = tally.size
        result.new_classes = sorted({*tally.labels, *declared}.difference(model.counts.slots, tags.HIDDEN))
        if result.new_classes:
            told = label_warnings(model.counts.labels)
            self.warnings += [
                each
                for each in label_warnings([*model.counts.labels, *result.new_classes])
                if each not in told
            ]
        held = [(entry.key, entry.held) for entry in new]
        whole = Change(
            tally,
            declared,
            held=held,
            anonymous=0 if new else tally.size,
            ham_scores=assessment.ham_scores(self.contents),
        )
        whole = entries.joined(removal, whole)
        if lesson.correct or model.spec.input == "mail":
            self._review(whole, {p: int(added.amounts[p]) for part in parts for p in part.places})
        if older := sum(map(len, lesson.contradicting)):
            result.contradicting = [*lesson.contradicting]
            self.warnings.append(
                f"Nearly the same input has the old answer in {older:,} of the older examples, so the next "
                "such input may get it too. Relabel those that are wrong now."
            )
        result.warnings = self.warnings or None
        if not tally.labels and not declared:
            return Plan(result)
        return Plan(result, whole, new, assessment, self.contents)

    def _by_id(self) -> tuple[list[LabelledBatch], list[LabelledBatch], list[Entry]]:
        """The examples to learn; those of them whose ids are new; and the entries that they replace."""
        ids, result = self.ids or (), self.result
        # Within a lesson too, the last word on an id stands.
        latest = {ids[place]: place for part in self.parts for place in part.places}
        held, barred = (
            self.change.held.with_ids(latest),
            erased.among(self.change.tx, self.change.name, latest),
        )
        same = {place for id, place in latest.items() if id in held and self._is_same(held[id], place)}
        if self.lesson.correct:  # held already, and yet answered wrongly
            for part in only(self.parts, same):
                answers = zip(
                    part.places, part.labels, self.model.scores_of([part.batch]).predictions(), strict=True
                )
                same -= {place for place, label, answer in answers if answer != label}
        wanted = {place for id, place in latest.items() if id not in barred} - same
        replaced = [held[ids[place]] for place in sorted(wanted) if ids[place] in held]
        known = {entry.id for entry in replaced if is_labelled(entry.held)}
        result.replaced, result.unchanged = len(known), len(latest) - len(wanted) - len(barred)
        result.erased_ids = sorted(barred) or None
        return (
            only(self.parts, wanted),
            only(self.parts, {p for p in wanted if ids[p] not in known}),
            replaced,
        )

    def _is_same(self, entry: Entry, place: int) -> bool:
        lesson = self.lesson
        return (
            is_example(entry.held)
            and entry.held.label == lesson.labels[place]
            and (entry.content == self.contents[place] or entry.content == self._old_content(entry, place))
            and entry.weight == (1 if lesson.weights is None else lesson.weights[place])
            and (lesson.times is None or entry.time == lesson.times[place])
        )

    def _old_content(self, entry: Entry, place: int) -> int | None:
        parts = only(self.parts, {place}) if entry.counts is not None else []
        return feature_hashes(self.model.spec, self.lesson.inputs, parts).get(place) if parts else None

    def _entries(
        self, parts: list[LabelledBatch], added: learning.Addition, assessment: Assessment
    ) -> list[Entry]:
        if not self.records:
            return []
        lesson, change, spec = self.lesson, self.change, self.model.spec
        ids: list[str | None] = [None] * len(lesson.inputs) if self.ids is None else [*self.ids]
        now, salt, evictions = int(time.time()), secrets.token_hex(6), len(self.model.holdings.evictions)
        new: list[Entry] = []
        for part in parts if self.keeps else one_by_one(parts):
            for place, label, weight in zip(part.places, part.labels, part.weights.tolist(), strict=True):
                serial = change.next_serial() + len(new)
                ids[place] = id = ids[place] or generated_id(serial, salt)
                amount = int(added.amounts[place]) if self.keeps else 1
                new.append(
                    Entry(
                        key_of(now if lesson.times is None else lesson.times[place], serial),
                        id,
                        Held(
                            label,
                            amount,
                            self.keeps,
                            evictions,
                            assessment.predicted.get(place),
                            lesson.correct,
                        ),
                        weight,
                        change.revision + 1,
                        self.contents[place],
                        lesson.inputs[place] if self.keeps else None,
                        None if self.keeps else entries.counts_of(part.times(added.amounts).tally(spec)),
                    )
                )
        if self.keeps or spec.input == "mail" or change.parent:
            self.result.ids = ids
        return new

    def _review(self, change: Change, amounts: dict[int, int]) -> None:
        """The answers as they will be, and whether any correction fails to take. Nothing is stored yet."""
        if not self.parts:
            return
        result, parts = self.result, self.parts
        draft = self.model.draft(parts, change.tally)
        draft.apply(Change(retracted=change.retracted, ham_scores=change.ham_scores))
        scores = draft.scores_of(part.batch for part in parts)
        labels = [label for part in parts for label in part.labels]
        if self.lesson.correct:
            answers = dict(zip([p for part in parts for p in part.places], scores.predictions(), strict=True))
            result.predictions = [tags.shown(answers.get(place)) for place in range(len(self.lesson.inputs))]
            result.amounts = [amounts.get(place, 0) for place in range(len(self.lesson.inputs))]
            missed = [
                label for answer, label in zip(answers.values(), labels, strict=True) if answer != label
            ]
            if untagged := missed.count(tags.UNTAGGED) * (not scores.info.may_be_untagged):
                self.warnings.append(
                    f"{untagged} of these still get a tag. A model always gives its best tag until a "
                    "fiftieth of its examples have none: teach it more of those."
                )
            if wrong := len(missed) - untagged:
                self.warnings.append(
                    f"The answer to {wrong} of these is still not the label taught. It has nothing that the "
                    f"model reads; or learning it {limits.CORRECTION:,} times over would not do, since "
                    "examples like it have another label: look for the similar ones, and relabel them."
                )
        if self.model.spec.input == "mail" and (judged := scores.judged(self.policy.verdicts)):
            result.verdicts = judged.verdicts
            wrong = sum(map(operator.ne, judged.verdicts, labels))
            if judged.lacking or wrong:
                self.warnings.append(
                    judged.lacking
                    or f"The verdict on {wrong} of these messages is still not the label taught."
                )
