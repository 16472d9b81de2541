"""Choosing a spec for examples that are in memory, and counting them."""

from dataclasses import replace

import numpy as np
from scipy.sparse import issparse

from bayeskeep.estimator.data import type_of
from bayeskeep.features.inputs import Inputs, reader_for
from bayeskeep.model.calibration import Calibration, HeldOutScores
from bayeskeep.model.model import Model
from bayeskeep.spec import Input, Kind, Spec
from bayeskeep.training import tuning
from bayeskeep.training.building import Build, learn
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.stream import InMemory
from bayeskeep.traits import TRAITS

Taught = InMemory
FEWEST_TO_TUNE = 50  # with fewer examples, a search would fit their noise
_FOR_COUNTS: tuple[Kind, ...] = ("multinomial", "complement")
_ALPHAS = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
_FOLDS, _ENOUGH_SCORED = 5, 4000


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
        choice = tuning.Choice(spec)
    else:
        choice = (
            _choose_for_counts(spec, recipe, taught) if _holds_counts(taught.inputs) else build.choose(taught)
        )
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


def _choose_for_counts(spec: Spec, recipe: Recipe, taught: InMemory) -> tuning.Choice:
    """Cross-validate the kind and alpha. All candidates score the same counts, so a fold is counted once."""
    candidates = [
        spec.replace(kind=kind, settings=spec.settings.replace(alpha=alpha))
        for alpha in ([spec.settings.alpha] if "alpha" in recipe.settings else _ALPHAS)
        for kind in _FOR_COUNTS
        if TRAITS[kind].uses_prior or not spec.settings.class_prior
    ]
    folds = np.random.default_rng(0).permutation(taught.size) % _FOLDS
    weights = np.ones(taught.size) if taught.weights is None else np.array(taught.weights)
    right = np.zeros(len(candidates))
    evidence: list[list[HeldOutScores]] = [[] for _ in candidates]
    for fold in range(min(_FOLDS, 1 + _FOLDS * _ENOUGH_SCORED // taught.size)):
        learn(trained := Model(spec), replace(taught, weights=(weights * (folds != fold)).tolist()))
        counts = trained.counts
        held_out = np.flatnonzero((folds == fold) & (weights > 0))[:_ENOUGH_SCORED]
        if not counts.total_examples or not len(held_out):
            continue
        places = {label: place for place, label in enumerate(counts.labels)}
        truth = np.array([places.get(taught.labels[row], -1) for row in held_out])
        batches, tally = (
            list(reader_for(spec).batches(taught.inputs[held_out], counts.columns)),
            counts.tally(),
        )
        for number, candidate in enumerate(candidates):
            scores = Model(candidate, tally).scores_of(batches)
            right[number] += weights[held_out] @ (scores.winners() == truth)
            evidence[number].append(HeldOutScores.of(scores.joint, truth, scores.lengths))
    best = int(right.argmax())
    if not any(len(each.lengths) for each in evidence[best]):
        return tuning.Choice(spec)
    return tuning.Choice(
        candidates[best], calibration=Calibration().fitted(HeldOutScores.join(evidence[best]))
    )
