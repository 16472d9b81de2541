"""A hash table from strings to row numbers, which only grows."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bayeskeep.arrays.compiled import I64, U8, U32, Bytes, inline, kernel
from bayeskeep.arrays.intrinsics import prefetch, signed
from bayeskeep.arrays.strings import PADDING, SEED, Strings, copy, key_of, same, slot_of

Array = TypeVar("Array", bound=NDArray[Any])

AHEAD = 12  # lookups in flight: enough to hide main memory's latency behind the others' work
_ROW = 0xFFFFFFFF


def grown(array: Array, needed: int) -> Array:
    """The array, or a longer copy padded with zeros."""
    if needed <= len(array):
        return array
    larger = np.zeros((max(needed, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger  # type: ignore[return-value]


class Vocabulary:
    """Open addressing. A slot is two words: the string's key; then its offset and its row."""

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros(2 * 16, np.int64)
        self._data = np.zeros(PADDING, np.uint8)
        self._offsets = np.zeros(1, np.uint32)

    @property
    def strings(self) -> Strings:
        return Strings(self._data, self._offsets[: self.size], self._offsets[1 : self.size + 1])

    @property
    def bytes_used(self) -> int:
        return int(self._offsets[self.size])

    @property
    def memory(self) -> int:
        return self._slots.nbytes + self._data.nbytes + self._offsets.nbytes

    def find(self, strings: Strings) -> I64:
        """Each string's row, or -1."""
        rows = np.empty(len(strings.starts), np.int64)
        _find(*strings, SEED, self._slots, self._data, rows)
        return rows

    def intern(self, strings: Strings) -> I64:
        """Each string's row, after adding those that are new."""
        rows = np.empty(len(strings.starts), np.int64)
        missing, missing_bytes = _find(*strings, SEED, self._slots, self._data, rows)
        if missing:
            self._reserve(self.size + missing, self.bytes_used + missing_bytes)
            self.size = _insert(*strings, SEED, self._slots, self._data, self._offsets, self.size, rows)
        return rows

    def _reserve(self, rows: int, size: int) -> None:
        self._data = grown(self._data, size + PADDING)
        self._offsets = grown(self._offsets, rows + 1)
        if 4 * rows > len(self._slots):  # at most half full, so that probes stay short
            slots = np.zeros(1 << (4 * rows).bit_length(), np.int64)
            _rehash(self._slots, SEED, slots)
            self._slots = slots


@inline
def _probe(key: int, data: Bytes, start: int, length: int, seed: int, slots: I64, stored: U8) -> int:
    """Where the string is in `slots`, or the free place where it belongs."""
    mask = len(slots) - 2
    at = slot_of(key, seed, mask)
    while slots[at] != 0:
        if slots[at] == key and same(key, stored, slots[at + 1] >> 32, data, start, length):
            break
        at = (at + 2) & mask
    return at


@kernel
def _find(
    data: Bytes, starts: U32, ends: U32, seed: int, slots: I64, stored: U8, rows: I64
) -> tuple[int, int]:
    # Three steps, each AHEAD strings behind the last: fetch the slot, fetch its string, compare.
    # Until its last step, a string's place in `rows` holds its key.
    count, mask = len(starts), len(slots) - 2
    missing = missing_bytes = 0
    for step in range(count + 2 * AHEAD):
        if step < count:
            rows[step] = key_of(data, starts[step], signed(ends[step] - starts[step]), seed)
            prefetch(slots, slot_of(rows[step], seed, mask))
        i = step - AHEAD
        if 0 <= i < count:
            prefetch(stored, (slots[slot_of(rows[i], seed, mask) + 1] >> 32) & (rows[i] >> 63))
        i -= AHEAD
        if i >= 0:
            length = signed(ends[i] - starts[i])
            at = _probe(rows[i], data, starts[i], length, seed, slots, stored)
            absent = slots[at] == 0
            rows[i] = (slots[at + 1] & _ROW) - absent
            missing += absent
            missing_bytes += absent * length
    return missing, missing_bytes


@kernel
def _insert(
    data: Bytes, starts: U32, ends: U32, seed: int, slots: I64, stored: U8, offsets: U32, size: int, rows: I64
) -> int:
    for i in range(len(starts)):
        if i + AHEAD < len(starts) and rows[i + AHEAD] < 0:
            later = key_of(data, starts[i + AHEAD], signed(ends[i + AHEAD] - starts[i + AHEAD]), seed)
            prefetch(slots, slot_of(later, seed, len(slots) - 2))
        if rows[i] >= 0:
            continue
        start, length = signed(starts[i]), signed(ends[i] - starts[i])
        key = key_of(data, start, length, seed)
        at = _probe(key, data, start, length, seed, slots, stored)
        if slots[at] == 0:
            offset = signed(offsets[size])
            copy(data, start, length, stored, offset)
            slots[at], slots[at + 1] = key, (offset << 32) | size
            size += 1
            offsets[size] = offset + length
        rows[i] = slots[at + 1] & _ROW
    return size


@kernel
def _rehash(old: I64, seed: int, slots: I64) -> None:
    mask = len(slots) - 2
    for source in range(0, len(old), 2):
        if old[source] != 0:
            at = slot_of(old[source], seed, mask)
            while slots[at] != 0:
                at = (at + 2) & mask
            slots[at], slots[at + 1] = old[source], old[source + 1]
