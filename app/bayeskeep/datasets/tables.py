"""What every format with rows and columns is read into."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

from bayeskeep.datasets.files import MIB, File
from bayeskeep.datasets.names import quoted
from bayeskeep.datasets.source import Progress, Share
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.features.cell_values import NAMING_KEYS, flattened, is_nested
from bayeskeep.spec import column_key

Row = dict[str, Any]
# Some rows with their numbers, of a bounded size. None stands for a line that is no part of the table.
Batch = Iterable[tuple[int, Row | None]]
T = TypeVar("T")

SAMPLE_ROWS, SAMPLE_BYTES = 1000, 16 * MIB
MAX_COLUMNS = 100_000


@dataclass(frozen=True)
class Table:
    file: File
    batches: Callable[[Share, Progress], Iterator[Batch]]
    columns: list[str] = field(default_factory=list)  # as the file has them
    unit: str = "line"  # what the rows' numbers count
    typed: bool = False  # whether the format can tell 1 from "1"
    point: bool = True  # whether "1.234" has a decimal point when nothing else says
    aside: frozenset[str] = frozenset()  # columns that are left out unless they are asked for
    view: Callable[[Row], Row | None] | None = None  # flattens a row, or passes over it
    label: str | None = None  # the column that the format itself has for labels
    sheets: Sequence[str] = ()  # of a workbook, the one that is read first
    notes: Sequence[str] = ()
    narrowed: Callable[[str], Iterator[Batch]] | None = None  # the rows with just one column, quickly
    start: Sequence[Row] = ()  # the first rows, as the file has them

    def started(self) -> Self:
        start = first(row for batch in self.batches(Share(), None) for _, row in batch if row is not None)
        nested = self.typed and any(is_nested(cell) for row in start for cell in row.values())
        columns = self.columns or self._keys(start)
        return replace(self, start=start, columns=columns, view=flattened if nested else None)

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows, as `view` has them."""
        return [row for row in map(self.view or dict, self.start) if row is not None]

    @cached_property
    def names(self) -> list[str]:
        """The columns of the sample."""
        return self._keys(self.sample) if self.view else self.columns

    def _keys(self, rows: Iterable[Row]) -> list[str]:
        keys: Row = {}
        for row in rows:
            keys.update(dict.fromkeys(row))
            self.check_width(len(keys))
        return list(keys)

    def check_width(self, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise TooLarge(f"{self.file.name} has more than {MAX_COLUMNS:,} columns: keep only those needed")

    def where(self, number: int) -> str:
        return f"{self.file.name} {self.unit} {number}"

    def undecided(self, fault: str, option: str) -> Invalid:
        return Invalid(
            f"{self.file.name} {fault}; its columns are {quoted(self.names)}", options={option: None}
        )


@dataclass
class Places:
    """Where some rows of a table are: how many, and the numbers of the first."""

    count: int = 0
    numbers: list[int] = field(default_factory=list)

    def add(self, numbers: Sequence[int], count: int | None = None) -> None:
        self.count += len(numbers) if count is None else count
        self.numbers = sorted([*self.numbers, *numbers[:20]])[:20]

    def shown(self, unit: str) -> str:
        more = f" and {self.count - len(self.numbers):,} more" if self.count > len(self.numbers) else ""
        return f"{unit}{'s' if self.count > 1 else ''} {', '.join(map(str, self.numbers))}{more}"


def find_column(columns: Iterable[str], name: str) -> str | None:
    """A column answers to its name in any case and spacing, and a nested one to an end of its path."""
    keys, key = {column_key(column): column for column in columns}, column_key(name)
    parent, _, last = key.rpartition(".")
    if key in keys or (last in NAMING_KEYS and parent in keys):
        return keys.get(key) or keys.get(parent)
    found = [each for each in keys if each.endswith(f".{key}") or each.startswith(f"{key}.")]
    return keys[nearest[0]] if len(nearest := shallowest(found)) == 1 else None


def shallowest(paths: Sequence[str]) -> list[str]:
    least = min((path.count(".") for path in paths), default=0)
    return [path for path in paths if path.count(".") == least]


def first(items: Iterable[T]) -> list[T]:
    """A sample to keep in memory, which is shorter if its items are huge."""
    taken, size = [], 0
    for item in items:
        taken.append(item)
        size += len(repr(item))
        if len(taken) == SAMPLE_ROWS or (size > SAMPLE_BYTES and len(taken) > 1):
            break
    return taken


def no_examples(name: str) -> Invalid:
    return Invalid(f"{name} holds no examples: it is empty, or has only a header")
