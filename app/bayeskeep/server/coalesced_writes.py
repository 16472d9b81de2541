"""One send for each answer.

uvicorn writes an answer's head and its body apart. Each write is a system call and a packet, and
costs as much as scoring a post.
"""

import asyncio
from typing import Any

_LARGE = 16 * 1024  # bytes; more than this goes at once, so that flow control sees it


class CoalescingTransport:
    """A transport that holds small writes until the end of the loop's turn."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._held: list[bytes] = []
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._held:
            self._loop.call_soon(self._send)
        self._held.append(data)
        if len(data) > _LARGE:
            self._send()

    def close(self) -> None:
        self._send()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def _send(self) -> None:
        held, self._held = self._held, []
        if held and not self.is_closing():
            self._transport.writelines(held)
