"""Columns that only follow the order of the file.

People often label class by class, and then a timestamp or a counter gives every label away. A later row has
a value that no class has had.
"""

from collections.abc import Sequence

import numpy as np

from bayeskeep.arrays.compiled import F64, I64
from bayeskeep.features.cell_reading import DATE
from bayeskeep.spec import Label, Spec
from bayeskeep.training.tuning.tables import Row, numbers_in

_EPOCHS = [(8e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]  # 1995 to 2096, in seconds and finer
_YEARS_20 = 0.4  # of a time since 1970, at most
_IN_FILE, _IN_CLASSES, _EVEN = 0.8, 0.5, 0.99  # correlations with a row's place


def clocks(spec: Spec, rows: Sequence[Row], labels: Sequence[Label | None]) -> list[str]:
    """The rows are in the file's order."""
    classes = np.unique([*map(str, labels)], return_inverse=True)[1]
    return [
        name
        for name, column in spec.columns.items()
        if column.type == "number" and _is_clock(numbers_in(rows, name), classes, column.unit)
    ]


def _is_clock(values: F64, classes: I64, unit: str | None) -> bool:
    values, classes = values[given := ~np.isnan(values)], classes[given]
    if len(values) < 10 or not np.ptp(values) or unit not in (None, DATE):
        return False
    places, distinct = np.arange(len(values), dtype=float), len(np.unique(values)) > len(values) / 2
    ranks = np.unique(values, return_inverse=True)[1].astype(float)
    in_file, in_classes = (
        _correlation(ranks, places),
        _correlation(*(_within(x, classes) for x in (ranks, places))),
    )
    if unit == DATE:  # one with no time of day may be a birthday
        return bool((values % 1).any()) or in_file >= _IN_FILE or in_classes >= _IN_CLASSES
    low, high = values.min(), values.max()
    if distinct and high - low < _YEARS_20 * high and any(a < low and high < b for a, b in _EPOCHS):
        return True
    # A file may well be sorted by a measurement, but that is seldom whole and unique, or evenly spaced.
    counts = len(np.unique(values)) > 0.95 * len(values) and not (values % 1).any()
    even = distinct and _correlation(values, places) >= _EVEN
    return (counts or even) and in_file >= _IN_FILE and in_classes >= _IN_CLASSES


def _within(values: F64, classes: I64) -> F64:
    return values - (np.bincount(classes, values) / np.maximum(np.bincount(classes), 1))[classes]


def _correlation(a: F64, b: F64) -> float:
    """Its size, whatever its sign."""
    a, b = a - a.mean(), b - b.mean()
    return float(abs(a @ b) / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-300))
