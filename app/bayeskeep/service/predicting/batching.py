"""Small requests that arrive together are scored as one batch.

Most of the cost of scoring one input is in the calls, which a batch pays once. No timer is waited for:
a batch is scored once a turn of the event loop adds nothing to it, and a lone request in its own turn.
"""

import asyncio
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

from bayeskeep.arrays.batch import Batch
from bayeskeep.errors import BayeskeepError
from bayeskeep.features.inputs import TextReader
from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores

_ENOUGH = 32  # requests: more would save little, and keep the first waiting
_CROWD = 8  # so many requests in one batch show that the loop is behind
_AGAIN_IN, _TRIES = 0.001, 50  # while a lesson is applied

# It is given None if the model was busy or anyone's input was bad. Each then asks alone, for their own error.
Then = Callable[[Scores | None], None]
Requests = list[tuple[list[Any], Then]]


class MicroBatcher:
    def __init__(self) -> None:
        self._waiting: dict[Model, Requests] = {}
        self._requests = 0
        self.crowded_at = -math.inf  # by the loop's clock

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
        if self._requests >= _CROWD:
            self.crowded_at = self._loop.time()
        waiting, self._waiting, self._requests = self._waiting, {}, 0
        read = _read_together(waiting) if len(waiting) > 1 else {}
        for model, requests in waiting.items():
            self._answer(model, requests, read.get(model), _TRIES)

    def _answer(self, model: Model, requests: Requests, read: Batch | None, tries: int) -> None:
        answers: Sequence[Scores | None] = [None] * len(requests)
        if model.lock.readable(0):
            with suppress(Exception):
                scores = _scored(model, read) if read else model.score(_inputs_of(requests))
                answers = [*scores.parts(len(each) for each, _ in requests)] if requests[1:] else [scores]
        elif tries:
            self._loop.call_later(_AGAIN_IN, self._answer, model, requests, read, tries - 1)
            return
        for (_, then), answer in zip(requests, answers, strict=True):
            then(answer)


def _inputs_of(requests: Requests) -> list[Any]:
    return [input for inputs, _ in requests for input in inputs]


def _read_together(waiting: dict[Model, Requests]) -> dict[Model, Batch]:
    """The texts of models that share a vectorizer go through it once. Any others are left out."""
    inputs = {model: _inputs_of(requests) for model, requests in waiting.items()}
    alike: dict[object, list[Model]] = {}
    for model in inputs:
        if isinstance(model.reader, TextReader):
            alike.setdefault(model.reader.vectorizer, []).append(model)
    read: dict[Model, Batch] = {}
    for models in alike.values():
        with suppress(BayeskeepError):
            bags = models[0].reader.read([text for model in models for text in inputs[model]], {}).bags
            ends = accumulate((len(inputs[model]) for model in models), initial=0)
            read |= {m: Batch(bags.run(*run)) for m, run in zip(models, pairwise(ends), strict=True)}
    return read


def _scored(model: Model, batch: Batch) -> Scores:
    with model.lock:
        return model.scores_of([batch])
