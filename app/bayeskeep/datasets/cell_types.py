"""What one cell holds: nothing, a number, a category or prose."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from bayeskeep.features.cell_reading import LONGEST, MISSING, plain_number
from bayeskeep.features.cell_values import written_amount

_CODE = re.compile(r"0\d+|\d{17,}")  # a float would lose the leading zero, or the last digits
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_missing(cell: Any, spellings: frozenset[str] = MISSING) -> bool:
    if isinstance(cell, str):
        return cell.strip() in spellings
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def is_code(cell: Any) -> bool:
    return isinstance(cell, str) and _CODE.fullmatch(cell.strip()) is not None


def number(cell: Any, decimal: str) -> float | None:
    """The finite number in a cell, or None if it holds anything else."""
    if isinstance(cell, str):
        return plain_number(cell, decimal) if len(cell) <= LONGEST else None
    if isinstance(cell, int | float | Decimal) and not isinstance(cell, bool) and math.isfinite(cell):
        return float(cell)
    return None


def is_number(cell: Any) -> bool:
    return number(cell, ".") is not None or number(cell, ",") is not None


def text_form(cell: Any) -> str:
    """A cell as a person would type it: a spreadsheet's 12.0 is "12"."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)


def word_count(text: str) -> float:
    """Roughly: scripts without spaces have about two characters to a word."""
    start = text[:200]
    return max(len(start.split()), len(_UNSPACED_SCRIPT.findall(start)) / 2)


def is_varied(cells: Sequence[Any]) -> bool:
    """Whether a column holds strings that mostly differ, as categories do not."""
    texts = [cell for cell in cells if isinstance(cell, str) and not is_missing(cell) and not is_number(cell)]
    return 2 * len(texts) > len(cells) and 2 * len(set(texts)) > len(texts)


def is_amounts(cells: Sequence[Any]) -> bool:
    """Whether a column holds only the likes of `$12` and `5%`."""
    return all(written_amount(text_form(cell)) for cell in cells if not is_missing(cell))


def mean_words(cells: Sequence[Any]) -> float:
    return sum(word_count(cell) for cell in cells if isinstance(cell, str)) / max(len(cells), 1)


def is_prose(cells: Sequence[Any]) -> bool:
    words = mean_words(cells)
    return words >= 5 or (words > 2 and is_varied(cells))
