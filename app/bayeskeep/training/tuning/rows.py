"""Tuning a table that has text: which columns help, whether texts share their words, and the mix."""

from collections.abc import Sequence
from statistics import mean

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.datasets import Example
from bayeskeep.model.model import Model
from bayeskeep.spec import Label, Spec
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.tuning.folds import Fold, folds
from bayeskeep.training.tuning.sampling import Member
from bayeskeep.training.tuning.stacking import Sample, Stacking
from bayeskeep.training.tuning.tables import Row, Table, texts_in

_PROSE_WORDS = 3  # on average. Names, such as a trip's two cities, mean what their column says


def stacked(
    spec: Spec, rows: Sequence[Row], truth: I64, labels: Sequence[Label], quarters: I64, recipe: Recipe
) -> Stacking:
    """`spec` is `stacked` and declares every column. `truth` indexes `labels`."""
    fixed, unread = recipe.features_from is not None, spec.unread_columns
    read = {name: column for name, column in spec.columns.items() if name not in unread}
    plain = {name: column for name, column in read.items() if column.type != "text"}
    table = Table(spec.replace(columns=plain, main_column=None), rows, truth, recipe.settings)
    readings = table.readings(fixed)
    # `model_copy` leaves a weight that was not named unset.
    binned = {
        name: plain[name].model_copy(update={"edges": each.edges}) for name, (each, _) in readings.items()
    }
    spec = spec.replace(columns=spec.columns | binned)
    others = {name: scores for name, (_, scores) in readings.items()}
    cells = {name: texts_in(rows, name) for name in read if name not in plain}
    sample = Sample(labels, truth, np.bincount(truth).astype(float), quarters)

    def mixed(texts: Sequence[str], pooled: Sequence[str]) -> Stacking:
        shared = {name: spec.columns[name].model_copy(update={"pooled": True}) for name in pooled}
        whole = spec.replace(columns=spec.columns | shared)
        held_out = _held_out(whole, {name: cells[name] for name in texts}, truth) if texts else None
        return Stacking(whole, sample, held_out, others, fixed)

    best = mixed([*cells], [])
    if not fixed and len(cells) > 1 and not any(spec.columns[name].pooled for name in cells):
        loss = best.fit.loss
        best.prune()
        useful = best.useful_texts()
        prose = [name for name in useful if _is_prose(cells[name])]
        if len(prose) > 1 and (shared := mixed(useful, prose)).fit.loss < loss:
            best = shared
    return (best.smoothed() if cells else best).pruned()


def _held_out(spec: Spec, cells: dict[str, list[str]], truth: I64) -> list[Fold]:
    """The texts alone, each against those of the sample's other folds."""
    columns = {name: spec.columns[name] for name in cells}
    model = Model(spec.replace(columns=columns, main_column=None, cells="exact"))
    rows, labels = (
        [dict(zip(cells, texts, strict=True)) for texts in zip(*cells.values(), strict=True)],
        truth.tolist(),
    )
    for start in range(0, len(rows), 1024):
        model.learn(rows[start : start + 1024], labels[start : start + 1024])
    sample = [[Member(Example(row, label, None, ""), 0)] for row, label in zip(rows, labels, strict=True)]
    return list(folds(model.counts, sample))


def _is_prose(texts: Sequence[str]) -> bool:
    given = [text for text in texts[:1000] if text]
    varied = 2 * len(set(given)) > len(given)
    return varied and mean(max(len(text.split()), len(text.encode()) / 12) for text in given) >= _PROSE_WORDS
