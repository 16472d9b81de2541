"""Tuning a table that has text: which columns help, whether texts share their words, and the mix."""

from collections.abc import Sequence
from statistics import mean

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.features.text import TextVectorizer
from bayeskeep.spec import Label, Spec
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.tuning.stacking import Sample, Stacking, Text
from bayeskeep.training.tuning.tables import Row, Table, texts_in

_PROSE_WORDS = 3  # on average. Names, such as a trip's two cities, mean what their column says


def stacked(spec: Spec, rows: Sequence[Row], truth: I64, labels: Sequence[Label], recipe: Recipe) -> Stacking:
    """`spec` is `stacked` and declares every column. `truth` indexes `labels`."""
    assert spec.vectorizer
    vectorize = TextVectorizer(spec.vectorizer)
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
    bags = {name: vectorize(texts) for name, texts in cells.items()}
    sample = Sample(labels, truth, np.bincount(truth).astype(float), np.ones(len(truth)))

    def mixed(apart: dict[str, Text], pooled: list[str]) -> Stacking:
        texts = Text.pooled([bags[name] for name in pooled], truth) if pooled else []
        columns = spec.columns | {
            name: spec.columns[name].model_copy(update={"pooled": True}) for name in pooled
        }
        together = apart | dict(zip(pooled, texts, strict=True))
        return Stacking(spec.replace(columns=columns), sample, together, others, fixed)

    pooled = [name for name in bags if spec.columns[name].pooled]
    apart = {name: Text.pooled([bags[name]], truth)[0] for name in bags if name not in pooled}
    best = mixed(apart, pooled)
    if not fixed and not pooled and len(bags) > 1:
        loss = best.fit.loss
        best.prune()
        useful = {name: apart[name] for name in best.useful_texts()}
        prose = [name for name in useful if _is_prose(cells[name])]
        if len(prose) > 1 and (shared := mixed(useful, prose)).fit.loss < loss:
            best = shared
    best = best.smoothed() if bags else best
    best.prune()
    return best


def _is_prose(texts: Sequence[str]) -> bool:
    given = [text for text in texts[:1000] if text]
    varied = 2 * len(set(given)) > len(given)
    return varied and mean(max(len(text.split()), len(text.encode()) / 12) for text in given) >= _PROSE_WORDS
