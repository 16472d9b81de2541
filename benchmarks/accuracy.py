"""python -m benchmarks.accuracy: `bayeskeep train` with no flags, beside scikit-learn."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from tests.datasets import dataset, texts_and_labels
from tests.servers import BAYESKEEP, Server, environment, run

TEXTS = ("20newsgroups", "thucnews", "banking77", "sms-spam")
TABLES = ("mushroom", "adult")


def part(name: str, which: str) -> Path:
    return next(dataset(name).glob(f"{which}.*"))


def ours(store: Path, name: str) -> dict:
    """The time is the whole command's: its start, reading, tuning and storing the version."""
    started = time.perf_counter()
    command = [*BAYESKEEP, "train", name, part(name, "train"), "--json"]
    with subprocess.Popen(command, env=environment(store, starters="off"), stdout=subprocess.PIPE) as process:
        trained = json.load(process.stdout)
        peak = os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e6
    seconds = time.perf_counter() - started
    report = json.loads(run(store, "evaluate", name, part(name, "test"), "--json").stdout)
    return trained | report | {"seconds": seconds, "peak": peak}


def text_peers(name: str) -> dict:
    train, test = (texts_and_labels(f"{name}/{which}.jsonl.gz") for which in ("train", "test"))
    found = {"textbook": make_pipeline(CountVectorizer(), MultinomialNB()).fit(*train).score(*test)}
    options = {}
    if name == "thucnews":  # the SVM is given each Chinese character as a word
        options = {"preprocessor": lambda text: re.sub("([一-鿿])", r" \1 ", text.lower())}
        options["token_pattern"] = r"\w+"
    svm = make_pipeline(TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), **options), LinearSVC())
    started = time.perf_counter()
    svm.fit(*train)
    return found | {"seconds": time.perf_counter() - started, "svm": svm.score(*test)}


def table_peers(name: str) -> dict:
    train, test = (pd.read_csv(part(name, which)) for which in ("train", "test"))
    numbers, words = (
        make_column_selector(dtype_include="number"),
        make_column_selector(dtype_exclude="number"),
    )

    def score(model, for_numbers) -> float:
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        pipeline = make_pipeline(make_column_transformer((for_numbers, numbers), (encoder, words)), model)
        pipeline.fit(train.drop(columns="label"), train["label"])
        return pipeline.score(test.drop(columns="label"), test["label"])

    return {
        "textbook": score(MultinomialNB(), KBinsDiscretizer(strategy="uniform")),
        "svm": score(LinearSVC(), StandardScaler()),
        "trees": score(HistGradientBoostingClassifier(random_state=0), "passthrough"),
    }


def served(store: Path) -> str:
    (texts, labels), (tests, truth) = (
        texts_and_labels(f"{TEXTS[0]}/{x}.jsonl.gz") for x in ("train", "test")
    )
    with Server(store) as server:
        for at in range(0, len(tests), 100):
            server.post("/predict", model=TEXTS[0], inputs=tests[at : at + 100])
        memory = psutil.Process(server.process.pid).memory_info().rss / 1e6
        server.post("/models", name="taught", input="text")
        for at in range(0, len(texts), 10):
            server.post(
                "/partial_fit", model="taught", inputs=texts[at : at + 10], labels=labels[at : at + 10]
            )
        answer = server.post("/predict_proba", model="taught", inputs=tests)
    right, confidence = np.equal(answer["predictions"], truth), np.max(answer["probabilities"], axis=1)
    error = abs(np.bincount(np.minimum(confidence * 15, 14).astype(int), confidence - right)).sum() / len(
        right
    )
    return (
        f"A worker that serves the tuned {TEXTS[0]} model takes {memory:.0f} MB. Taught only through "
        f"/partial_fit, ten posts a lesson: accuracy {right.mean():.4f}, calibration error {error:.3f}."
    )


if __name__ == "__main__":
    print(
        "| Set | Chosen | Expected | Accuracy | Calibration error "
        "| `MultinomialNB` | `LinearSVC` | Boosted trees |"
    )
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in TEXTS + TABLES:
            us, them = ours(Path(folder, name), name), (text_peers if name in TEXTS else table_peers)(name)
            peers = " | ".join(f"{them[x]:.4f}" if x in them else "" for x in ("textbook", "svm", "trees"))
            own = f"{us['expected_accuracy']:.4f} | **{us['accuracy']:.4f}** | {us['calibration_error']:.3f}"
            print(f"| {name} | `{us['kind']}` | {own} | {peers} |", flush=True)
            if name == TEXTS[0]:
                cost = f"{us['seconds']:.1f} s and {us['peak']:.0f} MB; the SVM {them['seconds']:.1f} s"
        print(f"\nTuned training on {TEXTS[0]} takes {cost}.", served(Path(folder, TEXTS[0])))
