"""The threads for long work. They are shared out by model, and drop work that nobody waits for."""

import asyncio
import contextvars
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from bayeskeep import budget, limits
from bayeskeep.budget import Budget, MemoryPool

Result = TypeVar("Result")

_THREADS, _LANE_THREADS = 32, 4  # a thread is started only when it is needed


class _Lane:
    def __init__(self) -> None:
        self.turn, self.jobs = asyncio.Semaphore(_LANE_THREADS), 0


class ComputePool:
    """Each lane has a few threads and a queue of its own, so a full one holds up no other."""

    def __init__(self) -> None:
        self.memory = MemoryPool()
        self._threads = ThreadPoolExecutor(_THREADS, "bayeskeep-compute")
        self._lanes: dict[Hashable, _Lane] = {}
        self._running: list[Budget] = []

    def close(self) -> None:
        for each in self._running:
            each.abandoned = True
        self._threads.shutdown(cancel_futures=True)

    async def run(self, work: Callable[[], Result], lane: Hashable = None) -> Result:
        """By default, the lane is that of the request's model."""
        if (mine := budget.current.get()) is None:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        key = mine.model if lane is None else lane
        queue = self._lanes.get(key) or self._lanes.setdefault(key, _Lane())
        if queue.jobs >= limits.WAITING_JOBS:
            raise budget.overloaded()
        queue.jobs += 1
        self._running.append(mine)
        watching = asyncio.create_task(_watch(mine)) if mine.hang_up else None
        try:
            async with queue.turn:
                context = contextvars.copy_context()
                return await asyncio.wrap_future(self._threads.submit(context.run, _unless_abandoned, work))
        except asyncio.CancelledError:
            mine.abandoned = True
            raise
        finally:
            if watching:
                watching.cancel()
            self._running.remove(mine)
            queue.jobs -= 1
            if not queue.jobs:
                del self._lanes[key]


async def _watch(mine: Budget) -> None:
    if mine.hang_up:
        await mine.hang_up()
        mine.abandoned = True


def _unless_abandoned(work: Callable[[], Result]) -> Result:
    budget.check()
    return work()
