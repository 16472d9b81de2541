"""Examples as bags of features: what every vectorizer makes and every kind counts or scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import F64, I64, U32, Bytes, kernel
from bayeskeep.arrays.intrinsics import signed
from bayeskeep.arrays.strings import SEED, Strings, key_of, same, slot_of

FIELD = "\x1f"  # in a table's features, this parts the column's name from the value
_EACH_ONE = np.empty(0)


class Bags(NamedTuple):
    """Example `e` holds the features `bounds[e]:bounds[e + 1]`, each once and with a value."""

    features: Strings
    values: F64
    bounds: I64

    @property
    def size(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> I64:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def owners(self) -> I64:
        """For each feature, its example."""
        return np.arange(self.size).repeat(self.lengths)

    def take(self, examples: I64) -> "Bags":
        starts = self.bounds[examples]
        lengths = self.bounds[examples + 1] - starts
        bounds = bounds_of(lengths)
        which = (starts - bounds[:-1]).repeat(lengths) + np.arange(bounds[-1])
        return Bags(self.features.take(which), self.values[which], bounds)

    def run(self, start: int, end: int) -> "Bags":
        """The examples from `start` up to `end`, with no copying."""
        bounds = self.bounds[start : end + 1]
        which = slice(bounds[0], bounds[-1])
        return Bags(self.features.take(which), self.values[which], bounds - which.start)

    @staticmethod
    def side_by_side(parts: Sequence["Bags"]) -> "Bags":
        """One bag per example from several; a feature that the parts share is then in it twice."""
        if len(parts) == 1:
            return parts[0]
        order = np.concatenate([part.owners for part in parts]).argsort(kind="stable")
        features = Strings.join([part.features for part in parts]).take(order)
        values = np.concatenate([part.values for part in parts])[order]
        return Bags(features, values, np.sum([part.bounds for part in parts], axis=0))


def bounds_of(lengths: I64 | Sequence[int]) -> I64:
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def collect(tokens: Strings, bounds: I64, worths: F64 = _EACH_ONE, once: bool = False) -> Bags:
    """Add up the worth of each example's tokens, or take each `once`. Their order is kept."""
    size = len(tokens.starts)
    starts, ends, values = np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size)
    out = np.empty(len(bounds), np.int64)
    scratch = np.empty(4 * size + 2, np.uint32), np.empty(size, np.int64)
    used = _collect(*tokens, bounds, worths, once, SEED, *scratch, starts, ends, values, out)
    return Bags(Strings(tokens.data, starts[:used], ends[:used]), values[:used], out)


@kernel
def _collect(
    data: Bytes, starts: U32, ends: U32, bounds: I64, worths: F64, once: bool,
    seed: int, slots: U32, keys: I64,
    out_starts: U32, out_ends: U32, values: F64, out_bounds: I64,
) -> int:  # fmt: skip
    used = out_bounds[0] = 0
    for example in range(len(bounds) - 1):
        mask = 1
        while mask < 2 * (bounds[example + 1] - bounds[example]):
            mask = 2 * mask + 1
        for slot in range(mask + 1):
            slots[slot] = 0
        for i in range(bounds[example], bounds[example + 1]):
            start, length = signed(starts[i]), signed(ends[i] - starts[i])
            key, worth = key_of(data, start, length, seed), worths[i] if len(worths) else 1.0
            slot = slot_of(key, seed, mask)
            while True:
                seen = signed(slots[slot]) - 1
                if seen < 0:
                    keys[used], out_starts[used], out_ends[used], values[used] = key, start, ends[i], worth
                    used += 1
                    slots[slot] = used
                    break
                if keys[seen] == key and same(key, data, out_starts[seen], data, start, length):
                    values[seen] += 0.0 if once else worth
                    break
                slot = (slot + 1) & mask
        out_bounds[example + 1] = used
    return used
