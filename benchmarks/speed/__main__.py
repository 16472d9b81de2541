"""python -m benchmarks.speed: measure, then rewrite the figures in docs/figures.md."""

import argparse
import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.datasets import dataset, texts_and_labels
from tests.servers import run

from benchmarks.speed import contenders, growth, report
from benchmarks.speed.environments import in_process
from benchmarks.speed.load import taught, wrk

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=5)
parser.add_argument("--seconds", type=int, default=6, help="of each load")
asked = parser.parse_args()

(texts, labels), (tests, truth) = (
    texts_and_labels(f"20newsgroups/{part}.jsonl.gz") for part in ("train", "test")
)
lessons = [contenders.question(text) | {"labels": [label]} for text, label in zip(tests, truth, strict=True)]
found: dict[str, list[float]] = defaultdict(list)


def note(name: str, value: float) -> None:
    found[name].append(value)
    print(f"{name}: {value:.6g}", flush=True)


@contextmanager
def copy_of(store: Path) -> Iterator[contenders.Contender]:
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(store, copy, dirs_exist_ok=True)
        with contenders.bayeskeep(Path(copy)).running() as server:
            yield server


with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    posts = folder / "posts.json"
    posts.write_text(json.dumps({"texts": texts, "labels": labels, "tests": tests, "truth": truth}))
    expected = in_process("scikit-learn", posts, folder / "pipeline.joblib")["predictions"]
    training = "train", "news", dataset("20newsgroups/train.jsonl.gz")
    run(folder / "classic", *training, "--kind", "multinomial", "--vectorizer", "classic")
    run(folder / "tuned", *training)
    servers = {
        "classic": contenders.bayeskeep(folder / "classic"),
        "mlserver": contenders.mlserver(folder / "mlserver", posts),
        "tuned": contenders.bayeskeep(folder / "tuned"),
        "pipeline": contenders.fastapi("pipeline", folder / "pipeline.joblib"),
        "nothing": contenders.fastapi("nothing", folder / "pipeline.joblib"),
    }
    for _ in range(asked.rounds):
        for name, server in servers.items():
            with server.running():
                answers = [server.predict(text) for text in tests[:200]]
                assert name in ("tuned", "nothing") or answers == [[label] for label in expected[:200]], name
                load = wrk(server.url + server.path, [server.body(text) for text in tests], asked.seconds)
                for what, value in {
                    **load._asdict(),
                    "startup": server.startup,
                    "memory": server.megabytes(),
                }.items():
                    note(f"{name} {what}", value)
        for name, route, after in (("classic", "versions", asked.seconds / 2), ("tuned", "rebuild", 0)):
            with (
                copy_of(folder / name) as server,
                taught(server, lessons, 200, f"/models/news/{route}", after),
            ):
                load = wrk(server.url + server.path, [server.body(text) for text in tests], asked.seconds)
            note(f"{name} taught p99", load.p99)
            with copy_of(folder / name) as server:  # for long enough to pay for a checkpoint
                load = wrk(f"{server.url}/partial_fit", lessons, 3 * asked.seconds)
            note(f"{name} lessons rate", load.rate)
        for library in ("bayeskeep", "scikit-learn", "fasttext"):
            timings = in_process(library, posts)
            predictions = timings.pop("predictions")
            assert library == "fasttext" or predictions == expected, library
            for what, value in {
                **timings,
                "accuracy": sum(map(str.__eq__, predictions, truth)) / len(truth),
            }.items():
                note(f"{library} {what}", value)
for measured in (growth.scripts(asked.rounds), growth.vocabularies(texts, labels, tests, asked.rounds)):
    for name, value in measured:
        note(name, value)
report.write(found, asked.rounds, asked.seconds)
