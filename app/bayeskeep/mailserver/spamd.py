"""The spamd server: one request for each connection, on the worker's event loop."""

import asyncio
import io
import logging
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from bayeskeep import budget, limits
from bayeskeep.errors import BayeskeepError, Forbidden, Invalid, TooLarge, Unavailable
from bayeskeep.limits import HEAD_BYTES
from bayeskeep.mailserver import wire
from bayeskeep.mailserver.filter import MailFilter
from bayeskeep.mailserver.inflating import inflate, too_large
from bayeskeep.mailserver.listening import BACKLOG, Listening

log = logging.getLogger(__name__)

CONNECTIONS = 500  # to one worker: half of the usual limit on a process's open files
_PIECE = 256 * 1024
_LINGER = 2.0  # seconds for a refused client to finish sending, so that it gets to read why
_GRACE = 20.0  # seconds for the requests in progress when the server stops


@dataclass(slots=True)
class _Call:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    may_tell: bool
    budget: budget.Budget
    command: str = "other"


@asynccontextmanager
async def serving(mail_filter: MailFilter, listening: Listening) -> AsyncIterator[None]:
    """On leaving, it stops accepting and finishes what it has accepted."""
    spamd = _Spamd(mail_filter, listening)
    servers = [
        await asyncio.start_server(
            partial(spamd.attend, listener.family), sock=listener, limit=HEAD_BYTES, backlog=BACKLOG
        )
        for listener in listening.sockets
    ]
    try:
        yield
    finally:
        for server in servers:
            server.close()
        await asyncio.sleep(0.05)  # a connection accepted just now has no task yet
        if spamd.calls:
            await asyncio.wait(spamd.calls, timeout=_GRACE)


class _Spamd:
    def __init__(self, mail_filter: MailFilter, listening: Listening) -> None:
        self._filter, self._listening = mail_filter, listening
        self.calls: set[asyncio.Task[Any]] = set()

    async def attend(self, family: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        started, task = time.perf_counter(), asyncio.current_task()
        assert task
        self.calls.add(task)
        if family != socket.AF_UNIX and not self._listening.may_ask(writer.get_extra_info("peername")):
            writer.close()
            return
        may_tell = family == socket.AF_UNIX or self._listening.may_tell(writer.get_extra_info("peername"))
        call = _Call(reader, writer, may_tell, budget.Budget(self._filter.async_service.memory))
        budget.current.set(call.budget)
        try:
            code, reply = await self._outcome(call)
            self._filter.meter.observe(f"spamd {call.command}", code, time.perf_counter() - started)
            await self._send(call, reply, linger=code != 0 and len(self.calls) <= CONNECTIONS)
        finally:
            writer.transport.abort()
            call.budget.close()
            self.calls.remove(task)

    async def _outcome(self, call: _Call) -> tuple[int, bytes]:
        try:
            return 0, await self._answer(call)
        except BayeskeepError as error:
            code, reply = wire.refusal(error)
            log.info("spamd request", extra={"command": call.command, "status": code, "code": error.code})
            return code, reply
        except Exception as error:
            log.exception("spamd request failed")
            return wire.refusal(error)

    async def _answer(self, call: _Call) -> bytes:
        if len(self.calls) > CONNECTIONS:
            raise Unavailable("too many connections are open: try again shortly", "overloaded")
        try:
            async with asyncio.timeout(self._listening.timeout):
                request = await self._read_head(call)
                if request is None or request.command == "SKIP":
                    return b""
                if request.command == "PING":
                    return wire.PONG
                if request.command == "TELL" and not call.may_tell:
                    raise Forbidden("TELL is refused from this address: name it with --spamd-tell-from")
                message = await self._read_message(call, request.length)
        except TimeoutError:
            raise Unavailable(
                f"the request took over {self._listening.timeout:g} seconds to arrive: send it again",
                "too_slow",
            ) from None
        except ConnectionError:
            raise Invalid("the connection broke before the request ended", "incomplete_body") from None
        if request.compressed:
            message = await self._filter.async_service.in_thread(partial(inflate, message, "zlib"))
            call.budget.buffer(len(message))
        own = self._filter.for_user(request.fields.get("deliver-to", ""), request.fields.get("user", ""))
        if request.command != "TELL":
            return await own.check(message, partial(wire.checked, request, message), request.explained)
        label = request.label
        result = await (own.learn(message, label) if label else own.forget(message))
        return wire.told(
            request,
            bool(result.learned),
            bool(result.unlearned),
            bool(result.erased_ids),
            result.warnings or [],
        )

    async def _read_head(self, call: _Call) -> wire.Request | None:
        """None if the client sent nothing, as a health check does."""
        too_long = TooLarge(f"the request's header is over {HEAD_BYTES // 1024} KiB: send fewer fields")
        request, size = None, 0
        while True:
            try:
                line = await call.reader.readline()
            except ValueError:
                raise too_long from None
            if (size := size + len(line)) > HEAD_BYTES:
                raise too_long
            if request is None and line:
                request = wire.parse_first_line(line)
                call.command = request.command
                if request.command in ("PING", "SKIP"):
                    return request
            elif request is None or not line.strip():
                return request
            else:
                request.fields.update([wire.parse_field(line)])

    async def _read_message(self, call: _Call, length: int | None) -> bytes:
        message, wanted = io.BytesIO(), limits.BODY_BYTES + 1 if length is None else length
        while wanted and (piece := await call.reader.read(min(wanted, _PIECE))):
            call.budget.buffer(len(piece))
            message.write(piece)
            wanted -= len(piece)
        if length is None and not wanted:
            raise too_large()
        if length is not None and wanted:
            raise Invalid(f"the message is {wanted:,} bytes short of its Content-length", "incomplete_body")
        return message.getvalue()

    async def _send(self, call: _Call, reply: bytes, linger: bool) -> None:
        if call.writer.is_closing():
            return
        with suppress(OSError):  # the client has gone, or is too slow to wait for
            async with asyncio.timeout(_LINGER if linger else self._listening.timeout):
                call.writer.write(reply)
                if linger:
                    call.writer.write_eof()
                    while await call.reader.read(_PIECE):
                        pass
                call.writer.close()
                await call.writer.wait_closed()
