"""What a reader sees of an HTML part, and where it links to.

One pass over the tags, with no tree: tree builders take quadratic time on deeply nested markup.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from html import unescape
from itertools import islice
from typing import NamedTuple

MAX_TAGS = 20_000
_RULE_CHARACTERS = 400  # of style sheet rules for one element: every tag can ask for them anew

_MARKUP = re.compile(
    r"""<(?: !--(?:-?>|.*?(?:--!?>|\Z))
           | (style|script|title)\b[^>]*+(.*?)(?:</\1[^>]*+>?|\Z)
           | (/?)([a-z][^\s/>]*+)((?:=\s*+"[^"<]*+"|=\s*+'[^'<]*+'|[^>])*+)>?
           | [!?/][^>]*+>? )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE | re.ASCII,
)
_STYLE_SHEET = re.compile(r"<style\b[^>]*+(.*?)(?:</style|\Z)", re.IGNORECASE | re.DOTALL)
_ATTRIBUTE = re.compile(r"""([\w-]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_TELLING = re.compile(r"href|src|action|style|color|hidden|class|id\s*=|background")
_HIDING = re.compile(
    r"(?<![\w-])(?:display:none|visibility:(?:hidden|collapse)|opacity:0*\.?0++(?![.\d])"
    r"|(?:text-indent|left|top):-\d{4}|(?:max-)?height:0(?![.\d]).{0,200}overflow:hidden)"
)
_FONT_SIZE = re.compile(r"font-size:(\d{0,4}\.?\d{1,4})([a-z%]*)")
_INK = re.compile(r"(?<![\w-])color:([^;!]+)")
_PAPER = re.compile(r"background(?:-color|-image)?:([^;!]+)")
_SIMPLE_SELECTOR = re.compile(r"\w*+([.#][\w-]++)")
_AT_RULE = re.compile(r"@media[^{]*+(?:\{(?:[^{}]|\{[^{}]*+\}?)*+)?")
_LONG_NUMBER = re.compile(r"&#(?=\d{9})0*+(\d{0,8})\d*+")
_COLOURS = dict.fromkeys(("white", "fff", "rgb(255,255,255)"), "ffffff") | {
    "black": "000000",
    "000": "000000",
}

_VOID = frozenset({"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "wbr"})
_ENDS_ITS_LIKE = frozenset({"p", "li", "td", "tr", "option"})
_BREAKS = _ENDS_ITS_LIKE | {
    "br", "div", "th", "table", "ul", "ol", "dl", "dd", "dt", "h1", "h2", "h3", "h4", "h5", "h6", "hr",
    "blockquote", "center", "pre", "body", "img",
}  # fmt: skip


@dataclass(slots=True)
class Page:
    text: str
    links: list[str]
    images: list[str]
    hides_text: bool


class _Look(NamedTuple):
    """How the text inside an element is drawn."""

    gone: bool = False
    tiny: bool = False
    ink: str = "000000"
    paper: str = "ffffff"


def render(source: str) -> Page:
    page = Page("", [], [], hides_text=False)
    rules = _rules(source)
    shown: list[str] = []
    look, position = _Look(), 0
    opened: list[tuple[str, _Look]] = []  # each open element, with the look outside it
    depths: defaultdict[str, int] = defaultdict(int)

    def show(text: str) -> None:
        if look.gone or look.tiny or look.ink == look.paper:
            page.hides_text |= not text.isspace()
        else:
            shown.append(text)

    for tag in islice(_MARKUP.finditer(source), MAX_TAGS):
        start, end = tag.span()
        if start > position:
            show(source[position:start])
        position = end
        _, _, closing, name, attributes = tag.groups()
        if not name:
            continue
        name = name.lower()
        if depths[name] and (closing or (name in _ENDS_ITS_LIKE and opened[-1][0] == name)):
            inner = ""
            while inner != name:
                inner, look = opened.pop()
                depths[inner] -= 1
        inside = look
        if not closing and attributes and _TELLING.search(attributes := attributes.lower()):
            values = {key: a or b or c for key, a, b, c in reversed(_ATTRIBUTE.findall(attributes))}
            inside = _restyle(look, values, rules)
            if not inside.gone and (link := values.get("href") or values.get("action")):
                page.links.append(_unescape(link))
            if image := values.get("src"):
                page.images.append(_unescape(image))
        if not inside.gone and name in _BREAKS:
            shown.append("\n")
        if not closing and name not in _VOID:
            opened.append((name, look))
            depths[name] += 1
            look = inside
    if position < len(source):
        show(source[position:])
    page.text = _unescape("".join(shown))
    return page


def _restyle(look: _Look, attributes: dict[str, str], rules: dict[str, str]) -> _Look:
    gone, tiny, ink, paper = look
    ink = attributes.get("color") or attributes.get("text") or ("link" if "href" in attributes else ink)
    paper = attributes.get("background") or attributes.get("bgcolor") or paper
    style = "".join(attributes.get("style", "").split())
    if rules:
        classes = attributes.get("class", "").split()[:8]
        selectors = ["#" + attributes.get("id", ""), *("." + name for name in classes)]
        style += ";" + ";".join(rules[name] for name in selectors if name in rules)[:_RULE_CHARACTERS]
    if style:
        gone = gone or bool(_HIDING.search(style))
        if size := _FONT_SIZE.search(style):
            tiny = float(size[1]) <= (2 if size[2] in ("px", "pt") else 0.1)
        if colour := _INK.search(style):
            ink = colour[1]
        if colour := _PAPER.search(style):
            paper = colour[1]
    tiny = tiny or ink == "transparent"
    return _Look(gone or "hidden" in attributes, tiny, _colour(ink), _colour(paper))


def _colour(name: str) -> str:
    name = name[:32].strip("# ")
    return _COLOURS.get(name, name)


def _rules(source: str) -> dict[str, str]:
    """The declarations for each `.class` and `#id`, apart from those for some screens only."""
    rules: dict[str, str] = {}
    sheet = "".join("".join(_STYLE_SHEET.findall(source)).lower().split())
    for rule in _AT_RULE.sub("", sheet).split("}"):
        selectors, _, declarations = rule.partition("{")
        for selector in selectors.lstrip("><!-").split(","):
            if simple := _SIMPLE_SELECTOR.fullmatch(selector):
                rules[simple[1]] = declarations[:_RULE_CHARACTERS]
    return rules


def _unescape(text: str) -> str:
    # `unescape` raises on a character reference of thousands of digits.
    return unescape(_LONG_NUMBER.sub(lambda number: f"&#{number[1] or 0}", text) if "&#" in text else text)
