"""Rows of numbers, dense or sparse, into features."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from bayeskeep import limits
from bayeskeep.arrays.bags import Bags, bounds_of
from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.arrays.strings import Strings
from bayeskeep.errors import BadExample
from bayeskeep.features import cell_values
from bayeskeep.spec import Spec


@lru_cache(maxsize=8)
def numbered(width: int) -> tuple[list[str], Strings]:
    """Columns of numbers are named by their places, from 0."""
    names = [str(place) for place in range(width)]
    return names, Strings.of(names)


def as_matrix(rows: Any, names: Sequence[str]) -> F64x2:
    """Rows of equal length as floats, with NaN for what is missing."""
    try:
        matrix = np.asarray(rows, np.float64)
        if matrix.ndim == 2 and not (abs(matrix) > limits.MAGNITUDE).any():
            return matrix
    except (TypeError, ValueError, OverflowError):
        pass  # the slow way names the cell at fault
    return np.array(
        [[cell_values.number(v, i, names[j]) for j, v in enumerate(row)] for i, row in enumerate(rows)]
    )


def from_matrix(matrix: F64x2, names: Sequence[str], features: Strings, spec: Spec) -> Batch:
    if not spec.traits.counts_numbers:
        empty = Bags(features.take(slice(0)), np.empty(0), np.zeros(len(matrix) + 1, np.int64))
        return Batch(empty, dict(zip(names, matrix.T, strict=True)))
    missing = np.isnan(matrix)
    threshold = spec.settings.binarize if spec.traits.binarizes else None
    counts = np.where(missing, 0.0, matrix if threshold is None else matrix > threshold)
    rows, places = counts.nonzero()
    bags = _bags(rows, places, counts[rows, places], len(matrix), names, features, spec)
    if not spec.traits.binarizes:
        return Batch(bags)
    # To Bernoulli, "missing" is not "absent": it sums the weight of the rows that lack each column.
    gaps = np.flatnonzero(missing.any(axis=0)).tolist()
    return Batch(bags, {names[place]: np.where(missing[:, place], 0.0, np.nan) for place in gaps})


def from_sparse(matrix: Any, spec: Spec) -> Batch:
    """From a SciPy matrix, for the kinds that count."""
    names, features = numbered(matrix.shape[1])
    threshold = spec.settings.binarize if spec.traits.binarizes else None
    if (threshold or 0) < 0 or not (abs(matrix.data) <= limits.MAGNITUDE).all():
        return from_matrix(as_matrix(matrix.toarray(), names), names, features, spec)
    matrix = matrix.tocoo(copy=True)
    matrix.sum_duplicates()
    values = (matrix.data if threshold is None else matrix.data > threshold).astype(np.float64)
    kept = values != 0
    return Batch(
        _bags(matrix.row[kept], matrix.col[kept], values[kept], matrix.shape[0], names, features, spec)
    )


def _bags(
    rows: I64, places: I64, values: F64, size: int, names: Sequence[str], features: Strings, spec: Spec
) -> Bags:
    wrong = np.flatnonzero(values != 1 if spec.traits.binarizes else values < 0)
    if len(wrong):
        needs = "0 or 1 unless `binarize` is set" if spec.traits.binarizes else "counts of 0 or more"
        at = wrong[0]
        raise BadExample(
            int(rows[at]), f"column {names[places[at]]!r} is {values[at]:g}, but {spec.kind} takes {needs}"
        )
    return Bags(features.take(places), values, bounds_of(np.bincount(rows, minlength=size)))
