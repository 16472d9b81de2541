"""Small seeded data sets."""

import random

import numpy as np
import pandas as pd

_TOPICS = {
    "food": "bread soup café rice apple dinner salt",
    "sport": "goal match team score coach race ball",
    "tech": "laptop server code cable screen disk Über",
}
_random = random.Random(0)
LABELS = _random.choices(sorted(_TOPICS), k=240)
TEXTS = [
    " ".join(
        _random.choices(f"{_TOPICS[label]} the and of a".split(), k=7)
        + _random.choices(" ".join(_TOPICS.values()).split(), k=2)
    )
    + f" n{_random.randrange(200)}."
    for label in LABELS
]


def counts_of(estimator):
    return estimator.model_.counts.tally().as_dict()


def frame():
    generator = np.random.default_rng(0)
    y = generator.random(200) < 0.5
    X = pd.DataFrame({
        "age": pd.array(generator.normal(30 + 30 * y, 5).round(), "Int64"),
        "plan": np.where(y ^ (generator.random(200) < 0.1), "pro", "free"),
        "zone": pd.Categorical(generator.integers(3, size=200)),
        "vip": generator.random(200) < 0.3,
    })  # fmt: skip
    X.loc[3, "age"], X.loc[4, "plan"] = pd.NA, None
    return X, y
