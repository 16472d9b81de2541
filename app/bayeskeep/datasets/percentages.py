"""Where an .xlsx sheet shows percentages. It stores 5% as 0.05, and its reader gives no formats."""

import re
from contextlib import suppress
from xml.etree import ElementTree

from bayeskeep.datasets.archives import Zip
from bayeskeep.datasets.files import MIB

Spans = dict[bytes, range]  # by a column's letters: its rows from the first percentage to the last

_BUILT_IN = {"9", "10"}  # the formats 0% and 0.00%
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # a % among these is only shown, and scales nothing
_PART_BYTES = 8 * MIB


def percentages(book: Zip, sheet: str) -> Spans:
    """None are found in a workbook that is not laid out as Excel's are."""
    spans: Spans = {}
    with suppress(LookupError, ValueError, ElementTree.ParseError):
        if not (styles := _styles(book)):
            return {}
        cell = re.compile(rb'[<:]c(?=[^<>]{0,99}\ss="(\d{1,9})")[^<>]{0,99}?\sr="([A-Z]{1,3})(\d{1,9})"')
        with book.stream(_path(book, sheet)) as stream:
            block = b""
            while more := stream.read(MIB):
                block = block[-256:] + more
                for style, letters, digits in cell.findall(block):
                    if int(style) in styles:
                        first = spans[letters].start if letters in spans else int(digits)
                        spans[letters] = range(first, int(digits) + 1)
    return spans


def _styles(book: Zip) -> set[int]:
    part = _part(book, "xl/styles.xml")
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in part.iterfind("{*}numFmts/*")}
    formats = _BUILT_IN | {id for id, code in codes.items() if "%" in _LITERAL.sub("", code)}
    return {n for n, style in enumerate(part.iterfind("{*}cellXfs/*")) if style.get("numFmtId") in formats}


def _path(book: Zip, sheet: str) -> str:
    links = {
        each.get("name"): value
        for each in _part(book, "xl/workbook.xml").iterfind("{*}sheets/*")
        for key, value in each.items()
        if key.endswith("}id")
    }
    targets = {each.get("Id"): each.get("Target", "") for each in _part(book, "xl/_rels/workbook.xml.rels")}
    target = targets[links[sheet]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _part(book: Zip, name: str) -> ElementTree.Element:
    with book.stream(name) as stream:
        return ElementTree.fromstring(stream.read(_PART_BYTES))
