"""Does a worker's memory stay flat under mixed load? python -m benchmarks.soak [--minutes 60]

The same posts come round again, so the models stop growing and any rise is the server's own.
The customers' models take several times the budget, so they are loaded and dropped all the time.
"""

import argparse
import itertools
import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
from tests.datasets import dataset, texts_and_labels
from tests.servers import Server, run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--minutes", type=float, default=60)
minutes = parser.parse_args().minutes
texts, labels = texts_and_labels("20newsgroups/train.jsonl.gz")
CUSTOMERS, POSTS, BUDGET = 500, 20, 100  # the last in MB
requests, own = itertools.count(), threading.local()


def connect() -> None:
    """Threads that share a client can close each other's connections."""
    own.http = httpx.Client(base_url=server.url, headers=server.http.headers, trust_env=False, timeout=60)


def call(method: str, path: str, status: int | None = None, **body: object) -> dict:
    next(requests)
    response = own.http.request(method, path, json=body or None)
    assert response.status_code == status if status else response.is_success, response.text
    return response.json() if "json" in response.headers.get("content-type", "") else {}


def use(seed: int) -> None:
    chance = random.Random(seed)
    while time.monotonic() < deadline:
        at = chance.randrange(len(texts))
        one = {"model": "news", "inputs": texts[at]}
        for route in ("/predict", "/predict", "/predict", "/predict_proba", "/explain"):
            call("POST", route, **one)
        call("POST", "/predict", model="news", inputs=texts[at : at + 30], version="stable")
        call("POST", "/partial_fit", **one, labels=labels[at], ids=at)
        call("POST", "/partial_fit", **one, labels=labels[at])
        call("POST", "/unlearn", model="news", ids=at)
        call("POST", "/predict", 422, model="news", inputs=[at])
        customer, post = divmod(at % (CUSTOMERS * POSTS), POSTS)
        theirs = {"model": f"c{customer}", "inputs": texts[customer * POSTS + post]}
        call("POST", "/partial_fit", **theirs, labels=chance.choice(labels), ids=post, tenant="ann")
        call("POST", "/predict", **theirs, tenant="ann")
        call("POST", "/predict", model=f"c{chance.randrange(CUSTOMERS)}", inputs=texts[at])
        time.sleep(0.2)


def manage() -> None:
    for turn in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count()):
        old = call("GET", "/models/news")["aliases"]["stable"]
        call("PUT", "/models/news/aliases/stable", version=call("POST", "/models/news/versions")["version"])
        call("DELETE", f"/models/news/versions/{old}")
        call("POST", "/models", name=f"m{turn}", input="text")
        call("POST", "/partial_fit", model=f"m{turn}", inputs=texts[:50], labels=labels[:50])
        call("DELETE", f"/models/m{turn}")
        call("GET", "/metrics")
        time.sleep(5)


with tempfile.TemporaryDirectory() as store:
    run(
        store,
        "train",
        "news",
        dataset("20newsgroups/train.jsonl.gz"),
        "--kind",
        "multinomial",
        "--vectorizer",
        "classic",
    )
    with (
        Server(store, admin_key="key", model_memory=BUDGET) as server,
        ThreadPoolExecutor(4, initializer=connect) as pool,
    ):
        connect()
        call("PUT", "/models/news/aliases/stable", version=1)
        for customer in range(CUSTOMERS):
            posts = slice(customer * POSTS, (customer + 1) * POSTS)
            call("POST", "/models", name=f"c{customer}", input="text")
            call("POST", "/partial_fit", model=f"c{customer}", inputs=texts[posts], labels=labels[posts])
        deadline, worker = time.monotonic() + 60 * minutes, psutil.Process(server.process.pid)
        running = [pool.submit(manage), *(pool.submit(use, seed) for seed in range(3))]
        for tenth in range(1, 11):
            sizes = sorted(time.sleep(minutes / 5) or worker.memory_info().rss / 1e6 for _ in range(30))
            print(
                f"to minute {minutes * tenth / 10:g}: {sizes[15]:.0f} MB ({sizes[0]:.0f} to {sizes[-1]:.0f})",
                flush=True,
            )
            assert tenth == 10 or not any(each.done() for each in running), server.log[-5000:]
        for each in running:
            each.result()
        print(f"{next(requests):,} requests, none failed")
