"""Small requests that arrive in one turn of the event loop are scored as one batch.

Most of the cost of scoring one input is in the calls, which a batch pays once. Nobody waits for a
batch to fill: a request that is alone is scored at the end of its own turn.
"""

import asyncio
from contextlib import suppress
from typing import Any

from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores

PATIENCE = 0.002  # seconds that the loop may wait for a lesson to be applied

Pending = asyncio.Future[Scores | None]


class Pool:
    def __init__(self) -> None:
        self._waiting: dict[Model, list[tuple[list[Any], Pending]]] = {}

    def score(self, model: Model, inputs: list[Any]) -> Pending:
        """None if the model was busy or anyone's input was bad. Each then asks alone, for their own error."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._score_all)
        pending: Pending = loop.create_future()
        self._waiting.setdefault(model, []).append((inputs, pending))
        return pending

    def _score_all(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for model, requests in waiting.items():
            scores, start = None, 0
            if model.lock.readable(PATIENCE):
                with suppress(Exception):
                    scores = model.score([each for inputs, _ in requests for each in inputs])
            for inputs, pending in requests:
                if not pending.cancelled():
                    pending.set_result(scores and scores.part(start, start + len(inputs)))
                start += len(inputs)
