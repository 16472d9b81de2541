"""What a reader sees of an HTML part, and where it links to.

One pass over the tags, with no tree: tree builders take quadratic time on deeply nested markup.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from html import unescape
from itertools import islice

from bayeskeep.features.mail.styles import FirstStyles, Look, Styles

MAX_TAGS = 20_000

_MARKUP = re.compile(
    r"""<(?: !--(?:-?>|.*?(?:--!?>|\Z))
           | (style|script|title)\b[^>]*+(.*?)(?:</\1[^>]*+>?|\Z)
           | (/?)([a-z][^\s/>]*+)((?:=\s*+"[^"<]*+"|=\s*+'[^'<]*+'|[^>])*+)>?
           | [!?/][^>]*+>? )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE | re.ASCII,
)
_ATTRIBUTE = re.compile(r"""([\w-]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_LONG_NUMBER = re.compile(r"&#(?=\d{9})0*+(\d{0,8})\d*+")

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


def render(source: str, version: int) -> Page:
    page = Page("", [], [], hides_text=False)
    styles = (FirstStyles if version == 1 else Styles)(source)
    shown: list[str] = []
    look, position = Look(), 0
    opened: list[tuple[str, Look]] = []  # each open element, with the look outside it
    depths: defaultdict[str, int] = defaultdict(int)

    def show(text: str) -> None:
        if look.hides:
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
        if not closing and styles.tell_of(name, attributes := attributes.lower()):
            values = {key: a or b or c for key, a, b, c in reversed(_ATTRIBUTE.findall(attributes))}
            inside = styles.inside(look, name, values)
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


def _unescape(text: str) -> str:
    # `unescape` raises on a character reference of thousands of digits.
    return unescape(_LONG_NUMBER.sub(lambda number: f"&#{number[1] or 0}", text) if "&#" in text else text)
