"""What do many models cost? Default text models, each taught 20 rows of banking77, and a few large ones.

    python -m benchmarks.models [--models 100000] [--store sqlite|postgres] [--folder FOLDER] [--memory 512]

It needs wrk. On PostgreSQL a second replica runs beside the one that is measured.
"""

import argparse
import http.client
import json
import os
import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from tests.datasets import texts_and_labels
from tests.servers import Postgres, Server, wait_until

from bayeskeep.config import Config
from bayeskeep.service.lessons.requests import Lesson
from bayeskeep.service.service import Service
from bayeskeep.spec import resolve
from benchmarks.speed.load import wrk

LARGE, LARGE_SIZE, TENANT_SIZES = 3, 50_000, (2000, 20_000)
ROWS = list(zip(*texts_and_labels("banking77/train.jsonl.gz"), strict=True))
QUESTIONS = texts_and_labels("banking77/test.jsonl.gz")[0]


def teach(service: Service, name: str, size: int, tenant: str | None = None) -> None:
    """Each text gets a word of its own, such as an order's number."""
    chance = random.Random(f"{name} {tenant}")
    for start in range(0, size, 5000):
        rows = chance.choices(ROWS, k=min(size - start, 5000))
        texts = [f"{text} n{chance.randrange(10**6)}" for text, _ in rows]
        service.teach(Lesson(name, texts, [label for _, label in rows], tenant=tenant))


def fill(store: str, names: Iterable[str]) -> None:
    with Service(Config(store, Path(os.devnull), starters=False, model_memory=100)) as service:
        for name in names:
            service.models.create(name, resolve("text"))
            teach(service, name, LARGE_SIZE if name.startswith("large") else 20)
            for size in TENANT_SIZES if name == "m0" else ():
                teach(service, name, size, f"of {size}")


class Replica:
    """A server, and a client that is light enough not to be what is measured."""

    def __init__(self, server: Server) -> None:
        self.server, self.process = server, psutil.Process(server.process.pid)
        server.http.timeout = 1200

    def processor(self) -> float:
        """Seconds, from the scheduler's own count for each thread, which is finer than a tick."""
        stats = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(each.read_text().split()[0]) for each in stats) / 1e9

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    def waits(self, questions: Iterable[dict]) -> list[float]:
        found = []
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.port)) as connection:
            for question in questions:
                started = time.perf_counter()
                connection.request("POST", "/predict", json.dumps(question).encode())
                with connection.getresponse() as response:
                    assert response.status == 200, response.read()
                    response.read()
                found.append(time.perf_counter() - started)
        return found


def question(number: int, model: int | None = None) -> dict:
    return {"model": f"m{number if model is None else model}", "inputs": [QUESTIONS[number % len(QUESTIONS)]]}


def at_rest(serve: Callable[[], Server]) -> tuple[float, float]:
    """The seconds to start, and the share of a core that is used while nothing is asked."""
    starts = []
    for _ in range(3):
        started = time.perf_counter()
        with serve():
            starts.append(time.perf_counter() - started)
    with serve() as server:
        replica = Replica(server)
        time.sleep(15)  # for the models that load in the background
        before = replica.processor()
        time.sleep(20)
        return median(starts), (replica.processor() - before) / 20


def p99_during(replica: Replica, action: Callable[[], object]) -> float:
    """Of one small model's predictions, which are sent every 2 ms, in milliseconds."""
    acting = threading.Thread(target=action)

    def questions() -> Iterable[dict]:
        acting.start()
        while acting.is_alive():
            time.sleep(0.002)
            yield question(random.randrange(3000), model=1)

    return 1000 * float(np.quantile(replica.waits(questions()), 0.99))


def neighbours(replica: Replica) -> None:
    server, names = replica.server, [f"large{n}" for n in range(LARGE)]

    def rebuild() -> None:
        job = server.post(f"/models/{names[0]}/rebuild")["status_url"]
        wait_until(lambda: time.sleep(0.5) or server.get(job)["state"] == "done", 1200)

    def erase() -> None:
        for name in names:
            server.post(
                f"/models/{name}/erase",
                ids=server.get(f"/models/{name}/examples?limit=1")["examples"][0]["id"],
            )

    usual = p99_during(replica, partial(time.sleep, 10))
    print(f"| A small model's p99, ms | {usual:.2f} |")
    loading = p99_during(replica, lambda: [server.post("/predict", model=n, inputs="hello") for n in names])
    print(f"| … while large ones are loaded, times that | {loading / usual:.1f} |")
    print(f"| MB, once every model has been asked | {replica.megabytes():.0f} |")
    for what, action in {
        "searched": lambda: [server.get(f"/models/{name}/examples?q=refun") for name in names],
        "erased from": erase,
        "rebuilt": rebuild,
    }.items():
        print(
            f"| … while large ones are {what}, times that | {p99_during(replica, action) / usual:.1f} |",
            flush=True,
        )


def following(teacher: Server, replica: Replica) -> None:
    for size in TENANT_SIZES:
        whose, costs = {"model": "m0", "tenant": f"of {size}"}, []
        for text, label in ROWS[:60]:
            revision = teacher.post("/partial_fit", inputs=text, labels=label, **whose)["revision"]
            before = replica.processor()
            replica.server.post("/predict", inputs=text, min_revision=revision, **whose)
            costs.append(replica.processor() - before)
        print(f"| Following a lesson of a tenant of {size:,}, ms of processor | {1000 * median(costs):.1f} |")


def measure(store: str, empty: str, asked: argparse.Namespace) -> None:
    serve = partial(Server, starters="off", model_memory=asked.memory, retune="off")
    for name, each in (("An empty store", empty), (f"{asked.models:,} models", store)):
        start, idle = at_rest(partial(serve, each))
        print(f"| {name}: start, s; idle, share of a core | {start:.2f}; {idle:.4f} |", flush=True)
    with ExitStack() as stack:
        replica = Replica(stack.enter_context(serve(store)))
        other = stack.enter_context(serve(store)) if asked.store == "postgres" else None
        before, waits = replica.processor(), replica.waits(map(question, range(asked.models)))
        cost = 1000 * (replica.processor() - before) / asked.models
        print(f"| A cold model: processor, ms; wait, ms | {cost:.1f}; {1000 * median(waits):.1f} |")
        neighbours(replica)
        print(f"| MB after that | {replica.megabytes():.0f} |")
        replica.waits(map(question, range(1000)))
        url, rates = f"{replica.server.url}/predict", []
        for _ in range(3):
            loads = [question(n, model=1) for n in range(3000)], [question(n, n % 1000) for n in range(3000)]
            rates.append([wrk(url, each, 5).rate for each in loads])
        one, many = np.median(rates, axis=0)
        print(f"| Requests a second: one model; 1,000 models | {one:,.0f}; {many:,.0f} ({many / one:.2f}) |")
        following(other or stack.enter_context(serve(store)), replica)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", type=int, default=100_000)
    parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument(
        "--folder", type=Path, help="Keep the SQLite store here, or use the one that is here."
    )
    parser.add_argument("--memory", type=int, default=512)
    asked = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store, empty = str(asked.folder or folder / "store"), str(folder / "empty")
        if asked.store == "postgres":
            postgres = stack.enter_context(Postgres())
            store, empty = postgres.new_database(), postgres.new_database()
        if not Path(store).exists():
            fill(store, [f"large{n}" for n in range(LARGE)])
            names = [f"m{n}" for n in range(asked.models)]
            with ProcessPoolExecutor(2) as pool:
                list(pool.map(fill, [store] * 2, [names[::2], names[1::2]]))
        measure(store, empty, asked)


if __name__ == "__main__":
    main()
