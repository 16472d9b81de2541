"""Reading one cell of a row as a number, a category or text."""

import math
import unicodedata
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from bayeskeep import limits
from bayeskeep.arrays.bags import FIELD
from bayeskeep.errors import BadExample
from bayeskeep.features import cell_reading
from bayeskeep.features.cell_reading import DATE, LONGEST, NEWEST, NO_NUMBER, Readings, spelled_date
from bayeskeep.spec import Column

NAMING_KEYS = ("name", "display_value", "choices", "value")  # the first that an object has stands for it
_OTHER_MARKS = str.maketrans(",.", ".,")
_UNDECLARED = Column(type="number")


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


def readings_of(cell: Any, version: int = NEWEST) -> Readings | None:
    """None unless the cell is a finite number, an amount or a date."""
    if isinstance(cell, str):
        return cell_reading.readings(cell, version) if len(cell) <= LONGEST else None
    if isinstance(cell, date):
        return cell_reading.readings(str(cell), version)
    if isinstance(cell, int | float | Decimal) and not isinstance(cell, bool) and -1e308 < cell < 1e308:
        return Readings(float(cell), float(cell))
    return None


def natural_number(value: Any, row: int, name: str, column: Column | None, version: int) -> Any:
    """A written amount or date as a number. Any other value comes back as it is, for `number` to judge."""
    if not isinstance(value, str | date):
        return value
    column = column or _UNDECLARED
    if (found := readings_of(value, version)) is None:
        return None if value in NO_NUMBER or cell_reading.category(str(value)) in column.missing else value
    result = found.value(column.day_first if found.unit == DATE else column.decimal == ",")
    if result is None:
        raise BadExample(
            row, f"column {name!r}: {value!r} may have the day or the month first: write it as YYYY-MM-DD"
        )
    if column.unit and found.unit != column.unit and (found.unit or column.unit == DATE):
        wanted = "dates" if column.unit == DATE else f"amounts in {column.unit!r}"
        raise BadExample(row, f"column {name!r} holds {wanted}, but this is {value!r:.60}")
    return result


def portable(found: Readings, value: float, column: Column, day_first: bool | None) -> str | float:
    """A number that was read by some convention, in a form that `column` reads as the same."""
    if found.unit == DATE:
        return found.text if day_first is None and found.usual == found.other else spelled_date(value)
    if not found.unit or (found.is_ambiguous and column.decimal == ","):
        return value
    return found.text if value == found.usual else found.text.translate(_OTHER_MARKS)


def respelled(cell: str, column: Column) -> str | float:
    """A request's cell as it would be if it came from a file."""
    found = readings_of(cell)
    value = found and found.value(column.day_first if found.unit == DATE else column.decimal == ",")
    return cell if found is None or value is None else portable(found, value, column, column.day_first)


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


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def typed(cell: Any) -> str:
    """Any cell as a person would type it: a spreadsheet's 12.0 is "12", and a list has commas."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    if isinstance(cell, list):
        return ", ".join(typed(each) for each in cell if not (is_blank(each) or isinstance(each, list)))
    return "" if is_missing(cell) else text_form(cell, 0, "") if isinstance(cell, bool | float) else str(cell)


def flattened(row: Mapping[str, Any]) -> dict[str, Any]:
    """A nested row with a column for each path, such as `user.plan`. A path through a list holds a list."""
    flat: dict[str, Any] = {}

    def put(name: str, value: Any, listed: bool) -> None:
        if isinstance(value, dict) and len(name) < limits.NAME_CHARACTERS // 2:
            naming = next((k for k in NAMING_KEYS if k in value and not is_nested(value[k])), None)
            for key, inner in value.items():
                put(name if key == naming else f"{name}.{key}", inner, listed)
        elif isinstance(value, list) and is_nested(value):
            for each in value:
                put(name, None if isinstance(each, list) else each, True)
        elif listed and isinstance(flat.setdefault(name, []), list):
            flat[name] += value if isinstance(value, list) else [value]
        else:
            flat[name] = [*value] if isinstance(value, list) else value

    for name, value in row.items():
        put(name, value, False)
    return flat


def is_nested(value: Any) -> bool:
    """Whether it is an object, or a list of them."""
    return isinstance(value[0] if isinstance(value, list) and value else value, dict)
