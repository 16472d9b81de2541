"""Filling one commit with the requests that can share it.

Every request is planned against the model as it was when the commit began. That is right for the first.
A later one joins only if order cannot matter: it and all before it are plain additions, of different ids;
or each is for another tenant. Whatever is not known to be such goes alone, so a new kind of
request is safe by default.
"""

from dataclasses import replace
from functools import cached_property

from bayeskeep.bayes import guards
from bayeskeep.errors import BayeskeepError, Conflict
from bayeskeep.service.reading.tenants import TenantCache
from bayeskeep.service.writing import retries
from bayeskeep.service.writing.lessons import Lesson, Relabelling, Request, Result, Unlabelled, Unlearning
from bayeskeep.service.writing.plan import Plan
from bayeskeep.service.writing.teaching import plan_lesson, plan_relabelling
from bayeskeep.service.writing.tenant_transaction import Learner, TenantTransaction
from bayeskeep.service.writing.transaction import ModelTransaction
from bayeskeep.service.writing.unlearning import plan_unlearning
from bayeskeep.service.writing.waiting import plan_waiting
from bayeskeep.store import receipts


class Commit:
    def __init__(self, change: ModelTransaction, tenants: TenantCache) -> None:
        self._change, self._model, self._cache = change, change.live.model, tenants
        self._empty = self._open = True
        self._names: set[str | bytes] = set()  # the ids and idempotency keys in it
        self._tenants: set[str] = set()
        self._added = 0.0  # the most that it adds to one feature

    def take(self, request: Request) -> Result | Exception | None:
        """The request's result, or why it failed. None if it must wait for the next commit."""
        tenant, key = request.tenant, request.idempotency
        if tenant is not None:
            alone = self._empty or (bool(self._tenants) and tenant not in self._tenants)
            if not alone:
                return None
        elif not (alone := self._empty) and not (self._open and self._has_fixed_amounts(request)):
            return None
        try:
            learner = self._change if tenant is None else TenantTransaction(self._change, self._cache, tenant)
            ids = request.read(learner.live.model).ids or ()
            names: set[str | bytes] = {*(ids if tenant is None else ()), *([key.key] if key else ())}
            if not names.isdisjoint(self._names):
                return None
            if key and (receipt := receipts.find(learner.tx, key)):
                return _repeated(learner, request, retries.result_of(receipt, ids))
            plan = _plan(learner, request)
        except self._change.tx.errors:
            raise
        except Exception as error:
            return error if alone or not isinstance(error, BayeskeepError) else None
        size = guards.size_of(plan.change.tally) if plan.change else 0.0
        plain = tenant is None and self._has_fixed_amounts(request) and self._only_adds(plan)
        if not alone and not (plain and self._added + size <= self._headroom):
            return None
        result = plan.carry_out(learner)
        if key:
            self._change.at_commit(receipts.keep, key, retries.receipt_of(result, ids))
        self._empty, self._open, self._added = False, plain, self._added + size
        self._names |= names
        self._tenants |= set() if tenant is None else {tenant}
        return result

    @cached_property
    def _headroom(self) -> float:
        return guards.headroom(self._model.counts)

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


def _plan(change: Learner, request: Request) -> Plan:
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


def _repeated(change: Learner, request: Request, result: Result) -> Result:
    """A receipt of format 1 lacks a mail lesson's ids and verdicts."""
    if isinstance(request, Lesson) and change.live.model.spec.input == "mail" and result.ids is None:
        now = plan_lesson(change, request).result
        return replace(result, ids=now.ids, verdicts=now.verdicts, warnings=now.warnings)
    return result
