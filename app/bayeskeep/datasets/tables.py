"""What the formats with rows and columns have in common."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from bayeskeep.datasets.files import File
from bayeskeep.datasets.source import Progress, Share
from bayeskeep.errors import Invalid, TooLarge

Row = dict[str, Any]
SAMPLE_ROWS = 1000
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

    def __post_init__(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise TooLarge(f"{self.file.name} has more than {MAX_COLUMNS:,} columns: keep only those needed")

    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        raise NotImplementedError

    def where(self, number: int) -> str:
        return f"{self.file.name} {self.unit} {number}"


def keys_of(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def no_examples(name: str) -> Invalid:
    return Invalid(f"{name} holds no examples: it is empty, or has only a header")
