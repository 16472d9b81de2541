"""The sparse table of counts: a row per feature, holding a cell for each class that has seen it."""

from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.bags import FIELD
from bayeskeep.arrays.compiled import F64, I64, U16, U32, F64x2, I64x2, U32x2, inline, kernel
from bayeskeep.arrays.intrinsics import prefetch, signed
from bayeskeep.arrays.strings import Strings
from bayeskeep.arrays.vocabulary import AHEAD, Vocabulary, grown
from bayeskeep.bayes.tally import UNIT

START, SIZE, FIELD_OF = range(3)  # a row's head
HEAD = 3


class Touched(NamedTuple):
    """What an addition changed, so that a kind can refresh just that."""

    rows: I64  # of the features
    slots: U16  # and for each cell: its class, its count before, and what was added
    before: I64
    amounts: I64


class Cells:
    """A row's cells lie together in one pool, sorted by class, and move to its end when they need room.

    Classes are slots here, not labels. With `fielded`, features are named `column FIELD value`, and
    totals are kept for each column; otherwise there is one field.
    """

    def __init__(self, fielded: bool) -> None:
        self.vocabulary = Vocabulary()
        self.fields = Vocabulary() if fielded else None
        self.heads = np.zeros((0, HEAD), np.uint32)
        self.slots = np.zeros(0, np.uint16)
        self.counts = np.zeros(0, np.int64)
        self.used = 0  # of the pool, holes included
        self.filled = 0  # cells with a count
        self.partial = False  # an excerpt: its totals cannot be worked out from its rows
        self.sizes = np.zeros(1, np.int64)  # features with a count, in each field
        # By slot and field. A total may pass 63 bits, so whole counts and fractions are kept apart.
        self._whole, self._parts = np.zeros((0, 1), np.int64), np.zeros((0, 1), np.int64)

    @property
    def features(self) -> int:
        return int(self.sizes.sum())

    @property
    def wasteful(self) -> bool:
        """Whether most of the memory is rows that were unlearned or holes that rows left."""
        return not self.partial and (
            self.vocabulary.size > 1.5 * self.features + 10_000 or self.used > 6 * self.filled + 100_000
        )

    @property
    def stored_bytes(self) -> int:
        """About the size of these counts in a model file."""
        return self.vocabulary.bytes_used + 4 * self.features + 14 * self.filled

    @property
    def memory(self) -> int:
        """About how many bytes it takes, with a kind's weights."""
        return 18 * len(self.counts) + 20 * len(self.heads) + self.vocabulary.memory + 4 * self._whole.nbytes

    def totals(self) -> F64x2:
        """The sum of the counts, by field and slot."""
        return (self._whole + self._parts / UNIT).T

    def units_in(self, slot: int) -> int:
        return (int(self._whole[slot].sum()) << 32) + int(self._parts[slot].sum())

    def field_names(self) -> list[str]:
        return self.fields.strings.texts() if self.fields else [""]

    def widen(self, slots: int) -> None:
        if extra := slots - len(self._whole):
            self._whole, self._parts = (
                np.pad(part, ((0, extra), (0, 0))) for part in (self._whole, self._parts)
            )

    def add(self, features: Strings, which: U32, slots: U16, amounts: I64) -> Touched:
        """Add `amounts[i]` to the cell of `features[which[i]]` and `slots[i]`. None may go below zero."""
        known = self.vocabulary.size
        rows = self.vocabulary.intern(features)
        self.heads = grown(self.heads, self.vocabulary.size)
        if self.fields is not None and self.vocabulary.size > known:
            self._assign_fields(self.fields, slice(known, self.vocabulary.size))
        before = np.empty(len(amounts), np.int64)
        done = 0
        while True:
            table = self.heads, self.slots, self.counts, self.sizes, self._whole, self._parts
            done, self.used, self.filled = _add(
                rows, which, slots, amounts, done, self.used, self.filled, *table, before
            )
            if done == len(amounts):
                return Touched(rows, slots, before, amounts)
            room = (self.used or len(amounts) * 5 // 4) + 2 * len(self._whole) + 1024
            self.slots, self.counts = grown(self.slots, room), grown(self.counts, room)

    def excerpt(self, features: Strings) -> "Cells":
        """A table with all the totals of this one, and only the rows of these features."""
        other = Cells(self.fields is not None)
        other.widen(len(self._whole))
        if self.fields is not None and other.fields is not None:
            other.fields.intern(self.fields.strings)
        other.sizes, other._whole, other._parts = self.sizes.copy(), self._whole.copy(), self._parts.copy()
        other.partial = True
        other.borrow(self, features)
        return other

    def borrow(self, whole: "Cells", features: Strings) -> Touched | None:
        """For an excerpt: copy any rows of these features that it lacks. Its totals have them already."""
        rows = whole.vocabulary.find(features)
        rows = rows[(rows >= 0) & (self.vocabulary.find(features) < 0)]
        if not len(rows):
            return None
        rows, totals = np.unique(rows), (self.sizes.copy(), self._whole.copy(), self._parts.copy())
        touched = self.add(whole.vocabulary.strings.take(rows), *whole.listed(rows))
        self.sizes, self._whole, self._parts = totals
        return touched

    def count_of(self, rows: I64, slots: U16) -> I64:
        """The units in each of these cells. A row may be -1."""
        out = np.empty(len(rows), np.int64)
        _count_of(rows, slots, self.heads, self.slots, self.counts, out)
        return out

    def dense(self, rows: I64) -> F64x2:
        """These rows' counts in every slot. A row may be -1."""
        out = np.zeros((len(rows), len(self._whole)))
        _dense(rows, self.heads, self.slots, self.counts, out)
        return out

    def row_totals(self, rows: I64) -> F64:
        out = np.empty(len(rows))
        _row_totals(rows, self.heads, self.counts, out)
        return out

    def live_rows(self) -> I64:
        return np.flatnonzero(self.heads[: self.vocabulary.size, SIZE])

    def listed(self, rows: I64) -> tuple[U32, U16, I64]:
        """Every cell of these rows: the row's index among them, the slot and the units."""
        size = int(self.heads[rows, SIZE].sum())
        out = np.empty(size, np.uint32), np.empty(size, np.uint16), np.empty(size, np.int64)
        _list(rows, self.heads, self.slots, self.counts, *out)
        return out

    def _assign_fields(self, fields: Vocabulary, new: slice) -> None:
        self.heads[new, FIELD_OF] = fields.intern(self.vocabulary.strings.take(new).up_to(ord(FIELD)))
        if (extra := fields.size - len(self.sizes)) > 0:
            self.sizes = np.pad(self.sizes, (0, extra))
            self._whole, self._parts = (
                np.pad(part, ((0, 0), (0, extra))) for part in (self._whole, self._parts)
            )


@inline
def span(heads: U32x2, row: int) -> tuple[int, int]:
    """Where a row's cells start and end in the pool."""
    start = signed(heads[row, START])
    return start, start + signed(heads[row, SIZE])


@inline
def row_total(heads: U32x2, counts: I64, row: int) -> int:
    start, end = span(heads, row)
    total = 0
    for cell in range(start, end):
        total += counts[cell]
    return total


@inline
def _place_of(slots: U16, start: int, end: int, slot: int) -> int:
    """The first cell whose slot is not below `slot`."""
    if start + slot < end and slots[start + slot] == slot:  # common words are in every class
        return start + slot
    size = end - start
    while size > 1:
        half = size >> 1
        start += half * (slots[start + half - 1] < slot)
        size -= half
    return start + (size == 1 and slots[start] < slot)


@kernel
def _add(
    rows: I64, which: U32, new_slots: U16, amounts: I64, done: int, used: int, filled: int,
    heads: U32x2, slots: U16, counts: I64, sizes: I64, whole: I64x2, parts: I64x2, before: I64,
) -> tuple[int, int, int]:  # fmt: skip
    """Stops early when the pool is full. A row has room up to the next power of two of its size."""
    for i in range(done, len(amounts)):
        if i + 2 * AHEAD < len(amounts):
            prefetch(heads, HEAD * rows[which[i + 2 * AHEAD]])
            prefetch(slots, heads[rows[which[i + AHEAD]], START])
            prefetch(counts, heads[rows[which[i + AHEAD]], START])
        row, slot, amount = rows[which[i]], signed(new_slots[i]), amounts[i]
        start, end = span(heads, row)
        size, field, place = end - start, heads[row, FIELD_OF], _place_of(slots, start, end, slot)
        if place < end and slots[place] == slot:
            before[i] = counts[place]
            counts[place] += amount
            if counts[place] == 0:
                for cell in range(place, end - 1):
                    slots[cell], counts[cell] = slots[cell + 1], counts[cell + 1]
                heads[row, SIZE] = size - 1
                sizes[field] -= size == 1
                filled -= 1
        elif amount == 0:
            before[i] = 0
        else:
            if size & (size - 1) == 0:
                if used + max(2 * size, 1) > len(slots):
                    return i, used, filled
                if not (size and end == used):  # the last row grows where it is, so loading leaves no holes
                    for cell in range(size):
                        slots[used + cell], counts[used + cell] = slots[start + cell], counts[start + cell]
                    start, place, end = used, place - start + used, used + size
                    heads[row, START] = start
                used = start + max(2 * size, 1)
            for cell in range(end, place, -1):
                slots[cell], counts[cell] = slots[cell - 1], counts[cell - 1]
            before[i], slots[place], counts[place] = 0, slot, amount
            heads[row, SIZE] = size + 1
            sizes[field] += size == 0
            filled += 1
        part = parts[slot, field] + (amount & 0xFFFFFFFF)
        whole[slot, field] += (amount >> 32) + (part >> 32)
        parts[slot, field] = part & 0xFFFFFFFF
    return len(amounts), used, filled


@kernel
def _count_of(rows: I64, wanted: U16, heads: U32x2, slots: U16, counts: I64, out: I64) -> None:
    for i in range(len(rows)):
        out[i] = 0
        if rows[i] >= 0:
            start, end = span(heads, rows[i])
            place = _place_of(slots, start, end, signed(wanted[i]))
            if place < end and slots[place] == wanted[i]:
                out[i] = counts[place]


@kernel
def _dense(rows: I64, heads: U32x2, slots: U16, counts: I64, out: F64x2) -> None:
    for i in range(len(rows)):
        if rows[i] >= 0:
            start, end = span(heads, rows[i])
            for cell in range(start, end):
                out[i, slots[cell]] = counts[cell] / UNIT


@kernel
def _row_totals(rows: I64, heads: U32x2, counts: I64, out: F64) -> None:
    for i in range(len(rows)):
        out[i] = row_total(heads, counts, rows[i]) / UNIT if rows[i] >= 0 else 0.0


@kernel
def _list(rows: I64, heads: U32x2, slots: U16, counts: I64, which: U32, out_slots: U16, amounts: I64) -> None:
    at = 0
    for i in range(len(rows)):
        start, end = span(heads, rows[i])
        for cell in range(start, end):
            which[at], out_slots[at], amounts[at] = i, slots[cell], counts[cell]
            at += 1
