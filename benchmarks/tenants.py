"""What do tenants cost? The default text model on banking77, with 20 of its rows for each tenant.

python -m benchmarks.tenants [--tenants 100000] [--folder FOLDER]
"""

import argparse
import os
import random
import shutil
import tempfile
import time
from collections import deque
from pathlib import Path
from statistics import median

import psutil
from tests.datasets import dataset, texts_and_labels
from tests.servers import Server, run

from bayeskeep.config import Config
from bayeskeep.service.lessons.requests import Lesson
from bayeskeep.service.service import Service

VISITED = 5000  # tenants that are asked about, which is far more than the worker keeps


def fill(store: str, tenants: int) -> None:
    rows, chance = list(zip(*texts_and_labels("banking77/train.jsonl.gz"), strict=True)), random.Random(0)
    waiting = deque()
    with Service(Config(store, Path(os.devnull), starters=False)) as service:
        for n in range(tenants):
            texts, labels = map(list, zip(*chance.sample(rows, 20), strict=True))
            waiting.append(service.queues.submit(Lesson("m", texts, labels, tenant=f"user{n}")))
            while len(waiting) > (200 if n < tenants - 1 else 0):
                waiting.popleft().result()


def measure(store: str, tenants: int) -> dict[str, float]:
    texts, starts = texts_and_labels("banking77/test.jsonl.gz")[0], []
    random.Random(0).shuffle(texts)
    for _ in range(3):
        started = time.perf_counter()
        with Server(store, starters="off"):
            starts.append(time.perf_counter() - started)
    with Server(store, starters="off") as server:
        worker = psutil.Process(server.process.pid)

        def cost(asked: list[tuple[str, str | None]]) -> tuple[float, float]:
            """Of one prediction, in milliseconds: the wait, and the worker's processor time."""
            waits, before = [], sum(worker.cpu_times()[:2])
            for text, tenant in asked:
                started = time.perf_counter()
                server.post("/predict", model="m", inputs=text, tenant=tenant)
                waits.append(time.perf_counter() - started)
            return 1000 * median(waits), 1000 * (sum(worker.cpu_times()[:2]) - before) / len(asked)

        found = {"start, s": median(starts)}
        cost([(texts[0], f"user{n}") for n in range(50)])
        for name, asked in {
            "shared": [(text, None) for text in texts],
            "50 tenants in memory, each text new": [(text, f"user{n % 50}") for n, text in enumerate(texts)],
            "tenants not in memory": [
                (texts[n % len(texts)], f"user{50 + n}") for n in range(min(VISITED, tenants - 50))
            ],
        }.items():
            found[f"{name}: wait, ms"], found[f"{name}: processor, ms"] = cost(asked)
        return found | {"memory, MB": worker.memory_info().rss / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tenants", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="Keep the stores here, or use those that are here.")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        bare, store = ((asked.folder or Path(temporary)) / name for name in ("none", str(asked.tenants)))
        if not store.exists():
            run(bare, "train", "m", dataset("banking77/train.jsonl.gz"))
            shutil.copytree(bare, store)
            started = time.perf_counter()
            fill(str(store), asked.tenants)
            print(f"Taught {asked.tenants:,} tenants in {time.perf_counter() - started:.0f} s.", flush=True)
        none, many = (measure(str(each), asked.tenants) for each in (bare, store))
    print(f"| | No tenants | {asked.tenants:,} |")
    for name in none:
        print(f"| {name} | {none[name]:.2f} | {many[name]:.2f} |")


if __name__ == "__main__":
    main()
