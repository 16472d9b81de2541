"""Fitting a mix: the weights under which held-out scores give the true classes the most probability."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy  # its parts load when they are first used

from bayeskeep import limits
from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.training.tuning.estimate import ENOUGH
from bayeskeep.training.tuning.folds import QUARTERS

_PULL = 0.1  # towards no weight, for a source scaled to a spread of 1. It keeps perfect sources finite
_RESIDUAL_PULLS = (
    30.0,
    3.0,
)  # towards none. The weaker is tried where the stronger took a tenth off the loss
WORTH = 3.0  # the log likelihood that a column must add. One of noise does so less than once in a hundred
_FEWEST_FOR_RESIDUALS = 100  # examples a class, on average


class Source(NamedTuple):
    group: Hashable  # sources that are kept or dropped together, such as those of one column
    scores: F64x2  # by example and class
    least: float = 0.0  # weight
    scale: float = 0.01  # the least. Scores that hardly vary would otherwise be free to take any weight


class Fit(NamedTuple):
    weights: F64
    loss: float
    residuals: F64x2 | None = None  # by input and class. The inputs are each class's lifts, and then 1
    pull: float = _RESIDUAL_PULLS[0]


class Stack:
    """`offset` is what is added as it is: minus infinity rules a class out for an example."""

    def __init__(self, sources: Sequence[Source], offset: F64x2, truth: I64) -> None:
        self._groups, self._offset, self._truth = [each.group for each in sources], offset, truth
        self._evidence = evidence = np.stack([each.scores for each in sources], dtype=np.float32)  # for speed
        evidence -= evidence.mean(axis=2, keepdims=True)
        self._scales = np.maximum([each.std(dtype=float) for each in evidence], [s.scale for s in sources])
        evidence /= self._scales[:, None, None]
        self._least = np.array([each.least for each in sources]) * self._scales
        self._usable = np.flatnonzero(np.isfinite(offset[np.arange(len(truth)), truth]))
        self._allowed = np.ones(len(sources), bool)

    def scores(self, fit: Fit, inputs: F64x2 | None = None) -> F64x2:
        scores: F64x2 = np.tensordot(fit.weights * self._scales, self._evidence, 1) + self._offset
        return scores if fit.residuals is None or inputs is None else scores + inputs @ fit.residuals

    def fitted(self, start: Fit | None = None, inputs: F64x2 | None = None, among: I64 | None = None) -> Fit:
        """With `inputs`, each class also gets a residual weight for each of them."""
        rows = self._usable if among is None else np.intersect1d(self._usable, among)
        pull = start.pull if start else _RESIDUAL_PULLS[0]
        size, classes = len(self._scales), self._offset.shape[1]
        evidence, offset = self._evidence[:, rows].reshape(size, -1), self._offset[rows].astype(np.float32)
        own = np.arange(len(rows)), self._truth[rows]
        extra = np.empty((len(rows), 0)) if inputs is None else inputs[rows]
        # Whitened, the inputs take a third as many steps.
        values, vectors = np.linalg.eigh(extra.T @ extra / classes + pull * np.eye(extra.shape[1]))
        whiten = vectors / np.sqrt(values)
        extra, step = (extra @ whiten).astype(np.float32), np.sqrt(len(rows) / 10 + 1)

        def judge(numbers: F64) -> tuple[float, F64]:
            weights, white = numbers[:size] / step, numbers[size:].reshape(-1, classes)
            terms = whiten @ white
            scores = (weights.astype(np.float32) @ evidence).reshape(offset.shape) + offset
            if len(terms):
                scores += extra @ white.astype(np.float32)
            loss, errors = _loss(scores, own)
            loss += (_PULL * weights @ weights + pull * (terms**2).sum()) / 2
            slopes = extra.T @ errors + pull * whiten.T @ terms
            return loss, np.r_[(evidence @ errors.ravel() + _PULL * weights) / step, slopes.ravel()]

        first = np.full(size, 2 / size) if start is None else start.weights * self._scales
        white = np.zeros((extra.shape[1], classes))
        if start is not None and start.residuals is not None:
            white = np.linalg.solve(whiten, start.residuals)
        most = np.where(self._allowed, np.inf, 0)
        bounds = [*zip(np.minimum(self._least, most) * step, most * step, strict=True)]
        found = scipy.optimize.minimize(
            judge,
            np.r_[first * step, white.ravel()],
            jac=True,
            method="L-BFGS-B",
            bounds=bounds + [(-np.inf, np.inf)] * white.size,
            options={"maxiter": 30 if white.size else 80, "ftol": 1e-5},
        )
        residuals = whiten @ found.x[size:].reshape(-1, classes) if white.size else None
        return Fit(found.x[:size] / step / self._scales, float(found.fun), residuals, pull)

    def pruned(self, fit: Fit, kept: Collection[Hashable]) -> Fit:
        """Groups that add too little get no weight, the least first (Hassibi and Stork, 1993).

        Those in `kept` stay.
        """
        weights, own = fit.weights * self._scales, (np.arange(len(self._usable)), self._truth[self._usable])
        evidence, offset = self._evidence[:, self._usable], self._offset[self._usable]

        def judged(weights: F64) -> tuple[float, F64x2]:
            return _loss(np.tensordot(weights, evidence, 1) + offset, own)

        loss, shares = judged(weights)
        shares[own] += 1
        centred = (evidence - (evidence * shares).sum(axis=2, keepdims=True)) * np.sqrt(shares)
        flat = centred.reshape(len(weights), -1) * (weights > 0)[:, None]
        inverse = np.linalg.inv(flat @ flat.T + _PULL * np.eye(len(weights)))
        members = {
            group: np.flatnonzero([each == group for each in self._groups])
            for group in self._groups
            if group not in kept
        }

        def solved(places: I64, of: Any) -> Any:
            return np.linalg.solve(inverse[np.ix_(places, places)], of[places])

        def worth(group: Hashable) -> float:
            return float(weights[members[group]] @ solved(members[group], weights))

        for group in sorted(members, key=worth):
            places = members[group]
            without = np.maximum(weights - inverse[:, places] @ solved(places, weights), 0) * self._allowed
            without[places] = 0
            if (trial := judged(without)[0]) < loss + WORTH + (len(places) - 1) / 2:
                inverse = inverse - inverse[:, places] @ solved(places, inverse)
                weights, loss, self._allowed[places] = without, trial, False
        return self.fitted(Fit(weights / self._scales, loss))

    def _held_out(self, fit: Fit, quarters: I64, inputs: F64x2 | None = None) -> tuple[float, int, list[Fit]]:
        """The loss on examples that the weights were not fitted to, how many are right, and the fits."""
        loss, right, scored, fits = 0.0, 0, 0, []
        for quarter in range(QUARTERS):
            fits.append(self.fitted(fit, inputs, np.flatnonzero(quarters != quarter)))
            scores, truth = self.scores(fits[-1], inputs)[own := quarters == quarter], self._truth[own]
            loss, right = loss + loss_of(scores, truth), right + int((scores.argmax(axis=1) == truth).sum())
            if (scored := scored + len(truth)) >= ENOUGH:
                break
        return loss, right, fits

    def finished(self, fit: Fit, inputs: F64x2, quarters: I64) -> tuple[Fit, list[Fit]]:
        """The fit, with residuals if they help held-out examples; and its like without each first quarter."""
        loss, right, without = self._held_out(fit, quarters)
        size, classes = self._offset.shape
        if classes > limits.RESIDUAL_CLASSES or size < _FEWEST_FOR_RESIDUALS * classes:
            return fit, without
        for pull in _RESIDUAL_PULLS:
            # Each fit starts from the shared weights: another's residuals have seen its quarter.
            before, (after, now_right, richer) = (
                loss,
                self._held_out(fit._replace(pull=pull), quarters, inputs),
            )
            if after < 0.98 * before - WORTH and now_right >= right:
                loss, right, without = after, now_right, richer
            if loss > 0.9 * before:
                break
        return fit if without[-1].residuals is None else self.fitted(without[-1], inputs), without


def loss_of(scores: F64x2, truth: I64) -> float:
    """Minus the log likelihood of the examples whose class is possible."""
    usable = np.isfinite(scores[np.arange(len(truth)), truth])
    return _loss(scores[usable], (np.arange(usable.sum()), truth[usable]))[0]


def _loss(scores: F64x2, own: tuple[I64, I64]) -> tuple[float, F64x2]:
    """Minus the log likelihood, and its slope for each score. It overwrites the scores."""
    scores -= scores.max(axis=1, keepdims=True)
    loss = -scores[own].sum(dtype=float)
    np.exp(np.maximum(scores, -50, out=scores), out=scores)  # smaller shares are slow, and add nothing
    sums = scores.sum(axis=1)
    scores /= sums[:, None]
    scores[own] -= 1
    return float(loss + np.log(sums).sum(dtype=float)), scores
