"""What the formats with rows and columns have in common."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bayeskeep.datasets.files import MIB, File
from bayeskeep.datasets.source import Progress, Share
from bayeskeep.errors import Invalid, TooLarge

Row = dict[str, Any]
Item = TypeVar("Item")
SAMPLE_ROWS, SAMPLE_BYTES = 1000, 16 * MIB
MAX_COLUMNS = 100_000


@dataclass(frozen=True, kw_only=True)
class Table:
    file: File
    columns: list[str]
    unit: str = "line"  # what the numbers of `rows` count
    typed: bool = False  # whether the format can tell 1 from "1"
    seekable: bool = False
    unnamed: frozenset[str] = frozenset()  # columns that a header leaves blank
    decimal: str | None = "."  # how "1.234" reads when nothing else in the file says
    notes: list[str] = field(default_factory=list)
    lists_labels: bool = False  # only a row with several labels has them in a list

    def __post_init__(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise TooLarge(f"{self.file.name} has more than {MAX_COLUMNS:,} columns: keep only those needed")

    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        raise NotImplementedError

    def where(self, number: int) -> str:
        return f"{self.file.name} {self.unit} {number}"


def keys_of(rows: Iterable[Row]) -> list[str]:
    """It stops once there are more than a table can have."""
    keys: Row = {}
    for row in rows:
        keys.update(dict.fromkeys(row))
        if len(keys) > MAX_COLUMNS:
            break
    return list(keys)


def first(items: Iterable[Item], most: int, size: Callable[[Item], int]) -> list[Item]:
    """A sample to keep in memory, which is shorter if its items are huge."""
    taken, total = [], 0
    for item in items:
        taken.append(item)
        total += size(item)
        if len(taken) == most or (total > SAMPLE_BYTES and len(taken) > 1):
            break
    return taken


def first_rows(table: Table, most: int = SAMPLE_ROWS) -> list[Row]:
    return first((row for _, row in table.rows(Share(), None)), most, lambda row: len(repr(row)))


def first_lines(lines: Iterable[tuple[int, list[Any]]]) -> list[tuple[int, list[Any]]]:
    return first(lines, SAMPLE_ROWS, line_size)


def line_size(line: tuple[int, list[Any]]) -> int:
    return sum(len(cell) + 1 if type(cell) is str else 1 for cell in line[1])


def no_examples(name: str) -> Invalid:
    return Invalid(f"{name} holds no examples: it is empty, or has only a header")
