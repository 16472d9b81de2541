"""Filling one commit with the requests that can share it.

Every request is planned against the model as it was when the commit began. That is right for the first.
A later one joins only if order cannot matter: it and all before it are plain additions, of different ids.
Whatever is not known to be such goes alone, so a new kind of request is safe by default.
"""

from functools import cached_property

from bayeskeep.bayes import guards
from bayeskeep.errors import BayeskeepError, Conflict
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


class Commit:
    def __init__(self, change: ModelTransaction) -> None:
        self._change, self._model = change, change.live.model
        self._empty = self._open = True
        self._names: set[str | bytes] = set()  # the ids and idempotency keys in it
        self._added = 0.0  # the most that it adds to one feature

    def take(self, request: Request) -> Result | Exception | None:
        """The request's result, or why it failed. None if it must wait for the next commit."""
        change, key, alone = self._change, request.idempotency, self._empty
        if not alone and not (self._open and self._has_fixed_amounts(request)):
            return None
        try:
            ids = request.read(self._model).ids or ()
            names: set[str | bytes] = {*ids, *([key.key] if key else ())}
            if not names.isdisjoint(self._names):
                return None
            if key and (receipt := receipts.find(change.tx, change.name, key)):
                return retries.result_of(receipt, ids)
            plan = _plan(change, request)
        except change.tx.errors:
            raise
        except Exception as error:
            return error if alone or not isinstance(error, BayeskeepError) else None
        size = guards.size_of(plan.change.tally) if plan.change else 0.0
        plain = self._has_fixed_amounts(request) and self._only_adds(plan)
        if not alone and not (plain and self._added + size <= self._headroom):
            return None
        result = plan.carry_out(change)
        if key:
            change.at_commit(receipts.keep, change.name, key, retries.receipt_of(result, ids))
        if request.job:
            request.job.commit(change)
        self._empty, self._open, self._added = False, plain, self._added + size
        self._names |= names
        return result

    @cached_property
    def _headroom(self) -> float:
        return guards.headroom(self._model.counts)

    def _has_fixed_amounts(self, request: Request) -> bool:
        plain = type(request) is Lesson and not request.correct and not request.job
        return plain and not self._model.spec.traits.adaptive

    def _only_adds(self, plan: Plan) -> bool:
        """To classes and columns that the model has."""
        change, counts = plan.change, self._model.counts
        return change is None or (
            not (change.released or change.declared)
            and all(label in counts.slots for label in change.tally.labels)
            and all(name in counts.columns for name, _ in change.tally.columns)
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
