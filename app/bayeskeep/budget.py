"""What the request in hand may use: its share of the worker's memory, and time for as long as it is wanted.

A transport opens a `Budget` for each request. Code anywhere below calls `check` between steps of long
work, and `reserve` before it makes something large. Outside a request, both do nothing.
"""

import ctypes
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bayeskeep import limits
from bayeskeep.errors import Unavailable

# Small requests may go past each limit by this much in all, so that large ones cannot shut them out.
_SPARE = 192 * limits.MiB
_SMALL_BODY, _SMALL_WORK = limits.MiB, 96 * limits.MiB


class Abandoned(Unavailable):
    """The client has hung up, or the server is stopping."""

    code = "abandoned"

    def __init__(self) -> None:
        super().__init__("the request was stopped before it ended: send it again")


def overloaded() -> Unavailable:
    return Unavailable("too many large requests are in progress: send this one again shortly", "overloaded")


class MemoryPool:
    """The bytes that all of a worker's requests hold, whichever protocol they came by."""

    def __init__(self) -> None:
        self.buffered = 0  # bodies as they arrived; only the event loop changes this
        self.reserved = 0  # what threads make of them
        self.freed = threading.Condition()


class Budget:
    __slots__ = ("_buffered", "_pool", "_reserved", "abandoned", "hang_up", "model")

    def __init__(self, pool: MemoryPool) -> None:
        self._pool: MemoryPool | None = pool
        self._buffered = self._reserved = 0
        self.abandoned = False
        self.model: str | None = None  # the one that the request is about, once that is known
        self.hang_up: Callable[[], Awaitable[object]] | None = None  # it returns when the client has gone

    def buffer(self, size: int) -> None:
        """Count bytes that have arrived. They cannot wait, so with no room the request is refused."""
        pool = self._pool
        assert pool
        pool.buffered += size
        self._buffered += size
        if pool.buffered > limits.BUFFERED_BYTES:
            others = pool.buffered - self._buffered
            if others > (limits.BUFFERED_BYTES + _SPARE if self._buffered <= _SMALL_BODY else _SPARE):
                raise overloaded()

    def reserve(self, size: int) -> None:
        """On a thread: wait for room. Work that needs more than there is runs as the only large one."""
        if (pool := self._pool) is None:
            return
        deadline = time.monotonic() + limits.STALL_SECONDS
        with pool.freed:
            while not self._fits(pool, size):
                if self.abandoned or time.monotonic() > deadline:
                    raise overloaded()
                pool.freed.wait(0.1)
            if self._pool:
                size = min(size, limits.WORKING_BYTES - self._reserved)
                pool.reserved += size
                self._reserved += size

    def release(self, keep: int = 0) -> None:
        """Give back all but `keep` of what was reserved."""
        if (pool := self._pool) and self._reserved > keep:
            with pool.freed:
                pool.reserved -= self._reserved - keep
                self._reserved = keep
                pool.freed.notify_all()

    @property
    def is_large(self) -> bool:
        return self._reserved > 2 * _SMALL_WORK or self._buffered > 16 * _SMALL_BODY

    def close(self) -> None:
        pool = self._pool
        assert pool
        pool.buffered -= self._buffered
        if self._reserved or self.abandoned:
            with pool.freed:  # abandoned work may be in `reserve` just now
                self.release()
                self._pool = None
        self._pool = self.hang_up = None

    def _fits(self, pool: MemoryPool, size: int) -> bool:
        room = limits.WORKING_BYTES + _SPARE * (self._reserved + size <= _SMALL_WORK)
        return pool.reserved + size <= room or pool.reserved - self._reserved <= _SPARE


current: ContextVar[Budget | None] = ContextVar("budget", default=None)


def check() -> None:
    """Stop here if nobody waits for the result. Work that changes the store is never abandoned."""
    if (budget := current.get()) and budget.abandoned:
        raise Abandoned


def at_most(size: int) -> int:
    """`size`, or within a request as much of it as one request may have."""
    return min(size, limits.WORKING_BYTES) if current.get() else size


@contextmanager
def apart() -> Iterator[None]:
    """For a background job: it may have as much memory as a request, and waits for none of them."""
    outer = current.set(Budget(MemoryPool()))
    try:
        yield
    finally:
        current.reset(outer)


def reserve(size: int) -> None:
    """Count about `size` bytes against the worker until the request ends."""
    if budget := current.get():
        budget.reserve(size)


@contextmanager
def reserved(size: int) -> Iterator[None]:
    """The same, until the block ends."""
    budget = current.get()
    before = budget._reserved if budget else 0
    reserve(size)
    try:
        yield
    finally:
        if budget:
            budget.release(before)


def return_free_memory() -> None:
    """To the system. glibc keeps what has been freed below anything that is still in use."""
    if trim := sys.platform == "linux" and getattr(ctypes.CDLL(None), "malloc_trim", None):
        threading.Thread(target=trim, args=(0,)).start()
