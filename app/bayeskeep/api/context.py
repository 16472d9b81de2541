"""What a running app has, and how a route reaches it."""

import asyncio
import io
import time
from collections.abc import Callable
from dataclasses import dataclass

from fastapi import Request
from starlette.types import Receive

from bayeskeep import limits
from bayeskeep.api.access import Access
from bayeskeep.api.metrics import Metrics
from bayeskeep.budget import Budget
from bayeskeep.config import Config
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.service.asynchronous import AsyncService
from bayeskeep.service.service import Service


@dataclass
class Context:
    config: Config
    service: Service
    async_service: AsyncService
    access: Access
    metrics: Metrics


def context(request: Request) -> Context:
    return request.scope["bayeskeep"]  # type: ignore[no-any-return]


def header(request: Request, name: bytes) -> str:
    return request.scope["bayeskeep.headers"].get(name, b"").decode("latin-1")  # type: ignore[no-any-return]


def budget_of(request: Request) -> Budget:
    return request.scope["bayeskeep.budget"]  # type: ignore[no-any-return]


def watch_for_hang_up(budget: Budget, receive: Receive) -> None:
    """From here on the request's long work stops if its client goes, and nothing else may read its body."""

    async def hang_up() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    budget.hang_up = hang_up


def _too_long(limit: int) -> TooLarge:
    return TooLarge(f"the body is over {limit // limits.MiB:,} MiB: send less at a time")


async def receive_body(request: Request, limit: int, take: Callable[[bytes], object]) -> None:
    """Hand on the body piece by piece. It is refused as soon as it passes the limit or stalls."""
    declared = header(request, b"content-length")
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > limit):
        raise _too_long(limit)
    size, started = 0, time.monotonic()
    # Most bodies come in one piece, and a timer would cost more than it. The server times that first piece.
    message = await request.receive()
    while message["type"] == "http.request":
        piece = message.get("body", b"")
        size += len(piece)
        if size > limit:
            raise _too_long(limit)
        take(piece)
        if not message.get("more_body"):
            watch_for_hang_up(budget_of(request), request.receive)
            return
        ahead = size / limits.SLOWEST_BODY - (time.monotonic() - started)
        try:
            async with asyncio.timeout(limits.STALL_SECONDS + min(ahead, 0)):
                message = await request.receive()
        except TimeoutError:
            raise Invalid(
                f"the body stalled for {limits.STALL_SECONDS} seconds, or fell that far behind "
                f"{limits.SLOWEST_BODY:,} bytes a second",
                "incomplete_body",
            ) from None
    raise Invalid("the connection closed before the body ended", "incomplete_body")


async def read_body(request: Request, limit: int = limits.BODY_BYTES) -> bytes:
    """The whole body. Its bytes count against the worker's memory until the answer has gone."""
    budget, body = budget_of(request), io.BytesIO()

    def keep(piece: bytes) -> None:
        budget.buffer(len(piece))
        body.write(piece)

    await receive_body(request, limit, keep)
    return body.getvalue()
