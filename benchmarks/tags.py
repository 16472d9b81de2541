"""Models with tags, beside a linear SVM for each tag.

    python -m benchmarks.tags

Bayeskeep is `bayeskeep train` with no flags, timed in this process with its store and its kept examples. The
SVM is `LinearSVC` on sublinear TF-IDF of words and word pairs, timed with its vectorizer. It gives each tag
that scores above -0.2, and at least one.
"""

import json
import tempfile
import time

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC
from tests.datasets import dataset, texts_and_labels
from tests.servers import run

import bayeskeep.service.versions.training  # noqa: F401 (so that imports are not timed)


def ours(name: str) -> str:
    with tempfile.TemporaryDirectory() as store:
        started = time.perf_counter()
        run(store, "train", "m", dataset(f"{name}/train.jsonl.gz"))
        seconds = time.perf_counter() - started
        test = dataset(f"{name}/test.jsonl.gz")
        report = json.loads(run(store, "evaluate", "m", test, "--json", "--include-learned").stdout)[
            "results"
        ][0]
    f1 = f"{report['micro_f1']:.3f} / {report['macro_f1']:.3f}"
    return f"{f1} | {report['calibration_error']:.3f} | {seconds:.1f}"


def svm(name: str) -> str:
    (texts, labels), (asked, truth) = (
        texts_and_labels(f"{name}/{part}.jsonl.gz") for part in ("train", "test")
    )
    columns, started = MultiLabelBinarizer().fit(labels + truth), time.perf_counter()
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), OneVsRestClassifier(LinearSVC())
    )
    model.fit(texts, columns.transform(labels))
    seconds, scores = time.perf_counter() - started, model.decision_function(asked)
    given = scores > -0.2
    given[np.arange(len(scores)), scores.argmax(axis=1)] = True
    micro, macro = (f1_score(columns.transform(truth), given, average=how) for how in ("micro", "macro"))
    return f"{micro:.3f} / {macro:.3f} | {seconds:.1f}"


if __name__ == "__main__":
    print("| Set | Micro / macro F1 | Calibration error | Seconds | SVM | Its seconds |")
    for name in ("reuters", "goemotions"):
        print(f"| {name} | {ours(name)} | {svm(name)} |", flush=True)
