"""Pieces of a text's first words, which let a short text match other forms and misspellings of them.

They are the first word and the last, marked as such, and the runs of four characters in each of the
first words, counting the spaces around it.
"""

import numpy as np

from bayeskeep.arrays.compiled import I64, U8, U32, inline, kernel
from bayeskeep.arrays.intrinsics import signed
from bayeskeep.arrays.strings import PADDING, Strings, copy
from bayeskeep.features.words import Words

MARK = 0x1E  # starts every fragment, and no word
WORDS = 32  # later words add time and no accuracy
_RUN = 4
_ROOMY = 256 * 1024  # bytes
_FIRST, _LAST = ord("^"), ord("$")


def fragments(words: Words) -> tuple[Strings, I64, I64]:
    """The fragments, in a buffer that begins with a copy of the words'; their bounds; and each one's word."""
    data, starts, ends = words.strings
    used = int(ends[-1]) + 1 if len(ends) else 0
    out, most = np.empty(12 * used + 16, np.uint8), 2 * used + 1
    out[:used] = data[:used]
    marks, homes, bounds = np.empty(most, np.uint32), np.empty(most, np.int64), np.empty_like(words.bounds)
    count = _fragments(out, used, starts, ends, words.bounds, marks, homes, bounds)
    if len(out) > _ROOMY:  # a lesson keeps its batches, and this room was for the worst case
        out.resize(int(marks[count]) + 2 * PADDING, refcheck=False)
    return Strings(out, marks[:count], marks[1 : count + 1]), bounds, homes[:count]


@inline
def _next_character(data: U8, at: int) -> int:
    at += 1
    while data[at] & 0xC0 == 0x80:
        at += 1
    return at


@inline
def _put(data: U8, at: int, before: int, start: int, end: int) -> int:
    data[at], data[at + 1] = MARK, before
    at += 1 + (before != 0)
    copy(data, start, end - start, data, at)
    return at + end - start


@kernel
def _fragments(
    data: U8, at: int, starts: U32, ends: U32, bounds: I64, marks: U32, homes: I64, out_bounds: I64
) -> int:
    count = out_bounds[0] = 0
    data[at] = MARK
    for text in range(len(bounds) - 1):
        first, last = bounds[text], bounds[text + 1] - 1
        for word, sign in ((first, _FIRST), (last, _LAST)):
            if first <= last:
                marks[count], homes[count] = at, word
                at = _put(data, at, sign, signed(starts[word]), signed(ends[word]))
                count += 1
        for word in range(first, min(first + WORDS, last + 1)):
            start = end = signed(starts[word])
            after, length, leading = signed(ends[word]) + 1, 1, 0x20  # the space before it is not in the span
            while end < after:
                end, length = _next_character(data, end), length + 1
                if length >= _RUN:
                    marks[count], homes[count] = at, word
                    at = _put(data, at, leading, start, end)
                    count += 1
                    start, leading = (start if leading else _next_character(data, start)), 0
        out_bounds[text + 1] = count
    marks[count] = at
    return count
