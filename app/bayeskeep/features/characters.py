"""What each code point means to a tokenizer, frozen by `scripts/unicode_tables.py`.

An entry's bits hold its kind; a detail (its combining class for `standard`, its case flags for
`classic`); and the length and offset of its replacement, if it has one, in the mapped code points.
"""

from functools import cache
from pathlib import Path

import numpy as np

from bayeskeep.arrays.compiled import U32

PATH = Path(__file__).with_name("characters.npz")

SPACE, LETTER, SOLO, MARK, INVISIBLE = range(5)
DETAIL, LENGTH, OFFSET = 3, 11, 16  # where each part starts
CASED, CASE_IGNORABLE = 1, 2


@cache
def load(tokenizer: str) -> tuple[U32, U32]:
    """The entries, and the code points that they map to."""
    with np.load(PATH) as tables:
        return tables[tokenizer], tables[f"{tokenizer}_mapped"]
