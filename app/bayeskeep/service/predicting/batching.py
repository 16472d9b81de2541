"""Small requests that arrive together are scored as one batch.

Most of the cost of scoring one input is in the calls, which a batch pays once. No timer is waited for:
a batch is scored once a turn of the event loop adds nothing to it, and a lone request in its own turn.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores

PATIENCE = 0.002  # seconds that the loop may wait for a lesson to be applied
_ENOUGH = 32  # requests: more would save little, and keep the first waiting

# It is given None if the model was busy or anyone's input was bad. Each then asks alone, for their own error.
Then = Callable[[Scores | None], None]


class MicroBatcher:
    def __init__(self) -> None:
        self._waiting: dict[Model, list[tuple[list[Any], Then]]] = {}
        self._requests = 0

    def add(self, model: Model, inputs: list[Any], then: Then) -> None:
        """`then` must not raise."""
        if not self._waiting:
            self._loop = asyncio.get_running_loop()  # once a batch, since it makes a system call
            self._loop.call_soon(self._gather, 1)
        self._requests += 1
        self._waiting.setdefault(model, []).append((inputs, then))

    def _gather(self, before: int) -> None:
        if before < self._requests < _ENOUGH:
            self._loop.call_soon(self._gather, self._requests)
            return
        waiting, self._waiting, self._requests = self._waiting, {}, 0
        for model, requests in waiting.items():
            answers: Sequence[Scores | None] = [None] * len(requests)
            if model.lock.readable(PATIENCE):
                with suppress(Exception):
                    scores = model.score([each for inputs, _ in requests for each in inputs])
                    answers = [*scores.parts(len(inputs) for inputs, _ in requests)]
            for (_, then), answer in zip(requests, answers, strict=True):
                then(answer)
