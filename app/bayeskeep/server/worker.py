"""One worker process of `bayeskeep serve`: the app, and what only the owner of a process may set."""

import ctypes
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import FastAPI

from bayeskeep import limits, logs
from bayeskeep.api import create_app
from bayeskeep.config import Config
from bayeskeep.mailserver import spamd
from bayeskeep.mailserver.filter import MailFilter, create_mail_model
from bayeskeep.mailserver.listening import Listening
from bayeskeep.service.asynchronous import AsyncService

log = logging.getLogger(__name__)

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def create(listening: Listening) -> FastAPI:
    config = Config.from_environment()
    logs.configure(config.log_level)
    threading.Thread(target=_stop_with_parent, name="bayeskeep-parent", daemon=True).start()
    sys.setswitchinterval(0.0005)  # how long a thread with long work can keep the event loop waiting
    # glibc gives each thread a heap of its own, and each would keep the room of a model that it once loaded.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
        # Left alone, it puts arrays of up to 32 MiB in the heap, where they leave holes once they are freed.
        mallopt(_M_MMAP_THRESHOLD, 4 * limits.MiB)
        mallopt(_M_TRIM_THRESHOLD, 8 * limits.MiB)

    @asynccontextmanager
    async def serving(async_service: AsyncService) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if listening.sockets:
                await async_service.call(create_mail_model, async_service.service)
                await stack.enter_async_context(
                    spamd.serving(MailFilter(async_service, app.state.metrics), listening)
                )
                log.info(
                    "spamd is listening", extra={"at": [each.getsockname() for each in listening.sockets]}
                )
            gc.freeze()  # what is loaded by now stays, and collections need not pause to walk it
            gc.set_threshold(20_000)  # most of what requests make is gone again well before this
            gc.enable()
            log.info(f"Bayeskeep is ready at {os.environ['BAYESKEEP_ADDRESS']}")
            yield

    app = create_app(config, beside=serving)
    return app


def _stop_with_parent() -> None:
    """A worker that outlived a killed `serve` would keep its port from the next one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
