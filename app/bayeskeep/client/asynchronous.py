"""The client for event loops."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import wraps
from pathlib import Path
from typing import IO, Any, Concatenate, ParamSpec, Self, Unpack, cast

import httpx

from bayeskeep import limits
from bayeskeep.answers import Example
from bayeskeep.client.calls import Calls, Listing, connection
from bayeskeep.client.exchange import Outcome, Request, Steps, T

P = ParamSpec("P")


def _awaited(
    call: Callable[Concatenate[Calls, P], Steps[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(call)
    async def method(self: "AsyncClient", /, *args: P.args, **options: P.kwargs) -> T:
        steps, outcome = call(self._calls, *args, **options), None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                return cast(T, end.value)
            if isinstance(step, Request):
                outcome = await self._send(step)
            else:
                await asyncio.sleep(step)

    return method


class AsyncClient:
    """`Client`, with calls that are awaited."""

    def __init__(
        self,
        url: str = "http://localhost:8000",
        key: str | None = None,
        *,
        timeout: float = 60,
        retries: int = 4,
        batch_size: int = 4096,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._calls = Calls(retries, batch_size)
        self._http = httpx.AsyncClient(**connection(url, key, timeout), transport=transport)

    predict = _awaited(Calls.predict)
    predict_proba = _awaited(Calls.predict_proba)
    predict_log_proba = _awaited(Calls.predict_log_proba)
    explain = _awaited(Calls.explain)
    partial_fit = _awaited(Calls.partial_fit)
    unlearn = _awaited(Calls.unlearn)
    lesson = _awaited(Calls.lesson)
    unlearn_lesson = _awaited(Calls.unlearn_lesson)
    relabel = _awaited(Calls.relabel)
    add_unlabelled = _awaited(Calls.add_unlabelled)
    add_unlabelled_file = _awaited(Calls.add_unlabelled_file)
    erase = _awaited(Calls.erase)
    examples = _awaited(Calls.examples)
    example = _awaited(Calls.example)
    similar = _awaited(Calls.similar)
    export = _awaited(Calls.export)
    tenants = _awaited(Calls.tenants)
    erase_tenant = _awaited(Calls.erase_tenant)
    evaluate = _awaited(Calls.evaluate)
    evaluate_file = _awaited(Calls.evaluate_file)
    preview = _awaited(Calls.preview)
    preview_add = _awaited(Calls.preview_add)
    read_message = _awaited(Calls.read_message)
    read_options = _awaited(Calls.read_options)
    features = _awaited(Calls.features)
    catalog = _awaited(Calls.catalog)
    models = _awaited(Calls.models)
    model = _awaited(Calls.model)
    create = _awaited(Calls.create)
    set_policy = _awaited(Calls.set_policy)
    rename_class = _awaited(Calls.rename_class)
    drop_class = _awaited(Calls.drop_class)
    delete = _awaited(Calls.delete)
    freeze = _awaited(Calls.freeze)
    versions = _awaited(Calls.versions)
    version = _awaited(Calls.version)
    delete_version = _awaited(Calls.delete_version)
    delete_alias = _awaited(Calls.delete_alias)
    alias = _awaited(Calls.alias)
    activate = _awaited(Calls.activate)
    download = _awaited(Calls.download)
    upload = _awaited(Calls.upload)
    train = _awaited(Calls.train)
    rebuild = _awaited(Calls.rebuild)
    jobs = _awaited(Calls.jobs)
    job = _awaited(Calls.job)
    cancel_job = _awaited(Calls.cancel_job)
    claim = _awaited(Calls.claim)
    create_key = _awaited(Calls.create_key)
    keys = _awaited(Calls.keys)
    revoke_key = _awaited(Calls.revoke_key)
    whoami = _awaited(Calls.whoami)

    async def each_example(self, model: str, **listing: Unpack[Listing]) -> AsyncIterator[Example]:
        """Every example that `examples` would list, a page at a time."""
        cursor = None
        while True:
            page = await self.examples(model, cursor=cursor, **listing)
            for example in page["examples"]:
                yield example
            if (cursor := page["next"]) is None:
                return

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _send(self, request: Request) -> Outcome:
        try:
            if request.sink:
                async with self._http.stream(**request.options()) as response:
                    if not response.is_success:
                        await response.aread()
                        return response
                    async for piece in response.aiter_bytes():
                        await asyncio.to_thread(request.sink.write, piece)
                    return response
            if not isinstance(request.body, Path):
                return await self._http.request(**request.options(), content=request.body)
            with request.body.open("rb") as file:
                return await self._http.request(**request.options(), content=_pieces(file))
        except httpx.RequestError as error:
            return error


async def _pieces(file: IO[bytes]) -> AsyncIterator[bytes]:
    while piece := await asyncio.to_thread(file.read, limits.MiB):
        yield piece
