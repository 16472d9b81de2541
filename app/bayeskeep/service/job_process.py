"""The process of one job. It reads its work from standard input, and writes its news as lines of JSON."""

import logging
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import orjson

from bayeskeep import budget, logs
from bayeskeep.errors import BayeskeepError

_NEWS_EVERY = 0.2  # seconds
_NEWS = os.fdopen(os.dup(1), "wb")


def main() -> None:
    os.dup2(2, 1)  # what a library prints goes to the log, and not among the news
    os.nice(19)
    with suppress(AttributeError, OSError):  # only Linux has this, with which a request never waits for us
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    config, work = pickle.load(sys.stdin.buffer)
    logs.configure(config.log_level)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    from bayeskeep.service.service import Service
    from bayeskeep.service.training import without_inputs

    try:
        with Service(config) as service, budget.apart():
            _say(state="done", progress=1.0, result=without_inputs(work(service, meter=_meter)))
    except BayeskeepError as error:
        _say(state="failed", error=str(error).encode("utf-8", "replace").decode(), code=error.code)
    except Exception:
        logging.getLogger("bayeskeep.job").exception("a job failed")
        _say(
            state="failed", error="the server failed: please report this with its log", code="internal_error"
        )
    os._exit(0)  # nothing is left to write, and unloading the libraries takes a while


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _say(**news: Any) -> None:
    _NEWS.write(orjson.dumps(news) + b"\n")
    _NEWS.flush()


@contextmanager
def _meter(stage: str, size: int) -> Iterator[Callable[[int], None]]:
    done, said = 0, time.monotonic()

    def advance(step: int) -> None:
        nonlocal done, said
        done += step
        if time.monotonic() > said + _NEWS_EVERY:
            said = time.monotonic()
            _say(progress=min(done / max(size, 1), 1.0))

    _say(stage=stage, progress=0.0)
    yield advance


if __name__ == "__main__":
    main()
