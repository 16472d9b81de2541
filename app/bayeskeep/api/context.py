"""What a running app has, and how a route reaches it."""

import asyncio
import io
import itertools
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from fastapi import Request
from starlette.types import Message, Receive

from bayeskeep import limits
from bayeskeep.api.access import Access
from bayeskeep.api.metrics import Metrics
from bayeskeep.budget import Budget
from bayeskeep.config import Config
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.service.asynchronous import AsyncService
from bayeskeep.service.keys import Caller
from bayeskeep.service.service import Service

_USABLE_ID = re.compile(rb"[\w.:=-]{1,128}")


@dataclass
class Context:
    config: Config
    service: Service
    async_service: AsyncService
    access: Access
    metrics: Metrics
    _worker: bytes = field(default_factory=lambda: secrets.token_hex(6).encode())
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def request_id(self, headers: dict[bytes, bytes]) -> bytes:
        given = headers.get(b"x-request-id")
        return (
            given if given and _USABLE_ID.fullmatch(given) else b"%s-%x" % (self._worker, next(self._numbers))
        )


def context(request: Request) -> Context:
    return request.scope["bayeskeep"]  # type: ignore[no-any-return]


def caller(request: Request) -> Caller:
    return request.scope["bayeskeep.caller"]  # type: ignore[no-any-return]


def header(request: Request, name: bytes) -> str:
    return request.scope["bayeskeep.headers"].get(name, b"").decode("latin-1")  # type: ignore[no-any-return]


def budget_of(request: Request) -> Budget:
    return request.scope["bayeskeep.budget"]  # type: ignore[no-any-return]


def watch_for_hang_up(budget: Budget, receive: Receive) -> None:
    """From here on the request's long work stops if its client goes, and nothing else may read its body."""
    budget.hang_up = partial(_until_hang_up, receive)


async def _until_hang_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _too_long(limit: int) -> TooLarge:
    return TooLarge(f"the body is over {limit // limits.MiB:,} MiB: send less at a time")


def _first_piece(request: Request, limit: int) -> Awaitable[Message]:
    """Most bodies come in one piece, and a timer would cost more than it. The server times this wait."""
    declared = request.scope["bayeskeep.headers"].get(b"content-length", b"")
    if declared.isdigit() and (len(declared) > 18 or int(declared) > limit):
        raise _too_long(limit)
    return request.receive()


async def receive_body(
    request: Request, limit: int, take: Callable[[bytes], object], first: Message | None = None
) -> None:
    """Hand on the body piece by piece. It is refused as soon as it passes the limit or stalls."""
    size, started = 0, time.monotonic()
    message = first or await _first_piece(request, limit)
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
    budget, first = budget_of(request), await _first_piece(request, limit)
    whole: bytes | None = first.get("body")
    if whole is not None and len(whole) <= limit and not first.get("more_body"):
        budget.buffer(len(whole))
        watch_for_hang_up(budget, request.receive)
        return whole
    body = io.BytesIO()

    def keep(piece: bytes) -> None:
        budget.buffer(len(piece))
        body.write(piece)

    await receive_body(request, limit, keep, first)
    return body.getvalue()
