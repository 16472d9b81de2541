"""The outline of a JSON text, found without making any of its values. Whether it is valid is not checked."""

from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import I64, Bytes, kernel

_QUOTE, _BACKSLASH, _COMMA = b'"\\,'
_OPEN, _CLOSE = b"[]"  # and `{` and `}`, which differ from them in one bit
_BRACE_BIT = 0x20


class Outline(NamedTuple):
    """Of one list or object."""

    members: int
    values: int  # at every depth, itself included; an empty list or object counts twice
    strings: int
    containers: int
    cuts: list[int]  # the places of its opening bracket, of some of its commas, and of its closing bracket

    @property
    def memory(self) -> int:
        """About how many bytes it takes as Python objects."""
        return (
            2 * (self.cuts[-1] - self.cuts[0]) + 40 * self.values + 32 * self.strings + 160 * self.containers
        )


def outline(text: bytes, start: int, end: int, piece: int) -> Outline:
    """Of the list or object that opens at `start`. If it does not close, the last cut is `end`.

    Between two cuts there are at most `piece` bytes, or else just one member.
    """
    cuts, counts = np.empty(2 * ((end - start) // piece) + 4, np.int64), np.zeros(4, np.int64)
    used = _scan(np.frombuffer(text, np.uint8), start, end, piece, cuts, counts)
    members, values, strings, containers = counts.tolist()
    return Outline(members, values, strings, containers, cuts[:used].tolist())


@kernel
def _scan(data: Bytes, start: int, end: int, piece: int, cuts: I64, counts: I64) -> int:
    members = commas = strings = 0
    cuts[0] = last = start
    used = depth = containers = 1
    at = start + 1
    while True:
        byte = data[at] if at < end else 0
        if byte == _QUOTE:
            strings += 1
            at += 1
            while at < end and data[at] != _QUOTE:
                at += 2 if data[at] == _BACKSLASH else 1
        elif byte == _COMMA:
            commas += 1
        elif byte & ~_BRACE_BIT == _OPEN:
            depth, containers = depth + 1, containers + 1
        elif byte & ~_BRACE_BIT == _CLOSE:
            depth -= 1
        over = depth == 0 or at >= end
        if over or (depth == 1 and byte == _COMMA):
            at, members = min(at, end), members + 1
            if at - cuts[used - 1] > piece and last > cuts[used - 1]:
                cuts[used] = last
                used += 1
            if over or at - cuts[used - 1] > piece:
                cuts[used] = at
                used += 1
            if over:
                break
            last = at
        at += 1
    counts[0], counts[1], counts[2], counts[3] = members, commas + containers + 1, strings, containers
    return used
