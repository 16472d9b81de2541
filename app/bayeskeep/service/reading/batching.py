"""Small requests that arrive in one turn of the event loop are scored as one batch.

Most of the cost of scoring one input is in the calls, which a batch pays once. Nobody waits for a
batch to fill: a request that is alone is scored at the end of its own turn.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores

PATIENCE = 0.002  # seconds that the loop may wait for a lesson to be applied

Pending = asyncio.Future[Scores | None]


class MicroBatcher:
    def __init__(self) -> None:
        self._waiting: dict[Model, list[tuple[list[Any], Pending]]] = {}

    def score(self, model: Model, inputs: list[Any]) -> Pending:
        """None if the model was busy or anyone's input was bad. Each then asks alone, for their own error."""
        if not self._waiting:
            self._loop = asyncio.get_running_loop()  # once a turn, since it makes a system call
            self._loop.call_soon(self._score_all)
        pending: Pending = self._loop.create_future()
        self._waiting.setdefault(model, []).append((inputs, pending))
        return pending

    def _score_all(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for model, requests in waiting.items():
            answers: Sequence[Scores | None] = [None] * len(requests)
            if model.lock.readable(PATIENCE):
                with suppress(Exception):
                    scores = model.score([each for inputs, _ in requests for each in inputs])
                    answers = [*scores.parts(len(inputs) for inputs, _ in requests)]
            for (_, pending), answer in zip(requests, answers, strict=True):
                if not pending.cancelled():
                    pending.set_result(answer)
