"""Workbooks and Parquet are read in a process of their own, whose memory is capped.

A few bytes of either can stand for gigabytes: a cell in a far corner, a repeated row, one long string used
a million times. Their libraries cannot be given a limit or be interrupted, and one of them ends the whole
process when it runs out of memory.
"""

import os
import pickle
import select
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from bayeskeep import budget
from bayeskeep.datasets.files import MIB, File
from bayeskeep.errors import BayeskeepError, Invalid, TooLarge

Ask = Callable[..., Any]  # it takes the name of a method in `unpacker.py`, and its arguments

_PROGRAM = str(Path(__file__).with_name("unpacker.py"))
_FRUGAL = {"RUST_BACKTRACE": "0"}  # a backtrace would take memory that counts against the cap
_FAULT = {
    "workbook": "cannot be read as a workbook ({}): save it again, or as CSV",
    "parquet": "cannot be read as Parquet ({}): export it again",
}
_REMEDY = {
    "workbook": "delete the cells outside the table, or save it as CSV",
    "parquet": "leave out its longest values, or save it as JSON Lines",
}


@contextmanager
def confined(file: File, format: Literal["workbook", "parquet"]) -> Iterator[Ask]:
    memory = file.memory_limit
    command = [sys.executable, "-P", _PROGRAM, format, file.path, "gzip" * file.gzipped, str(memory)]

    def refusal(outcome: str, detail: str) -> BayeskeepError:
        if outcome == "memory":
            return TooLarge(f"{file.name} unpacks to over {memory // MIB:,} MiB of memory: {_REMEDY[format]}")
        return Invalid(f"{file.name} {_FAULT[format].format(detail)}")

    def ask(method: str, *arguments: Any) -> Any:
        assert process.stdin and process.stdout
        budget.check()
        with suppress(BrokenPipeError):
            process.stdin.write(pickle.dumps((method, arguments)))
            process.stdin.flush()
        while sys.platform != "win32" and not _readable(process.stdout.fileno()):
            budget.check()
        try:
            outcome, answer = pickle.load(process.stdout)
        except (EOFError, pickle.UnpicklingError):
            outcome, answer = "memory" if process.wait() == -signal.SIGABRT else "fault", "its reader stopped"
        if outcome != "done":
            raise refusal(outcome, answer)
        return answer

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with budget.reserved(memory), suppress(BrokenPipeError):
        process: subprocess.Popen[bytes] = subprocess.Popen(command, env=os.environ | _FRUGAL, **pipes)  # type: ignore[call-overload]
        with process:
            try:
                yield ask
            finally:
                process.kill()


def _readable(pipe: int) -> bool:
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    return bool(poller.poll(100))
