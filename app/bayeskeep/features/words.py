"""Splitting text into normalised words, in one compiled pass over its bytes."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import I64, U8, U32, Bytes, inline, kernel
from bayeskeep.arrays.intrinsics import load8, signed, store8, trailing_zeros, wrapping_add
from bayeskeep.arrays.strings import PADDING, Strings
from bayeskeep.features import characters
from bayeskeep.features.characters import (
    CASE_IGNORABLE,
    CASED,
    DETAIL,
    INVISIBLE,
    LENGTH,
    LETTER,
    MARK,
    OFFSET,
    SOLO,
    SPACE,
)

LONGEST_WORD = 96  # bytes, for `standard`: longer runs are encoded data, and their start is enough
_ONES = 0x0101010101010101
_LOW, _HIGH = 0x7F * _ONES, ~(0x7F * _ONES)
_END = bytes(PADDING)
_ROOM = 128  # more than one step can write: U+FDFA becomes four words in 33 bytes
_SIGMA, _FINAL_SIGMA = 0x3A3, 0x3C2


class Words(NamedTuple):
    """Text `t` has the words `bounds[t]:bounds[t + 1]`. One space lies between neighbours in the buffer."""

    strings: Strings
    bounds: I64
    sources: U32  # where word `w` stood in the texts' UTF-8, which have a byte between them: 2w to 2w + 1


def split(texts: Sequence[str], tokenizer: str) -> Words:
    """The words of each text, by the rules of `classic` or `standard`."""
    encoded = [text.encode("utf-8", "replace") for text in texts]
    stops = np.array([*accumulate([len(text) + 1 for text in encoded])], np.int64)
    encoded.append(_END)
    data = np.frombuffer(b"\0".join(encoded), np.uint8)
    bounds = np.empty(len(encoded), np.int64)
    room = 2 * len(data) + 2 * _ROOM
    while True:
        out, most = np.empty(room, np.uint8), room // 2
        starts, sources = np.empty(most, np.uint32), np.empty(2 * most, np.uint32)
        tables = characters.load(tokenizer)
        count = _split(data, stops, *tables, tokenizer == "classic", out, starts, sources, bounds)
        if count >= 0:
            return Words(Strings(out, starts[:count], starts[1 : count + 1] - 1), bounds, sources)
        room *= 4


@inline
def _between(low_bits: int, first: int, last: int) -> int:
    """The high bit of each byte that is from `first` to `last`."""
    from_first = wrapping_add(low_bits, (0x80 - first) * _ONES)
    return from_first & ~wrapping_add(low_bits, (0x7F - last) * _ONES) & _HIGH


@inline
def _ascii_run(eight: int) -> tuple[int, int]:
    """How many of eight bytes start as ASCII letters, digits or `_`; and the eight in lower case."""
    low = eight & _LOW
    letters = _between(low | (0x20 * _ONES), 0x61, 0x7A)
    inside = (letters | _between(low, 0x30, 0x39) | _between(low, 0x5F, 0x5F)) & ~eight
    return trailing_zeros(~inside & _HIGH) >> 3, eight | ((letters >> 2) & (0x20 * _ONES))


@inline
def _decode(data: Bytes, at: int) -> tuple[int, int]:
    """The code point at `at` and its length, from valid UTF-8."""
    word = load8(data, at)
    first, second, third = word & 0xFF, (word >> 8) & 0x3F, (word >> 16) & 0x3F
    if first < 0x80:
        return first, 1
    if first < 0xE0:
        return (first & 0x1F) << 6 | second, 2
    if first < 0xF0:
        return (first & 0x0F) << 12 | second << 6 | third, 3
    return (first & 0x07) << 18 | second << 12 | third << 6 | (word >> 24) & 0x3F, 4


@inline
def _encode(code: int) -> tuple[int, int]:
    """A code point's UTF-8, first byte lowest, and its length."""
    last, middle = code & 0x3F, (code >> 6) & 0x3F
    if code < 0x80:
        return code, 1
    if code < 0x800:
        return 0x80C0 | code >> 6 | last << 8, 2
    if code < 0x10000:
        return 0x8080E0 | code >> 12 | middle << 8 | last << 16, 3
    return 0x808080F0 | code >> 18 | ((code >> 12) & 0x3F) << 8 | middle << 16 | last << 24, 4


@inline
def _previous(data: Bytes, at: int) -> int:
    at -= 1
    while data[at] & 0xC0 == 0x80:
        at -= 1
    return at


@inline
def _detail(entries: U32, data: Bytes, at: int) -> int:
    return (signed(entries[_decode(data, at)[0]]) >> DETAIL) & 0xFF


@inline
def _is_final_sigma(entries: U32, data: Bytes, at: int) -> bool:
    """Unicode's Final_Sigma: a cased letter before it, and none after."""
    before, detail = at, CASE_IGNORABLE
    while before > 0 and detail == CASE_IGNORABLE:
        before = _previous(data, before)
        detail = _detail(entries, data, before)
    after = at + 2
    while _detail(entries, data, after) == CASE_IGNORABLE:
        after += _decode(data, after)[1]
    return detail == CASED and _detail(entries, data, after) != CASED


@inline
def _insert_mark(entries: U32, code: int, out: U8, start: int, end: int) -> int:
    """Add a combining mark to the word in canonical order, and give its length."""
    order, place = (signed(entries[code]) >> DETAIL) & 0xFF, end
    while order and place > start and _detail(entries, out, _previous(out, place)) > order:
        place = _previous(out, place)
    encoded, length = _encode(code)
    for i in range(end - 1, place - 1, -1):
        out[i + length] = out[i]
    for i in range(length):
        out[place + i] = (encoded >> (8 * i)) & 0xFF
    return length


@inline
def _close(
    classic: bool, out: U8, start: int, end: int, source: int, source_end: int,
    starts: U32, sources: U32, count: int,
) -> tuple[int, int]:  # fmt: skip
    """End the word `out[start:end]`. Gives the number of words, and where the next one starts."""
    if classic:
        lead = signed(out[start])
        keep = end - start > 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)  # two characters or more
    else:
        keep = end > start
    out[end] = 0x20
    starts[count], sources[2 * count], sources[2 * count + 1] = start, source, source_end
    return count + keep, (end + 1 if keep else start)


@kernel
def _split(
    data: Bytes, stops: I64, entries: U32, mapped: U32, classic: bool,
    out: U8, starts: U32, sources: U32, bounds: I64,
) -> int:  # fmt: skip
    """The number of words, or -1 if `out` is too small. The NUL after each text ends its last word."""
    longest = len(out) if classic else LONGEST_WORD
    at = count = start = end = source = bounds[0] = 0  # the open word is out[start:end], from data[source]
    solo = False  # whether the open word is one that only marks can extend
    for text in range(len(stops)):
        stop = signed(stops[text])
        while at < stop:
            if end + _ROOM > len(out):
                return -1
            if not solo:  # ASCII words, eight bytes at a time
                source = at if end == start else source
                run, lowered = _ascii_run(load8(data, at))
                store8(out, end, lowered)
                end += min(run, max(longest - (end - start), 0))
                at += run
                if run == 8:
                    continue
                if data[at] < 0x80 and entries[data[at]] & 7 == SPACE:
                    count, start = _close(classic, out, start, end, source, at, starts, sources, count)
                    end = start
                    at += 1
                    continue
            code, width = _decode(data, at)
            if classic and code == _SIGMA and _is_final_sigma(entries, data, at):
                code = _FINAL_SIGMA
            entry = signed(entries[code])
            replacements = (entry >> LENGTH) & 31
            for i in range(max(replacements, 1)):
                if replacements:
                    code = signed(mapped[(entry >> OFFSET) + i])
                kind = signed(entries[code]) & 7
                if kind == MARK and start < end < start + longest:
                    end += _insert_mark(entries, code, out, start, end)
                if kind == MARK or kind == INVISIBLE:  # noqa: SIM109 (numba compiles `in` to a loop)
                    continue
                if kind != LETTER or solo:
                    stood = at + width if i else at
                    count, start = _close(classic, out, start, end, source, stood, starts, sources, count)
                    end = start
                solo = kind == SOLO
                if kind != SPACE and end - start < longest:
                    source = at if end == start else source
                    encoded, length = _encode(code)
                    store8(out, end, encoded)
                    end += length
            at += width
        bounds[text + 1] = count
    starts[count] = start
    return count
