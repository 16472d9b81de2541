"""Reading one cell of a row as a number, a category or text, and telling which a column holds."""

import math
import unicodedata
from collections.abc import Sequence
from datetime import date
from typing import Any

from bayeskeep import limits
from bayeskeep.arrays.bags import FIELD
from bayeskeep.errors import BadExample
from bayeskeep.features import cell_reading
from bayeskeep.features.cell_reading import DATE, LONGEST, NO_NUMBER, Amount
from bayeskeep.spec import Column, ColumnType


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


def natural_number(value: Any, row: int, name: str, column: Column | None) -> Any:
    """A written amount or date as a number. Any other value comes back as it is, for `number` to judge."""
    if not isinstance(value, str | date) or (isinstance(value, str) and len(value) > LONGEST):
        return value
    if value in NO_NUMBER:
        return None
    unit, day_first = (column.unit, column.day_first) if column else (None, None)
    found = written_amount(value)
    if found is None:
        readings = cell_reading.readings_of_date(value)
        possible = {each for each in readings if each is not None}
        if not possible:
            return value
        if len(possible) > 1 and day_first is None:
            raise BadExample(
                row, f"column {name!r}: {value!r} may have the day or the month first: write it as YYYY-MM-DD"
            )
        found = Amount(possible.pop() if len(possible) == 1 else readings[bool(day_first)] or 0.0, DATE)
    if unit and found.unit != unit and (found.unit or unit == DATE):
        wanted = "dates" if unit == DATE else f"amounts in {unit!r}"
        raise BadExample(row, f"column {name!r} holds {wanted}, but this is {value!r:.60}")
    return found.value


def written_amount(value: Any) -> Amount | None:
    if not isinstance(value, str) or len(value) > LONGEST:
        return None
    return cell_reading.amount(value, ".") or cell_reading.amount(value, ",")


def doubtful_amount(value: Any) -> float | None:
    """What money such as `1.200 €` is read as, where its writer may have meant a thousand times as much."""
    if not isinstance(value, str) or len(value) > LONGEST:
        return None
    point, comma = cell_reading.amount(value, "."), cell_reading.amount(value, ",")
    is_money = point and point.unit and unicodedata.category(point.unit[-1]) == "Sc"
    return point.value if is_money and point and comma and abs(point.value) < abs(comma.value) else None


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


def infer_natural_type(values: Sequence[Any]) -> ColumnType:
    """Amounts in one unit and dates are numbers, and names of several words are text, repeated or not."""
    written = [value for value in values if isinstance(value, str | date)]
    units = {found.unit if (found := written_amount(value)) else None for value in written}
    # A single lesson cannot tell 4G from 4g, so a unit of letters must stand apart from its number.
    apart = all(" " in str(value) or not str(value)[-1].isalpha() for value in written)
    if len(units) == 1 and all(units) and apart:
        return "number"
    if written and all(len({*cell_reading.readings_of_date(value)} - {None}) == 1 for value in written):
        return "number"
    return "text" if is_phrases(values) else infer_type(values)


def is_phrases(values: Sequence[Any]) -> bool:
    def phrase(value: Any) -> bool:
        return isinstance(value, str) and sum(word[0].isalpha() for word in value[:200].split()) > 1

    return 2 * sum(map(phrase, values)) > len(values)
