"""Is every acknowledged lesson there exactly once, through crashes of the server and of the database?

    python -m benchmarks.durability crashes [--kills 200] [--store sqlite|postgres]
    python -m benchmarks.durability replicas [--lessons 20000]

The tests run short forms of both.
"""

import argparse
import itertools
import random
import ssl
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress

import httpx
from tests.servers import Postgres, Server, wait_until

from bayeskeep.model import file
from bayeskeep.model.model import Model
from bayeskeep.spec import resolve

CLIENTS = 8
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # or each client would load every certificate
WORDS = [f"w{n}" for n in range(60_000)]  # long lessons over many words make checkpoints frequent and slow


def example(number: int, words: int) -> tuple[str, str]:
    """Each has a word of its own, so that no two faults can cancel out."""
    return " ".join([f"lesson{number}", *random.Random(number).choices(WORDS, k=words)]), f"class{number % 5}"


def create_model(server: Server) -> None:
    server.post("/models", name="m", input="text", kind="multinomial", vectorizer="classic")


def fit(numbers: Iterable[int], words: int) -> dict:
    model = Model(resolve("text", "multinomial", "classic"))
    model.learn(*map(list, zip(*(example(number, words) for number in numbers), strict=True)))
    return model.counts.tally().as_dict()


def counts_in(server: Server) -> dict:
    return file.load(server.http.get("/models/m/file").raise_for_status().content).counts.tally().as_dict()


class Pupils:
    """Clients that teach, and send each lesson again until it is acknowledged: half by key, half by id."""

    def __init__(self, servers: list[Server], first: int = 0, words: int = 400, patience: float = 60) -> None:
        self.acknowledged: dict[int, tuple[float, float]] = {}  # when each was last sent, and answered
        self.retries = 0
        self._faults: list[str] = []
        self._servers, self._words, self._patience = servers, words, patience
        self._numbers, self._stop = itertools.count(first), threading.Event()
        self._threads = [threading.Thread(target=self._teach, daemon=True) for _ in range(CLIENTS)]
        for thread in self._threads:
            thread.start()

    def wait_for(self, more: int) -> None:
        goal = len(self.acknowledged) + more
        wait_until(lambda: len(self.acknowledged) >= goal or self._faults, 120 + more)

    def stop(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()
        assert not self._faults, self._faults

    def check(self) -> None:
        """Stop, and compare each server's counts with a batch fit of what was acknowledged."""
        self.stop()
        counts = fit(self.acknowledged, self._words)
        for server in self._servers:
            assert counts_in(server) == counts

    def _teach(self) -> None:
        with httpx.Client(timeout=self._patience, trust_env=False, verify=_NO_TLS) as client:
            while not self._stop.is_set() and not self._faults:
                number = next(self._numbers)
                text, label = example(number, self._words)
                body = {"model": "m", "inputs": text, "labels": label} | (
                    {"ids": number} if number % 2 else {}
                )
                headers = {} if number % 2 else {"Idempotency-Key": str(number)}
                for server in itertools.islice(itertools.cycle(self._servers), number % 7, 100_000):
                    sent = time.monotonic()
                    with suppress(httpx.TransportError):
                        response = client.post(f"{server.url}/partial_fit", json=body, headers=headers)
                        if response.status_code != 503:
                            break
                    self.retries += 1
                    time.sleep(0.1)
                if response.is_success:
                    self.acknowledged[number] = sent, time.monotonic()
                else:
                    self._faults.append(response.text)


def crashes(store: str, kills: int) -> str:
    chance, in_checkpoint = random.Random(0), 0
    with Server(store, starters="off", log_level="debug") as server:
        create_model(server)
        pupils, seen = Pupils([server]), 0
        for _ in range(kills):
            pupils.wait_for(1)
            time.sleep(chance.uniform(0, 0.6))
            server.kill()
            log = server.log
            in_checkpoint += log.count("checkpoint begun", seen) > log.count("checkpoint ended", seen)
            seen = len(log)
            server.start()
        pupils.check()
    return (
        f"{kills} kills, {in_checkpoint} of them during a checkpoint: "
        f"all {len(pupils.acknowledged):,} acknowledged lessons are there exactly once"
    )


def replicas(postgres: Postgres, lessons: int) -> str:
    store = postgres.new_database()
    with ExitStack() as stack:
        servers = [stack.enter_context(Server(store, starters="off")) for _ in range(3)]
        create_model(servers[0])
        pupils = Pupils(servers)
        pupils.wait_for(lessons // 2)
        postgres.stop()
        wait_until(lambda: pupils.retries >= CLIENTS)
        postgres.start()
        pupils.wait_for(lessons // 2)
        pupils.check()
    return f"3 replicas, PostgreSQL crashed midway: each equals a fit of {len(pupils.acknowledged):,} lessons"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=["crashes", "replicas"])
    parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--lessons", type=int, default=20_000)
    asked = parser.parse_args()
    if asked.trial == "crashes" and asked.store == "sqlite":
        with tempfile.TemporaryDirectory() as folder:
            print(crashes(folder, asked.kills))
    else:
        with Postgres() as database:
            print(
                replicas(database, asked.lessons)
                if asked.trial == "replicas"
                else crashes(database.new_database(), asked.kills)
            )
