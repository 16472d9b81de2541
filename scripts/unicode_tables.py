"""Write the character tables of `classic/1` and `standard/1`, and the lookalikes of `standard/2`.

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

# Latin, Cyrillic and Greek letters that most typefaces draw alike; "-" where a script has none.
ALIKE = """
    AАΑ BВΒ CСϹ EЕΕ HНΗ IІΙ JЈͿ KКΚ MМΜ N-Ν OОΟ PРΡ QԚ- SЅ- TТΤ WԜ- XХΧ Y-Υ Z-Ζ -ГΓ -ПΠ -ФΦ
    aа- cсϲ eе- iі- jјϳ oоο pр- qԛ- sѕ- wԝ- xх- yу-
"""
# A letter, and then those of other scripts that pass for it inside a word of its own.
NEAR = """
    aαⲁ bвьъ cⲥ dԁԀ eєεҽ fғ gց hнһհ iι kкκ lӏ mм nпηոռ oσօⲟ pρⲣ qզ rг tтτ uυսц vνѵ wшѡωա xχ yүγ
    AᎪꓮⲀ BᏴꓐⲂЬ CᏟꓚⲤ DᎠꓓ EᎬꓰⲈЄ FꓝϜҒ GᏀꓖԌ HᎻꓧⲎҺ IꓲⲒӀ JᎫꓙ KᏦꓗⲔ LᏞꓡԼ MᎷꓟⲘ NꓠⲚ OꓳⲞՕ PᏢꓑⲢ RᎡᏒꓣ SᏚꓢՏ TᎢꓔⲦ
    UꓴՍ VᏙꓦѴ WᎳꓪ XꓫⲬ YꓬⲨУҮ ZᏃꓜ
    аα иu кkκ пnπ рρ тτ хχ УY ьb
    αaа ιiі κkк νv ρpр τт υu χxх
"""
# Latin letters in other forms, for which Unicode has no decomposition.
STYLED = re.compile(
    r"(?:LATIN (?:LETTER SMALL CAPITAL|SMALL LETTER SCRIPT)"
    r"|(?:NEGATIVE CIRCLED|NEGATIVE SQUARED|PARENTHESIZED) LATIN (CAPITAL|SMALL) LETTER) ([A-Z])"
)
STAND_INS = {"ɑ": "a", "ǫ": "q"}  # real letters, which small capitals and disguised words borrow
DOTS = {"İ": "I", "ı": "i", "ȷ": "j"}
DOT, GREEK_ACCENT = 1, 2
MARKS = {"\u0307": DOT} | dict.fromkeys("\u0300\u0301\u0304\u0306\u0308\u0313\u0314\u0342", GREEK_ACCENT)
SCRIPTS = {"LATIN": table.LATIN, "CYRILLIC": table.CYRILLIC, "GREEK": table.GREEK} | dict.fromkeys(
    ("ARMENIAN", "CHEROKEE", "COPTIC", "LISU"), table.OTHER
)
SPELLED_IN = (table.LATIN, table.CYRILLIC, table.GREEK)
ANY_SCRIPT = 2 * table.OTHER - 1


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


def script_of(letter: str) -> int:
    return SCRIPTS.get(unicodedata.name(letter, "").partition(" ")[0], 0) if letter.isalpha() else 0


def twins(groups: str, mutual: bool) -> dict[tuple[str, int], str]:
    """For a letter and a script that is not its own, the letter's twin there."""
    return {
        (letter, script_of(twin)): twin
        for group in groups.replace("-", "").split()
        for twin in (group if mutual else group[0])
        for letter in group
        if script_of(letter) != script_of(twin)
    }


SAME_SHAPE = twins(ALIKE, mutual=True)
LIKE_SHAPE = twins(NEAR, mutual=False) | SAME_SHAPE


def lookalike(char: str) -> tuple[int, ...] | None:
    """A character's row, or None if it ends a word."""
    if styled := STYLED.fullmatch(unicodedata.name(char, "")):
        # As two scripts at once, it makes its word a mixed one.
        latin = styled[2] if styled[1] == "CAPITAL" else styled[2].lower()
        return table.LATIN | table.OTHER, table.LATIN, table.LATIN, 0, 0, ord(latin), 0, 0
    base, *marks = unicodedata.normalize("NFKD", char)
    if standard(char)[0] in (table.MARK, table.INVISIBLE) or char.isdecimal():
        return 0, ANY_SCRIPT, ANY_SCRIPT, int(char in MARKS), MARKS.get(char, 0), 0, 0, 0
    if not (script := script_of(base)):
        return None
    alike, near, found = script, script, dict.fromkeys(SPELLED_IN, 0)
    for other in SPELLED_IN:
        twin = unicodedata.normalize("NFC", LIKE_SHAPE.get((base, other), "--") + "".join(marks))
        if len(twin) == 1:
            alike, near, found[other] = alike | other * ((base, other) in SAME_SHAPE), near | other, ord(twin)
    if char in STAND_INS:
        found[table.LATIN] = ord(STAND_INS[char])
    plain, sheds = DOTS.get(char, char), DOT * (char in "iIjJįĮıİȷ")
    if script == table.GREEK:
        sheds, kept = GREEK_ACCENT, [mark for mark in marks if MARKS.get(mark) != GREEK_ACCENT]
        plain = unicodedata.normalize("NFC", base + "".join(kept)) if kept != marks else char
    return script, alike, near, ord(plain) * (plain != char), sheds, *found.values()


def build_lookalikes() -> tuple[list[int], list[int]]:
    rows: dict[tuple[int, ...], int] = {(0,) * table.FIELDS: 0}
    found = map(lookalike, map(chr, range(sys.maxunicode + 1)))
    entries = [rows.setdefault(row, len(rows)) if row else 0 for row in found]
    return entries, [value for row in rows for value in row]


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
    built = {"classic": build(classic), "standard": build(standard), "lookalikes": build_lookalikes()}
    for name, (entries, mapped) in built.items():
        arrays[name] = np.array(entries, np.uint32)
        arrays[f"{name}_mapped"] = np.array(mapped, np.uint32)
    np.savez_compressed(table.PATH, **arrays)
