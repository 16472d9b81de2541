"""Workbooks and Parquet are read in a process of their own, whose memory is capped.

A few bytes of either can stand for gigabytes: a cell in a far corner, a repeated row, one long string used
a million times. Their libraries cannot be given a limit or be interrupted, and one of them ends the whole
process when it runs out of memory.
"""

import signal
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, TypeVar

from bayeskeep import budget, processes
from bayeskeep.datasets import unpacker
from bayeskeep.datasets.files import MIB, File
from bayeskeep.errors import Invalid, TooLarge

T = TypeVar("T")

_FRUGAL = {"RUST_BACKTRACE": "0"}  # a backtrace would take memory that counts against the cap
_REMEDY = {
    "a workbook": "delete the cells outside the table, or save it as CSV",
    "Parquet": "leave out its longest values, or save it as JSON Lines",
}


def confined(
    file: File, format: Literal["a workbook", "Parquet"], read: Callable[..., Iterator[T]], *arguments: Any
) -> Iterator[T]:
    """What a function of `unpacker` yields."""
    memory = file.memory_limit
    work = partial(unpacker.serve, read, str(file.path), file.gzipped, memory, arguments)
    try:
        with budget.reserved(memory), processes.started(work, _FRUGAL) as process:
            yield from iter(process.receive, None)
    except (MemoryError, unpacker.Unreadable, processes.ProcessEnded) as error:
        if isinstance(error, MemoryError) or getattr(error, "status", 0) == -signal.SIGABRT:
            limit = f"{memory // MIB:,} MiB of memory"
            raise TooLarge(f"{file.name} unpacks to over {limit}: {_REMEDY[format]}") from None
        raise Invalid(f"{file.name} cannot be read as {format} ({error}): save it again, or as CSV") from None
