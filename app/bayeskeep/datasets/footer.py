"""Finding the totals and notes under a grid of cells."""

import re
from collections.abc import Sequence
from typing import Any

from bayeskeep.datasets import cell_types

Line = tuple[int, list[Any]]
MAX_FOOTER_ROWS = 30

_TOTAL = re.compile(
    r"(?:grand |sub-? ?|overall )?(?:total[es]?|totaal|totalt|sum|summe|summa|gesamt\w*|mean|average|count"
    r"|all|合计|总计|合計|總計|小计|平均|합계|итого|всего)(?: ?[:(].*| \S+|\.)?",
    re.IGNORECASE,
)
_AMOUNT = re.compile(
    r"=.*|\D{0,4}\d[\d\s.,'’]*(?:[eE][+-]?\d+)?\D{0,8}"
)  # also a formula, and a number with its unit
_NOTE = re.compile(
    r"(?:(?:data )?sources?|(?:foot)?notes?|quelle|fuente|fonte|bron|источник"
    r"|(?:数据|资料)?来源|备?注|出典) ?[:：]"
    r"|(?:generated|exported|printed|downloaded|last updated)(?: on| by| at| from| ?:)|©|copyright ",
    re.IGNORECASE,
)


def footer_of(sample: Sequence[Line], tail: Sequence[Line]) -> list[Line]:
    """The last lines of `tail` that are not examples. `sample` is the grid's first lines."""
    widths = sorted(len(_filled(line)) for _, line in sample[:100])
    usual = widths[3 * len(widths) // 4]
    spaced = 2 * sum(map(is_apart, sample, sample[1:])) > len(sample) + 4  # a blank line after every row
    for start in range(max(len(tail) - MAX_FOOTER_ROWS, 1), len(tail) if usual > 1 else 0):
        rows = [line for number, line in (*sample, *tail) if number < tail[start][0]]
        # A lone cell is a row with gaps, unless a blank line sets it apart or it is prose among measurements.
        apart = not spaced and is_apart(tail[start - 1], tail[start])
        apart = apart or (usual > 2 and not cell_types.is_prose([_opening(line) for line in rows[-100:]]))
        if len(_filled(tail[start - 1][1])) > 1 and all(
            _is_aside(line, rows, apart or place > 0) for place, (_, line) in enumerate(tail[start:])
        ):
            return list(tail[start:])
    return []


def is_apart(above: Line, below: Line) -> bool:
    """Whether a blank line stands between them."""
    return below[0] - above[0] > 1 + sum(cell.count("\n") for cell in above[1] if isinstance(cell, str))


def _filled(line: list[Any]) -> dict[int, str]:
    return {i: cell_types.text_form(cell) for i, cell in enumerate(line) if not cell_types.is_missing(cell)}


def _opening(line: list[Any]) -> Any:
    return next((cell for cell in line if not cell_types.is_blank(cell)), None)


def _is_aside(line: list[Any], rows: list[list[Any]], apart: bool) -> bool:
    """A total or a note. A row shows itself by a value, such as its label, that its column already has."""
    cells = _filled(line)
    totals = [i for i, text in cells.items() if _TOTAL.fullmatch(text)]
    if not cells:
        return False
    if totals and all(i in totals or text in "-–—" or _AMOUNT.fullmatch(text) for i, text in cells.items()):
        amounts = [i for i in cells if i not in totals]
        gaps = len(cells) < len(rows[-1])
        return not _seen(totals, line, rows) and (gaps or not all(_seen([i], line, rows) for i in amounts))
    first = cells[min(cells)]
    aside = _NOTE.match(first) or (
        apart and list(cells) == [min(_filled(rows[-1]), default=0)] and cell_types.word_count(first) > 1
    )
    return bool(aside) and not _seen(list(cells), line, rows)


def _seen(places: list[int], line: list[Any], rows: list[list[Any]]) -> bool:
    return any(row[i : i + 1] == [line[i]] for i in places for row in rows)
