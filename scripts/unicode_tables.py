"""Write the character tables of `classic/1` and `standard/1`.

Stored counts depend on them, so they are frozen at Unicode 14 (Python 3.11) and committed.
A vectorizer for a newer Unicode gets a new version and a table of its own.
"""

import re
import sys
import unicodedata
from collections.abc import Callable

import numpy as np

from bayeskeep.features import characters as table

# Scripts written without spaces: each character is a word, and word pairs find the real words.
UNSPACED = (
    "CJK ",
    "HIRAGANA",
    "KATAKANA",
    "IDEOGRAPHIC",
    "BOPOMOFO",
    "YI ",
    "THAI",
    "LAO",
    "KHMER",
    "MYANMAR",
)
# Besides every currency sign and pictograph.
TELLING = "!?%@#"
INVISIBLE = ("VARIATION SELECTOR", "FILLER", "GRAPHEME JOINER", "TATWEEL", "INHERENT", "FITZPATRICK")


def classic(char: str) -> tuple[int, int, str]:
    """`str.lower`, then the regular expression `\\w`. The flags decide how a capital sigma is lowered."""
    cased = f"{char}Σ".lower().endswith("ς")
    ignorable = not cased and f"a{char}Σ".lower().endswith("ς")
    flags = table.CASED * cased + table.CASE_IGNORABLE * ignorable
    return (table.LETTER if re.match(r"\w", char) else table.SPACE), flags, char.lower()


def standard(char: str) -> tuple[int, int, str]:
    """Unicode's compatibility caseless form (D146), which is decomposed."""
    folded = unicodedata.normalize("NFD", char)
    for _ in range(2):
        folded = unicodedata.normalize("NFKD", folded.casefold())
    category, name = unicodedata.category(char), unicodedata.name(char, "")
    newer_ideograph = category == "Cn" and 0x20000 <= ord(char) < 0x3FFFE
    newer_emoji = category == "Cn" and 0x1F300 <= ord(char) < 0x1FB00
    if category == "Cf" or any(part in name for part in INVISIBLE):
        return table.INVISIBLE, 0, char
    if category[0] == "M":
        kind = table.MARK
    elif category[0] in "LN" or char == "_":
        kind = table.SOLO if name.startswith(UNSPACED) and category != "Nd" else table.LETTER
    elif (category in ("Sc", "So") and char != "\ufffd") or char in TELLING or newer_ideograph or newer_emoji:
        kind = table.SOLO
    else:
        kind = table.SPACE
    return kind, unicodedata.combining(char), folded


def build(describe: Callable[[str], tuple[int, int, str]]) -> tuple[list[int], list[int]]:
    entries, mapped = [], []
    for code in range(sys.maxunicode + 1):
        kind, detail, replacement = describe(chr(code))
        entry = kind | detail << table.DETAIL
        if replacement != chr(code):
            entry |= len(replacement) << table.LENGTH | len(mapped) << table.OFFSET
            mapped += map(ord, replacement)
        entries.append(entry)
    return entries, mapped


if __name__ == "__main__":
    if unicodedata.unidata_version != "14.0.0":
        sys.exit("These tables are frozen at Unicode 14: run this with Python 3.11.")
    arrays = {}
    for rules in (classic, standard):
        entries, mapped = build(rules)
        arrays[rules.__name__] = np.array(entries, np.uint32)
        arrays[f"{rules.__name__}_mapped"] = np.array(mapped, np.uint32)
    np.savez_compressed(table.PATH, **arrays)
