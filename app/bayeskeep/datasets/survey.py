"""One pass over a whole table, to learn which columns are numbers and how the file writes them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from bayeskeep.datasets import cell_types
from bayeskeep.datasets.identifiers import IdentifierSigns
from bayeskeep.datasets.labels import near_duplicates
from bayeskeep.datasets.names import quoted
from bayeskeep.datasets.source import Share
from bayeskeep.datasets.tables import MAX_COLUMNS, Table
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.features.cell_reading import DATE, LONGEST, NO_NUMBER, amount, readings_of_date
from bayeskeep.spec import Column, column_key

SPELLINGS_KEPT = 300  # of each column, to warn about near duplicates in bounded memory
_FEW_NAMES = 8  # so few values such as 4G or 2nd are names, and not amounts


@dataclass
class ColumnProfile:
    """The cells of one column in one file."""

    numbers: int = 0  # with amounts and dates, unless the file is read plainly
    others: int = 0
    codes: int = 0
    only: dict[str, int] = field(default_factory=lambda: {".": 0, ",": 0})  # need this decimal mark
    units: dict[str, Any] = field(default_factory=dict)  # a cell with each; "" is a plain number's
    day_first: set[bool] = field(default_factory=set)  # what the dates that can be read only one way need
    spellings: set[str] = field(default_factory=set)
    signs: IdentifierSigns = field(default_factory=IdentifierSigns)
    first_other: tuple[int, Any] | None = None
    first_ambiguous: tuple[int, Any] | None = None  # such as 1,234: a number with either mark
    ambiguous_date: Any = None

    def add(self, line: int, cell: Any, plain: bool) -> None:
        point, comma, unit = cell_types.number(cell, "."), cell_types.number(cell, ","), ""
        if point is None and comma is None:
            if cell_types.is_missing(cell, NO_NUMBER):
                return
            if isinstance(cell, str) and len(self.spellings) < SPELLINGS_KEPT:
                self.spellings.add(cell[:200])
            if not plain:
                point, comma, unit = self._written(cell)
        if self.signs.possible:
            self.signs.add(None if unit else cell, None if unit else point)
        if point is None and comma is None:
            self.others += 1
            self.first_other = self.first_other or (line, cell)
            return
        self.numbers += 1
        self.units.setdefault(unit, cell)
        if point is None or comma is None:
            self.only["," if point is None else "."] += 1
        elif point != comma:
            self.first_ambiguous = self.first_ambiguous or (line, cell)
        elif cell_types.is_code(cell):
            self.codes += 1

    def _written(self, cell: Any) -> tuple[float | None, float | None, str]:
        """An amount or a date: its value with each decimal mark, and its unit."""
        if isinstance(cell, str) and len(cell) <= LONGEST:
            point, comma = amount(cell, "."), amount(cell, ",")
            if found := point or comma:
                if point and found.unit[-1] in "$£" and "," in cell:  # $1,234 has no decimals
                    comma = None
                return point and point.value, comma and comma.value, found.unit
        month_first, day_first = readings_of_date(cell) if isinstance(cell, str | date) else (None, None)
        if month_first is None and day_first is None:
            return None, None, ""
        if month_first is None or day_first is None:
            self.day_first.add(month_first is None)
        elif month_first != day_first:
            self.ambiguous_date = self.ambiguous_date or cell
        return 0.0, 0.0, DATE


@dataclass(frozen=True)
class Survey:
    table: Table
    profiles: dict[str, ColumnProfile]

    @classmethod
    def of(cls, table: Table, left_out: frozenset[str], plain: bool) -> "Survey":
        profiles = defaultdict(
            ColumnProfile, {name: ColumnProfile() for name in table.columns if name not in left_out}
        )
        for line, row in table.rows(Share(), None):
            for name, cell in row.items():
                if name not in left_out:
                    profiles[name].add(line, cell, plain)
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


@dataclass
class Findings:
    """What each column is, in all the files together."""

    numeric: dict[str, bool] = field(default_factory=dict)
    declared: dict[str, Column] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def findings(surveys: Sequence[Survey], named: dict[str, Column], plain: bool, strict: bool) -> Findings:
    """`named` have the types that the user gave. With `strict`, a slip in a column of numbers is refused."""
    by_key = defaultdict(list)
    for survey in surveys:
        for name, profile in survey.profiles.items():
            by_key[column_key(name)].append((survey.table, profile))
    found = Findings(declared=dict(named))
    filled = {key: each for key, each in by_key.items() if any(p.numbers + p.others for _, p in each)}
    ids = {key for key in filled if key not in named and all(p.signs.convince(key) for _, p in filled[key])}
    for key, profiles in by_key.items():
        if key not in filled:
            found.notes.append(f"column {quoted([key])} is empty, and left out")
        elif key in ids and not plain and len(ids) < len(filled):
            found.notes.append(f"column {quoted([key])} numbers or names the rows, and is left out")
        elif key in named or any(profile.codes for _, profile in profiles):
            found.numeric[key] = False
        elif doubt := _why_not_numbers(key, profiles, strict):
            found.numeric[key] = False
            found.notes.append(f"column {quoted([key])} is categories: {doubt}")
        else:
            _judge(key, [profile for _, profile in profiles], found)
        if plain and key in filled:
            found.notes += _advice_on_spelling(key, {cell for _, p in profiles for cell in p.spellings})
    return found


def _advice_on_spelling(key: str, cells: Collection[str]) -> list[str]:
    """For a model that keeps exact categories."""
    spellings = sorted({cell_types.text_form(cell) for cell in cells})
    if spellings and all(amount(cell, ".") or amount(cell, ",") for cell in spellings):
        return [f"column {quoted([key])} is categories: remove the unit from {quoted(spellings[:1])}"]
    return [f"column {quoted([key])}: {advice}" for advice in near_duplicates(spellings)[:3]]


def _why_not_numbers(key: str, profiles: Sequence[tuple[Table, ColumnProfile]], strict: bool) -> str | None:
    """None for a column that is plainly numbers, or plainly not."""
    numbers, others = sum(p.numbers for _, p in profiles), sum(p.others for _, p in profiles)
    units = {unit: cell for _, profile in profiles for unit, cell in profile.units.items()}
    if 0 < others < numbers:
        table, (line, cell) = next((table, p.first_other) for table, p in profiles if p.first_other)
        # So few are slips, which would turn measurements into names.
        if strict and others <= max(1, numbers // 20) and units.keys() == {""}:
            raise not_a_number(table.where(line), key, cell, ", or list the column in --category-columns")
        return f"{table.where(line)} holds {quoted([cell])}"
    if others:
        return None
    if len(units.keys() - {""}) > 1 or {"", DATE} <= units.keys():
        return f"{quoted([*units.values()][:3])} are not in one unit"
    for _, profile in profiles:
        if profile.ambiguous_date and len(profile.day_first) != 1:
            cell = quoted([profile.ambiguous_date])
            return f"{cell} may have the day or the month first: write dates as YYYY-MM-DD"
        if not strict and profile.first_ambiguous and not any(profile.only.values()):
            return f"{quoted([profile.first_ambiguous[1]])} may have a decimal or a thousands mark"
    return None


def _judge(key: str, profiles: Sequence[ColumnProfile], found: Findings) -> None:
    unit, cell = max(
        (item for p in profiles for item in p.units.items()), key=lambda it: it[0], default=("", "")
    )
    few = len({each for profile in profiles for each in profile.spellings}) <= _FEW_NAMES
    names = few and unit.isalpha() and unit != DATE and " " not in cell.strip()
    found.numeric[key] = not names and not any(profile.others for profile in profiles)
    if found.numeric[key] and unit:
        orders = {order for profile in profiles for order in profile.day_first}
        day_first = orders.pop() if len(orders) == 1 else None
        found.declared[key] = Column(type="number", unit=unit, day_first=day_first)


def not_a_number(where: str, column: str, cell: Any, more: str = "") -> Invalid:
    return Invalid(
        f"{where}, column {quoted([column])}: {quoted([cell])} is not a number like the rest of the column: "
        f"correct it or leave it empty{more}"
    )
