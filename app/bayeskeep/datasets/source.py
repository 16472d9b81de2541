"""What every format is read into: a stream of examples that can be replayed and divided."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from bayeskeep.spec import Column, Spec

InputType = Literal["text", "mail", "numbers", "table"]
Input = str | bytes | list[float | None] | dict[str, str | float | None]
Label = str | int | bool
Progress = Callable[[int], object] | None
T = TypeVar("T")


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about their files. Whatever is None is worked out."""

    input: InputType | None = None
    text_column: str | Sequence[str] | None = None
    label_column: str | None = None
    id_column: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    sheet: str | None = None
    category_columns: Sequence[str] = ()
    ignore_columns: Sequence[str] = ()
    quote: Literal["double", "single", "none"] | None = None
    skip_unlabelled: bool | None = None
    label_separator: str | None = None
    # These come from the command and the model, not from flags.
    labelled: bool = True
    multilabel: bool | None = None  # by default, if some row has several labels
    known_columns: Mapping[str, bool] | None = None  # a trained model's columns: is each numeric?
    main_column: str | None = None  # the one of them that takes a bare text
    earlier_columns: Sequence[str] = ()  # those of a table model that is being retrained
    # As a named kind reads: a file with a text is that text alone, and an amount or a date is a category.
    plain: bool = False

    @property
    def text_columns(self) -> Sequence[str]:
        return [self.text_column] if isinstance(self.text_column, str) else self.text_column or ()

    def for_bare_texts(self) -> "ReadOptions":
        return replace(self, input="text", known_columns=None, main_column=None)


@dataclass(frozen=True)
class Hints:
    """What the files and the flags say of a table's columns, which its cells alone would not."""

    columns: Mapping[str, Column] = field(default_factory=dict)
    main_column: str | None = None
    trimmed: bool = True  # as the cells of a file are

    @classmethod
    def of(cls, spec: Spec) -> "Hints":
        """For the examples that a model has kept."""
        columns = {
            name: Column(type=each.type, unit=each.unit, day_first=each.day_first)
            for name, each in spec.columns.items()
            if each.unit or each.type == "text"
        }
        return cls(columns, spec.main_column, spec.cells != "exact")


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

    @property
    def size(self) -> int:
        """The bytes that `examples` reports to `progress`."""
        return sum(part.size // share.of if part.seekable else part.size for part, share in self.pieces)

    def examples(self, progress: Progress = None) -> Iterator[Example]:
        for part, share in self.pieces:
            yield from part.examples(share, progress)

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
