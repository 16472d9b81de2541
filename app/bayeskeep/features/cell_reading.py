"""What a cell says, however it is written. Files and requests are both read by these rules.

A model's spec names their version, as `natural/2`, so what one gives for a cell never changes.
Version 2 first respells a cell that version 1 cannot read.
"""

import math
import re
import unicodedata
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

# Exact spellings, because "None" and "Na" are real categories.
MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"})
NO_NUMBER = MISSING | {"-", "–", "—", ".", "na", "None", "none"}
DATE = "date"  # the unit of a date, which counts as the days since 1970 began
LONGEST = 64  # characters in a number or a date
NEWEST = 2

_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_PLAIN = {mark: str.maketrans({mark: ".", group: None, " ": None, "'": None}) for mark, group in (".,", ",.")}
_ACCOUNTING = re.compile(r"\(([\d., ]+)\)|([\d., ]+)-")
_CURRENCIES = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "jpy": "¥", "cny": "¥", "inr": "₹"}
_AMOUNT = re.compile(
    r"(?P<sign>[-+(]?)(?P<before>[A-Z]{0,2}[$£¥\u20a0-\u20bf]|USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD)? ?"
    r"(?P<digits>[-+(]?[\d.,](?:[\d.,' ]*\d)?\)?) ?"
    r"(?P<after>[$£¥\u20a0-\u20bf%‰°]|°?[^\W\d_]{1,8}(?:/[^\W\d_]{1,4})?)?(?P<end>[-)]?)"
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:size]: n for n, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/.年]|\.? )"
    r"(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/.月]|\.?,? )"
    r"(\d{1,4})日?"
    r"(?:(?:t|,? )(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?(?:z|utc|gmt|([-+])(\d\d):?(\d\d)?)?)?"
)

# In German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_STARTS = (
    "j[aä]n|ene|gen", "f[eé][bv]", "m[aä]r|mr[zt]|maa", "a[pvb]r", "ma[iyg]|mei", "jui?n|giu", "jui?l|lug",
    "aug|ao[uû]|ago", "se[pt]", "o[ckut]t", "nov", "d[eéi]c|dez",
)  # fmt: skip
_CURRENCY = "kr|rs|zł|fr|kč|rm|rp|sek|nok|dkk|pln|czk|huf|nzd|sgd|hkd|zar|brl|mxn|try|aed"
_RESPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        ("’", "'"),
        (r"^(?:[-–] ?|(.*\d ?\W?) ?dr\.?$)", r"-\1"),  # a debit, as banks mark it
        (r"^\+ |(?<=\d)[.,]-$| ?\bcr\.?$|(?<=\d)cr$", ""),
        (r"(?<![\d.,])(\d\d?),(\d\d),(?:(\d\d),)?(\d{3})\b", r"\1\2\3\4"),  # lakhs and crores
        (rf"^(-?)({_CURRENCY})\.? ?([-\d].*)|^(.*\d) ?({_CURRENCY})\.$", r"\1\3\4 \2\5"),
        (r"\b([ap])\. ?m\.", r"\1m"),
        (r"(?<=\d) (?:at|um|à|de) |(?<=[a-z]) de (?=\d)", " "),
        (r"(?:gmt|utc)([-+])0?(\d)\b", r"\g<1>0\2"),
        (r"(?:gmt|utc)(?=[-+])|(?<=[\dm]) (?:[a-z]{1,3}[ds]?t|uhr)$|(?<=\. \d)\.$|(?<=\. \d\d)\.$", ""),
        *(
            (rf"^(\d\d?\.?[- /])(?:{start})[^\W\d]*\.?(?=[- /]\d\d)", rf"\1{month}")
            for start, month in zip(_MONTH_STARTS, _MONTHS.split(), strict=True)
        ),
    )
]
_SIMPLE = re.compile(r"-?\d+(\.(?:\d\d?|\d{4,}))?", re.ASCII)
_DIGIT = re.compile(r"\d")


class Amount(NamedTuple):
    value: float
    unit: str  # empty for a plain number


class Readings(NamedTuple):
    """What a number, an amount or a date is worth under each of two conventions."""

    usual: float | None  # with a decimal point, or with the month first
    other: float | None  # with a decimal comma, or with the day first
    unit: str = ""
    text: str = ""  # as version 1 can read it
    seems_other: bool | None = None  # what its look says, where both are possible

    @property
    def is_ambiguous(self) -> bool:
        return self.usual is not None and self.other is not None and self.usual != self.other

    def value(self, other: bool | None) -> float | None:
        """`other` says which convention holds. None if it takes that to tell."""
        if not self.is_ambiguous:
            return self.other if self.usual is None else self.usual
        other = self.seems_other if other is None else other
        return None if other is None else self.other if other else self.usual


@lru_cache(maxsize=1 << 14)
def readings(text: str, version: int = NEWEST) -> Readings | None:
    """Of a cell of at most `LONGEST` characters. None for words."""
    if simple := _SIMPLE.fullmatch(text):
        return Readings(value := float(text), None if simple[1] else value, "", text)
    if not _DIGIT.search(_normal(text)):
        return None
    found = _as_written(text)
    if version == 1:
        return found
    if found is None or found.unit in ("cr", "dr"):
        text = _normal(text)
        for pattern, replacement in _RESPELLINGS:
            text = pattern.sub(replacement, text)
        found = _as_written(text)
        if found and found.unit == DATE and found.usual is not None and found.usual == found.other:
            return found._replace(text=spelled_date(found.usual))
    if found and found.unit == DATE and re.match(r"\d\d?\.", text):  # no country has 12.31.2026
        return found._replace(seems_other=True)
    if (
        found and found.unit.endswith(("$", "£", "¥", "₩", "₹", "円", "元", "원")) and "," in text
    ):  # $1,234 has no decimals
        return found._replace(seems_other=False)
    return found


def _as_written(text: str) -> Readings | None:
    point, comma = amount(text, "."), amount(text, ",")
    if found := point or comma:
        return Readings(point and point.value, comma and comma.value, found.unit, text)
    dates = days(text, False), days(text, True)
    return None if dates == (None, None) else Readings(*dates, DATE, text)


def trimmed(text: str) -> str:
    """Without the spaces around it. Empty if it says that there is no value."""
    text = text.strip()
    return "" if text in MISSING else unicodedata.normalize("NFC", text)


def category(text: str) -> str:
    """One spelling for a category in any case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def plain_number(text: str, decimal: str) -> float | None:
    text = _normal(text)
    if negative := _ACCOUNTING.fullmatch(text):
        text = "-" + (negative[1] or negative[2])
    if not _NUMBER[decimal].fullmatch(text):
        return None
    value = float(text.translate(_PLAIN[decimal]))
    return value if math.isfinite(value) else None


def amount(text: str, decimal: str) -> Amount | None:
    """A number, with any currency before it or unit after it: `$12`, `5%`, `39.1 mm`."""
    if (value := plain_number(text, decimal)) is not None:
        return Amount(value, "")
    found = _AMOUNT.fullmatch(_normal(text))
    if not found or bool(found["before"]) == bool(found["after"]):
        return None
    value, unit = plain_number(found["sign"] + found["digits"] + found["end"], decimal), found["before"]
    unit = (unit or found["after"]).lower()
    return None if value is None or unit == DATE else Amount(value, _CURRENCIES.get(unit, unit))


def days(text: str, day_first: bool) -> float | None:
    """A date, with any time. `day_first` says how to take one that starts with two small numbers."""
    if not (found := _DATE.fullmatch(_normal(text).lower())):
        return None
    first, mark, second, last, hour, minute, seconds, half, sign, *offset = found.groups()
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, last
    elif second.isalpha() or (day_first and first.isdigit()):
        day, month, year = first, second, last
    else:
        month, day, year = first, second, last
    # Such as 1.2.10, which is a version's number.
    if len(year) not in (2, 4) or (len(year) == 2 and mark == "." and len(day + month) < 4):
        return None
    try:
        century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000  # as POSIX has it
        hours = int(hour or 0) if not half else int(hour) % 12 + 12 * (half == "pm")
        clock = hours, int(minute or 0), int(seconds or 0)
        moment = datetime(century + int(year), _MONTH.get(month) or int(month), int(day), *clock, tzinfo=UTC)
    except ValueError:
        return None
    ahead = timedelta(hours=int(offset[0] or 0), minutes=int(offset[1] or 0)) * (-1 if sign == "-" else 1)
    return (moment - _EPOCH - ahead) / timedelta(days=1)


def spelled_date(value: float) -> str:
    """In ISO 8601, to the second."""
    seconds = min(max(round(value * 86400), -62_135_596_800), 253_402_300_799)  # the years 1 to 9999
    return (_EPOCH + timedelta(seconds=seconds)).isoformat()[:19].removesuffix("T00:00:00")


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().replace("−", "-")
