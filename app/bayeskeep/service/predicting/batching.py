"""Small requests that arrive together are scored as one batch.

Most of the cost of scoring one input is in the calls, which a batch pays once. No timer is waited for:
a batch is scored once a turn of the event loop adds nothing to it, and a lone request in its own turn.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

from bayeskeep.arrays.batch import Batch
from bayeskeep.errors import BayeskeepError
from bayeskeep.features.inputs import TextReader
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
        inputs = {model: [x for each, _ in requests for x in each] for model, requests in waiting.items()}
        read = _read_together(inputs) if len(inputs) > 1 else {}
        for model, requests in waiting.items():
            answers: Sequence[Scores | None] = [None] * len(requests)
            if model.lock.readable(PATIENCE):
                with suppress(Exception):
                    scores = _scored(model, read[model]) if model in read else model.score(inputs[model])
                    answers = [*scores.parts(len(each) for each, _ in requests)] if requests[1:] else [scores]
            for (_, then), answer in zip(requests, answers, strict=True):
                then(answer)


def _read_together(inputs: dict[Model, list[Any]]) -> dict[Model, Batch]:
    """The texts of models that share a vectorizer go through it once. Any others are left out."""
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
