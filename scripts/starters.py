"""Rebuild the starter models in `models/`: `make starters`."""

from pathlib import Path

from sklearn.datasets import load_iris

from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.model import file
from bayeskeep.model.model import Model
from bayeskeep.spec import resolve
from bayeskeep.spec.reading import Headings
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.trainer import train

MODELS = Path(__file__).parent.parent / "models"


def iris() -> Model:
    data = load_iris()
    model = Model(resolve("numbers", "gaussian"))
    model.learn(data.data, data.target_names[data.target].tolist())
    model.headings = Headings(inputs=tuple(data.feature_names))
    return model


def spam() -> Model:
    with train(open_source([MODELS / "spam-examples.jsonl"], ReadOptions()), Recipe()) as trained:
        return trained.model


if __name__ == "__main__":
    for build in (iris, spam):
        model = build()
        model.demonstration = True
        file.write(MODELS / file.name_for(build.__name__, 1), file.dump(model))
