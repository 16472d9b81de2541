"""Small requests to a model with an encoder are scored on a thread, and those that wait share a batch.

Nobody waits for a batch to fill: the next one is whatever arrived while the last was being encoded.
"""

import asyncio
import contextvars
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bayeskeep import budget, limits
from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores

SMALL = 8  # inputs of a request that may join a batch
_BATCH = 64  # inputs. More would only keep the first waiting
_THREADS = 32  # models that encode at once

Pending = asyncio.Future[Scores | None]
Waiting = deque[tuple[list[Any], Pending]]


class EncodingBatcher:
    def __init__(self) -> None:
        self._queues: dict[Model, tuple[Waiting, asyncio.Task[None]]] = {}
        self._threads = ThreadPoolExecutor(_THREADS, "bayeskeep-encode")

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def score(self, model: Model, inputs: list[Any]) -> Pending:
        """None if anyone's input was bad. Each then asks alone, for their own error."""
        loop = asyncio.get_running_loop()
        if model not in self._queues:
            self._queues[model] = deque(), loop.create_task(self._serve(model), context=contextvars.Context())
        waiting = self._queues[model][0]
        if len(waiting) >= limits.WAITING_TEXTS:
            raise budget.overloaded()
        waiting.append((inputs, loop.create_future()))
        return waiting[-1][1]

    async def _serve(self, model: Model) -> None:
        waiting = self._queues[model][0]
        try:
            while requests := _next_batch(waiting):
                answers = await asyncio.get_running_loop().run_in_executor(
                    self._threads, _scored, model, [inputs for inputs, _ in requests]
                )
                for (_, pending), answer in zip(requests, answers, strict=True):
                    if not pending.cancelled():
                        pending.set_result(answer)
        finally:
            del self._queues[model]


def _next_batch(waiting: Waiting) -> Waiting:
    batch, size = Waiting(), 0
    while waiting and size < _BATCH:
        inputs, pending = waiting.popleft()
        if not pending.cancelled():
            batch.append((inputs, pending))
            size += len(inputs)
    return batch


def _scored(model: Model, requests: list[list[Any]]) -> Sequence[Scores | None]:
    try:
        return [*model.score([each for inputs in requests for each in inputs]).parts(map(len, requests))]
    except Exception:
        return [None] * len(requests)
