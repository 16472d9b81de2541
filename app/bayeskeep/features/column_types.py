"""What a column holds. Files, lessons and frames are all judged here."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bayeskeep.features.cell_reading import DATE, NO_NUMBER, Readings, category
from bayeskeep.features.cell_values import readings_of, typed
from bayeskeep.spec import Column, ColumnType

_KEPT = 1000  # distinct cells of a column, which is enough to see them repeat
_START = 200  # characters of each
_FEW_NAMES = 8  # so few values such as 4G or 2nd are names, and not amounts
_PLACEHOLDERS = 3  # spellings of a missing number in one column, such as "k.A."
_CODE = re.compile(r"0\d+|\d{17,}")  # a float would lose the leading zero, or the last digits
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_TOKEN = re.compile(r"(?=\D*\d)\S+")  # such as T-1001, a UUID or an address on the web
_ID_NAME = re.compile(r"(?:.*[\W_])?(?:id|uuid|guid|key|ref|no|nr|index|idx)\.?|.*#")
_FEWEST_IDS, _FEWEST_IN_STEP = 20, 8  # among fewer rows, measurements can look like ids by chance
_FEWEST_GROUPED = 5
_PLACEHOLDER = re.compile(r"\D{1,40}|#DIV/0!")

# How a number is written: its unit; its form; and whether it needs the other convention (a decimal comma, or
# the day first), which is None if that makes no difference, and the cell's own mark if nothing tells.
Notation = tuple[str, str, bool | str | None]


class Verdict(NamedTuple):
    column: Column
    why: str  # it quotes no cell
    surprising: bool = False
    has_slips: bool = False  # it would be numbers, but for a few cells or for want of a convention
    named: bool = False  # the user chose it, so tuning may not


def word_count(text: str) -> float:
    """Roughly: scripts without spaces have about two characters to a word."""
    start = text[:_START]
    return max(len(start.split()), 0 if start.isascii() else len(_UNSPACED.findall(start)) / 2)


def kind_of(text: str) -> str:
    """What one trimmed cell looks like."""
    if text in NO_NUMBER:
        return "missing" if text else "blank"
    if found := readings_of(text):
        return DATE if found.unit == DATE else "number"
    if text.startswith('{"'):
        return "object"
    return "sentence" if word_count(text) > 2 else "code" if _TOKEN.fullmatch(text) else "words"


@dataclass
class Profile:
    """A summary of any number of cells, in bounded memory. Missing ones play no part."""

    values: Counter[Any] = field(default_factory=Counter)  # the first that differ, in order
    words: Counter[str] = field(default_factory=Counter)  # the same, of those that are not numbers
    notations: Counter[Notation] = field(default_factory=Counter)
    others: int = 0  # cells that are not numbers
    vectors: int = 0  # lists of numbers
    opaque: int = 0  # objects, bytes and lists of lists
    convention: bool | None = None  # whether it has decimal commas, or the day first

    @classmethod
    def of(cls, cells: Sequence[Any]) -> "Profile":
        (profile := cls()).add(cells)
        return profile

    def add(self, cells: Sequence[Any]) -> None:
        if not {list, dict, bytes}.isdisjoint(map(type, cells)):
            cells = [*map(self._single, cells)]
        values, words, notations = self.values, self.words, self.notations
        for cell, count in Counter(cells).items():
            if type(cell) is str:
                cell = cell.strip()[:_START]
            if cell is None or cell != cell or cell in NO_NUMBER:
                continue
            if len(values) < _KEPT or cell in values:
                values[cell] += count
            if found := readings_of(cell):
                notations[_notation(found)] += count
                continue
            self.others += count
            if len(words) < _KEPT or cell in words:
                words[typed(cell)] += count

    def _single(self, cell: Any) -> Any:
        inner = cell[0] if type(cell) is list and cell else cell
        if isinstance(inner, list | dict | bytes):
            self.opaque += bool(inner)
        elif type(cell) is list and (inner is None or isinstance(inner, int | float)):
            self.vectors += 1
        else:
            return typed(cell[:_START]) if type(cell) is list else cell
        return None

    def __add__(self, other: "Profile") -> "Profile":
        """The same column in two files. It has the first convention that is known."""
        sums = {name: vars(self)[name] + vars(other)[name] for name in vars(self) if name != "convention"}
        return Profile(**sums, convention=first_known([self.convention, other.convention]))

    @property
    def numbers(self) -> int:
        return self.notations.total()

    @property
    def filled(self) -> int:
        return self.numbers + self.others

    @property
    def units(self) -> set[str]:
        return {unit for unit, _, _ in self.notations}

    @property
    def holds_dates(self) -> bool:
        return DATE in self.units

    @property
    def doubtful_marks(self) -> set[str]:
        """The marks in cells such as 1,234 or 03/04/2026, which nothing has decided."""
        return {need for _, _, need in self.notations if isinstance(need, str)}

    @property
    def groups_thousands(self) -> bool:
        """Whether it has cells such as 950 beside many such as 1,234. Decimals would not always be three."""
        needs = Counter[type]()
        for (_, form, need), count in self.notations.items():
            needs[type(need)] += count * (form != "typed")
        return needs[str] >= _FEWEST_GROUPED and needs[type(None)] > 0 and len(self.doubtful_marks) == 1

    @property
    def mean_words(self) -> float:
        total = sum(word_count(text) * count for text, count in self.words.items())
        return total / self.words.total() * self.others / self.filled if self.words else 0

    @property
    def is_varied(self) -> bool:
        """Whether it holds words that mostly differ, as categories do not."""
        return self.others > self.numbers and 2 * len(self.words) > self.words.total()

    @property
    def is_free_text(self) -> bool:
        return self.is_varied and self._mostly(text for text in self.words if word_count(text) > 1)

    @property
    def is_text(self) -> bool:
        """Names of several words, such as payees, are text even where they repeat."""
        lettered = {text: " ".join(w for w in text.split() if w[0].isalpha()) for text in self.words}
        return self.is_free_text or self._mostly(t for t in self.words if word_count(lettered[t]) > 1)

    @property
    def is_prose(self) -> bool:
        return self.mean_words >= 5 or (self.mean_words > 2 and self.is_varied)

    def is_id(self, name: str) -> bool:
        """Whether it only numbers or names the rows. In a file sorted by class, it seems to predict."""
        if self.filled < _FEWEST_IN_STEP or self.values.total() > len(self.values) or any(self.units):
            return False
        if self.others:
            tokens = self.others > self.numbers and all(map(_TOKEN.fullmatch, self.words))
            return tokens and self.filled >= _FEWEST_IDS
        numbers = [found.value(False) or 0.0 for found in filter(None, map(readings_of, self.values))]
        ordered, span = sorted(numbers) in (numbers, numbers[::-1]), max(numbers) - min(numbers) + 1
        seems_id = ordered or span <= 2 * self.filled or _ID_NAME.fullmatch(name) is not None
        likely = (seems_id and self.filled >= _FEWEST_IDS) or (ordered and span == len(numbers))
        return likely and all(each.is_integer() for each in numbers)

    def _mostly(self, texts: Iterable[str]) -> bool:
        return self.others > self.numbers and 2 * sum(map(self.words.__getitem__, texts)) > self.words.total()

    @property
    def has_placeholders(self) -> bool:
        """Whether it has numbers, and words that all seem to stand for a missing one."""
        few = 0 < len({*map(category, self.words)}) <= _PLACEHOLDERS
        return few and self.numbers > 0 and all(map(_PLACEHOLDER.fullmatch, self.words))

    def settle(self, convention: bool | None) -> None:
        """Read its doubtful cells by this convention, if it is known."""
        self.convention = convention
        if self.holds_dates and all(need is None for _, _, need in self.notations):
            self.convention = None  # dates such as 2026-03-04 have no order to remember
        for (unit, form, need), count in [*self.notations.items()]:
            if isinstance(need, str) and self.convention is not None:
                del self.notations[unit, form, need]
                self.notations[unit, form, self.convention] += count

    def as_numbers(self) -> Column:
        units, dates = self.units - {""}, self.holds_dates
        missing = sorted({category(text)[:40] for text in self.words if _PLACEHOLDER.fullmatch(text)})
        return Column(
            type="number",
            unit=units.pop() if len(units) == 1 else None,
            day_first=self.convention if dates else None,
            decimal="," if self.convention and not dates else None,
            missing=tuple(missing[:20]),
        )

    def verdict(self, given: str | None = None) -> Verdict:
        """Call `settle` first. `given` is a type that the user chose."""
        if given:
            column = self.as_numbers() if given in ("number", DATE) else Column.parse(given)
            return Verdict(column, "it was chosen", named=True)
        forms, units = {form for _, form, _ in self.notations}, self.units
        distinct = len(self.values.keys() - self.words.keys())
        measured = distinct > 2 * len(self.words) and (distinct >= 10 or 2 * distinct > self.numbers)
        gaps = self.has_placeholders and measured and 10 * self.numbers >= self.others
        if self.others >= self.numbers and not gaps:
            if self.is_text:
                return Verdict(Column(type="text"), "most of its cells have several words")
            return Verdict(Column(type="category"), "most of its cells are single words")
        codes = Column(type="category")
        if "code" in forms:
            return Verdict(codes, "it holds codes, with a leading zero or 17 digits and more")
        if self.others and not gaps:
            few = self.others <= max(1, self.numbers // 20) and units == {""}
            return Verdict(codes, f"{self.others:,} of its {self.filled:,} cells are not numbers", True, few)
        if len(units - {""}) > 1 or {"", DATE} <= units:
            return Verdict(codes, "its cells are not in one unit", True)
        if self.doubtful_marks and self.holds_dates:
            return Verdict(codes, "its dates may have the day or the month first", True)
        if self.doubtful_marks:
            return Verdict(codes, "its numbers may have a decimal or a thousands mark", True, True)
        if "suffixed" in forms and distinct <= _FEW_NAMES:
            return Verdict(codes, "it holds a few names that start with digits")
        what = "dates" if self.holds_dates else "amounts" if any(units) else "numbers"
        return Verdict(self.as_numbers(), f"it holds {what}")

    def type_in_a_lesson(self, natural_version: int) -> ColumnType:
        """A lesson says less than a file: a numeral in a string may be a code, and no convention is kept."""
        if not self.others and all(form == "typed" for _, form, _ in self.notations):
            return "number"
        if not natural_version:
            return "text" if self.is_free_text else "category"
        if not self.holds_dates:
            self.settle(False)  # as a request's are read
        column = self.verdict().column
        found = (readings_of(cell, natural_version) for cell in self.values)
        readable = column.unit and all(each and each.value(self.convention) is not None for each in found)
        return "category" if column.type == "number" and not readable else column.type


def shown_convention(profiles: Iterable[Profile], dates: bool) -> bool | None:
    """Whether columns of dates have the day first, or columns of numbers decimal commas, where cells tell."""
    votes = Counter[bool]()
    for profile in profiles:
        for (unit, _, need), count in profile.notations.items() if profile.numbers > profile.others else ():
            if isinstance(need, bool) and (unit == DATE) == dates:
                votes[need] += count
    return next((need for need in votes if votes[need] >= 0.9 * votes.total()), None)


def first_known(conventions: Iterable[bool | None]) -> bool | None:
    return next((each for each in conventions if each is not None), None)


def _notation(found: Readings) -> Notation:
    usual, other, unit, text, seems_other = found
    if not text:
        return "", "typed", None
    if usual == other:
        need: bool | str | None = None
    elif usual is None or other is None:
        need = usual is None
    else:
        need = ("," if "," in text else ".") if seems_other is None else seems_other
    if unit:
        return unit, "suffixed" if unit.isalpha() and unit != DATE and " " not in text else "written", need
    return "", "code" if need is None and _CODE.fullmatch(text) else "numeral", need
