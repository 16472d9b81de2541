"""Reading one cell of a row as a number, a category or text, and telling which a column holds."""

import math
from collections.abc import Sequence
from datetime import date
from typing import Any

from bayeskeep import limits
from bayeskeep.arrays.bags import FIELD
from bayeskeep.errors import BadExample
from bayeskeep.spec import ColumnType


def is_missing(value: Any) -> bool:
    return value is None or value == "" or value != value


def number(value: Any, row: int, column: str) -> float:
    """NaN if it is missing."""
    if is_missing(value):
        return math.nan
    try:
        result = float(value)
    except (TypeError, ValueError):
        raise BadExample(row, f"column {column!r} holds numbers, but this is {value!r:.60}") from None
    except OverflowError:
        result = math.inf
    if abs(result) > limits.MAGNITUDE:
        raise BadExample(row, f"column {column!r} is infinite or beyond ±{limits.MAGNITUDE:g}")
    return result


def text_form(value: Any, row: int, column: str) -> str:
    """Categories compare by this, so 2, 2.0 and "2" are one, as are true and "true"."""
    if isinstance(value, str):
        if len(value) > limits.TEXT_CHARACTERS:
            raise BadExample(row, f"column {column!r} is over {limits.TEXT_CHARACTERS:,} characters long")
        return value.replace(FIELD, " ")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else str(value)
    if isinstance(value, int):
        return str(value)
    if isinstance(value, date):
        return value.isoformat()
    raise BadExample(row, f"column {column!r} must be a string, a number, a boolean or null")


def infer_type(values: Sequence[Any]) -> ColumnType:
    """The type of a column, from values that are not missing."""
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        return "number"
    strings = [value for value in values if isinstance(value, str)]
    # Free text has spaces, or is in a script without them, and seldom repeats.
    phrases = sum(" " in value.strip() or (len(value) > 5 and max(value) > "\u0e00") for value in strings)
    return "text" if 2 * phrases > len(values) and 2 * len(set(strings)) > len(values) else "category"
