"""One worker process of `bayeskeep serve`: the app, and what only the owner of a process may set."""

import gc
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from bayeskeep import logs
from bayeskeep.api import create_app
from bayeskeep.config import Config
from bayeskeep.service.front import Front

log = logging.getLogger(__name__)


def create() -> FastAPI:
    config = Config.from_environment()
    logs.configure(config.log_level)
    sys.setswitchinterval(0.0005)  # how long a thread with long work can keep the event loop waiting
    return create_app(config, beside=_serving)


@asynccontextmanager
async def _serving(front: Front) -> AsyncIterator[None]:
    gc.freeze()  # what is loaded by now stays, and collections need not pause to walk it
    log.info(f"Bayeskeep is ready at {os.environ['BAYESKEEP_ADDRESS']}")
    yield
