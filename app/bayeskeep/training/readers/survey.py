"""One pass over a whole table, to learn which columns are numbers and how the file writes them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.spec import column_key
from bayeskeep.training.readers import cells
from bayeskeep.training.readers.labels import near_duplicates
from bayeskeep.training.readers.names import quoted
from bayeskeep.training.readers.source import Share
from bayeskeep.training.readers.tables import MAX_COLUMNS, Table

SPELLINGS_KEPT = 300  # of each column, to warn about near duplicates in bounded memory
_AMOUNT = re.compile(r"-?[$€£¥] ?[-\d.,]+|[-\d.,]+ ?[$€£¥%]")


@dataclass
class Tally:
    """The cells of one column in one file."""

    numbers: int = 0
    others: int = 0
    codes: int = 0
    only: dict[str, int] = field(default_factory=lambda: {".": 0, ",": 0})  # need this decimal mark
    spellings: set[str] = field(default_factory=set)
    first_other: tuple[int, Any] | None = None
    first_ambiguous: tuple[int, Any] | None = None  # such as 1,234: a number with either mark

    def add(self, line: int, cell: Any) -> None:
        point, comma = cells.number(cell, "."), cells.number(cell, ",")
        if point is None and comma is None:
            if not cells.is_missing(cell, cells.NO_NUMBER):
                self.others += 1
                self.first_other = self.first_other or (line, cell)
                if isinstance(cell, str) and len(self.spellings) < SPELLINGS_KEPT:
                    self.spellings.add(cell[:200])
            return
        self.numbers += 1
        if point is None or comma is None:
            self.only["," if point is None else "."] += 1
        elif point != comma:
            self.first_ambiguous = self.first_ambiguous or (line, cell)
        elif cells.is_code(cell):
            self.codes += 1


@dataclass(frozen=True)
class Survey:
    table: Table
    tallies: dict[str, Tally]

    @classmethod
    def of(cls, table: Table, left_out: frozenset[str]) -> "Survey":
        tallies = defaultdict(Tally, {name: Tally() for name in table.columns if name not in left_out})
        for line, row in table.rows(Share(), None):
            for name, cell in row.items():
                if name not in left_out:
                    tallies[name].add(line, cell)
            if len(tallies) > MAX_COLUMNS:
                raise TooLarge(f"{table.where(line)} brings the columns past {MAX_COLUMNS:,}: use fewer keys")
        return cls(table, dict(tallies))

    def decimal(self, numeric: Sequence[str]) -> str:
        """The file's decimal mark, going by its numeric columns."""
        tallies = {name: self.tallies[name] for name in numeric}
        points, commas = (sum(tally.only[mark] for tally in tallies.values()) for mark in ".,")
        if points or commas:
            return "." if points >= commas else ","
        for name, tally in tallies.items():
            if tally.first_ambiguous:
                line, cell = tally.first_ambiguous
                if "," in cell or self.table.decimal is None:
                    raise Invalid(
                        f"{self.table.where(line)}, column {quoted([name])}: {quoted([cell])} may have a "
                        "decimal or a thousands mark: give --decimal . or --decimal ,"
                    )
        return "."


def numeric_columns(surveys: Sequence[Survey], categories: set[str]) -> tuple[dict[str, bool], list[str]]:
    """Whether each column is numeric in all the files together, with notes on the close calls."""
    found = defaultdict(list)
    for survey in surveys:
        for name, tally in survey.tallies.items():
            found[column_key(name)].append((survey.table, tally))
    numeric, notes = {}, []
    for key, tallies in found.items():
        numbers, others = sum(t.numbers for _, t in tallies), sum(t.others for _, t in tallies)
        if not numbers + others:
            notes.append(f"column {quoted([key])} is empty, and left out")
            continue
        spellings = sorted({cells.text_form(cell) for _, tally in tallies for cell in tally.spellings})
        notes += [f"column {quoted([key])}: {advice}" for advice in near_duplicates(spellings)[:3]]
        could_be = key not in categories and not any(tally.codes for _, tally in tallies)
        numeric[key] = could_be and not others
        if could_be and spellings and all(map(_AMOUNT.fullmatch, spellings)) and not numbers:
            notes.append(
                f"column {quoted([key])} is categories: remove the unit from {quoted(spellings[:1])}"
            )
        if could_be and 0 < others < numbers:
            table, (line, cell) = next((table, t.first_other) for table, t in tallies if t.first_other)
            if others <= max(1, numbers // 20):  # so few are slips, which would turn measurements into names
                raise not_a_number(table.where(line), key, cell, ", or list the column in --category-columns")
            notes.append(f"column {quoted([key])} is categories: {table.where(line)} holds {quoted([cell])}")
    return numeric, notes


def not_a_number(where: str, column: str, cell: Any, more: str = "") -> Invalid:
    return Invalid(
        f"{where}, column {quoted([column])}: {quoted([cell])} is not a number like the rest of the column: "
        f"correct it or leave it empty{more}"
    )
