"""From a recipe and some examples to a resolved spec."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from bayeskeep.bayes.counts import Counts
from bayeskeep.features.cells import infer_type, is_missing
from bayeskeep.model.calibration import Calibration
from bayeskeep.spec import Input, Label, Spec, resolve
from bayeskeep.training.recipe import Meter, Recipe
from bayeskeep.training.stream import Examples


@dataclass
class Choice:
    spec: Spec
    notes: list[str] = field(default_factory=list)  # what was chosen, for the user
    calibration: Calibration | None = None
    expected_accuracy: float | None = None
    counts: Counts | None = None  # of all the examples under `spec`, if tuning has counted them already


def choose(
    examples: Examples,
    input: Input,
    numeric: Mapping[str, bool],
    recipe: Recipe,
    like: Sequence[Label],
    meter: Meter,
) -> Choice:
    """`numeric` says of each of a table's columns whether the files hold numbers in it."""
    if recipe.spec:
        return Choice(recipe.spec)
    columns: dict[str, Any] = dict(recipe.columns)
    if input == "table" and recipe.kind in (None, "mixed"):
        rows: list[Any] = [example.input for example in islice(examples.examples(), 2000)]
        for name, is_number in numeric.items():
            values = [row[name] for row in rows if not is_missing(row.get(name))]
            columns.setdefault(name, "number" if is_number else infer_type(values or [""]))
    vectorizer = (
        recipe.counts_like.vectorizer if recipe.counts_like else recipe.vectorizer and dict(recipe.vectorizer)
    )
    return Choice(resolve(input, recipe.kind, vectorizer or None, dict(recipe.settings), columns))
