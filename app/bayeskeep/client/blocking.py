"""The client that blocks."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from time import sleep
from typing import Concatenate, ParamSpec, Self, cast

import httpx

from bayeskeep.client.calls import Calls, connection
from bayeskeep.client.exchange import Outcome, Request, Steps, T

P = ParamSpec("P")


def _blocking(call: Callable[Concatenate[Calls, P], Steps[T]]) -> Callable[Concatenate["Client", P], T]:
    @wraps(call)
    def method(self: "Client", /, *args: P.args, **options: P.kwargs) -> T:
        steps, outcome = call(self._calls, *args, **options), None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                return cast(T, end.value)
            if isinstance(step, Request):
                outcome = self._send(step)
            else:
                sleep(step)

    return method


class Client:
    """A connection to a server, which threads may share. Its predictions always reflect its own lessons.

    `timeout` is the seconds that one attempt waits for the server, and `retries` how many more attempts
    follow an outage. More than `batch_size` inputs go in several requests.
    """

    def __init__(
        self,
        url: str = "http://localhost:8000",
        key: str | None = None,
        *,
        timeout: float = 60,
        retries: int = 4,
        batch_size: int = 4096,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._calls = Calls(retries, batch_size)
        self._http = httpx.Client(**connection(url, key, timeout), transport=transport)

    predict = _blocking(Calls.predict)
    predict_proba = _blocking(Calls.predict_proba)
    predict_log_proba = _blocking(Calls.predict_log_proba)
    explain = _blocking(Calls.explain)
    partial_fit = _blocking(Calls.partial_fit)
    unlearn = _blocking(Calls.unlearn)
    models = _blocking(Calls.models)
    model = _blocking(Calls.model)
    create = _blocking(Calls.create)
    delete = _blocking(Calls.delete)
    freeze = _blocking(Calls.freeze)
    alias = _blocking(Calls.alias)
    activate = _blocking(Calls.activate)
    download = _blocking(Calls.download)
    upload = _blocking(Calls.upload)
    train = _blocking(Calls.train)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, request: Request) -> Outcome:
        try:
            if not isinstance(request.body, Path):
                return self._http.request(**request.options(), content=request.body)
            with request.body.open("rb") as file:
                return self._http.request(**request.options(), content=file)
        except httpx.RequestError as error:
            return error
