"""Seeded, uniform samples of bounded size, whatever the order of the file."""

import heapq
import random
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b

from bayeskeep.datasets import Example
from bayeskeep.features.inputs import bulk

_CHARACTERS = 3_000_000
_CELLS = 600_000


def distinct_texts(
    examples: Iterable[Example], most: int = 16_000, characters: int = _CHARACTERS
) -> tuple[list[Example], list[int]]:
    """The examples with the lowest hashes, lowest first, and how many copies of each there are."""
    heap: list[tuple[int, Example]] = []
    copies: Counter[int] = Counter()
    size, bar = 0, -(2**64)
    for example in examples:
        content = f"{example.label}\0{example.input!s}".encode("utf-8", "replace")
        key = -int.from_bytes(blake2b(content, digest_size=8).digest())
        if key <= bar:
            continue
        copies[key] += 1
        if copies[key] == 1:
            heapq.heappush(heap, (key, example))
            size += len(str(example.input))
        while len(heap) > most or (size > characters and len(heap) > 200):
            bar, dropped = heapq.heappop(heap)
            size -= len(str(dropped.input))
            del copies[bar]
    heap.sort(reverse=True)
    return [example for _, example in heap], [copies[key] for key, _ in heap]


def within_characters(sample: list[Example]) -> list[Example]:
    """As many rows as hold a bounded amount of text. A reservoir that never filled is in the file's order."""
    size = sum(bulk(example.input) for example in sample)
    if size <= 2 * _CHARACTERS:
        return sample
    return random.Random(0).sample(sample, min(max(len(sample) * 2 * _CHARACTERS // size, 200), len(sample)))


def reservoir(examples: Iterable[Example], width: int) -> list[Example]:
    most, chance = min(40_000, max(_CELLS // max(width, 1), 200)), random.Random(0)
    kept: list[Example] = []
    for seen, example in enumerate(examples):
        if seen < most:
            kept.append(example)
        elif (place := chance.randrange(seen + 1)) < most:
            kept[place] = example
    return kept
