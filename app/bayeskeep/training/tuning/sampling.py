"""Seeded, uniform samples of bounded size, whatever the order of the file.

Examples that have the same text are sampled together, since one would give away the others' labels.
"""

import heapq
import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from statistics import mean
from typing import Any

from bayeskeep.datasets import Example
from bayeskeep.features.inputs import bulk

FEWEST = 30  # examples: with fewer, a search would follow noise
CHARACTERS = 3_000_000
_MEMBERS = 200  # a text with more different rows is not worth taking out
_PROSE_WORDS = 3.5  # on average. Shorter texts are names, such as payees, which new inputs repeat
_CATEGORY = 10  # names that are repeated so often on average are the values of a category

Key = Callable[[Any], str]  # of an input. Examples with one key are one group; with "", each is its own


@dataclass(slots=True)
class Member:
    example: Example
    place: int  # of its first copy, among all the examples
    copies: int = 1


Group = list[Member]


def groups(examples: Iterable[Example], key: Key, most: int, characters: int = CHARACTERS) -> list[Group]:
    """The groups with the lowest hashes, lowest first. So a smaller sample is the start of a larger one."""
    heap: list[int] = []
    found: dict[int, dict[Any, Member]] = {}
    size, bar, chance = 0, -(2**64), random.Random(0)
    for place, example in enumerate(examples):
        text = key(example.input).encode("utf-8", "replace")
        rank = -(int.from_bytes(blake2b(text, digest_size=8).digest()) if text else chance.getrandbits(64))
        if rank <= bar or not example.weight:
            continue
        if rank not in found:
            heapq.heappush(heap, rank)
        group = found.setdefault(rank, {})
        same = (repr(example.input), example.label, example.weight) if text else None
        if same in group:
            group[same].copies += 1
        elif len(group) <= _MEMBERS:
            group[same] = Member(Example(*example[:4], weight=example.weight), place)
            size += bulk(example.input)
        while len(heap) > most or (size > characters and len(heap) > 200):
            bar = heapq.heappop(heap)
            size -= sum(bulk(member.example.input) for member in found.pop(bar).values())
    return [[*found[rank].values()] for rank in sorted(found, reverse=True) if len(found[rank]) <= _MEMBERS]


def in_order(examples: Iterable[Example], most: int, characters: int) -> list[Example]:
    """Single examples, in the order in which they came."""
    members = (member for (member,) in groups(examples, by_nothing, most, characters))
    return [member.example for member in sorted(members, key=lambda member: member.place)]


def firsts(sample: Iterable[Group]) -> list[Example]:
    return [group[0].example for group in sample]


def by_nothing(input: Any) -> str:
    return ""


def by_text(text: Any) -> str:
    """In any case and spacing. A long text is known by its two ends."""
    text = str(text)
    return " ".join((text if len(text) <= 1000 else text[:500] + text[-500:]).lower().split())


def key_for(rows: Sequence[Mapping[str, Any]], texts: Sequence[str]) -> tuple[Key, bool]:
    """How to group a table's rows, and whether that is by names which new rows will repeat."""
    for name in sorted(texts, key=lambda name: -sum(len(str(row.get(name) or "")) for row in rows))[:1]:
        given = [by_text(row[name]) for row in rows if row.get(name)]
        distinct = len(set(given))
        if given and (is_prose(given) or (distinct >= FEWEST and len(given) < _CATEGORY * distinct)):
            return _by_column(name), not is_prose(given)
    return (by_nothing if has_few_combinations(rows) else repr), False


def _by_column(name: str) -> Key:
    def key(row: Any) -> str:
        if not isinstance(row, dict):
            return by_text(row)
        cell = row.get(name) or next((row[each] for each in row if by_text(each) == by_text(name)), None)
        return by_text(cell) if cell else repr(row)

    return key


def is_prose(texts: Sequence[str]) -> bool:
    return mean(max(len(text.split()), _unspaced_words(text)) for text in texts[:1000]) >= _PROSE_WORDS


def _unspaced_words(text: str) -> float:
    return len(text.encode("utf-8", "replace")) / 12


def has_few_combinations(rows: Sequence[Mapping[str, Any]]) -> bool:
    """Then a row that repeats another is a new observation, and no copy."""
    names = set().union(*rows)
    return math.prod(len({str(row.get(name)) for row in rows}) for name in names) <= len(rows)
