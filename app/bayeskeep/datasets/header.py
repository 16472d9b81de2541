"""Finding the header of a grid of cells, below any title, or finding that there is none."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bayeskeep.datasets import cell_types
from bayeskeep.datasets.footer import Line, footer_of, is_apart
from bayeskeep.datasets.names import LABEL_NAMES, TEXT_NAMES, quoted
from bayeskeep.datasets.source import ReadOptions
from bayeskeep.datasets.tables import Row, no_examples
from bayeskeep.errors import Invalid
from bayeskeep.spec import column_key

MAX_TITLE_ROWS = 30
_WIDEST_SEARCHED = 50  # columns, in the search for a header far down


@dataclass(frozen=True)
class Header:
    names: list[str]  # a column without a name is called by its number
    unnamed: frozenset[str]
    written: list[Any] | None
    first: int  # the line where the examples start
    end: float  # and the one where a footer does
    notes: list[str]

    def rows(self, lines: Iterable[Line], where: str, hint: str = "") -> Iterator[tuple[int, Row]]:
        width = len(self.names)
        needed = max(i for i, name in enumerate(self.names, 1) if name not in self.unnamed)
        for number, line in lines:
            # Files joined with `cat` repeat their header.
            if not self.first <= number < self.end or line == self.written:
                continue
            if len(line) < needed or (len(line) > width and filled(line[width:])):
                raise Invalid(
                    f"{where} {number} has {len(line)} field{'s' * (len(line) != 1)} where the table has "
                    f"{width}: give every field, and put quotes around any that holds the separator{hint}"
                )
            yield number, dict(zip(self.names, line, strict=False))


def filled(line: Sequence[Any]) -> bool:
    return not all(map(cell_types.is_blank, line))


def expected_names(options: ReadOptions) -> set[str]:
    given = (*options.text_columns, options.label_column, options.id_column, *(options.known_columns or ()))
    return {column_key(name) for name in (*given, *LABEL_NAMES, *TEXT_NAMES) if name and not name.isdigit()}


def find_header(sample: list[Line], tail: Sequence[Line], name: str, options: ReadOptions) -> Header:
    """`sample` is the first lines that are not blank, and `tail` the last."""
    if not sample:
        raise no_examples(name)
    footer = footer_of(sample, tail)
    end = footer[0][0] if footer else math.inf
    sample = [line for line in sample if line[0] < end]
    grid = [line for _, line in sample]
    top = _below_title(grid)
    at = None if options.header is False else _named_row(grid, top, expected_names(options))
    if (
        at
        and not is_apart(sample[at - 1], sample[at])
        and _has_examples(grid[top:at], grid[top:], len(grid[at]))
    ):
        raise Invalid(
            f"{name} line {sample[at][0]} seems to be the header, but the lines above it look like examples: "
            "move it to the top, or put a blank line above it if they are a title"
        )
    if at is None and (
        _reads_as_header(grid[top], grid[top + 1 :]) if options.header is None else options.header
    ):
        at = top
    start = top if at is None else at
    notes = [f"{name}: skipped what stands above line {sample[start][0]}, as a title"] if start else []
    if footer:
        opening = next(cell for cell in footer[0][1] if not cell_types.is_blank(cell))
        notes.append(
            f"{name}: skipped line {end} ({quoted([opening])}) and any below it, as a total or a footer"
        )
    if at is None:
        numbers = [str(i + 1) for i in range(len(grid[top]))]
        notes.append(f"{name}: no header, so the columns are numbered from 1 (--header if it has one)")
        return Header(numbers, frozenset(), None, sample[top][0], end, notes)
    written = [cell_types.text_form(cell) for cell in grid[at]]
    if repeated := [key for key, count in Counter(map(column_key, written)).items() if key and count > 1]:
        raise Invalid(f"{name} line {sample[at][0]} has the column {quoted(repeated)} twice: rename one")
    names = [text or f"column {i}" for i, text in enumerate(written, 1)]
    return Header(names, frozenset(names) - set(written), grid[at], sample[at][0] + 1, end, notes)


def _has_examples(lines: list[list[Any]], grid: list[list[Any]], width: int) -> bool:
    return any(len(line) == width and _recurs(line, grid) for line in lines)


def _below_title(grid: list[list[Any]]) -> int:
    """A title has a cell or two where the table has more."""
    counts = [sum(not cell_types.is_blank(cell) for cell in line) for line in grid]
    usual = sorted(counts)[len(counts) // 2]
    least = 3 if usual > 3 else min(usual, 2)
    top = next((i for i, count in enumerate(counts[:MAX_TITLE_ROWS]) if count >= least), 0)
    # A first example with an empty cell is no title.
    return 0 if any(_recurs(line, grid[top:]) for line in grid[:top]) else top


def _named_row(grid: list[list[Any]], top: int, expected: set[str]) -> int | None:
    """The row with the most names that a header is expected to have."""
    best, most = None, 0
    for i, line in enumerate(grid):
        if i >= MAX_TITLE_ROWS and (most or len(line) > _WIDEST_SEARCHED):
            break
        count = sum(
            isinstance(cell, str) and len(cell) < 300 and column_key(cell) in expected for cell in line
        )
        # Sorting a file can take its header anywhere, but far down one familiar word is just a value.
        if count <= max(most, i >= MAX_TITLE_ROWS) or i < top or _recurs(line, grid[:i] + grid[i + 1 :]):
            continue
        if i == top or (len(line) > 1 and not any(map(cell_types.is_number, line))):
            best, most = i, count
    return best


def _reads_as_header(line: list[Any], below: list[list[Any]]) -> bool:
    texts = [cell_types.text_form(cell) for cell in line]
    if len(texts) > 3 and texts[:-1] == [str(i) for i in range(len(texts) - 1)]:
        return not _recurs(line[-1:], [row[-1:] for row in below])  # a data frame's default names
    if not below or any(
        cell_types.is_number(text) or (text and cell_types.is_missing(text)) for text in texts
    ):
        return False
    columns = [
        [row[i] for row in below if i < len(row) and not cell_types.is_missing(row[i])]
        for i in range(len(line))
    ]
    if any(
        text and column and all(map(cell_types.is_number, column))
        for text, column in zip(texts, columns, strict=True)
    ):
        return True
    return (
        len(line) > 1 and not _recurs(line, below) and all(cell_types.word_count(text) < 3 for text in texts)
    )


def _recurs(line: list[Any], others: list[list[Any]]) -> bool:
    """Whether a cell appears again in its own column, as values do and names do not."""
    return any(
        cell == other and not cell_types.is_blank(cell)
        for row in others
        if row != line
        for cell, other in zip(line, row, strict=False)
    )
