"""Examples from files, a chunk at a time, with faults named by their place in the file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bayeskeep import tags
from bayeskeep.datasets import Example
from bayeskeep.datasets.source import Progress
from bayeskeep.errors import BadExample, Invalid
from bayeskeep.features.inputs import CHUNK, Inputs, bulk
from bayeskeep.model.identity import erased_hash, marks_to_check
from bayeskeep.model.labels import check_labels, convert, label_text
from bayeskeep.spec import Label, Spec


class Examples(Protocol):
    """A `Source`, or part of one. It can be read again, and sent to another process."""

    @property
    def size(self) -> int: ...

    def examples(self, progress: Progress = None) -> Iterator[Example]: ...

    def shards(self, n: int) -> Sequence["Examples"]: ...


@dataclass(frozen=True)
class Subset:
    source: Examples
    wanted: NDArray[np.bool_]

    @property
    def size(self) -> int:
        return self.source.size

    def examples(self, progress: Progress = None) -> Iterator[Example]:
        return compress(self.source.examples(progress), self.wanted)

    def shards(self, n: int) -> Sequence["Subset"]:
        turns = self.wanted.cumsum() % n
        return [Subset(self.source, self.wanted & (turns == turn)) for turn in range(n)]


class Exclusions(NamedTuple):
    """What a model's history says about any file."""

    erased: frozenset[bytes] = frozenset()
    names: Mapping[Label, Label | None] = {}  # classes that were renamed, or dropped


@dataclass(frozen=True)
class Filtered:
    """The examples that were not erased, under their classes' present names."""

    source: Examples
    spec: Spec
    exclusions: Exclusions

    @property
    def size(self) -> int:
        return self.source.size

    def examples(self, progress: Progress = None) -> Iterator[Example]:
        return (example for example, _ in self._judged(progress) if example)

    def shards(self, n: int) -> Sequence["Filtered"]:
        return [replace(self, source=shard) for shard in self.source.shards(n)]

    def notes(self) -> list[str]:
        whys = Counter(why for _, why in self._judged(None) if why)
        return [f"{rows:,} {'row was' if rows == 1 else 'rows were'} {why}" for why, rows in whys.items()]

    def _judged(self, progress: Progress) -> Iterator[tuple[Example | None, str | None]]:
        erased, names = self.exclusions.erased, {label_text(k): v for k, v in self.exclusions.names.items()}
        for example in self.source.examples(progress):
            if erased and (
                (example.id is not None and erased_hash(example.id) in erased)
                or not erased.isdisjoint(marks_to_check(self.spec, example.input))
            ):
                yield None, "skipped, for having been erased"
                continue
            given = (
                [] if example.label is None or not names else [*map(label_text, tags.unpack(example.label))]
            )
            if names.keys().isdisjoint(given):
                yield example, None
            elif tags.is_packed(example.label):
                now = [label_text(new) for tag in given if (new := names.get(tag, tag)) is not None]
                yield example._replace(label=tags.pack(now)), "given the present names of the tags"
            elif (new := names[given[0]]) is None:
                yield None, f"skipped, since the class {given[0]!r} was dropped"
            else:
                yield example._replace(label=new), f"learned as {new!r}, as {given[0]!r} is now called"


@dataclass(frozen=True)
class InMemory:
    """Examples as the estimator has them: a list, an array or a sparse matrix."""

    inputs: Inputs
    labels: Sequence[Label]
    weights: Sequence[float] | None

    @property
    def size(self) -> int:
        return len(self.labels)

    def examples(self, progress: Progress = None) -> Iterator[Example]:
        for place, label in enumerate(self.labels):
            if weight := 1.0 if self.weights is None else self.weights[place]:
                input = self.inputs[place]
                if not isinstance(self.inputs, list):
                    row = (input.toarray() if hasattr(input, "toarray") else input).ravel().astype(float)
                    input = [None if value != value else value for value in row.tolist()]
                yield Example(input, label, None, f"inputs[{place}]", weight=weight)

    def shards(self, n: int) -> Sequence["InMemory"]:
        return [self]


class Lesson(NamedTuple):
    """Some examples as a model takes them."""

    chunk: Sequence[Example]
    inputs: Inputs
    labels: Sequence[Label]
    weights: Sequence[float] | None


def lessons_in(examples: Examples, known_labels: Sequence[Label], progress: Progress) -> Iterator[Lesson]:
    """Labels take the type of those in `known_labels`, or else of the first."""
    if isinstance(examples, InMemory) and not isinstance(examples.inputs, list):  # rows of a matrix stay one
        yield Lesson((), examples.inputs, examples.labels, examples.weights)
        return
    for chunk in chunks(examples.examples(progress)):
        labels, weights = labels_of(chunk, known_labels), [example.weight for example in chunk]
        known_labels = known_labels or labels
        yield Lesson(
            chunk, [example.input for example in chunk], labels, None if {*weights} == {1} else weights
        )


def split(source: Examples, test_size: float, seed: int | None) -> tuple[Subset, Subset]:
    """The rows that scikit-learn's `train_test_split` would train on, and those that it would hold out."""
    from sklearn.model_selection import train_test_split

    held_out = np.zeros(sum(1 for _ in source.examples()), bool)
    try:
        size = int(test_size) if test_size >= 1 and test_size % 1 == 0 else test_size
        held_out[train_test_split(np.arange(len(held_out)), test_size=size, random_state=seed)[1]] = True
    except ValueError:
        raise Invalid(f"a test size of {test_size:g} cannot divide {len(held_out):,} examples") from None
    return Subset(source, ~held_out), Subset(source, held_out)


def chunks(examples: Iterable[Example], most: int = CHUNK) -> Iterator[list[Example]]:
    """Long texts make short chunks, so that memory does not depend on the file."""
    chunk, size = [], 0
    for example in examples:
        chunk.append(example)
        size += bulk(example.input)
        if len(chunk) == most or size > 8_000_000:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def labels_of(chunk: Sequence[Example], classes: Sequence[Label]) -> list[Label]:
    """As the type of `classes`; with none, of the chunk's first label."""
    labels: list[Label] = []
    checked: dict[tuple[type, Label], Label] = {}  # by type too, since True equals 1
    for example in chunk:
        assert example.label is not None
        key = type(example.label), example.label
        if key not in checked:
            try:
                checked[key] = convert(example.label, classes or labels)
                check_labels([checked[key]], ())
            except Invalid as error:
                raise Invalid(f"{example.where}: {error}", error.code) from None
        labels.append(checked[key])
    return labels


@contextmanager
def placed(chunk: Sequence[Example]) -> Iterator[None]:
    try:
        yield
    except BadExample as error:
        if not chunk:
            raise
        raise Invalid(f"{chunk[error.index].where}: {error.fault}") from None
