"""Filling one commit with the requests that can share it.

Every request is planned against the model as it was when the commit began. That is right for the first.
A later one joins only if order cannot matter: it and all before it are plain additions, of different ids.
Whatever is not known to be such goes alone, so a new kind of request is safe by default.
"""

from dataclasses import replace

from bayeskeep.bayes import guards
from bayeskeep.errors import BayeskeepError, Conflict
from bayeskeep.service.writing import retries
from bayeskeep.service.writing.lessons import Lesson, Relabelling, Request, Result, Unlabelled, Unlearning
from bayeskeep.service.writing.plan import Plan
from bayeskeep.service.writing.teaching import plan_lesson, plan_relabelling
from bayeskeep.service.writing.transaction import ModelTransaction
from bayeskeep.service.writing.unlearning import plan_unlearning
from bayeskeep.service.writing.waiting import plan_waiting
from bayeskeep.store import receipts


class Commit:
    def __init__(self, change: ModelTransaction) -> None:
        self._change, self._model = change, change.live.model
        self._empty = self._open = True
        self._names: set[str | bytes] = set()  # the ids and idempotency keys in it
        self._added = 0.0  # the most that it adds to one feature

    def take(self, request: Request) -> Result | Exception | None:
        """The request's result, or why it failed. None if it must wait for the next commit."""
        if not self._empty and not (self._open and self._has_fixed_amounts(request)):
            return None
        try:
            ids = request.read(self._model).ids or ()
            names: set[str | bytes] = {*ids, request.idempotency.key} if request.idempotency else {*ids}
            if not names.isdisjoint(self._names):
                return None
            if request.idempotency and (receipt := receipts.find(self._change.tx, request.idempotency)):
                return self._repeated(request, retries.result_of(receipt, ids))
            plan = self._plan(request)
        except self._change.tx.errors:
            raise
        except Exception as error:
            return error if self._empty or not isinstance(error, BayeskeepError) else None
        size = guards.size_of(plan.change.tally) if plan.change else 0.0
        plain = self._has_fixed_amounts(request) and self._only_adds(plan)
        if not self._empty and not (plain and self._added + size <= guards.headroom(self._model.counts)):
            return None
        result = plan.carry_out(self._change)
        if request.idempotency:
            self._change.at_commit(receipts.keep, request.idempotency, retries.receipt_of(result, ids))
        self._empty, self._open, self._added = False, plain, self._added + size
        self._names |= names
        return result

    def _repeated(self, request: Request, result: Result) -> Result:
        """A receipt of format 1 lacks a mail lesson's ids and verdicts."""
        if isinstance(request, Lesson) and self._model.spec.input == "mail" and result.ids is None:
            now = plan_lesson(self._change, request).result
            return replace(result, ids=now.ids, verdicts=now.verdicts, warnings=now.warnings)
        return result

    def _plan(self, request: Request) -> Plan:
        change = self._change
        if isinstance(request, Unlabelled):
            return plan_waiting(change, request)
        if not change.live.policy.learning:
            raise Conflict(
                f"learning is switched off for model {change.name!r}: "
                f"switch it on with `bayeskeep models policy {change.name} --learning`, "
                f"""or PATCH /models/{change.name} {{"learning": true}}""",
                "learning_off",
            )
        if isinstance(request, Lesson):
            return plan_lesson(change, request)
        if isinstance(request, Relabelling):
            return plan_relabelling(change, request)
        assert isinstance(request, Unlearning)
        return plan_unlearning(change, request)

    def _has_fixed_amounts(self, request: Request) -> bool:
        return type(request) is Lesson and not request.correct and not self._model.spec.traits.adaptive

    def _only_adds(self, plan: Plan) -> bool:
        """To classes and columns that the model has."""
        change, counts = plan.change, self._model.counts
        return change is None or (
            not (change.released or change.declared or plan.done_waiting)
            and all(label in counts.slots for label in change.tally.labels)
            and all(name in counts.columns for name, _ in change.tally.columns)
        )
