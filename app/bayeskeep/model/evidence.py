"""What a model knows of its own answers: a reading of each scored example, and a sample of its traffic.

Neither holds an input. Both are rows of small numbers, which are stored as their bytes.
"""

import base64
import zlib
from enum import IntEnum
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from bayeskeep.arrays.compiled import F64
from bayeskeep.bayes.signals import FAMILIARITY, MARGIN, WIDEST
from bayeskeep.model.calibration import RIVALS, HeldOutScores
from bayeskeep.spec import Label

Rows = NDArray[np.void]


class Origin(IntEnum):
    """How an example came to be scored. Only lessons count in the running accuracy."""

    LESSON = 0
    CORRECTION = 1
    TUNING = 2  # it was held out
    REPEAT = 3  # the model knew its text from another example, so it says nothing of new texts


SIGNALS = ["margin", "familiarity", "length"]
_SIGNALS = [(name, "<f2") for name in SIGNALS]
# `expected` is the least chance of being right that the answer had, unless it was picked for being wrong.
# `gaps` are those of `HeldOutScores`. The first is infinite if the model lacked the example's class.
READING = np.dtype(
    [("origin", "u1"), ("right", "?"), *_SIGNALS, ("expected", "<f2"), ("gaps", "<f2", RIVALS + 1)]
)
INPUT = np.dtype([*_SIGNALS, ("answer", "<u2")])  # of the traffic. `answer` is the `code_of` its class
NO_CLASS = 0

_RUN = 30  # examples that are judged together: enough to tell a run of mistakes from bad luck


@lru_cache(1 << 14, typed=True)
def code_of(label: Label) -> int:
    return zlib.crc32(ascii(label).encode()) % 0xFFFF + 1


def rows_of(dtype: np.dtype[np.void], signals: NDArray[Any], lengths: NDArray[Any]) -> Rows:
    """With the signals filled in."""
    rows = np.zeros(len(lengths), dtype)
    rows["margin"], rows["familiarity"] = signals[:, MARGIN], signals[:, FAMILIARITY]
    rows["length"] = np.minimum(lengths, WIDEST)
    return rows


def scaled(rows: Rows, by: float) -> Rows:
    """With their margins and gaps multiplied."""
    rows = rows.copy()
    for name in {"margin", "gaps"}.intersection(rows.dtype.names or ()):
        values = rows[name].astype(float)
        rows[name] = np.where(np.isfinite(values), np.minimum(values * by, WIDEST), values)
    return rows


def held_out_scores(readings: Rows) -> HeldOutScores:
    """Those that calibration can learn from: the model had the class and a rival, and knew something."""
    gaps, lengths = readings["gaps"].astype(float), readings["length"].astype(np.int64)
    usable = np.isfinite(gaps[:, :2]).all(axis=1) & (lengths > 0)
    return HeldOutScores(gaps[usable], lengths[usable])


def is_fair(readings: Rows, picked_below: float = 1) -> NDArray[np.bool_]:
    """False in runs of mistakes that someone picked out, which say nothing of how often the model is right.

    Such mistakes have the narrow margins that mistakes usually have. A run of wrong answers with wide
    margins means that the labels have changed, and is fair. So is a run in which `picked_below` were right.
    """
    fair = np.ones(len(readings), bool)
    judged = np.flatnonzero((readings["origin"] <= Origin.CORRECTION) & np.isfinite(readings["gaps"][:, 0]))
    if len(judged) < _RUN:
        return fair

    def over_runs(values: NDArray[Any]) -> F64:
        return np.convolve(values[judged].astype(float), np.ones(_RUN) / _RUN, "valid")

    def in_any(runs: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.convolve(runs, np.ones(_RUN)) > 0

    right, margins = readings["right"], np.log1p(readings["margin"].astype(float))
    picked = over_runs(right) < np.minimum(over_runs(readings["expected"]), picked_below)
    fair[judged] = ~in_any(picked)
    if picked.any() and (fair & right).any():
        narrow = margins[fair & ~right].mean() if (fair & ~right).any() else 0.0
        fair[judged] = ~in_any(picked & (over_runs(margins) < (margins[fair & right].mean() + narrow) / 2))
    return fair


def as_text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def from_text(text: str, dtype: np.dtype[np.void]) -> Rows:
    return np.frombuffer(base64.b64decode(text, validate=True), dtype)


def _checked(dtype: np.dtype[np.void]) -> AfterValidator:
    def check(text: str) -> str:
        rows = from_text(text, dtype)
        for name in dtype.names if len(rows) and dtype.names else ():
            values = rows[name]
            if (dtype, name) == (INPUT, "margin"):  # it is unknown once the model has been tuned again
                values = np.nan_to_num(values, nan=0, posinf=np.inf)
            if not values.min() >= 0 or (name != "gaps" and values.max() == np.inf):
                raise ValueError(f"wrong {name}")
        return text

    return AfterValidator(check)


StoredReadings = Annotated[str, _checked(READING)]
StoredInputs = Annotated[str, _checked(INPUT)]
