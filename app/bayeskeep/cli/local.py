"""The API inside the command's own process, so that a command is written once for a store and a server."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from typing import Any
from urllib.parse import unquote

import httpx

from bayeskeep.api import create_app
from bayeskeep.service.service import Service


class LocalTransport(httpx.BaseTransport):
    """It opens no socket. httpx's own transport for apps needs an event loop, and holds whole answers."""

    def __init__(self, service: Service, files: object = None) -> None:
        """`files` are `DataFiles` that take the place of a request's body."""
        self._files = files
        self._app, self._loop, self._running = create_app(opened=service), asyncio.Runner(), AsyncExitStack()
        self._loop.run(self._running.enter_async_context(self._app.router.lifespan_context(self._app)))

    def close(self) -> None:
        with self._loop:
            self._loop.run(self._running.aclose())

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        answer = _Answer(self._loop)
        answer.task = self._loop.get_loop().create_task(self._serve(request, answer.messages))
        start = answer.next_message()
        return httpx.Response(start["status"], headers=start["headers"], stream=answer)

    async def _serve(self, request: httpx.Request, messages: "asyncio.Queue[Any]") -> None:
        assert isinstance(request.stream, httpx.SyncByteStream)
        pieces, ended = iter(request.stream), False

        async def receive() -> dict[str, Any]:
            nonlocal ended
            if ended:
                await asyncio.Future()  # this caller never hangs up
            ended = (piece := next(pieces, None)) is None
            return {"type": "http.request", "body": piece or b"", "more_body": not ended}

        path, _, query = request.url.raw_path.partition(b"?")
        scope = {
            "type": "http",
            "method": request.method,
            "path": unquote(path.decode()),
            "query_string": query,
            "bayeskeep.files": self._files,
            "headers": [(name.lower(), value) for name, value in request.headers.raw],
        }
        await self._app(scope, receive, messages.put)
        await messages.put(None)


class _Answer(httpx.SyncByteStream):
    task: "asyncio.Task[None]"

    def __init__(self, loop: asyncio.Runner) -> None:
        self._loop = loop
        self.messages: asyncio.Queue[Any] = asyncio.Queue(1)

    def __iter__(self) -> Iterator[bytes]:
        while (message := self.next_message()).get("more_body"):
            yield message["body"]
        yield message.get("body", b"")

    def next_message(self) -> Any:
        if (message := self._loop.run(self.messages.get())) is None:
            raise httpx.ReadError("the answer broke off: run `bayeskeep check`")
        return message

    def close(self) -> None:
        async def end() -> None:
            self.task.cancel()
            with suppress(asyncio.CancelledError):
                await self.task

        self._loop.run(end())
