"""What every format is read into: a stream of examples that can be replayed and divided."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from bayeskeep.datasets.names import LABEL_NAMES, TEXT_NAMES
from bayeskeep.datasets.options import COLUMN_TYPES, FileOptions
from bayeskeep.errors import Invalid
from bayeskeep.spec import Column, Kind, Label, Spec, column_key
from bayeskeep.spec import Input as InputType
from bayeskeep.spec.reading import Headings

Input = str | bytes | list[float | None] | dict[str, str | float | None]
Progress = Callable[[int], object] | None
T = TypeVar("T")


class Memory(Headings):
    """All that a model knows of its files."""

    input: InputType | None = None
    columns: dict[str, Column] = {}  # noqa: RUF012  # a table's
    main_column: str | None = None
    classes: tuple[Label, ...] = ()
    retraining: bool = False  # whether the file may bring other columns, types and another input

    @property
    def has_fixed_columns(self) -> bool:
        return bool(self.columns) and not self.retraining


@dataclass(frozen=True)
class ReadOptions(FileOptions):
    """The user's options, with what the command and the model say. All of it is plain JSON."""

    labelled: bool = True
    multilabel: bool | None = None  # by default, if some row has several labels
    kind: Kind | None = None  # if it was named: a textbook kind takes only some columns
    main_column: str | None = None  # of a table that also takes a bare text
    remembered: Mapping[str, Any] = field(default_factory=dict)  # a `Memory`

    @cached_property
    def memory(self) -> Memory:
        return Memory.parse(self.remembered)

    def given_or_remembered(self, option: str) -> Any:
        return getattr(self.memory if getattr(self, option) is None else self, option)

    @property
    def text_columns(self) -> Sequence[str]:
        return [self.text_column] if isinstance(self.text_column, str) else self.text_column or ()

    @property
    def column_types(self) -> dict[str, str]:
        types = dict.fromkeys(self.category_columns, "category")
        for name, _, type_ in (each.rpartition("=") for each in self.column_type):
            if not name or type_.strip() not in COLUMN_TYPES:
                raise Invalid(f"give a column's type as in amount=number: one of {', '.join(COLUMN_TYPES)}")
            types[name] = type_.strip()
        return types

    @cached_property
    def expected_names(self) -> dict[str, int]:
        """The keys that a header may have, with how much each says that a line is one."""
        memory = self.memory
        given = (*self.text_columns, self.label_column, self.id_column, memory.label, memory.id)
        own = [column_key(name) for name in (*given, *memory.inputs, *memory.columns) if name]
        return dict.fromkeys((*LABEL_NAMES, *TEXT_NAMES), 1) | {key: 2 for key in own if not key.isdigit()}


@dataclass(frozen=True)
class Hints:
    """What the files and the user say of a table's columns, which its cells alone would not."""

    columns: Mapping[str, Column] = field(default_factory=dict)
    main_column: str | None = None
    trimmed: bool = True  # as the cells of a file are
    decimal: Literal[","] | None = None  # of rows of numbers

    @classmethod
    def of(cls, spec: Spec) -> "Hints":
        """For the examples that a model has kept."""
        columns = {name: c.as_read for name, c in spec.columns.items() if c.is_written or c.type == "text"}
        return cls(columns, spec.main_column, spec.cells != "exact", spec.decimal)


class Example(NamedTuple):
    input: Input
    label: Label | None
    id: str | None
    where: str
    cells: Mapping[str, Any] = MappingProxyType({})
    weight: float = 1.0


class Share(NamedTuple):
    """One of several disjoint portions of a part."""

    number: int = 0
    of: int = 1

    def stride(self, items: Iterable[T]) -> Iterator[T]:
        return islice(items, self.number, None, self.of)

    def of_batch(self, rows: list[T]) -> list[T]:
        return rows[self.number :: self.of]


class Origin(Protocol):
    """One file or folder, with every decision about how to read it already made."""

    @property
    def size(self) -> int: ...

    @property
    def seekable(self) -> bool:
        """Whether a share can be read without reading the other shares."""

    def examples(self, share: Share, progress: Progress) -> Iterator[Example]: ...


@dataclass(frozen=True)
class Source:
    """Holds no open file and no examples, so it is cheap to send to another process."""

    input: InputType
    columns: list[str]
    notes: list[str]
    pieces: list[tuple[Origin, Share]] = field(repr=False)
    features: dict[str, bool] = field(default_factory=dict)  # columns of the input: is each numeric?
    hints: Hints = Hints()
    headings: Headings | None = None

    @property
    def size(self) -> int:
        """The bytes that `examples` reports to `progress`."""
        return sum(part.size // share.of if part.seekable else part.size for part, share in self.pieces)

    def examples(self, progress: Progress = None) -> Iterator[Example]:
        return chain.from_iterable(part.examples(share, progress) for part, share in self.pieces)

    def shards(self, n: int) -> list["Source"]:
        """At most `n` sources that together hold every example once."""
        if n <= 1 or any(share.of > 1 for _, share in self.pieces):
            return [self]
        shards: list[list[tuple[Origin, Share]]] = [[] for _ in range(n)]
        loads = [0] * n
        fair = self.size / n
        for part, whole in sorted(self.pieces, key=lambda piece: -piece[0].size):
            # Every reader of a stride unpacks the whole file, which pays only for a file too big for one.
            if part.seekable or part.size > 1.25 * fair:
                for number, shard in enumerate(shards):
                    shard.append((part, Share(number, n)))
            else:
                lightest = loads.index(min(loads))
                shards[lightest].append((part, whole))
                loads[lightest] += part.size
        return [replace(self, pieces=pieces) for pieces in shards if pieces]
