"""Choosing a spec for examples that are in memory, and counting them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import issparse

from bayeskeep.bayes.counts import Counts
from bayeskeep.datasets.source import Example, Progress
from bayeskeep.estimator.data import type_of
from bayeskeep.features.inputs import Inputs, reader_for
from bayeskeep.model.calibration import Calibration, HeldOutScores
from bayeskeep.model.examples import count_into, parts_of
from bayeskeep.model.model import Metadata, Model
from bayeskeep.spec import Input, Kind, Label, Spec
from bayeskeep.training import tuning
from bayeskeep.training.counting import count
from bayeskeep.training.recipe import Recipe
from bayeskeep.traits import TRAITS

FEWEST_TO_TUNE = 50  # with fewer examples, a search would fit their noise
_FOR_COUNTS: tuple[Kind, ...] = ("multinomial", "complement")
_ALPHAS = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
_FOLDS, _ENOUGH_SCORED = 5, 4000


@dataclass(frozen=True)
class Taught:
    """Examples in memory, which tuning reads as it does a file's."""

    inputs: Inputs
    labels: Sequence[Label]
    weights: Sequence[float] | None

    @property
    def size(self) -> int:
        return len(self.labels)

    def examples(self, progress: Progress = None) -> Iterator[Example]:
        for place, label in enumerate(self.labels):
            if self.weights is None or self.weights[place]:
                input = self.inputs[place]
                if not isinstance(self.inputs, list):
                    row = (input.toarray() if issparse(input) else input).ravel().astype(float)
                    input = [None if value != value else value for value in row.tolist()]
                yield Example(input, label, None, f"inputs[{place}]")

    def shards(self, n: int) -> Sequence["Taught"]:
        return [self]


def general_spec(input: Input, recipe: Recipe, inputs: Inputs) -> Spec:
    """The spec that the recipe gives without tuning."""
    kind = recipe.kind or ("multinomial" if _holds_counts(inputs) else None)
    return recipe.resolved(input, kind, recipe.columns)


def fitted(spec: Spec, recipe: Recipe, taught: Taught) -> Model:
    """With no kind in the recipe, `spec` is only where tuning starts."""
    model = Model(spec)
    model.check_classes(taught.labels)
    if spec.traits.adaptive:
        model.learn(taught.inputs, taught.labels, taught.weights)
        return model
    if not spec.calibrated or taught.size < FEWEST_TO_TUNE:
        return Model(spec, _counted(spec, taught))
    choice = _choose_for_counts(spec, recipe, taught) if _holds_counts(taught.inputs) else None
    choice = choice or _choose(spec, recipe, taught)
    counts = choice.counts if choice.counts and taught.weights is None else _counted(choice.spec, taught)
    return Model(choice.spec, counts, Metadata(calibration=choice.calibration))


def _holds_counts(inputs: Inputs) -> bool:
    """Sparse matrices mostly hold words or one-hot columns, which are far from normally distributed."""
    return issparse(inputs) and not (inputs.data < 0).any()


def _counted(spec: Spec, taught: Taught) -> Counts:
    counts = Counts(spec)
    for part in parts_of(reader_for(spec), counts.columns, taught.inputs, taught.labels, taught.weights):
        count_into(counts, part.tally(spec))
    return counts


def _choose(spec: Spec, recipe: Recipe, taught: Taught) -> tuning.Choice:
    numeric = {}
    if spec.input == "table":
        names = reader_for(spec).extended(taught.inputs, {})
        numeric = {
            name: type_of(row.get(name) for row in taught.inputs) == "number" for name in sorted(names)
        }
    known_labels = taught.labels[:1]
    return tuning.choose(
        taught,
        spec.input,
        numeric,
        recipe,
        known_labels,
        lambda chosen: count(chosen, taught.examples(), known_labels),
    )


def _choose_for_counts(spec: Spec, recipe: Recipe, taught: Taught) -> tuning.Choice:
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
        counts = _counted(spec, replace(taught, weights=(weights * (folds != fold)).tolist()))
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
