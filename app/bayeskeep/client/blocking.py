"""The client that blocks."""

from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from time import sleep
from typing import Concatenate, ParamSpec, Self, Unpack, cast

import httpx

from bayeskeep.answers import Example
from bayeskeep.client.calls import Calls, Listing, connection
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
    lesson = _blocking(Calls.lesson)
    unlearn_lesson = _blocking(Calls.unlearn_lesson)
    relabel = _blocking(Calls.relabel)
    add_unlabelled = _blocking(Calls.add_unlabelled)
    add_unlabelled_file = _blocking(Calls.add_unlabelled_file)
    erase = _blocking(Calls.erase)
    examples = _blocking(Calls.examples)
    example = _blocking(Calls.example)
    similar = _blocking(Calls.similar)
    export = _blocking(Calls.export)
    tenants = _blocking(Calls.tenants)
    erase_tenant = _blocking(Calls.erase_tenant)
    evaluate = _blocking(Calls.evaluate)
    evaluate_file = _blocking(Calls.evaluate_file)
    preview = _blocking(Calls.preview)
    preview_add = _blocking(Calls.preview_add)
    read_message = _blocking(Calls.read_message)
    read_options = _blocking(Calls.read_options)
    features = _blocking(Calls.features)
    catalog = _blocking(Calls.catalog)
    models = _blocking(Calls.models)
    model = _blocking(Calls.model)
    create = _blocking(Calls.create)
    set_policy = _blocking(Calls.set_policy)
    rename_class = _blocking(Calls.rename_class)
    drop_class = _blocking(Calls.drop_class)
    delete = _blocking(Calls.delete)
    freeze = _blocking(Calls.freeze)
    versions = _blocking(Calls.versions)
    version = _blocking(Calls.version)
    delete_version = _blocking(Calls.delete_version)
    delete_alias = _blocking(Calls.delete_alias)
    alias = _blocking(Calls.alias)
    activate = _blocking(Calls.activate)
    download = _blocking(Calls.download)
    upload = _blocking(Calls.upload)
    train = _blocking(Calls.train)
    rebuild = _blocking(Calls.rebuild)
    jobs = _blocking(Calls.jobs)
    job = _blocking(Calls.job)
    cancel_job = _blocking(Calls.cancel_job)
    claim = _blocking(Calls.claim)
    create_key = _blocking(Calls.create_key)
    keys = _blocking(Calls.keys)
    revoke_key = _blocking(Calls.revoke_key)
    whoami = _blocking(Calls.whoami)

    def each_example(self, model: str, **listing: Unpack[Listing]) -> Iterator[Example]:
        """Every example that `examples` would list, a page at a time."""
        page = self.examples(model, **listing)
        yield from page["examples"]
        while page["next"] is not None:
            page = self.examples(model, cursor=page["next"], **listing)
            yield from page["examples"]

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, request: Request) -> Outcome:
        try:
            if request.sink:
                with self._http.stream(**request.options()) as response:
                    if not response.is_success:
                        response.read()
                        return response
                    for piece in response.iter_bytes():
                        request.sink.write(piece)
                    return response
            if not isinstance(request.body, Path):
                return self._http.request(**request.options(), content=request.body)
            with request.body.open("rb") as file:
                return self._http.request(**request.options(), content=file)
        except httpx.RequestError as error:
            return error
