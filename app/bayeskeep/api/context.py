"""What a running app has, and how a route reaches it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from fastapi import Request

from bayeskeep import limits
from bayeskeep.api.access import Access
from bayeskeep.api.metrics import Metrics
from bayeskeep.config import Config
from bayeskeep.errors import Invalid, TooLarge, Unavailable
from bayeskeep.service.asynchronous import AsyncService
from bayeskeep.service.service import Service


@dataclass
class Context:
    config: Config
    service: Service
    async_service: AsyncService
    access: Access
    metrics: Metrics
    buffered: int = 0  # bytes of the request bodies in memory


def context(request: Request) -> Context:
    return request.scope["bayeskeep"]  # type: ignore[no-any-return]


def header(request: Request, name: bytes) -> str:
    return request.scope["bayeskeep.headers"].get(name, b"").decode("latin-1")  # type: ignore[no-any-return]


def _too_long(limit: int) -> TooLarge:
    return TooLarge(f"the body is over {limit // limits.MiB:,} MiB: send less at a time")


async def receive_body(request: Request, limit: int, take: Callable[[bytes], object]) -> None:
    """Hand on the body piece by piece. It is refused as soon as it passes the limit or stalls."""
    declared = header(request, b"content-length")
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > limit):
        raise _too_long(limit)
    size = 0
    message = await request.receive()  # most bodies come in one piece, and a timer would cost more than it
    while message["type"] == "http.request":
        piece = message.get("body", b"")
        size += len(piece)
        if size > limit:
            raise _too_long(limit)
        take(piece)
        if not message.get("more_body"):
            return
        try:
            message = await asyncio.wait_for(request.receive(), limits.STALL_SECONDS)
        except TimeoutError:
            raise Invalid(f"the body stalled for {limits.STALL_SECONDS} seconds", "incomplete_body") from None
    raise Invalid("the connection closed before the body ended", "incomplete_body")


async def read_body(request: Request, limit: int = limits.BODY_BYTES) -> bytes:
    """The whole body. Its bytes count against the worker's allowance until the answer has gone."""
    shared, scope, pieces = context(request), request.scope, []

    def keep(piece: bytes) -> None:
        shared.buffered += len(piece)
        scope["bayeskeep.buffered"] += len(piece)
        if scope["bayeskeep.buffered"] > limits.MiB and shared.buffered > max(limits.BUFFERED_BYTES, limit):
            raise Unavailable(
                "too many large requests are in progress: send this one again shortly", "overloaded"
            )
        pieces.append(piece)

    await receive_body(request, limit, keep)
    return b"".join(pieces)
