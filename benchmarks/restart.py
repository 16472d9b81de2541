"""Does restart time follow the model or its history?

    python -m benchmarks.restart [--store sqlite|postgres] [--lessons 1000000]

One store gets a tenth of the short lessons and another gets them all, over the same vocabulary.
Then servers start on each in turn.
"""

import argparse
import os
import random
import tempfile
import time
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from tests.servers import Postgres, Server

from bayeskeep.config import Config
from bayeskeep.service.lessons.requests import Lesson
from bayeskeep.service.service import Service
from bayeskeep.spec import resolve

WORDS = [f"word{n}" for n in range(20_000)]


def fill(store: str, lessons: int) -> None:
    """Each lesson is durable and has its own journal entry, as over HTTP."""
    chance, waiting = random.Random(0), deque()
    with Service(Config(store, Path(os.devnull), starters=False)) as service:
        service.models.create("m", resolve("text", "multinomial", "classic"))
        for n in range(lessons):
            waiting.append(
                service.queues.submit(Lesson("m", [" ".join(chance.choices(WORDS, k=8))], [n % 4]))
            )
            if len(waiting) == 1000:
                while len(waiting) > 500:
                    waiting.popleft().result()


def restart(store: str, lessons: int) -> float:
    started = time.perf_counter()
    with Server(store, starters="off") as server:
        seconds = time.perf_counter() - started
        assert server.get("/models/m")["examples"] == lessons
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--lessons", type=int, default=1_000_000)
    asked = parser.parse_args()
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres()) if asked.store == "postgres" else None
        stores = {
            lessons: postgres.new_database()
            if postgres
            else stack.enter_context(tempfile.TemporaryDirectory())
            for lessons in (asked.lessons // 10, asked.lessons)
        }
        for lessons, store in stores.items():
            fill(store, lessons)
        rounds = [[restart(store, lessons) for lessons, store in stores.items()] for _ in range(5)]
        for (lessons, store), times in zip(stores.items(), zip(*rounds, strict=True), strict=True):
            size = (
                ""
                if postgres
                else f", store {sum(path.stat().st_size for path in Path(store).iterdir()) / 1e6:.0f} MB"
            )
            print(
                f"{lessons:,} lessons: restart {median(times):.2f} s "
                f"({min(times):.2f} to {max(times):.2f}){size}"
            )
