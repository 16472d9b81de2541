"""What each code point means to a tokenizer, frozen by `scripts/unicode_tables.py`.

An entry's bits hold its kind; a detail (its combining class for `standard`, its case flags for
`classic`); and the length and offset of its replacement, if it has one, in the mapped code points.

In `lookalikes`, an entry is the number of a row of `FIELDS` values. Row 0 is for whatever ends a word.
"""

from functools import cache
from pathlib import Path

import numpy as np

from bayeskeep.arrays.compiled import U32

PATH = Path(__file__).with_name("characters.npz")

SPACE, LETTER, SOLO, MARK, INVISIBLE = range(5)
DETAIL, LENGTH, OFFSET = 3, 11, 16  # where each part starts
CASED, CASE_IGNORABLE = 1, 2

LATIN, CYRILLIC, GREEK, OTHER = 1, 2, 4, 8  # scripts, as bits
# A row holds the letter's script; the scripts with the same shape; those with a like one; its form without
# what capitals lose; the kinds of mark that it sheds or is; and its twins in the first three scripts.
SCRIPT, ALIKE, NEAR, PLAIN, ACCENTS, TWINS = range(6)
FIELDS = 8


@cache
def load(tokenizer: str) -> tuple[U32, U32]:
    """The entries, and the code points that they map to."""
    with np.load(PATH) as tables:
        return tables[tokenizer], tables[f"{tokenizer}_mapped"]
