"""What each of scikit-learn's estimators has learned, as a tally."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from bayeskeep import limits
from bayeskeep.arrays.bags import FIELD
from bayeskeep.arrays.compiled import F64x2
from bayeskeep.arrays.strings import Strings
from bayeskeep.bayes.moments import VALUE_BITS, WEIGHT_BITS, Moments, Sums, in_units
from bayeskeep.bayes.tally import UNIT, Tally, overflow
from bayeskeep.errors import Invalid
from bayeskeep.spec import Label


def inexact(reason: str) -> Invalid:
    return Invalid(f"this estimator cannot be reproduced exactly: {reason}", "cannot_import")


def classes_of(estimator: Any, labels: Sequence[Label]) -> Tally:
    """The classes that have examples, with no cells yet. scikit-learn keeps only their weights."""
    taught = estimator.class_count_ > 0
    weights = estimator.class_count_[taught].astype(float)
    return Tally(
        [label for label, has in zip(labels, taught, strict=True) if has],
        [max(round(weight), 1) for weight in weights.tolist()],
        in_units(weights, WEIGHT_BITS),
    )


def with_counts(classes: Tally, estimator: Any, features: Sequence[str]) -> Tally:
    return _with_cells(classes, estimator.feature_count_[estimator.class_count_ > 0], features)


def with_terms(classes: Tally, estimator: Any, terms: Sequence[str]) -> Tally:
    """scikit-learn smooths over terms that no training text holds too, so each gets the least count."""
    counts = estimator.feature_count_[estimator.class_count_ > 0].astype(float)
    counts[0, counts.max(axis=0) < 1 / UNIT] = 1 / UNIT
    return _with_cells(classes, counts, terms)


def with_categories(classes: Tally, estimator: Any, columns: Sequence[str]) -> Tally:
    features = []
    for column, counts in zip(columns, estimator.category_count_, strict=True):
        if len(unseen := np.flatnonzero(~counts.any(axis=0))):
            raise inexact(
                f"column {column!r} never held category {unseen[0]}, which scikit-learn smooths over all the "
                "same. Number the categories from 0 without gaps, and leave out min_categories"
            )
        features += [f"{column}{FIELD}{category}" for category in range(counts.shape[1])]
    return _with_cells(classes, np.hstack(estimator.category_count_)[estimator.class_count_ > 0], features)


def with_moments(classes: Tally, estimator: Any, columns: Sequence[str]) -> Tally:
    taught, moments = estimator.class_count_ > 0, {}
    means, variances = estimator.theta_[taught], np.maximum(estimator.var_[taught] - estimator.epsilon_, 0)
    if not ((abs(means) <= limits.MAGNITUDE) & (variances <= limits.MAGNITUDE**2)).all():
        raise inexact(f"a mean or a deviation is NaN or beyond {limits.MAGNITUDE:g}")
    for owner, sizes in enumerate(zip(classes.weights, classes.examples, strict=True)):
        centres = in_units(means[owner].astype(float), VALUE_BITS)
        for column, mean, variance in zip(columns, centres, variances[owner].tolist(), strict=True):
            square = mean**2 + int(Fraction(variance) * 4**VALUE_BITS)
            moments[column, owner] = Moments(*(Sums(size, size * mean, size * square) for size in sizes))
    return replace(classes, moments=moments)


def _with_cells(classes: Tally, counts: F64x2, features: Sequence[str]) -> Tally:
    if counts.sum(axis=0).max() > limits.COUNT:
        raise overflow()
    amounts = np.rint(counts.T.astype(float) * UNIT)
    rows, owners = amounts.nonzero()
    return replace(
        classes,
        features=Strings.of(features),
        rows=rows.astype(np.uint32),
        classes=owners.astype(np.uint16),
        amounts=amounts[rows, owners].astype(np.int64),
    )
