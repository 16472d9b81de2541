"""From a recipe and some examples to a resolved spec."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes.counts import Counts
from bayeskeep.features.cells import infer_type, is_missing
from bayeskeep.features.table import renamed
from bayeskeep.model.calibration import Calibration, Evidence, default_calibration
from bayeskeep.model.model import Model
from bayeskeep.spec import Column, Input, Label, Spec, resolve
from bayeskeep.training.counting import count
from bayeskeep.training.readers import Example
from bayeskeep.training.recipe import Meter, Recipe
from bayeskeep.training.stream import Examples, labels_of, placed
from bayeskeep.training.tuning import sampling, tables, text
from bayeskeep.training.tuning.trial import Trial

FEWEST = 30  # with fewer examples, a search would follow noise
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
    like: Sequence[Label],
    meter: Meter,
) -> Choice:
    """`numeric` says of each of a table's columns whether the files hold numbers in it."""
    if recipe.spec:
        return Choice(recipe.spec)
    kept = recipe.counts_like
    vectorizer = kept.vectorizer if kept else dict(recipe.vectorizer or {}) or None
    spec = (
        resolve(input, recipe.kind, vectorizer, dict(recipe.settings), dict(recipe.columns))
        if input in ("text", "mail")
        else None
    )
    if spec:
        return (
            _for_text(examples, spec, recipe, like, meter)
            if spec.kind == "weighted" and spec.calibrated
            else Choice(spec)
        )
    if recipe.kind not in (None, "mixed", "aode"):
        return Choice(resolve(input, recipe.kind, vectorizer, dict(recipe.settings), dict(recipe.columns)))
    first: Any = next(examples.examples()).input
    sample = sampling.reservoir(examples.examples(), len(numeric) or len(first))
    if (
        input == "numbers"
        and recipe.kind != "aode"
        and (recipe.kind or kept or len(first) > _WIDEST or len(sample) < FEWEST)
    ):
        kind = recipe.kind or (kept.kind if kept else None)
        columns = kept.columns if kept else recipe.columns
        spec = resolve(input, kind, vectorizer, dict(recipe.settings), dict(columns))
        return Choice(spec.replace(calibrated=recipe.kind is None))
    with placed(sample):
        rows = _rows(sample, input)
        declared = _declared(rows, numeric or dict.fromkeys(rows[0], True), recipe)
        if recipe.kind == "aode" or (kept and kept.kind == "aode" and not recipe.kind):
            declared = {
                name: Column(type="category") if each.type == "text" else each
                for name, each in declared.items()
            }
            spec = resolve(input, "aode", None, dict(recipe.settings), tables.with_edges(declared, rows))
            return Choice(spec.replace(calibrated=recipe.kind is None))
        spec = resolve(input, "mixed", vectorizer, dict(recipe.settings), declared).replace(
            calibrated=recipe.kind is None
        )
        if recipe.kind or not 0 < len(declared) <= _WIDEST:
            return Choice(spec)
        Model(spec).score([example.input for example in sample])  # names any bad cell by its place
    return _for_table(sample, rows, spec, recipe, like)


def _for_text(examples: Examples, spec: Spec, recipe: Recipe, like: Sequence[Label], meter: Meter) -> Choice:
    assert spec.vectorizer
    sample, copies = sampling.distinct_texts(examples.examples())
    texts = [str(example.input) for example in sample]
    free = not recipe.counts_like and "fragments" not in (recipe.vectorizer or {})
    if free and texts and median(len(each.split()) for each in texts) > _LONG_TEXT:
        spec = spec.replace(vectorizer=spec.vectorizer.replace(fragments=False))
    if len(sample) < FEWEST or spec.settings.class_prior:
        return Choice(spec)
    with meter("learning", examples.size) as progress:
        counts = count(spec, examples.examples(progress), like)
    if len(counts.labels) < 2 or not counts.cells.features:
        return Choice(spec, counts=counts)
    left_out = text.LeftOut(counts, texts, labels_of(sample, counts.labels), copies)
    best = text.search(left_out, spec, recipe.settings)
    counts.spec, settings = best.spec, best.spec.settings
    detail = f", concentration {settings.concentration:.2g}" * (best.spec.kind == "weighted")
    return _chosen(best, left_out.lengths, f"alpha {settings.alpha:.2g}{detail}", counts)


def _for_table(
    sample: Sequence[Example], rows: Sequence[tables.Row], spec: Spec, recipe: Recipe, like: Sequence[Label]
) -> Choice:
    labels = labels_of(sample, like)
    keep = np.random.default_rng(0).permutation(tables.without_copies(rows, labels))
    keep = keep[: _EVIDENCE // (len(spec.columns) * len(set(labels)))]
    classes, truth = np.unique([labels[i] for i in keep], return_inverse=True)
    if len(keep) < FEWEST or len(classes) < 2 or spec.settings.class_prior:
        return Choice(spec)
    best = tables.Table(spec, [rows[i] for i in keep], truth, recipe.settings).best(bool(recipe.counts_like))
    model, inputs = Model(best.spec), [sample[i].input for i in keep]
    binned = sum(column.edges is not None for column in best.spec.columns.values())
    how = "a weight for each column" if best.spec.kind == "mixed" else f"alpha {best.spec.settings.alpha:g}"
    return _chosen(best, model.score(inputs).lengths, how + f", and bins for {binned} columns" * bool(binned))


def _chosen(best: Trial, lengths: I64, how: str, counts: Counts | None = None) -> Choice:
    evidence = Evidence.of(best.scores, best.truth, lengths)
    calibration = default_calibration(best.spec).fitted(evidence) if len(evidence.lengths) else None
    notes = [
        f"chose {best.spec.kind} with {how}",
        f"expect about {best.accuracy:.1%} accuracy, by leave-one-out on {len(best.truth):,} examples",
    ]
    return Choice(best.spec, notes, calibration, best.accuracy, counts)


def _rows(sample: Sequence[Example], input: Input) -> list[tables.Row]:
    inputs: list[Any] = [example.input for example in sample]
    if input == "numbers":
        return [{str(place): value for place, value in enumerate(row)} for row in inputs]
    return renamed(inputs, {})


def _declared(rows: Sequence[tables.Row], numeric: Mapping[str, bool], recipe: Recipe) -> dict[str, Column]:
    kept = recipe.counts_like.columns if recipe.counts_like else {}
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
