"""Filling one commit: with a request, or with plain lessons that are planned together as one batch.

Lessons can be joined only where their order cannot matter: each adds examples with new ids to classes and
columns that the model has. Any other request goes alone, so a new kind of request is safe by default.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain
from typing import Any

from bayeskeep import tags
from bayeskeep.errors import BayeskeepError, Conflict
from bayeskeep.model.examples import LIGHTEST
from bayeskeep.model.model import Model
from bayeskeep.service.lessons import retries
from bayeskeep.service.lessons.plan import Plan, require_unchanged
from bayeskeep.service.lessons.requests import (
    Lesson,
    Relabelling,
    Request,
    Result,
    Undoing,
    Unlabelled,
    Unlearning,
)
from bayeskeep.service.lessons.teaching import plan_lesson, plan_relabelling
from bayeskeep.service.lessons.unlearning import plan_undoing, plan_unlearning
from bayeskeep.service.lessons.waiting import plan_waiting
from bayeskeep.service.registry.transaction import ModelTransaction
from bayeskeep.store import receipts


def carry_out(change: ModelTransaction, request: Request) -> Result:
    ids, key = request.read(change.live.model).ids or (), request.idempotency
    if key and (receipt := receipts.find(change.tx, change.name, key)):
        return retries.result_of(receipt, ids)
    result = _plan(change, request).carry_out(change)
    if key:
        change.at_commit(receipts.keep, change.name, key, retries.receipt_of(result, ids))
    if request.job:
        request.job.commit(change)
    return result


def shape_of(model: Model, request: Request) -> tuple[bool, bool] | None:
    """Lessons of the same shape can be joined. None for a request that must go alone."""
    if type(request) is not Lesson or model.spec.traits.adaptive or model.spec.input == "mail":
        return None
    if request.correct or request.classes or request.job or request.skip_erased or request.is_read:
        return None
    lists = (request.labels, request.weights, request.ids, request.times)
    if {len(each) for each in lists if each is not None} != {len(request.inputs)} or not request.inputs:
        return None
    if min(request.weights or [1]) < LIGHTEST:
        return None
    labels = chain.from_iterable(each if isinstance(each, list) else [each] for each in request.labels)
    if not all(isinstance(label, str | int) and label in model.counts.slots for label in labels):
        return None
    return request.ids is None, request.times is None


def joined(lessons: Sequence[Any]) -> Lesson:
    def all_of(field: str) -> Any:
        given = getattr(lessons[0], field) is not None
        return [value for each in lessons for value in getattr(each, field)] if given else None

    weights = [weight for each in lessons for weight in each.weights or [1.0] * len(each.inputs)]
    inputs, labels, ids, times = map(all_of, ("inputs", "labels", "ids", "times"))
    return Lesson(lessons[0].model, inputs, labels, None if {*weights} == {1} else weights, ids, times=times)


def carry_out_together(change: ModelTransaction, lessons: Sequence[Request], whole: Lesson) -> list[Result]:
    """Each gets the answer and revision that it would have had alone. If they must go alone, none does."""
    keys = [each.idempotency for each in lessons if each.idempotency]
    if len({key.key for key in keys}) < len(keys) or receipts.any_known(change.tx, change.name, keys):
        return []
    try:
        plan = _plan(change, whole)
    except BayeskeepError:
        return []
    if not _only_adds(change.live.model, plan, len(whole.inputs)):
        return []
    first, ends = change.revision + 1, [*accumulate(len(each.inputs) for each in lessons)]
    revisions = [first + turn for turn, each in enumerate(lessons) for _ in each.inputs]
    plan.entries = [entry._replace(revision=own) for entry, own in zip(plan.entries, revisions, strict=False)]
    shared, results = plan.carry_out(change, len(lessons)), []
    for revision, (lesson, end) in enumerate(zip(lessons, ends, strict=True), first):
        size = len(lesson.inputs)
        ids = shared.ids and shared.ids[end - size : end]
        results.append(replace(shared, revision=revision, learned=size, ids=ids))
        if key := lesson.idempotency:
            change.at_commit(
                receipts.keep, change.name, key, retries.receipt_of(results[-1], lesson.ids or ())
            )
    return results


def _only_adds(model: Model, plan: Plan, examples: int) -> bool:
    change, result = plan.change, plan.result
    return (
        change is not None
        and result.learned == examples
        and not (change.released or result.new_classes or result.warnings)
        and all(label in model.counts.slots for label in change.tally.labels if label not in tags.HIDDEN)
        and all(name in model.counts.columns for name, _ in change.tally.columns)
    )


def _plan(change: ModelTransaction, request: Request) -> Plan:
    require_unchanged(change, request)
    if isinstance(request, Unlabelled):
        return plan_waiting(change, request)
    if not change.live.policy.learning:
        name = change.live.name
        raise Conflict(
            f"learning is switched off for model {name!r}",
            "learning_off",
            model=name,
            policy={"learning": True},
        )
    if isinstance(request, Lesson):
        return plan_lesson(change, request)
    if isinstance(request, Relabelling):
        return plan_relabelling(change, request)
    if isinstance(request, Undoing):
        return plan_undoing(change, request)
    assert isinstance(request, Unlearning)
    return plan_unlearning(change, request)
