"""The words by which a kept example is searched for. Their hashes are stored, so these rules never change."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayeskeep.arrays.compiled import I64, U32, Bytes, kernel
from bayeskeep.features import mail
from bayeskeep.features.lookalikes import undisguised
from bayeskeep.features.words import split

_PRIME, _START = 0x100000001B3, 0x4BF29CE484222325  # FNV-1a, from a start that fits in 63 bits


def terms(inputs: Sequence[Any]) -> tuple[I64, I64]:
    """The hash of each distinct term, and which input has it.

    A term is a word; or two with nothing between them, as the characters of Chinese and Japanese are.
    """
    words = split(undisguised([_text_of(input) for input in inputs]), "standard")
    strings, size = words.strings, words.strings.size
    owners = np.arange(len(inputs)).repeat(np.diff(words.bounds))
    sources = words.sources[: 2 * size]
    touching = np.flatnonzero(sources[1:-1:2] == sources[2::2])
    starts = np.concatenate([strings.starts, strings.starts[touching]])
    ends = np.concatenate([strings.ends, strings.ends[touching + 1]])
    hashes = np.empty(len(starts), np.int64)
    _hash(strings.data, starts, ends, hashes)
    both = np.unique(np.concatenate([owners, owners[touching]]) << 44 | hashes)
    return both & (1 << 44) - 1, both >> 44


def _text_of(input: Any) -> str:
    if isinstance(input, bytes):
        message = mail.read(input)
        return f"{message.subject}\n{message.text}"
    if isinstance(input, dict | list):
        cells = input.values() if isinstance(input, dict) else input
        return "\n".join(str(cell) for cell in cells if cell is not None)
    return str(input)


@kernel
def _hash(data: Bytes, starts: U32, ends: U32, out: I64) -> None:
    for i in range(len(starts)):
        value = _START
        for at in range(starts[i], ends[i]):
            value = (value ^ data[at]) * _PRIME
        out[i] = (value ^ value >> 32) & (1 << 44) - 1
