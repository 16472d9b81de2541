"""As much of CSS as decides whether a reader can see an element's text."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

_RULE_CHARACTERS = 400  # of style sheet rules for one element: every tag can ask for them anew
_MOST_SELECTORS = 5000
_USUAL_SIZE, _LARGEST_SIZE, _TINY_SIZE = 16.0, 1000.0, 2.7  # in pixels; the last is just over 2 points

_STYLE_SHEET = re.compile(r"<style\b[^>]*+(.*?)(?:</style|\Z)", re.IGNORECASE | re.DOTALL)
_TELLING = re.compile(r"href|src|action|style|color|hidden|class|id\s*=|background")
_HIDING = (
    r"(?<![\w-])(?:display:none|opacity:0*\.?0++(?![.\d])"
    r"|(?:text-indent|left|top):-\d{4}|(?:max-)?height:0(?![.\d]).{0,200}overflow:hidden%s)"
)
_GONE, _GONE_OR_VEILED = re.compile(_HIDING % ""), re.compile(_HIDING % "|visibility:(?:hidden|collapse)")
_FONT_SIZE = re.compile(r"font-size:(\d{0,4}\.?\d{1,4})([a-z%]*)")
_INK = re.compile(r"(?<![\w-])color:([^;!]+)")
_PAPER = re.compile(r"background(?:-color|-image)?:([^;!]+)")
_SIMPLE_SELECTOR = re.compile(r"\w*+([.#][\w-]++)")
_AT_RULE = re.compile(r"@media[^{]*+(?:\{(?:[^{}]|\{[^{}]*+\}?)*+)?")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_LENGTH = re.compile(r"\+?(\d{0,9}\.?\d{1,9})([a-z%]*)")
# In the `font` shorthand, the size follows the style, the variant, the weight and the width.
_BEFORE_SIZE = re.compile(
    r"(?:(?:normal|italic|oblique|small-caps|bold(?:er)?|lighter|[1-9]00|\S*condensed|\S*expanded) ){0,4}"
)
_SUBJECT = re.compile(r"[\w-]*+([.#][\w-]++)(?:[.#][\w-]++)*+|([a-z]\w*+|\*)")
_PIXELS = {"px": 1, "": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "rem": _USUAL_SIZE}
_OF_PARENT = {"em": 1, "%": 0.01, "ex": 0.5, "ch": 0.5}
_PROPERTIES = frozenset({
    "display", "visibility", "opacity", "text-indent", "left", "top", "height", "max-height", "overflow",
    "font-size", "color", "background", "background-color", "background-image",
})  # fmt: skip
_INHERITED = ("", "inherit", "unset", "currentcolor", "smaller", "larger")
_CLEAR = "CLEAR"  # no page can name it, for styles are read in lower case
_COLOURS = dict.fromkeys(("white", "fff", "rgb(255,255,255)"), "ffffff") | {
    "black": "000000",
    "000": "000000",
}


class Look(NamedTuple):
    """How the text inside an element is drawn. An element further in can undo all but `gone`."""

    gone: bool = False
    veiled: bool = False
    size: float = _USUAL_SIZE
    ink: str = "000000"
    paper: str = "ffffff"

    @property
    def hides(self) -> bool:
        return self.gone or self.veiled or self.size <= _TINY_SIZE or self.ink in (self.paper, _CLEAR)


class Styles:
    """The styles of one page: the last declaration wins, and an element inherits what it does not set."""

    def __init__(self, source: str) -> None:
        self._rules: dict[str, dict[str, str]] = {}
        sheet = _COMMENT.sub("", "".join(_STYLE_SHEET.findall(source)).lower())
        parsed = cache(_declared)  # many selectors can share one style
        for selector, style in islice(_rules(sheet), _MOST_SELECTORS):
            declared = parsed(style)
            if simple := _SIMPLE_SELECTOR.fullmatch(selector):
                self._rules[simple[1]] = self._rules.get(simple[1], {}) | declared
            elif (size := declared.get("font-size")) and _size(size, 0) > _TINY_SIZE:
                # Other selectors are matched by their last part alone, so they may only ever show text.
                last = re.split(r"[\s>+~]", selector)[-1]
                if subject := _SUBJECT.fullmatch(last):
                    self._rules.setdefault(subject[1] or subject[2], {}).setdefault("font-size", size)

    def tell_of(self, tag: str, attributes: str) -> bool:
        ruled = tag == "font" or tag in self._rules or "*" in self._rules
        return ruled or bool(attributes and _TELLING.search(attributes))

    def inside(self, look: Look, tag: str, attributes: dict[str, str]) -> Look:
        declared = {"font-size": "medium"} if tag == "font" and attributes.get("size") else {}
        for selector in ("*", tag, *_selectors(attributes)[::-1]):
            declared |= self._rules.get(selector, {})
        if style := attributes.get("style"):
            declared |= _declared(_COMMENT.sub("", style))
        ink, paper = _colours(look, attributes)
        style = ";".join(map(":".join, declared.items()))
        if declared.get("color", "") not in _INHERITED:
            ink = declared["color"]
        if colour := _PAPER.search(style):
            paper = colour[1]
        visibility = declared.get("visibility")
        return Look(
            look.gone or "hidden" in attributes or bool(_GONE.search(style)),
            visibility in ("hidden", "collapse") or (look.veiled and visibility != "visible"),
            _size(declared.get("font-size", ""), look.size),
            _CLEAR if ink == "transparent" else _colour(ink),
            _colour(paper),
        )


class FirstStyles:
    """The styles of one page as `mail/1` reads them, which must never change."""

    def __init__(self, source: str) -> None:
        sheet = "".join("".join(_STYLE_SHEET.findall(source)).lower().split())
        simple = ((_SIMPLE_SELECTOR.fullmatch(selector), style) for selector, style in _rules(sheet))
        self._rules = {match[1]: style for match, style in simple if match}

    def tell_of(self, tag: str, attributes: str) -> bool:
        return bool(attributes and _TELLING.search(attributes))

    def inside(self, look: Look, tag: str, attributes: dict[str, str]) -> Look:
        gone, _, size, ink, paper = look
        ink, paper = _colours(look, attributes)
        style = "".join(attributes.get("style", "").split())
        if rules := self._rules:
            style += ";" + ";".join(rules[n] for n in _selectors(attributes) if n in rules)[:_RULE_CHARACTERS]
        if style:
            gone = gone or bool(_GONE_OR_VEILED.search(style))
            if given := _FONT_SIZE.search(style):
                size = 0 if float(given[1]) <= (2 if given[2] in ("px", "pt") else 0.1) else _USUAL_SIZE
            if colour := _INK.search(style):
                ink = colour[1]
            if colour := _PAPER.search(style):
                paper = colour[1]
        size = 0 if ink == "transparent" else size
        return Look(gone or "hidden" in attributes, False, size, _colour(ink), _colour(paper))


def _rules(sheet: str) -> Iterator[tuple[str, str]]:
    """Each selector with its declarations, apart from those for some screens only."""
    for rule in _AT_RULE.sub("", sheet).split("}"):
        selectors, _, style = rule.partition("{")
        for selector in selectors.lstrip("><!- \t\r\n").split(","):
            yield selector.strip(), style[:_RULE_CHARACTERS]


def _selectors(attributes: dict[str, str]) -> list[str]:
    classes = attributes.get("class", "").split()[:8]
    return ["#" + attributes.get("id", ""), *("." + name for name in classes)]


def _declared(style: str) -> dict[str, str]:
    declared: dict[str, str] = {}
    for declaration in sorted(style.split(";"), key=lambda each: "important" in each):
        name, _, value = declaration.partition(":")
        name, words = name.strip(), value.partition("!")[0].split()
        if name == "font":
            name, words = "font-size", _BEFORE_SIZE.sub("", " ".join(words), 1).replace("/", " ").split()[:1]
        if words and name in _PROPERTIES:
            declared[name] = "".join(words)[:40]
    return declared


def _size(value: str, outer: float) -> float:
    """In pixels. A keyword or a formula counts as readable."""
    if length := _LENGTH.fullmatch(value):
        unit = outer * _OF_PARENT[length[2]] if length[2] in _OF_PARENT else _PIXELS.get(length[2], 10)
        return min(float(length[1]) * unit, _LARGEST_SIZE)
    return outer if value in _INHERITED else _USUAL_SIZE


def _colours(look: Look, attributes: dict[str, str]) -> tuple[str, str]:
    ink = attributes.get("color") or attributes.get("text") or ("link" if "href" in attributes else look.ink)
    return ink, attributes.get("background") or attributes.get("bgcolor") or look.paper


def _colour(name: str) -> str:
    name = name[:32].strip("# ")
    return _COLOURS.get(name, name)
