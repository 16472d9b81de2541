"""python -m benchmarks.meaning [accuracy|others|tags|scope|speed|neighbours]…: models with an encoder."""

import argparse
import json
import os
import pickle
import random
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from tests.datasets import texts_and_labels
from tests.servers import Server, run

from bayeskeep.bayes.tally import Tally
from bayeskeep.config import Config
from bayeskeep.datasets import Example, ReadOptions, open_source
from bayeskeep.encoders import loading
from bayeskeep.encoders.fetching import fetch
from bayeskeep.model.change import Change
from bayeskeep.model.model import Model
from bayeskeep.service.lessons.requests import Lesson
from bayeskeep.service.service import Service
from bayeskeep.spec import Encoder, resolve
from bayeskeep.store import encoders
from bayeskeep.tags import pack
from bayeskeep.training.evaluation import evaluate
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.trainer import train
from benchmarks.speed.load import wrk

INTENTS = ("banking77", "hwu64")
OTHERS = ("atis", "sms-spam", "goemotions", "thucnews", "20newsgroups")
Rows = list[tuple[str, str]]


def rows_of(name: str, part: str, most: int | None = None) -> Rows:
    """In a shuffled order. Of a set with tags, the rows that have just one."""
    pairs = zip(*texts_and_labels(f"{name}/{part}.jsonl.gz"), strict=True)
    rows = [
        (t, x[0] if isinstance(x, list) else x) for t, x in pairs if not isinstance(x, list) or len(x) == 1
    ]
    random.Random(0).shuffle(rows)
    return rows[:most]


class Bench:
    def __init__(self, source: str, folder: Path, cache: str | None) -> None:
        self.source, self.folder = source, folder
        self.bundle, self.dimensions = fetch(source)
        self.encoder = Encoder(name="encoder", checksum=self.bundle.checksum, dimensions=self.dimensions)
        self.runtime = loading.started(self.bundle)
        self.memory = self.runtime.memory
        self.cache = Path(f"{cache}-{self.encoder.checksum:.12}") if cache else folder / "vectors"
        self.vectors = pickle.loads(self.cache.read_bytes()) if self.cache.exists() else {}
        loading.loaded[self.encoder.checksum] = self

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """It stands in for the encoder, so each text is encoded once and all contenders get one vector."""
        new = [text for text in dict.fromkeys(texts) if text not in self.vectors]
        self.vectors.update(zip(new, self.runtime(new), strict=True))
        return np.array([self.vectors[text] for text in texts])

    def trained(self, rows: Rows, encoder: bool = True) -> Model:
        path = self.folder / "rows.jsonl"
        path.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows))
        with train(
            open_source([path], ReadOptions()), Recipe(encoder=self.encoder if encoder else None)
        ) as done:
            return done.model

    @contextmanager
    def service(self) -> Iterator[Service]:
        config = Config(store=tempfile.mkdtemp(dir=self.folder), import_dir=Path(os.devnull), starters=False)
        with Service(config) as service:
            with service.store.write(encoders.OWNER) as tx:
                encoders.put(tx, self.encoder, self.bundle)
            yield service

    def taught(self, rows: Rows, encoder: bool = True) -> Model:
        """From empty, in lessons such as /partial_fit makes: of 20 examples, or of a fiftieth of them."""
        with self.service() as service:
            spec = resolve("text", multilabel=isinstance(rows[0][1], list))
            service.models.create("m", spec.with_encoder(self.encoder if encoder else None))
            for start in range(0, len(rows), size := max(20, len(rows) // 50)):
                service.teach(Lesson("m", *map(list, zip(*rows[start : start + size], strict=True))))
            return service.live("m").model

    def regression(self, rows: Rows, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        def unit(texts: list[str]) -> np.ndarray:
            vectors = self(texts).astype(np.float32)
            return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

        fitted = LogisticRegression(C=100, max_iter=1000).fit(
            unit([t for t, _ in rows]), [x for _, x in rows]
        )
        return fitted.predict(unit(texts)), fitted.predict_proba(unit(texts)).max(axis=1)


def judged(model: Model, test: Rows) -> str:
    report = evaluate([model], [Example(text, label, None, "") for text, label in test])[0]
    return f"{report['accuracy']:.3f} ({report['calibration_error']:.3f})"


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def accuracy(bench: Bench, arguments: argparse.Namespace) -> None:
    show("Set", "Words alone", "Logistic regression", "Trained", "Taught from empty")
    for part in arguments.parts or ("train_5", "train_10", "train"):
        for name in arguments.sets or INTENTS:
            rows, test = rows_of(name, part), rows_of(name, "test")
            theirs = bench.regression(rows, [text for text, _ in test])[0] == [label for _, label in test]
            words, *ours = (
                judged(model, test)
                for model in (bench.trained(rows, False), bench.trained(rows), bench.taught(rows))
            )
            show(f"{name} {part}", words, f"{theirs.mean():.3f}", *ours)


def others(bench: Bench, arguments: argparse.Namespace) -> None:
    show("Set", "Rows", "Trained: words", "and meaning", "Taught from empty: words", "and meaning")
    for name in arguments.sets or OTHERS:
        rows, test = rows_of(name, "train", arguments.rows), rows_of(name, "test", arguments.test_rows)
        models = (make(rows, encoder) for make in (bench.trained, bench.taught) for encoder in (False, True))
        show(name, f"{len(rows):,} / {len(test):,}", *(judged(model, test) for model in models))


def tags(bench: Bench, arguments: argparse.Namespace) -> None:
    """Micro and macro F1, and the calibration error."""
    show("Set", "Rows", "Trained: words", "and meaning", "Taught from empty: words", "and meaning")
    for name in arguments.sets or ("reuters", "goemotions"):
        rows, test = (
            list(zip(*texts_and_labels(f"{name}/{x}.jsonl.gz"), strict=True)) for x in ("train", "test")
        )
        random.Random(0).shuffle(rows)
        asked = [Example(text, pack(label), None, "") for text, label in test]
        for some in (rows[:500], rows):
            models = (
                make(some, encoder) for make in (bench.trained, bench.taught) for encoder in (False, True)
            )
            cells = "{micro_f1:.3f} / {macro_f1:.3f} ({calibration_error:.3f})"
            show(name, f"{len(some):,}", *(cells.format(**evaluate([each], asked)[0]) for each in models))


def scope(bench: Bench, arguments: argparse.Namespace) -> None:
    """Every fourth class is never taught. Areas under the curve, and what a confidence of 0.7 refuses."""
    show("Set", "Words alone", "Logistic regression", "With meaning", "Out of scope turned away", "In scope")
    for name in arguments.sets or INTENTS:
        for part in arguments.parts or ("train_10", "train"):
            rows, test = rows_of(name, part), rows_of(name, "test")
            hidden = set(sorted({label for _, label in rows})[::4])
            rows, texts = [row for row in rows if row[1] not in hidden], [text for text, _ in test]
            known = np.array([label not in hidden for _, label in test])
            words, ours = (
                bench.trained(rows, e).score(texts).probabilities().max(axis=1) for e in (False, True)
            )
            areas = (roc_auc_score(known, each) for each in (words, bench.regression(rows, texts)[1], ours))
            refused = (f"{(ours[which] < 0.7).mean():.0%}" for which in (~known, known))
            show(f"{name} {part}", *(f"{area:.3f}" for area in areas), *refused)


def speed(bench: Bench, arguments: argparse.Namespace) -> None:
    """In seconds of processor time, so that other work on the machine matters little."""
    texts = [text for text, _ in rows_of("banking77", "test", 640)]
    with bench.service() as service:
        service.versions.upload("m", bench.trained(rows_of("banking77", "train")), "")
    run(service.config.store, "check")
    with Server(service.config.store) as server:
        process, bodies = psutil.Process(server.process.pid), [{"model": "m", "inputs": [t]} for t in texts]

        def used() -> np.ndarray:
            metrics = server.http.get("/metrics").text.splitlines()
            answered = sum(
                float(line.split()[-1]) for line in metrics if line.startswith("bayeskeep_predictions_total")
            )
            return np.array(
                [answered, sum(sum(p.cpu_times()[:2]) for p in (process, *process.children(True)))]
            )

        show("The encoder alone, texts a second", "Requests a second", "Ratio")
        for _ in range(3):
            started = time.process_time()
            for start in range(0, len(texts), 32):
                bench.runtime(texts[start : start + 32])
            alone, before = len(texts) / (time.process_time() - started), used()
            wrk(f"{server.url}/predict", bodies, 12)
            served = np.divide(*(used() - before))
            show(f"{alone:.0f}", f"{served:.0f}", f"{served / alone:.2f}")


def neighbours(bench: Bench, arguments: argparse.Namespace) -> None:
    """The words of 2,000 examples, and many copies of their vectors, each with a little noise."""
    rows, chance = rows_of("banking77", "train", 2000), np.random.default_rng(0)
    model = Model(resolve("text").with_encoder(bench.encoder))
    parts = model.parts(*map(list, zip(*rows, strict=True)), None)
    model.apply(Change(taught := Tally.join([part.tally(model.spec) for part in parts])))
    show("Examples", "Milliseconds to score one input", "Each of 32")
    for size in (10_000, 200_000):
        rows = taught.vectors.take(
            chance.integers(len(taught.vectors.copies), size=size - model.counts.vectors.size)
        )
        noisy = np.clip(rows.values + chance.integers(-8, 9, rows.values.shape, np.int16), -127, 127).astype(
            np.int8
        )
        rows = rows._replace(contents=chance.integers(2**62, size=len(noisy)), values=noisy)
        sizes = np.bincount(rows.classes, minlength=len(taught.labels)).tolist()
        model.apply(Change(Tally(taught.labels, sizes, sizes, vectors=rows)))
        times = []
        for inputs in (1, 32):
            batch, taken = parts[0].batch.take(np.arange(inputs)), []
            for _ in range(9):
                started = time.thread_time()
                model.scores_of([batch])
                taken.append(time.thread_time() - started)
            times.append(f"{np.median(taken) / inputs * 1000:.1f}")
        show(f"{model.counts.total_examples:,}", *times)


def main() -> None:
    measures = {each.__name__: each for each in (accuracy, others, tags, scope, speed, neighbours)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", default=list(measures))
    parser.add_argument("--encoder", default="Xenova/all-MiniLM-L6-v2")
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--parts", nargs="+", help="Such as train_5.")
    parser.add_argument("--rows", type=int, help="For `others`, a sample of so many training rows.")
    parser.add_argument("--test-rows", type=int)
    parser.add_argument("--cache", help="Keep vectors between runs, in files whose names start with this.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.encoder, Path(folder), arguments.cache)
        for name in arguments.measures:
            measures[name](bench, arguments)
            bench.cache.write_bytes(pickle.dumps(bench.vectors))


if __name__ == "__main__":
    main()
