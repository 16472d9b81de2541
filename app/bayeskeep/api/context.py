"""What a running app has, and how a route reaches it."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass

from fastapi import Request

from bayeskeep import limits
from bayeskeep.api.access import Access
from bayeskeep.api.metrics import Metrics
from bayeskeep.config import Config
from bayeskeep.errors import Invalid, TooLarge, Unavailable
from bayeskeep.service.front import Front
from bayeskeep.service.service import Service


@dataclass
class Context:
    config: Config
    service: Service
    front: Front
    access: Access
    metrics: Metrics
    buffered: int = 0  # bytes of the request bodies in memory


def context(request: Request) -> Context:
    return request.scope["bayeskeep"]  # type: ignore[no-any-return]


def header(request: Request, name: bytes) -> str:
    return request.scope["bayeskeep.headers"].get(name, b"").decode("latin-1")  # type: ignore[no-any-return]


def _too_long(limit: int) -> TooLarge:
    return TooLarge(f"the body is over {limit // limits.MiB:,} MiB: send less at a time")


async def stream_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    """The body in pieces, refused as soon as it passes the limit or stalls."""
    declared = header(request, b"content-length")
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > limit):
        raise _too_long(limit)
    size, more = 0, True
    while more:
        if size:
            try:
                message = await asyncio.wait_for(request.receive(), limits.STALL_SECONDS)
            except TimeoutError:
                raise Invalid(
                    f"the body stalled for {limits.STALL_SECONDS} seconds", "incomplete_body"
                ) from None
        else:  # most bodies come in one piece, and a timer would cost more than reading them
            message = await request.receive()
        if message["type"] != "http.request":
            raise Invalid("the connection closed before the body ended", "incomplete_body")
        piece, more = message.get("body", b""), message.get("more_body", False)
        size += len(piece)
        if size > limit:
            raise _too_long(limit)
        yield piece


async def read_body(request: Request, limit: int = limits.BODY_BYTES) -> bytes:
    """The whole body. Its bytes count against the worker's allowance until the answer has gone."""
    shared, scope, pieces = context(request), request.scope, []
    async for piece in stream_body(request, limit):
        shared.buffered += len(piece)
        scope["bayeskeep.buffered"] += len(piece)
        if shared.buffered > max(limits.BUFFERED_BYTES, limit) and scope["bayeskeep.buffered"] > limits.MiB:
            raise Unavailable(
                "too many large requests are in progress: send this one again shortly", "overloaded"
            )
        pieces.append(piece)
    return b"".join(pieces)
