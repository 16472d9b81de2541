"""One pass over a whole table, to learn which columns are numbers and how the file writes them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bayeskeep.datasets import cell_types
from bayeskeep.datasets.labels import near_duplicates
from bayeskeep.datasets.names import quoted
from bayeskeep.datasets.source import Share
from bayeskeep.datasets.tables import MAX_COLUMNS, Table
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.spec import column_key

SPELLINGS_KEPT = 300  # of each column, to warn about near duplicates in bounded memory
_AMOUNT = re.compile(r"-?[$€£¥] ?[-\d.,]+|[-\d.,]+ ?[$€£¥%]")


@dataclass
class ColumnProfile:
    """The cells of one column in one file."""

    numbers: int = 0
    others: int = 0
    codes: int = 0
    only: dict[str, int] = field(default_factory=lambda: {".": 0, ",": 0})  # need this decimal mark
    spellings: set[str] = field(default_factory=set)
    first_other: tuple[int, Any] | None = None
    first_ambiguous: tuple[int, Any] | None = None  # such as 1,234: a number with either mark

    def add(self, line: int, cell: Any) -> None:
        point, comma = cell_types.number(cell, "."), cell_types.number(cell, ",")
        if point is None and comma is None:
            if not cell_types.is_missing(cell, cell_types.NO_NUMBER):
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
        elif cell_types.is_code(cell):
            self.codes += 1


@dataclass(frozen=True)
class Survey:
    table: Table
    profiles: dict[str, ColumnProfile]

    @classmethod
    def of(cls, table: Table, left_out: frozenset[str]) -> "Survey":
        profiles = defaultdict(
            ColumnProfile, {name: ColumnProfile() for name in table.columns if name not in left_out}
        )
        for line, row in table.rows(Share(), None):
            for name, cell in row.items():
                if name not in left_out:
                    profiles[name].add(line, cell)
            if len(profiles) > MAX_COLUMNS:
                raise TooLarge(f"{table.where(line)} brings the columns past {MAX_COLUMNS:,}: use fewer keys")
        return cls(table, dict(profiles))

    def decimal(self, numeric: Sequence[str]) -> str:
        """The file's decimal mark, going by its numeric columns."""
        profiles = {name: self.profiles[name] for name in numeric}
        points, commas = (sum(profile.only[mark] for profile in profiles.values()) for mark in ".,")
        if points or commas:
            return "." if points >= commas else ","
        for name, profile in profiles.items():
            if profile.first_ambiguous:
                line, cell = profile.first_ambiguous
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
        for name, profile in survey.profiles.items():
            found[column_key(name)].append((survey.table, profile))
    numeric, notes = {}, []
    for key, profiles in found.items():
        numbers, others = sum(t.numbers for _, t in profiles), sum(t.others for _, t in profiles)
        if not numbers + others:
            notes.append(f"column {quoted([key])} is empty, and left out")
            continue
        spellings = sorted(
            {cell_types.text_form(cell) for _, profile in profiles for cell in profile.spellings}
        )
        notes += [f"column {quoted([key])}: {advice}" for advice in near_duplicates(spellings)[:3]]
        could_be = key not in categories and not any(profile.codes for _, profile in profiles)
        numeric[key] = could_be and not others
        if could_be and spellings and all(map(_AMOUNT.fullmatch, spellings)) and not numbers:
            notes.append(
                f"column {quoted([key])} is categories: remove the unit from {quoted(spellings[:1])}"
            )
        if could_be and 0 < others < numbers:
            table, (line, cell) = next((table, t.first_other) for table, t in profiles if t.first_other)
            if others <= max(1, numbers // 20):  # so few are slips, which would turn measurements into names
                raise not_a_number(table.where(line), key, cell, ", or list the column in --category-columns")
            notes.append(f"column {quoted([key])} is categories: {table.where(line)} holds {quoted([cell])}")
    return numeric, notes


def not_a_number(where: str, column: str, cell: Any, more: str = "") -> Invalid:
    return Invalid(
        f"{where}, column {quoted([column])}: {quoted([cell])} is not a number like the rest of the column: "
        f"correct it or leave it empty{more}"
    )
