"""python -m benchmarks.accuracy [SET…]: `bayeskeep train` with no flags, beside scikit-learn."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from tests.datasets import dataset, texts_and_labels
from tests.servers import BAYESKEEP, Server, environment, run

TEXTS = ("20newsgroups", "thucnews", "banking77", "sms-spam", "atis", "goemotions-single")
TABLES = ("mushroom", "adult")
ROWS = {  # tables with text, and their text columns
    "clothing": ["title", "review"],
    "corefx-issues": ["title", "description"],
    "banking77-noise": ["text"],
}


def part(name: str, which: str, folder: Path) -> Path:
    """Two sets are made from others: the comments that have one label, and queries beside random columns."""
    if name not in ("goemotions-single", "banking77-noise"):
        return next(dataset(name).glob(f"{which}.*"))
    rows = read(part(name.partition("-")[0], which, folder))
    if name == "goemotions-single":
        rows = rows[rows["label"].str.len() == 1].assign(label=lambda rows: rows["label"].str[0])
    else:
        chance = np.random.default_rng(len(rows))
        rows = rows.assign(colour=chance.choice([*"abcde"], len(rows)), luck=chance.random(len(rows)))
    rows.to_json(made := folder / f"{name}-{which}.jsonl", orient="records", lines=True)
    return made


def read(path: Path) -> pd.DataFrame:
    return pd.read_json(path, lines=True, dtype=False) if ".jsonl" in path.name else pd.read_csv(path)


def ours(store: Path, name: str, train: Path, test: Path) -> dict:
    """The time is the whole command's, on the processor: its start, reading, tuning and storing."""
    command = [*BAYESKEEP, "train", name, train, "--json"]
    with subprocess.Popen(command, env=environment(store, starters="off"), stdout=subprocess.PIPE) as process:
        trained = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    report = json.loads(run(store, "evaluate", name, test, "--json", "--include-learned").stdout)["results"][
        0
    ]
    return (
        trained | report | {"seconds": usage.ru_utime + usage.ru_stime, "peak": usage.ru_maxrss * 1024 / 1e6}
    )


def peers(name: str, train: pd.DataFrame, test: pd.DataFrame) -> dict:
    texts = ["text"] if name in TEXTS else ROWS.get(name, [])
    train, test = (rows.fillna(dict.fromkeys(texts, "")) for rows in (train, test))
    others = train.drop(columns=["label", *texts])
    numbers = [*others.select_dtypes("number")]
    categories = [column for column in others if column not in numbers]
    options = {"sublinear_tf": True, "ngram_range": (1, 2)}
    if name == "thucnews":  # the SVM is given each Chinese character as a word
        options["preprocessor"] = lambda text: re.sub("([一-鿿])", r" \1 ", text.lower())
        options["token_pattern"] = r"\w+"

    def score(model, for_texts, for_numbers) -> tuple[float, float]:
        columns = make_column_transformer(
            *((for_texts, column) for column in texts),
            (for_numbers, numbers),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
        )
        started = time.process_time()
        pipeline = make_pipeline(columns, model).fit(train.drop(columns="label"), train["label"])
        seconds = time.process_time() - started
        return pipeline.score(test.drop(columns="label"), test["label"]), seconds

    found = {"textbook": score(MultinomialNB(), CountVectorizer(), KBinsDiscretizer(strategy="uniform"))[0]}
    found["svm"], found["seconds"] = score(LinearSVC(), TfidfVectorizer(**options), StandardScaler())
    if not texts:
        found["trees"] = score(HistGradientBoostingClassifier(random_state=0), None, "passthrough")[0]
    return found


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
        "| `MultinomialNB` | `LinearSVC` | Boosted trees | Seconds to train | The SVM's |"
    )
    print("|---" * 10 + "|")
    with tempfile.TemporaryDirectory() as folder:
        peak = None
        for name in sys.argv[1:] or (*TEXTS, *TABLES, *ROWS):
            paths = [part(name, which, Path(folder)) for which in ("train", "test")]
            us, them = ours(Path(folder, name), name, *paths), peers(name, *map(read, paths))
            rivals = " | ".join(f"{them[x]:.4f}" if x in them else "" for x in ("textbook", "svm", "trees"))
            own = f"{us['expected_accuracy']:.4f} | **{us['accuracy']:.4f}** | {us['calibration_error']:.3f}"
            times = f"{us['seconds']:.1f} | {them['seconds']:.1f}"
            print(f"| {name} | `{us['kind']}` | {own} | {rivals} | {times} |", flush=True)
            peak = us["peak"] if name == TEXTS[0] else peak
        if peak:
            print(f"\nTuned training on {TEXTS[0]} takes {peak:.0f} MB.", served(Path(folder, TEXTS[0])))
