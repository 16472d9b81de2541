"""Examples from files, a chunk at a time, with faults named by their place in the file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bayeskeep.datasets import Example
from bayeskeep.datasets.source import Progress
from bayeskeep.errors import BadExample, Invalid
from bayeskeep.features.inputs import CHUNK, bulk
from bayeskeep.model.identity import erased_hash, input_hashes
from bayeskeep.model.labels import check_labels, convert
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


@dataclass(frozen=True)
class Unerased:
    """The examples whose inputs were not erased."""

    source: Examples
    spec: Spec
    erased: frozenset[bytes]

    @property
    def size(self) -> int:
        return self.source.size

    def examples(self, progress: Progress = None) -> Iterator[Example]:
        for chunk in chunks(self.source.examples(progress)):
            contents = input_hashes(self.spec, [example.input for example in chunk])
            yield from compress(chunk, (erased_hash(content) not in self.erased for content in contents))

    def shards(self, n: int) -> Sequence["Unerased"]:
        return [replace(self, source=shard) for shard in self.source.shards(n)]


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
        raise Invalid(f"{chunk[error.index].where}: {error.fault}") from None
