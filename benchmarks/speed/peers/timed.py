"""One round of in-process timings on one core: `python timed.py LIBRARY POSTS [PIPELINE]`. It prints JSON."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

library, posts = sys.argv[1], json.loads(Path(sys.argv[2]).read_text())
texts, labels, tests, truth = posts["texts"], posts["labels"], posts["tests"], posts["truth"]
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
found = {}


def timed(name, work, per=1):
    started = time.perf_counter()
    result = work()
    found[name] = (time.perf_counter() - started) / per
    return result


if library == "fasttext":
    import fasttext

    # Its own preparation is not counted against it.
    lines = [" ".join(text.lower().split()) for text in tests]
    with tempfile.NamedTemporaryFile("w") as rows:
        rows.writelines(
            f"__label__{b} {' '.join(a.lower().split())}\n" for a, b in zip(texts, labels, strict=True)
        )
        rows.flush()
        # The least work that comes near Naive Bayes' accuracy: no word pairs, and few dimensions.
        options = {"epoch": 25, "lr": 1.0, "dim": 20, "thread": 1, "verbose": 0}
        model = timed("train", lambda: fasttext.train_supervised(rows.name, **options))
    answers = timed("predict", lambda: model.predict(lines)[0], len(tests))
    found["predictions"] = [answer.removeprefix("__label__") for [answer] in answers]
else:
    if library == "bayeskeep":
        from bayeskeep import NaiveBayes

        model = NaiveBayes(kind="multinomial", vectorizer="classic")
    else:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.naive_bayes import MultinomialNB
        from sklearn.pipeline import make_pipeline

        model = make_pipeline(CountVectorizer(), MultinomialNB())
    model.fit(texts[:20], labels[:20]).predict(tests[:20])  # imports are not timed, on either side
    timed("train", lambda: model.fit(texts, labels))
    found["predictions"] = timed("predict", lambda: model.predict(tests), len(tests)).tolist()
    if len(sys.argv) > 3:
        import joblib

        joblib.dump(model, sys.argv[3])
    if library == "scikit-learn":
        lessons = list(zip(tests, truth, strict=True))[:60]
        timed(
            "learn",
            lambda: [model[1].partial_fit(model[0].transform([a]), [b]) for a, b in lessons],
            len(lessons),
        )
print(json.dumps(found))
