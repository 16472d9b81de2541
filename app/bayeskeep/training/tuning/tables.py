"""Tuning a model of columns: bins and weights for `mixed`, against `aode`, by leave-one-out in a sample."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import scipy  # its parts load when they are first used

from bayeskeep import limits
from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.bayes.kinds.gaussian import BOUND
from bayeskeep.features import cell_values
from bayeskeep.features.cell_reading import DATE
from bayeskeep.features.text import TextVectorizer
from bayeskeep.spec import Column, Spec
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.tuning import columns
from bayeskeep.training.tuning.trial import Trial

Row = Mapping[str, Any]
_BINS = (2, 4, 8, 16, 32, 64, 128)
_FENCE = 2  # times the range of a column's values
_PAIR_WORK = 20_000_000  # rows · columns² · classes


def numbers_in(rows: Sequence[Row], name: str) -> F64:
    return np.array([cell_values.number(row.get(name), i, name) for i, row in enumerate(rows)])


def texts_in(rows: Sequence[Row], name: str) -> list[str]:
    values = (row.get(name) for row in rows)
    return [
        "" if cell_values.is_missing(v) else cell_values.text_form(v, i, name) for i, v in enumerate(values)
    ]


def search(spec: Spec, rows: Sequence[Row], truth: I64, recipe: Recipe) -> Trial:
    """`spec` is `mixed` and declares every column. `aode` is slower, so it must be clearly better."""
    truth, fixed = np.unique(truth, return_inverse=True)[1], recipe.features_from is not None
    starts = [spec]
    if "alpha" not in recipe.settings and any(column.type == "text" for column in spec.columns.values()):
        starts.append(spec.replace(settings=spec.settings.replace(alpha=0.1)))  # words are sparse
    trials = (Table(start, rows, truth, recipe.settings).mixed(fixed) for start in starts)
    mixed = max(trials, key=lambda trial: trial.merit)
    rivals = [] if fixed else list(Table(spec, rows, truth, recipe.settings).aode())
    paired = max(rivals, key=lambda trial: trial.merit, default=mixed)
    return paired if paired.clearly_beats(mixed) else mixed


class Table:
    def __init__(self, spec: Spec, rows: Sequence[Row], truth: I64, given: Collection[str]) -> None:
        """`given` names the settings that must stay."""
        self._spec, self._rows, self._truth, self._given = spec, rows, truth, given
        self._own = 1.0 * (truth[:, None] == np.arange(truth.max() + 1))
        self._prior = np.log(np.maximum(self._own.sum(axis=0) - self._own, 1e-9)) * spec.settings.fit_prior

    def readings(self, fixed_counts: bool) -> dict[str, tuple[Column, F64x2]]:
        """The best way to read each column, and its scores."""
        return {
            name: min(self._readings(name, column, fixed_counts), key=lambda way: self._loss(way[1]))
            for name, column in self._spec.columns.items()
        }

    def mixed(self, fixed_counts: bool) -> Trial:
        chosen = self.readings(fixed_counts)
        evidence = np.stack([scores for _, scores in chosen.values()], axis=2)
        weights = self._weights(evidence - evidence.max(axis=1, keepdims=True))
        declared = {
            name: column.replace(weight=weight)
            for (name, (column, _)), weight in zip(chosen.items(), weights.tolist(), strict=True)
        }
        return Trial(self._spec.replace(columns=declared), evidence @ weights + self._prior, self._truth)

    def aode(self) -> Iterator[Trial]:
        declared = self._spec.columns
        if len(declared) > limits.PAIRED_COLUMNS or self._own.size * len(declared) ** 2 > _PAIR_WORK:
            return
        if any(each.type == "text" or "weight" in each.model_fields_set for each in declared.values()):
            return
        declared = with_edges(declared, self._rows)
        alphas = [self._spec.settings.alpha] if "alpha" in self._given else [0.01, 0.1, 1.0]
        codes = [self._codes(name, column) for name, column in declared.items()]
        for alpha, scores in zip(alphas, columns.aode(codes, self._own, alphas), strict=True):
            settings = self._spec.settings.replace(alpha=alpha)
            spec = self._spec.replace(kind="aode", vectorizer=None, columns=declared, settings=settings)
            yield Trial(spec, scores + self._prior, self._truth)

    def _readings(self, name: str, column: Column, fixed: bool) -> Iterator[tuple[Column, F64x2]]:
        alpha = self._spec.settings.alpha
        if column.type == "text":
            assert self._spec.vectorizer
            bags = TextVectorizer(self._spec.vectorizer)(texts_in(self._rows, name))
            yield column, columns.multinomial(bags, self._own, alpha)
        elif column.type == "category" or column.edges is not None:
            yield column, columns.categorical(self._codes(name, column), self._own, alpha)
        else:
            values = numbers_in(self._rows, name)
            if (bell := columns.gaussian(values, self._own)) is not None or fixed:
                yield column, np.zeros(self._own.shape) if bell is None else self._bounded(bell)
            for bins in () if fixed else _BINS:
                edges = columns.edges_of(values, bins)
                scores = columns.categorical(columns.binned(values, edges), self._own, alpha)
                yield column.replace(edges=edges), scores

    def _bounded(self, scores: F64x2) -> F64x2:
        if not self._spec.bounded_numbers:
            return scores
        return BOUND * np.tanh((scores - scores.max(axis=1, keepdims=True)) / BOUND)  # type: ignore[no-any-return]

    def _codes(self, name: str, column: Column) -> I64:
        if column.edges is not None:
            return columns.binned(numbers_in(self._rows, name), column.edges)
        codes = {"": -1}
        return np.array([codes.setdefault(text, len(codes)) for text in texts_in(self._rows, name)])

    def _loss(self, scores: F64x2) -> float:
        return float(-(scipy.special.log_softmax(scores + self._prior, axis=1) * self._own).sum())

    def _weights(self, evidence: Any) -> F64:
        """The likeliest weights, drawn towards 1 so that a few rows cannot move them far."""

        def judge(weights: F64) -> tuple[float, F64]:
            logs = scipy.special.log_softmax(evidence @ weights + self._prior, axis=1)
            loss = -(logs * self._own).sum() + ((weights - 1) ** 2).sum()
            return loss, np.tensordot(np.exp(logs) - self._own, evidence) + 2 * (weights - 1)

        bounds = [
            (column.weight,) * 2 if "weight" in column.model_fields_set else (0, 10)
            for column in self._spec.columns.values()
        ]
        fit = scipy.optimize.minimize(
            judge, np.ones(len(bounds)), jac=True, bounds=bounds, options={"maxiter": 60}
        )
        return np.array(fit.x).round(4)


def with_edges(declared: Mapping[str, Column], rows: Sequence[Row]) -> dict[str, Column]:
    """Few bins for each number column that has none, since `aode` counts them in pairs."""
    bins = min(max(round(len(rows) ** (1 / 3)), 2), 12)
    return {
        name: column.replace(edges=columns.edges_of(numbers_in(rows, name), bins))
        if column.type == "number" and column.edges is None
        else column
        for name, column in declared.items()
    }


def fenced(spec: Spec, rows: Sequence[Row], recipe: Recipe) -> Spec:
    """With a bin of its own for what lies far beyond every value, so that such a number is unfamiliar."""
    declared = dict(spec.columns)
    for name, column in () if recipe.features_from else spec.columns.items():
        if column.edges and column.weight and Column.parse(recipe.columns.get(name, "number")).edges is None:
            values = numbers_in(rows, name)
            low, high = float(np.nanmin(values)), float(np.nanmax(values))
            room = _FENCE * (high - low)
            if column.unit != DATE and low - room < column.edges[0] and column.edges[-1] < high + room:
                edges = float(f"{low - room:.15g}"), *column.edges, float(f"{high + room:.15g}")
                declared[name] = column.replace(edges=edges)
    return spec.replace(columns=declared)
