"""Do kept examples stay cheap as they grow? And does one model's long lesson hold another up?

    python -m benchmarks.ledger [growth] [neighbours] [--store sqlite|postgres] [--examples 1000000]

Both are the default text model, over HTTP. The examples are ten random words each, from a Zipf distribution.
"""

import argparse
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import psycopg
from tests.datasets import texts_and_labels
from tests.servers import Postgres, Server, run, wait_until

CLASSES, WORDS = 20, 5000


def write_examples(path: Path, size: int) -> int:
    """Gives the bytes of the inputs. Ten of them have the word `zyzzyva`."""
    chance, total = np.random.default_rng(0), 0
    labels = chance.integers(0, CLASSES, size)
    words = np.minimum(chance.zipf(1.3, (size, 10)), WORDS) + 7 * labels[:, None] * (np.arange(10) < 3)
    with path.open("w") as file:
        for n, (label, row) in enumerate(zip(labels.tolist(), words.tolist(), strict=True)):
            text = " ".join(f"w{word}" for word in row) + " zyzzyva" * (n % (size // 10) == 5)
            total += len(text)
            file.write(json.dumps({"text": text, "label": f"c{label}"}) + "\n")
    return total


def seconds(action, times: int = 1) -> float:
    def once() -> float:
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    return median(once() for _ in range(times))


def stored(store: str) -> int:
    if not store.startswith("postgresql"):
        return (Path(store) / "bayeskeep.db").stat().st_size
    with psycopg.connect(store) as connection:
        sql = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
        return int(connection.execute(sql).fetchone()[0])


def measure(store: str, folder: Path, size: int) -> dict[str, float]:
    inputs = write_examples(folder / "rows.jsonl", size)
    found = {"training, s": seconds(lambda: run(store, "train", "m", folder / "rows.jsonl", process=True))}
    with Server(store, starters="off") as server:
        server.http.timeout = 1200

        def rebuild() -> None:
            job = server.post("/models/m/rebuild")["status_url"]
            wait_until(lambda: time.sleep(0.1) or server.get(job)["state"] in ("done", "failed"), 1200)
            assert server.get(job)["state"] == "done", server.get(job)

        def search() -> None:
            assert server.get("/models/m/examples?q=zyzzyva")["total"] == 10

        def lesson() -> None:
            server.post("/partial_fit", model="m", inputs="w1 w2 w3 w4", labels="c1")

        found["first search, s"] = seconds(search)
        found["rebuild, s"] = seconds(rebuild)
        server.post("/models/m/versions")
        found["search, ms"] = 1000 * seconds(search, 50)
        found["page, ms"] = 1000 * seconds(lambda: server.get("/models/m/examples"), 50)
        found["page of a class, ms"] = 1000 * seconds(lambda: server.get("/models/m/examples?label=c3"), 50)
        found["lesson, ms"] = 1000 * seconds(lesson, 200)
        versions = server.get("/models/m/versions")["versions"]
    assert len(versions) == 3
    files = sum(version["bytes"] for version in versions) + versions[-1]["bytes"]
    return found | {
        "bytes an example, besides its input and the model files": (stored(store) - files - inputs) / size
    }


def growth(new_store, folder: Path, arguments: argparse.Namespace) -> None:
    small, large = (
        measure(new_store(), folder, size) for size in (arguments.examples // 10, arguments.examples)
    )
    print(f"| | {arguments.examples // 10:,} | {arguments.examples:,} | Ratio |")
    for name in small:
        print(f"| {name} | {small[name]:.1f} | {large[name]:.1f} | {large[name] / small[name]:.2f} |")


def neighbours(new_store, folder: Path, arguments: argparse.Namespace) -> None:
    """One-word lessons go to one model, one after another, while another takes 4,000 examples."""
    with Server(new_store(), starters="off") as server, ThreadPoolExecutor(1) as other:
        for name in ("20newsgroups", "banking77"):
            texts, labels = texts_and_labels(f"{name}/train.jsonl.gz")
            body, long, short, longest = (
                json.dumps({"model": "b", "inputs": texts[:4000], "labels": labels[:4000]}),
                [],
                [],
                [],
            )
            for _ in range(5):
                for model in "ab":
                    server.post("/models", name=model, input="text")
                with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client:
                    taking = other.submit(seconds, partial(client.post, "/partial_fit", content=body))
                    during = []
                    while not taking.done():
                        during.append(
                            seconds(lambda: server.post("/partial_fit", model="a", inputs="word", labels="x"))
                        )
                        time.sleep(0.005)
                long.append(taking.result())
                assert server.get("/models/b")["examples"] == 4000
                short += during
                longest.append(max(during))
                for model in "ab":
                    server.call("DELETE", f"/models/{model}")
            print(
                f"{name}: the long lesson takes {1000 * median(long):.0f} ms; a one-word lesson meanwhile "
                f"{1000 * median(short):.1f} ms, and the slowest of a run {1000 * median(longest):.0f} ms"
            )


def main() -> None:
    parts = {part.__name__: part for part in (growth, neighbours)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--examples", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(Postgres()) if arguments.store == "postgres" else None
        for name in arguments.parts or parts:
            parts[name](
                postgres.new_database if postgres else lambda: tempfile.mkdtemp(dir=folder), folder, arguments
            )


if __name__ == "__main__":
    main()
