"""Choosing a spec for examples that are in memory, and counting them."""

from scipy.sparse import issparse

from bayeskeep.estimator.data import type_of
from bayeskeep.features.inputs import Inputs, reader_for
from bayeskeep.model.calibration import Calibration
from bayeskeep.model.model import Model
from bayeskeep.spec import Input, Spec
from bayeskeep.training import tuning
from bayeskeep.training.building import Build, learn
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.stream import InMemory

FEWEST_TO_TUNE = 50  # with fewer examples, a search would fit their noise


def general_spec(input: Input, recipe: Recipe, inputs: Inputs) -> Spec:
    """The spec that the recipe gives without tuning."""
    kind = recipe.kind or ("multinomial" if _holds_counts(inputs) else None)
    return recipe.resolved(input, kind, recipe.columns)


def fitted(spec: Spec, recipe: Recipe, taught: InMemory) -> Model:
    """With no kind in the recipe, `spec` is only where tuning starts."""
    model = Model(spec)
    model.check_classes(taught.labels)
    build = Build(recipe, spec.input, _numeric(spec, taught), known_labels=taught.labels[:1])
    if spec.traits.adaptive or not spec.calibrated or taught.size < FEWEST_TO_TUNE:
        # For an array, scikit-learn has a weight equal a repeated row, and modesty would count the rows.
        is_array = spec.calibrated and spec.input == "numbers"
        choice = tuning.Choice(spec, calibration=Calibration() if is_array else None)
    elif _holds_counts(taught.inputs):
        learn(model, taught)
        choice = tuning.choose_for_counts(model.counts, taught.inputs, taught.labels, taught.weights, recipe)
    else:
        choice = build.choose(taught)
    return build.model(taught, choice)


def _holds_counts(inputs: Inputs) -> bool:
    """Sparse matrices mostly hold words or one-hot columns, which are far from normally distributed."""
    return issparse(inputs) and not (inputs.data < 0).any()


def _numeric(spec: Spec, taught: InMemory) -> dict[str, bool]:
    names = (
        sorted(reader_for(spec).extended(taught.inputs, {}))
        if spec.input == "table" and spec.calibrated
        else []
    )
    return {name: type_of(row.get(name) for row in taught.inputs) == "number" for name in names}
