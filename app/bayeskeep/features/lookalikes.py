"""Letters that a reader takes for the same, made the same: what `standard/2` and `mail/2` do first.

A word that mixes scripts is spelled in one that has a twin for each of its letters. Where two scripts
would do, the text's other words decide. A word in one script stays as it is, unless all its letters have
twins and it stands among disguised words with no real word of its script.

What capitals lose is dropped too, so that case never matters: Greek accents, and the dot of Turkish's i.
"""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from bayeskeep.arrays.compiled import I64, U32, inline, kernel
from bayeskeep.arrays.intrinsics import signed
from bayeskeep.features import characters
from bayeskeep.features.characters import ACCENTS, ALIKE, FIELDS, NEAR, OTHER, PLAIN, SCRIPT, TWINS

_NOTHING = 0x2060  # the word joiner, which the tokenizer passes over


def undisguised(texts: Sequence[str]) -> Sequence[str]:
    """Each text keeps its length in code points, so a place in one is a place in the other."""
    if all(map(str.isascii, texts)):
        return texts
    unusual = [index for index, text in enumerate(texts) if not text.isascii()]
    joined = "\0".join([texts[index] for index in unusual]) + "\0"
    codes = np.frombuffer(bytearray(joined, "utf-32-le", "replace"), np.uint32)
    bounds = [0, *accumulate([len(texts[index]) + 1 for index in unusual])]
    changed, respelled = np.empty(len(unusual), np.int64), list(texts)
    count = _respell(codes, np.array(bounds), *characters.load("lookalikes"), np.empty(4, np.int64), changed)
    for at in changed[:count].tolist():
        respelled[unusual[at]] = codes[bounds[at] : bounds[at + 1] - 1].tobytes().decode("utf-32-le")
    return respelled


@inline
def _field(rows: U32, letters: U32, code: int, field: int) -> int:
    return signed(letters[signed(rows[code]) * FIELDS + field])


@inline
def _word(codes: U32, at: int, rows: U32, letters: U32) -> tuple[int, int, int, int]:
    """Where the word at `at` ends, its scripts, those that could spell it, and whether it is not plain."""
    written, alike, near, accented = 0, -1, -1, 0
    while rows[codes[at]]:
        code = signed(codes[at])
        written |= _field(rows, letters, code, SCRIPT)
        alike &= _field(rows, letters, code, ALIKE)
        near &= _field(rows, letters, code, NEAR)
        accented |= _field(rows, letters, code, PLAIN)
        at += 1
    return at, written, (alike or near) & (2 * OTHER - 1), accented


@inline
def _several(scripts: int) -> bool:
    return scripts & (scripts - 1) != 0


@inline
def _commonest(scripts: int, votes: I64) -> int:
    """Which of Latin, Cyrillic and Greek has most votes, the first on a tie; -1 if none is offered."""
    best = -1
    for script in range(3):
        if scripts >> script & 1 and (best < 0 or votes[script] > votes[best]):
            best = script
    return best


@inline
def _rewrite(codes: U32, start: int, end: int, script: int, rows: U32, letters: U32) -> None:
    shed = 0  # the marks that the last letter does without
    for at in range(start, end):
        code = signed(codes[at])
        if script >= 0:
            code = _field(rows, letters, code, TWINS + script) or code
        if _field(rows, letters, code, SCRIPT):
            shed = _field(rows, letters, code, ACCENTS)
            code = _field(rows, letters, code, PLAIN) or code
        elif shed & _field(rows, letters, code, ACCENTS):
            code = _NOTHING
        codes[at] = code


@kernel
def _respell(codes: U32, bounds: I64, rows: U32, letters: U32, votes: I64, changed: I64) -> int:
    """Rewrite the texts in place, and list those that needed it. The NUL after each ends its last word."""
    count = 0
    for text in range(len(bounds) - 1):
        for script in range(4):
            votes[script] = 0
        at, disguises, unplain, known = bounds[text], 0, 0, 0
        while at < bounds[text + 1]:
            end, written, fitting, accented = _word(codes, at, rows, letters)
            unplain |= accented
            disguises |= fitting if _several(written) else 0
            if written and not _several(fitting):
                known |= fitting
                for script in range(4):
                    votes[script] += fitting >> script & 1
            at = end + 1
        if not (disguises or unplain):
            continue
        at = bounds[text]
        while at < bounds[text + 1]:
            end, written, fitting, _ = _word(codes, at, rows, letters)
            if not _several(written):
                fitting = 0 if written & known else fitting & disguises & known
            _rewrite(codes, at, end, _commonest(fitting, votes), rows, letters)
            at = end + 1
        changed[count] = text
        count += 1
    return count
