"""Many byte strings as spans of one buffer, so that kernels can work on them without objects."""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bayeskeep.arrays.compiled import I64, U8, U32, Bytes, inline, kernel
from bayeskeep.arrays.intrinsics import load8, scramble, signed, store8

PADDING = 8  # kernels read and write eight bytes at a time, so every buffer has this much to spare
SEED = secrets.randbits(62)  # per process, so that nobody can prepare words that collide
_ODD = 0x2D358DCCAA6C78A5


class Strings(NamedTuple):
    """String `i` is `data[starts[i]:ends[i]]`. Spans may overlap: a word pair covers its two words."""

    data: U8
    starts: U32
    ends: U32

    @classmethod
    def of(cls, strings: Sequence[str]) -> Self:
        return cls.of_bytes([string.encode("utf-8", "replace") for string in strings])

    @classmethod
    def of_bytes(cls, strings: Sequence[bytes]) -> Self:
        data = np.frombuffer(b"".join([*strings, bytes(PADDING)]), np.uint8)
        return cls.end_to_end(data, np.fromiter(map(len, strings), np.uint32, len(strings)))

    @classmethod
    def end_to_end(cls, data: U8, lengths: U32) -> Self:
        ends = lengths.cumsum(dtype=np.uint32)
        return cls(data, ends - lengths, ends)

    @classmethod
    def join(cls, parts: Sequence["Strings"]) -> Self:
        packed = [part.packed() for part in parts]
        data = np.concatenate([*(part.data[:-PADDING] for part in packed), np.zeros(PADDING, np.uint8)])
        return cls.end_to_end(data, np.concatenate([part.lengths for part in packed]))

    @property
    def size(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> U32:
        return self.ends - self.starts

    def take(self, which: NDArray[Any] | slice) -> "Strings":
        return Strings(self.data, self.starts[which], self.ends[which])

    def packed(self) -> "Strings":
        """The same strings end to end, with nothing else of the buffer that they came from."""
        lengths = self.lengths
        out = Strings.end_to_end(np.empty(int(lengths.sum()) + PADDING, np.uint8), lengths)
        _place(*self, out.data, out.starts)
        return out

    def prefixed(self, prefixes: "Strings", which: I64) -> "Strings":
        """String `i` with `prefixes[which[i]]` before it."""
        before = prefixes.take(which)
        lengths = before.lengths + self.lengths
        out = Strings.end_to_end(np.empty(int(lengths.sum()) + PADDING, np.uint8), lengths)
        _join(*before, *self, out.data)
        return out

    def up_to(self, separator: int) -> "Strings":
        """Each string cut before its first `separator` byte."""
        ends = np.empty_like(self.ends)
        _cut(*self, separator, ends)
        return Strings(self.data, self.starts, ends)

    def texts(self) -> list[str]:
        data = self.data.data
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [str(data[start:end], "utf-8", "replace") for start, end in spans]


@inline
def key_of(data: Bytes, start: int, length: int, seed: int) -> int:
    """A non-zero key. Up to seven bytes it is the string itself; for longer ones, a negative hash."""
    if length < 8:
        return (load8(data, start) & ((1 << (8 * length)) - 1)) | ((length + 1) << 56)
    mixed = seed
    for offset in range(0, length - 8, 8):
        mixed = scramble(load8(data, start + offset) ^ mixed, seed ^ _ODD)
    mixed = scramble(load8(data, start + length - 8) ^ mixed, seed ^ _ODD)
    return (mixed << 24) | (length & 0xFFFFFF) | (-1 << 63)


@inline
def slot_of(key: int, seed: int, mask: int) -> int:
    return scramble(key ^ seed, _ODD) & mask


@inline
def same(key: int, left: Bytes, at: int, right: Bytes, start: int, length: int) -> bool:
    """Whether two strings that share `key` are equal."""
    if key > 0:
        return True
    difference = load8(left, at + length - 8) ^ load8(right, start + length - 8)
    for offset in range(0, length - 8, 8):
        difference |= load8(left, at + offset) ^ load8(right, start + offset)
    return difference == 0


@inline
def copy(source: Bytes, start: int, length: int, target: U8, at: int) -> None:
    """May overwrite up to seven bytes after the copy."""
    for offset in range(0, length, 8):
        store8(target, at + offset, load8(source, start + offset))


@kernel
def _place(data: Bytes, starts: U32, ends: U32, out: U8, places: U32) -> None:
    for i in range(len(starts)):
        copy(data, starts[i], signed(ends[i] - starts[i]), out, places[i])


@kernel
def _join(first: Bytes, froms: U32, tos: U32, second: Bytes, starts: U32, ends: U32, out: U8) -> None:
    at = 0
    for i in range(len(starts)):
        head, tail = signed(tos[i] - froms[i]), signed(ends[i] - starts[i])
        copy(first, froms[i], head, out, at)
        copy(second, starts[i], tail, out, at + head)
        at += head + tail


@kernel
def _cut(data: Bytes, starts: U32, ends: U32, separator: int, out: U32) -> None:
    for i in range(len(starts)):
        at = signed(starts[i])
        while at < ends[i] and data[at] != separator:
            at += 1
        out[i] = at
