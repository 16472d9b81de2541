"""Running a function in a process of its own, and exchanging values with it.

Jobs, shards and the readers of workbooks all go through here. The process cannot outlive its parent.
This module loads no library, so a process that needs none starts quickly.
"""

import gc
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from bayeskeep import budget

_CHECK_EVERY = 0.1  # seconds


class ProcessEnded(Exception):
    """The process went without an answer. A negative `status` is the signal that ended it."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the process ended with status {status}")
        self.status = status


class Process:
    """The parent's end of the exchange."""

    def __init__(self, connection: Connection, kill: Callable[[], object], wait: Callable[[], int]) -> None:
        self._connection, self._kill, self._wait = connection, kill, wait
        self._status: int | None = None

    def send(self, value: object) -> None:
        with suppress(OSError):  # `receive` says how it ended
            self._connection.send(value)

    def receive(self) -> Any:
        """The next value that it sent. An exception that ended its function is raised here."""
        try:
            budget.check()
            while not self._connection.poll(_CHECK_EVERY):
                budget.check()
            value = self._connection.recv()
        except (EOFError, OSError, pickle.UnpicklingError):
            if self._status is None:
                self._status = self._wait()
            raise ProcessEnded(self._status) from None
        if isinstance(value, Exception):
            raise value
        return value

    def stop(self) -> None:
        if self._status is None:
            self._kill()
            self._status = self._wait()


@contextmanager
def started(
    work: Callable[[Connection], object], environment: Mapping[str, str] = {}, fork: bool = False
) -> Iterator[Process]:
    """Call `work` with its end of the exchange, in a process that is killed when the block ends.

    A new interpreter is started, so `work` must be something that can be pickled. `fork` spares the second
    that its imports would take, where the system allows it. It is for work that takes none of our locks.
    """
    # The second pair carries nothing. The child sees it close when the parent dies, however that happens.
    (ours, theirs), (alive, watching) = socket.socketpair(), socket.socketpair()
    with Connection(ours.detach()) as connection, alive:
        with theirs, watching:
            if forked := fork and sys.platform == "linux":
                if not (pid := os.fork()):
                    gc.freeze()  # or collecting would close the parent's files and connections
                    os.setpgid(0, 0)
                    connection.close()
                    alive.close()
                    _serve(theirs.fileno(), watching.fileno(), work)
                process = Process(
                    connection,
                    lambda: os.kill(pid, signal.SIGKILL),
                    lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]),
                )
            else:
                ends = theirs.fileno(), watching.fileno()
                # In a group of its own, Ctrl-C reaches only the parent. In a session of its own, Linux would
                # give it an equal share of the processor whatever its priority.
                child = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, *map(str, ends)],
                    stdin=subprocess.DEVNULL,
                    stdout=sys.__stderr__,
                    env={**os.environ, **environment},
                    pass_fds=ends,
                    process_group=0,
                )
                process = Process(connection, child.kill, child.wait)
        try:
            if not forked:
                process.send(work)
            yield process
        finally:
            process.stop()


def _serve(exchange: int, parent: int, work: Callable[[Connection], object] | None = None) -> None:
    def end_with_the_parent() -> None:
        os.read(parent, 1)
        os._exit(1)

    connection = Connection(exchange)
    try:
        threading.Thread(target=end_with_the_parent, daemon=True).start()
        (work or connection.recv())(connection)
    except Exception as error:
        if not hasattr(error, "code"):
            error.add_note(traceback.format_exc())
        connection.send(error)
    finally:
        os._exit(0)  # nothing is left to write, and unloading the libraries takes a while


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:3]))  # type: ignore[arg-type]
