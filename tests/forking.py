"""`bayeskeep` in a process forked from one that has done the imports, which take most of a start."""

import multiprocessing
import os

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["bayeskeep.cli", "bayeskeep.server.worker", "uvicorn", "psycopg", __name__])


def _run(arguments, environment, log):
    from bayeskeep.cli import main

    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    main(arguments, "bayeskeep")


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, environment, log):
        self._process = _CONTEXT.Process(target=_run, args=(arguments, environment, log))
        self._process.start()
        self.pid, self.terminate = self._process.pid, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds=None):
        self._process.join(seconds)
        assert self._process.exitcode is not None, "the process is still running"
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)
