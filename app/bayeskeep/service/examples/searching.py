"""Finding the examples whose inputs contain some words, or parts of words.

The first search of a model reads its whole ledger, and keeps the text in memory, packed, under the registry's
budget. Later searches read only the rows that are new. Nothing of it is stored, so erasing need not find it.
"""

import re
import threading
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bayeskeep import budget
from bayeskeep.arrays.compiled import I64
from bayeskeep.features import mail
from bayeskeep.model.entries import Entry
from bayeskeep.service.registry.live import Live
from bayeskeep.service.registry.registry import Registry
from bayeskeep.store.ledger import Ledger
from bayeskeep.zstd import zstd

_AT_ONCE = 200  # rows that are read in one go
_SEGMENT = 1 << 20  # bytes of text
_ACCENTS = re.compile("[\u0300-\u036f]")
_ADDRESSES = re.compile(rb"^(?:from|to|cc|reply-to):(.*)", re.I | re.M)


class _Segment(NamedTuple):
    keys: I64
    ends: I64  # of each input's text
    text: bytes  # packed

    def matching(self, words: list[bytes]) -> Iterator[int]:
        text, start = zstd.decompress(self.text), 0
        while (found := text.find(words[0], start)) >= 0:
            place = int(self.ends.searchsorted(found, "right"))
            start = int(self.ends[place])
            own = text[self.ends[place - 1] if place else 0 : start] if words[1:] else b""
            if all(word in own for word in words[1:]):
                yield int(self.keys[place])


class _Index:
    def __init__(self) -> None:
        self.lock, self.through = threading.Lock(), 0  # the last serial that it has
        self.segments: list[_Segment] = []


def keys_with(registry: Registry, live: Live, query: str) -> I64:
    """The keys of the ledger's rows whose inputs contain every word, the oldest first.

    With no words, those of all that have an input. A row may have been deleted since.
    """
    words = sorted(_folded(query).split(), key=len, reverse=True)
    found = [np.empty(0, np.int64)]
    for segment in _segments(registry, live):
        budget.check()
        found.append(np.fromiter(segment.matching(words), np.int64) if words else segment.keys)
    return np.sort(np.concatenate(found))


def _segments(registry: Registry, live: Live) -> list[_Segment]:
    name, last = live.head.name, live.head.ledger.last_serial
    key = name, "search", live.head.journal.origin
    with registry.lock(f"{name}?"):
        if (index := registry.memory.get(key)) is None:
            registry.memory.put(key, index := _Index(), 0, name)
    with index.lock:
        if index.through < last:
            segments, after = [*index.segments], index.through
            if segments and segments[-1].ends[-1] < _SEGMENT // 16:  # so that lessons leave no crumbs
                small = segments.pop()
                texts, keys = zstd.decompress(small.text), small.keys.tolist()
                pending = [texts[a:b] for a, b in zip([0, *small.ends], small.ends, strict=False)]
            else:
                pending, keys = [], []
            size = 0
            for entry in _rows(registry, Ledger(name), after, last):
                pending.append(_folded(_text_of(entry.input)) + b"\n")
                keys.append(entry.key)
                if (size := size + len(pending[-1])) > _SEGMENT:
                    segments.append(_packed(keys, pending))
                    pending, keys, size = [], [], 0
            index.segments, index.through = [*segments, *([_packed(keys, pending)] if keys else [])], last
            registry.memory.put(key, index, sum(len(s.text) + 16 * len(s.keys) for s in index.segments), name)
        return index.segments  # type: ignore[no-any-return]


def _rows(registry: Registry, ledger: Ledger, after: int, last: int) -> Iterator[Entry]:
    while True:
        budget.check()
        with registry.store.read() as tx:
            first = ledger.first_serial(tx, after + 1)
            if first is None or first > last:
                return
            after = min(first + _AT_ONCE - 1, last)
            found = ledger.at(tx, range(first, after + 1), [])
        yield from (entry for entry in found.values() if entry.input is not None)


def _packed(keys: list[int], texts: list[bytes]) -> _Segment:
    return _Segment(
        np.array(keys, np.int64), np.cumsum([*map(len, texts)]), zstd.compress(b"".join(texts), 1)
    )


def _folded(text: str) -> bytes:
    """Whoever looks for a person may not know which accents the name was written with."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return " ".join(unicodedata.normalize("NFC", bare).split()).encode("utf-8", "replace")


def _text_of(input: Any) -> str:
    if isinstance(input, bytes):
        message, header = mail.read(input), re.split(rb"\r?\n\r?\n", input[:65_536], maxsplit=1)[0]
        addresses = b" ".join(_ADDRESSES.findall(header)).decode("utf-8", "replace")
        return f"{addresses} {message.subject} {message.text}"
    if isinstance(input, dict | list):
        cells = input.values() if isinstance(input, dict) else input
        return " ".join(str(cell) for cell in cells if cell is not None)
    return str(input)
