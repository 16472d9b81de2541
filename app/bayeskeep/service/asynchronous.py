"""The service for transports that run on an event loop: quick work on the loop, the rest on threads."""

import asyncio
import contextvars
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from bayeskeep import budget, limits
from bayeskeep.errors import TooLarge, Unavailable
from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores
from bayeskeep.service.computing import ComputePool
from bayeskeep.service.keys import Caller
from bayeskeep.service.lessons import requests
from bayeskeep.service.predicting.batching import MicroBatcher, Then
from bayeskeep.service.predicting.encoding import SMALL, EncodingBatcher
from bayeskeep.service.predicting.prediction import Prediction, predict
from bayeskeep.service.registry.transaction import stored_name
from bayeskeep.service.service import Service, Target

Result = TypeVar("Result")

REVISION_WAIT = 3.0  # seconds
_PATIENCE = 0.002  # for which the loop may wait while a lesson is applied
_LESSON_TICK = 0.03
# Work below this takes under a millisecond or so, less than handing it to a thread would disturb the loop.
_QUICK_BYTES, _QUICK_NUMBERS = 32 * 1024, 4096
QUICK_TEXT_BYTES = 96 * 1024  # no other input is read as fast
_SCORE_BYTES, _FEATURE_BYTES = 16, 64  # of memory for each score, and for each byte of the inputs in hand


def _is_quick(model: Model, inputs: int, size: int) -> bool:
    most = QUICK_TEXT_BYTES if model.spec.input == "text" else _QUICK_BYTES
    small = size <= most and inputs * len(model.counts.labels) <= _QUICK_NUMBERS
    return small and model.spec.encoder is None


def _settle(future: asyncio.Future[Result], result: Result) -> None:
    if not future.cancelled():
        future.set_result(result)


class AsyncService:
    def __init__(self, service: Service) -> None:
        self.service = service
        self._batcher, self._encoding = MicroBatcher(), EncodingBatcher()
        self._moment: list[object] = []  # the store's, as of this turn of the loop
        # Apart, so that calls stuck on the store cannot hold up predictions.
        self._computing = ComputePool()
        self.memory = self._computing.memory
        self._storing = ThreadPoolExecutor(16, "bayeskeep-store")

    def close(self) -> None:
        self._encoding.close()
        self._computing.close()
        self._storing.shutdown()

    async def target(
        self,
        name: str,
        version: int | str | None = None,
        min_revision: int | None = None,
        tenant: str | None = None,
    ) -> Target:
        if mine := budget.current.get():
            mine.model = name
        if target := self.cached_target(name, version, min_revision, tenant):
            return target
        if min_revision is not None:
            await self._reach(name, min_revision, tenant)
        service = self.service
        stale = partial(service.cached_target, name, version, tenant, None, even_stale=True)
        return await self._unless_slow(partial(service.target, name, version, tenant), stale)

    def cached_target(
        self, name: str, version: int | str | None, min_revision: int | None, tenant: str | None
    ) -> Target | None:
        """None if finding it would take a wait.

        A turn's requests all arrived before it began, so one look at the store serves them all.
        """
        if not self._moment:
            self._moment.append(self.service.store.moment())
            asyncio.get_running_loop().call_soon(self._moment.clear)
        target = self.service.cached_target(name, version, tenant, self._moment[0])
        if target and min_revision is not None and not self._has_reached(target, min_revision):
            return None
        return target

    async def caller(self, secret: bytes) -> Caller:
        keys = self.service.keys
        stale = partial(keys.cached, secret, even_stale=True)
        return keys.cached(secret) or await self._unless_slow(partial(keys.caller, secret), stale)

    def score_soon(self, model: Model, inputs: list[Any], size: int, then: Then) -> bool:
        """Whether the inputs are few enough to join the next batch on the loop. If so, they have."""
        if joins := bool(inputs) and _is_quick(model, len(inputs), size):
            self._batcher.add(model, inputs, then)
        return joins

    async def predict(
        self, target: Target, inputs: list[Any], size: int, finish: Callable[[Prediction], Result]
    ) -> Result:
        """Predict for inputs that came in `size` bytes, and make something of the answer."""
        model, scored = target.model, asyncio.Future[Scores | None]()
        if self.score_soon(model, inputs, size, partial(_settle, scored)) and (scores := await scored):
            return finish(predict(target, inputs, scores))
        joins = model.spec.encoder and 0 < len(inputs) <= SMALL and size <= _QUICK_BYTES
        if joins and (scores := await self._encoding.score(model, inputs)) and model.lock.readable(_PATIENCE):
            return finish(predict(target, inputs, scores))
        return await self.compute(target, len(inputs), size, lambda: finish(predict(target, inputs)))

    async def compute(self, target: Target, inputs: int, size: int, work: Callable[[], Result]) -> Result:
        """Do some scoring of `inputs` inputs that came in `size` bytes."""
        numbers = inputs * len(target.model.counts.labels)
        if numbers > limits.ANSWER_NUMBERS:
            raise TooLarge(
                f"inputs times classes is over {limits.ANSWER_NUMBERS:,}: send fewer inputs at a time"
            )
        if _is_quick(target.model, inputs, size) and target.model.lock.readable(_PATIENCE):
            return work()

        def with_room() -> Result:
            budget.reserve(_SCORE_BYTES * numbers + _FEATURE_BYTES * min(size, limits.TEXT_CHARACTERS))
            return work()

        return await self.in_thread(with_room)

    async def in_thread(self, work: Callable[[], Result], lane: Hashable = None) -> Result:
        """Do long work that needs only the processor. It stops at a `budget.check` once it is abandoned."""
        return await self._computing.run(work, lane)

    async def change(self, name: str, work: Callable[[], Result]) -> Result:
        """Make a change that may take long. It waits in its model's own lane, and is never abandoned."""
        return await self.in_thread(lambda: contextvars.Context().run(work), lane=("changes", name))

    async def call(self, function: Callable[..., Result], *args: Any, **options: Any) -> Result:
        """Call something that may wait for the store."""
        return await asyncio.get_running_loop().run_in_executor(
            self._storing, partial(function, *args, **options)
        )

    async def teach(self, request: requests.Request, size: int) -> requests.Result:
        """A request that came in many bytes is read before it joins the queue, and holds nobody up there."""
        by_content = isinstance(request, requests.Unlearning) and request.ids is None
        if size > _QUICK_BYTES or by_content or (isinstance(request, requests.Lesson) and request.correct):

            def prepare() -> None:
                budget.reserve(_FEATURE_BYTES * size)
                self.service.prepare(request)

            await self.in_thread(prepare)
        else:
            await self._gather_lessons()
        return await asyncio.wrap_future(self.service.queues.submit(request))

    async def _gather_lessons(self) -> None:
        """A turn's lessons reach the queue together, and share a commit. Under a crowd, a tick's do.

        A commit takes Python's lock from predictions for a few milliseconds, however few its lessons are.
        """
        now = asyncio.get_running_loop().time()
        is_crowded = now < self._batcher.crowded_at + _LESSON_TICK
        await asyncio.sleep(-now % _LESSON_TICK if is_crowded else 0)

    async def _unless_slow(self, ask: Callable[[], Result], stale: Callable[[], Result | None]) -> Result:
        """The store's answer; or, while it gives none, what this worker last knew."""
        health = self.service.health
        if (health.is_slow or not health.answers) and (known := stale()):
            return known
        asking = asyncio.ensure_future(self.call(ask))
        try:
            while not (await asyncio.wait([asking], timeout=0.25))[0]:
                if health.is_slow and (known := stale()):
                    return known
        finally:
            asking.cancel()
        return asking.result()

    def _has_reached(self, target: Target, revision: int) -> bool:
        """A tenant's revision may be its parent's or its own, so only an exact look can vouch for both."""
        registry = self.service.registry
        if target.tenant is not None and self._moment[0] is None:
            return False
        names = {target.name, stored_name(target.name, target.tenant)}
        return any((live := registry.loaded(name)) and live.head.revision >= revision for name in names)

    async def _reach(self, name: str, revision: int, tenant: str | None) -> None:
        try:
            async with asyncio.timeout(REVISION_WAIT):
                while (await self.call(self.service.live, name, tenant)).revision < revision:
                    await asyncio.sleep(0.1)
        except TimeoutError:
            raise Unavailable(
                f"model {name!r} has not reached revision {revision} here: try again, or leave out "
                "min_revision",
                "revision_not_reached",
            ) from None
