"""Small seeded data for every kind, with scikit-learn's batch `fit` as the oracle where it has one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from bayeskeep.spec import Mix, Spec, resolve

WORDS = [f"w{i}" for i in range(40)] + ["naïve", "ΟΔΟΣ", "internationalisation", "x"]
SIZE = 60


@dataclass
class Case:
    spec: Spec
    inputs: list
    labels: list
    oracle: Any = None


def make_cases(**settings):
    random = np.random.default_rng(7)
    classes = random.integers(0, 3, SIZE)
    labels = [f"c{each}" for each in classes]
    texts = [" ".join(random.choice(WORDS[c * 8 :], random.integers(0, 14))) for c in classes]
    counts = random.poisson(1 + classes[:, None] * np.arange(6) / 5).tolist()
    counts = [[*row, 0] for row in counts]  # a column of zeros still counts in the smoothing
    measures = random.normal(classes[:, None] + 1000, [1, 0.01, 30], (SIZE, 3)).tolist()
    categories = [[str(random.integers(0, 2 + c)), "abc"[random.integers(c, 3)]] for c in classes]
    rows = [
        {"age": m[0], "plan": c[1], "note": t} if i % 7 else {"age": None, "plan": c[1]}
        for i, (m, c, t) in enumerate(zip(measures, categories, texts, strict=True))
    ]
    shared = {key: value for key, value in settings.items() if key != "class_prior"}
    prior = settings.get("class_prior")
    ours = {**shared, "class_prior": prior and [{"label": f"c{i}", "prior": p} for i, p in enumerate(prior)]}

    def case(input, kind, inputs, *steps, **more):
        return Case(
            resolve(input, kind, settings=ours, **more),
            inputs,
            labels,
            make_pipeline(*steps) if steps else None,
        )

    cases = {}
    for kind, estimator in (
        ("multinomial", MultinomialNB),
        ("complement", ComplementNB),
        ("bernoulli", BernoulliNB),
    ):
        cases[f"{kind} text"] = case(
            "text", kind, texts, CountVectorizer(), estimator(**settings), vectorizer="classic"
        )
        cases[f"{kind} numbers"] = case("numbers", kind, counts, estimator(**settings))
    uniform = None if settings.get("fit_prior", True) else [1 / 3] * 3
    cases["gaussian"] = case("numbers", "gaussian", measures, GaussianNB(priors=prior or uniform))
    cases["categorical"] = case(
        "numbers", "categorical", categories, OrdinalEncoder(), CategoricalNB(**settings)
    )
    cases["mixed"] = case("table", "mixed", rows, columns={"note": "text"})
    cases["aode"] = case(
        "table",
        "aode",
        [{"a": a, "b": b, "c": n[0] or None} for (a, b), n in zip(categories, counts, strict=True)],
    )
    cases["bernoulli gaps"] = case(
        "table", "bernoulli", [{"a": n[0], "b": None if n[1] > 1 else n[2]} for n in counts]
    )
    cases["weighted"] = Case(resolve("text", "weighted"), texts, labels)
    cases["default text"] = Case(resolve("text"), texts, ["c0" if i % 3 else c for i, c in enumerate(labels)])
    cases["default table"] = Case(resolve("table", columns={"note": "text"}), rows, labels)
    residuals = [
        {"label": "c0", "bias": 0.4, "lift": [0.3, -0.2], "keywords": [0.1, 0.5]},
        {"label": "c2", "bias": -0.4, "lift": [-0.3, 0.2], "keywords": [-0.1, -0.5]},
    ]
    mix = Mix(residuals=residuals, columns={"title": {"words": 0.5, "lift": 0, "keywords": 2}})
    cases["stacked text"] = Case(resolve("text", "stacked").replace(mix=mix), texts, labels)
    pooled = {"type": "text", "pooled": True}
    columns = {"note": pooled, "title": pooled, "plan": {"type": "category", "weight": 0.5}}
    cases["stacked pooled"] = Case(
        resolve("table", columns=columns | {"age": {"type": "number", "weight": 0}}).replace(mix=mix),
        [row | {"title": text[:9]} for row, text in zip(rows, texts, strict=True)],
        labels,
    )
    messages = [f"Subject: {text[:9]}\n\n{text} number {i}".encode() for i, text in enumerate(texts)]
    cases["filter"] = Case(resolve("mail"), messages, ["spam" if each else "ham" for each in classes])
    return cases


CASES = make_cases()
ANY_ORDER = [name for name, case in CASES.items() if not case.spec.traits.adaptive]
WITH_ORACLE = [name for name, case in CASES.items() if case.oracle]


def pick(values, indexes):
    return [values[i] for i in indexes]


def counts_of(model):
    return model.counts.tally().as_dict()
