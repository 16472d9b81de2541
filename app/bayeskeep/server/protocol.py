"""uvicorn's HTTP protocol, with limits on every wait and on the header, and with `Upgrade` ignored.

It also offers requests to the app's `Shortcut`, before it starts a task for them.

uvicorn has no settings for these, so this reaches into its private parts, and pyproject.toml bounds its
version. Its other parser, h11, needs no mending for `Upgrade`, but is about half as fast.
"""

import asyncio
from itertools import chain
from typing import Any, Literal, cast

import httptools
import orjson
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from bayeskeep import limits
from bayeskeep.api.shortcut import Shortcut, Taker
from bayeskeep.server.coalesced_writes import CoalescingTransport

Awaited = Literal["header", "body", "request", "reader"]

_LOOKS = 10  # at each connection, within the shortest time limit
_PIPELINED = 10_000  # requests that are sent ahead of their answers


class HttpProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, CoalescingTransport(transport, self.loop))
        self._fields = 0  # bytes since the last whole header or piece of a body
        self._bodies = 0  # pieces so far
        self._seen: object = None
        self._waited = 0.0
        self._answering = self.cycle
        self._shortcut: Shortcut | None = getattr(getattr(self.app, "state", None), "shortcut", None)
        self._taker: Taker | None = None  # while the shortcut waits for a body
        self._look()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        if self.pipeline:  # uvicorn tells only the last request, which is not the one in progress
            self._answering.disconnected = True
            self._answering.message_event.set()
            self.pipeline.clear()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._fields += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                if self.scope["method"] == "CONNECT":
                    self._refuse(400, "bad_request", "this server is not a proxy")
                    return
                data = self._without_upgrade() + data[upgrade.args[0] :]
            except httptools.HttpParserError as error:
                if isinstance(error.__context__, _LongHeader):
                    self._refuse_header()
                else:
                    self._refuse(400, "bad_request", "this is not a valid HTTP/1.1 request")
                return
        if self._taker and self.cycle.body:  # the app times a body that comes in pieces
            self.fall_back()
        if self._fields > limits.HEAD_BYTES or len(self.headers or ()) > limits.HEAD_FIELDS:
            self._refuse_header()
        elif len(self.pipeline) > _PIPELINED:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        # The count is of whole reads, which may also hold some of the body.
        size = sum(map(len, chain([self.url], *self.headers))) if self._fields > limits.HEAD_BYTES else 0
        if size > limits.HEAD_BYTES or len(self.headers) > limits.HEAD_FIELDS:
            raise _LongHeader
        self._fields = 0
        if not self.pipeline:
            self._answering = self.cycle  # if this request has to queue behind it
        HttpToolsProtocol.on_headers_complete(self)

    def on_body(self, body: bytes) -> None:
        self._fields = 0
        self._bodies += 1
        if self._taker:  # nothing waits for it, and its length is known to be small
            self.cycle.body += body
        else:
            HttpToolsProtocol.on_body(self, body)

    def on_message_complete(self) -> None:
        if take := self._taker:
            self._taker, self.cycle.more_body = None, False
            take(bytes(self.cycle.body), self)
        else:
            HttpToolsProtocol.on_message_complete(self)

    def answer(self, fields: list[tuple[bytes, bytes]], body: bytes | memoryview) -> None:
        """For the shortcut, which only ever succeeds."""
        cycle = self._offered
        cycle.response_started = cycle.response_complete = True
        if cycle.disconnected:
            return
        fields = [*cycle.default_headers, *fields]
        if not cycle.keep_alive:
            fields.append((b"connection", b"close"))
        self.transport.write(
            b"%s%s\r\n\r\n%s" % (STATUS_LINE[200], b"\r\n".join(map(b": ".join, fields)), body)
        )
        if not cycle.keep_alive:
            self.transport.close()
        self.on_response_complete()

    def fall_back(self) -> None:
        self._taker = None
        self._offered.message_event.set()  # it has some of its body, or all
        HttpToolsProtocol._start_asgi_task(self, self._offered, self.app)

    def on_response_complete(self) -> None:
        """As uvicorn's, without its timer for an idle connection: `_look` sees to that."""
        self.server_state.total_requests += 1
        if not self.transport.is_closing():
            self.flow.resume_reading()
            if self.pipeline:
                self._answering, app = self.pipeline.pop()
                HttpToolsProtocol._start_asgi_task(self, self._answering, app)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        plain = app is self.app and not (cycle.waiting_for_100_continue or self.flow.write_paused)
        self._offered = cycle
        self._taker = self._shortcut.taker(cycle.scope) if self._shortcut and plain else None
        if not self._taker:
            HttpToolsProtocol._start_asgi_task(self, cycle, app)

    def _should_upgrade(self) -> bool:
        """The parser skips the body of any request with `Upgrade`. This keeps uvicorn from starting on it."""
        return True

    def _without_upgrade(self) -> bytes:
        """The header again, for a new parser. RFC 9110 lets a server ignore the offer (Java's `h2c`)."""
        method, version = self.scope["method"].encode(), self.scope["http_version"].encode()
        fields = [b"%s: %s\r\n" % field for field in self.headers if field[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn's own
        return b"".join([b"%s %s HTTP/%s\r\n" % (method, self.url, version), *fields, b"\r\n"])

    def _look(self) -> None:
        """One slow timer for each connection, since a timer for each request would slow the hot routes."""
        step = limits.STALL_SECONDS / _LOOKS
        self._timer = self.loop.call_later(step, self._look)
        awaited, progress = self._awaited()
        seen = awaited, progress, self.cycle, self._bodies * (awaited == "body")
        self._waited = self._waited + step if seen == self._seen else 0.0
        self._seen = seen
        # The app times a body too, once it has a piece, and can then say so in a logged answer.
        patience = {"request": self.timeout_keep_alive, "body": limits.STALL_SECONDS + step}
        if awaited is None or self._waited < patience.get(awaited, limits.STALL_SECONDS):
            return
        if awaited == "reader":
            self.transport.abort()
        elif awaited == "request":
            self.transport.close()
        else:
            self._refuse(408, "too_slow", f"the {awaited} did not arrive in {limits.STALL_SECONDS} seconds")

    def _awaited(self) -> tuple[Awaited | None, int]:
        """What the client owes, if anything, and how many bytes it has still to read."""
        cycle = self.cycle
        if unsent := self.transport.get_write_buffer_size():
            return "reader", unsent
        if cycle is None or cycle.response_complete:
            begun = self.scope is not None and (cycle is None or cycle.scope is not self.scope)
            return "header" if begun else "request", 0
        held_back = self.flow.read_paused or cycle.waiting_for_100_continue
        return "body" if cycle.more_body and not held_back else None, 0

    def _refuse_header(self) -> None:
        size = f"{limits.HEAD_BYTES // 1024} KiB or {limits.HEAD_FIELDS:,} fields"
        self._refuse(431, "too_large", f"the request's header is over {size}: send less in it")

    def _refuse(self, status: int, code: str, message: str) -> None:
        self.logger.info("request refused", extra={"status": status, "code": code})
        if self.cycle is None or self.cycle.response_complete or not self.cycle.response_started:
            body = orjson.dumps({"error": message, "code": code})
            fields = b"content-type: application/json\r\ncontent-length: %d\r\nconnection: close\r\n\r\n"
            self.transport.write(STATUS_LINE[status] + fields % len(body) + body)
        self.transport.close()


class _LongHeader(Exception):
    pass
