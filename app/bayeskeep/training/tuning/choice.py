"""From a recipe and some examples to a resolved spec."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes.counts import Counts
from bayeskeep.datasets import Example
from bayeskeep.features.cell_values import infer_type, is_missing
from bayeskeep.features.table import renamed
from bayeskeep.model.calibration import Calibration, HeldOutScores, default_calibration
from bayeskeep.model.model import Model
from bayeskeep.spec import Column, Input, Label, Spec
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.stream import Examples, labels_of, placed
from bayeskeep.training.tuning import sampling, tables, text
from bayeskeep.training.tuning.folds import Estimate, cross_validate

FEWEST = 30  # with fewer examples, a search would follow noise
_TOO_FEW = f"tuned nothing, and cannot say what accuracy to expect: that takes {FEWEST} distinct examples"
_LONG_TEXT = 64  # words; fragments help only shorter texts
_WIDEST = 300  # columns
_EVIDENCE = 30_000_000  # rows · columns · classes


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
    known_labels: Sequence[Label],
    count: Callable[[Spec], Counts],
) -> Choice:
    """`numeric` says which of a table's columns hold numbers in the files. `count` counts every example."""
    if recipe.spec:
        return Choice(recipe.spec)
    if input in ("numbers", "table") and recipe.kind in (None, "mixed", "aode"):
        return _for_rows(examples, input, numeric, recipe, known_labels)
    spec = recipe.resolved(input, recipe.kind, recipe.columns)
    if spec.kind == "weighted" and spec.calibrated:
        return _for_text(examples, spec, recipe, count)
    return Choice(spec)


def _for_text(examples: Examples, spec: Spec, recipe: Recipe, count: Callable[[Spec], Counts]) -> Choice:
    assert spec.vectorizer
    sample, copies = sampling.distinct_texts(examples.examples())
    texts = [str(example.input) for example in sample]
    free = not recipe.features_from and "fragments" not in (recipe.vectorizer or {})
    if free and texts and median(len(each.split()) for each in texts) > _LONG_TEXT:
        spec = spec.replace(vectorizer=spec.vectorizer.replace(fragments=False))
    if len(sample) < FEWEST or spec.settings.class_prior:
        return Choice(spec, [_TOO_FEW] * (len(sample) < FEWEST))
    counts = count(spec)
    if len(counts.labels) < 2 or not counts.cells.features:
        return Choice(spec, counts=counts)
    left_out = text.LeftOut(counts, texts, labels_of(sample, counts.labels), copies)
    best = text.search(left_out, spec, recipe.settings)
    counts.spec, settings = best.spec, best.spec.settings
    detail = f", concentration {settings.concentration:.2g}" * (best.spec.kind == "weighted")
    estimate = Estimate(
        best.accuracy, len(best.truth), HeldOutScores.of(best.scores, best.truth, left_out.lengths)
    )
    return _chosen(best.spec, f"alpha {settings.alpha:.2g}{detail}", estimate, "leave-one-out", counts)


def _for_rows(
    examples: Examples,
    input: Input,
    numeric: Mapping[str, bool],
    recipe: Recipe,
    known_labels: Sequence[Label],
) -> Choice:
    first: Any = next(examples.examples()).input
    width = len(numeric) or len(first)
    sample = sampling.reservoir(examples.examples(), width)
    kept, inputs = recipe.features_from, [example.input for example in sample]
    with placed(sample):
        rows = _rows(sample, input)
        if (
            input == "numbers"
            and recipe.kind != "aode"
            and (recipe.kind or kept or width > _WIDEST or len(sample) < FEWEST)
        ):
            kind = recipe.kind or (kept.kind if kept else None)
            spec, searched = recipe.resolved(input, kind, kept.columns if kept else recipe.columns), False
        else:
            spec = _spec_for(
                input, rows, _declared(rows, numeric or dict.fromkeys(rows[0], True), recipe), recipe
            )
            searched = spec.kind == "mixed" and width <= _WIDEST
        if recipe.kind or spec.settings.class_prior or not width:
            return Choice(spec)
        Model(spec).score(inputs)  # names any bad cell by its place
    labels = labels_of(sample, known_labels)
    keep = np.random.default_rng(0).permutation(tables.without_copies(rows, labels))
    keep = keep[: _EVIDENCE // (width * len(set(labels)))]
    classes, truth = np.unique([labels[i] for i in keep], return_inverse=True)
    if len(keep) < FEWEST or len(classes) < 2:
        return Choice(spec, [_TOO_FEW] * (len(keep) < FEWEST))

    def search(among: I64) -> Spec:
        return tables.search(spec, [rows[i] for i in keep[among]], truth[among], recipe) if searched else spec

    best = search(np.arange(len(keep)))
    how = "a weight for each column" if best.kind == "mixed" else f"alpha {best.settings.alpha:g}"
    if binned := sum(column.edges is not None for column in best.columns.values()):
        how += f", and bins for {binned} of the columns"
    estimate = cross_validate([inputs[i] for i in keep], truth, search)
    return _chosen(best, how if searched else "its default settings", estimate, "cross-validation")


def _spec_for(input: Input, rows: Sequence[tables.Row], declared: dict[str, Column], recipe: Recipe) -> Spec:
    if (recipe.kind or (recipe.features_from and recipe.features_from.kind)) != "aode":
        return recipe.resolved(input, "mixed", declared)
    declared |= {name: Column(type="category") for name, each in declared.items() if each.type == "text"}
    return recipe.resolved(input, "aode", tables.with_edges(declared, rows))


def _chosen(spec: Spec, how: str, estimate: Estimate, method: str, counts: Counts | None = None) -> Choice:
    accuracy, examples, evidence = estimate
    calibration = default_calibration(spec).fitted(evidence) if len(evidence.lengths) else None
    notes = [
        f"chose {spec.kind} with {how}",
        f"expect about {accuracy:.1%} accuracy, by {method} on {examples:,} examples",
    ]
    return Choice(spec, notes, calibration, accuracy, counts)


def _rows(sample: Sequence[Example], input: Input) -> list[tables.Row]:
    inputs: list[Any] = [example.input for example in sample]
    if input == "numbers":
        return [{str(place): value for place, value in enumerate(row)} for row in inputs]
    return renamed(inputs, {})


def _declared(rows: Sequence[tables.Row], numeric: Mapping[str, bool], recipe: Recipe) -> dict[str, Column]:
    kept = recipe.features_from.columns if recipe.features_from else {}
    declared = {
        name: Column.parse(each.model_dump(exclude={"weight"}))
        for name, each in kept.items()
        if name in numeric
    }
    declared |= {name: Column.parse(each) for name, each in recipe.columns.items()}
    for name, is_number in numeric.items():
        if name not in declared:
            values = [row[name] for row in rows[:2000] if not is_missing(row.get(name))]
            declared[name] = Column(type="number" if is_number else infer_type(values or [""]))
    return declared
