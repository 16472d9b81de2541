"""The header fields and MIME parts of a message.

The standard library's parser raises on real mail, recurses without limit and is several times slower.
"""

import re
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote_to_bytes

from bayeskeep.features.mail.decoding import decode_header, decode_text, decode_transfer

# A regular expression holds the GIL, so each one's work is bounded, or it would stall the event loop.
MAX_HEAD_BYTES = 1 << 20  # where Exim stops accepting mail
MAX_QUOTED_LINES = 100_000
MAX_FIELDS = 1000  # of one part
MAX_FIELD_BYTES = 4096
MAX_PARTS = 200
MAX_DEPTH = 20

# Possessive throughout: the match takes one pass and keeps no state to go back to.
_FIELD = re.compile(rb"(?m)^([!-9;-~]++)[ \t]*+:([^\n]*+(?:\n[ \t][^\n]*+)*+)")
_HEAD = re.compile(rb"(?:(?:[!-9;-~]++[ \t]*+:|[ \t]|>?From )[^\n]*+\n?)*+")
BLANK_LINE = re.compile(rb"\n\r?\n")
_MEDIA_TYPE = re.compile(rb"[\w.+-]{1,40}/[\w.+-]{1,80}")
_PARAMETER = re.compile(rb'[;\s]([\w-]++)(\*\d*+\*?)?\s*+=\s*+(?:"([^"]*+)|([^;]*+))')
_QUOTED_FROM = re.compile(rb"\n>+From ")

Field = tuple[bytes, bytes]


@dataclass(slots=True)
class MimePart:
    fields: list[Field]
    """Names as they were written, with their unfolded values, in order."""
    first: dict[bytes, bytes]
    """The first value of each field, by its name in lower case."""
    media_type: str
    body: bytes
    children: list["MimePart"]

    @property
    def charset(self) -> str:
        return parameter(self.first.get(b"content-type", b""), b"charset").decode("latin-1").lower()

    @property
    def transfer_encoding(self) -> bytes:
        return self.first.get(b"content-transfer-encoding", b"").strip(b'"').lower()

    def content(self, limit: int) -> bytes:
        """What the first `limit` bytes of the body encode."""
        return decode_transfer(self.body[:limit], self.transfer_encoding)

    def filename(self, charset: str) -> str:
        disposition, kind = self.first.get(b"content-disposition", b""), self.first.get(b"content-type", b"")
        return decode_header(parameter(disposition, b"filename") or parameter(kind, b"name"), charset)


def canonical(raw: bytes) -> bytes:
    """The message without what transport and storage do to it: line ends, mbox quoting, blank lines."""
    message = raw.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"").strip(b"\n")
    return _QUOTED_FROM.sub(b"\nFrom ", message, MAX_QUOTED_LINES) if b">From " in message else message


def split(entity: bytes) -> tuple[list[Field], bytes]:
    """The header fields and the body of a canonical message or of one of its parts."""
    end = head_end(entity)
    fields = islice(_FIELD.finditer(entity, 0, end), MAX_FIELDS)
    unfolded = [(field[1], b" ".join(field[2][:MAX_FIELD_BYTES].split())) for field in fields]
    return unfolded, entity[end:].removeprefix(b"\n")


def head_end(entity: bytes) -> int:
    """Where the header ends: at a blank line or, if there is none, at the first line that is no field."""
    tidy = _HEAD.match(entity, 0, MAX_HEAD_BYTES)
    end = tidy.end() if tidy else 0
    if end == 0 or entity.startswith((b"\n", b"\r\n"), end):
        return end
    # A badly folded field leaves stray lines in a header that goes on after them.
    blank = BLANK_LINE.search(entity, end, MAX_HEAD_BYTES)
    return blank.start() + 1 if blank and _FIELD.search(entity, end, blank.start()) else end


def parameter(value: bytes, name: bytes) -> bytes:
    """A parameter of a field, with the sections of RFC 2231 joined and turned into UTF-8."""
    sections: list[bytes] = []
    charset = b""
    for key, star, quoted, bare in _PARAMETER.findall(value):
        if key.lower() != name:
            continue
        section: bytes = quoted or bare.strip()
        if not star:
            return section
        if star.endswith(b"*"):
            if not sections and section.count(b"'") >= 2:
                charset, _, section = section.split(b"'", 2)
            section = unquote_to_bytes(section)
        sections.append(section)
    joined = b"".join(sections)
    return decode_text(joined, charset.decode("latin-1").lower()).encode() if charset else joined


def parse(message: bytes, deepest: int = MAX_DEPTH) -> MimePart:
    """The tree of a canonical message. A container past the limits is left whole, with no children."""
    parts_left = MAX_PARTS

    def part_of(entity: bytes, depth: int) -> MimePart:
        nonlocal parts_left
        fields, body = split(entity)
        first = {name.lower(): value for name, value in reversed(fields)}
        kind = _MEDIA_TYPE.match(first.get(b"content-type", b""))
        part = MimePart(fields, first, kind[0].decode().lower() if kind else "text/plain", body, [])
        if depth < deepest and parts_left and (entities := inner_entities(part, parts_left)):
            parts_left -= len(entities)
            part.body = b""
            part.children = [part_of(inner, depth + 1) for inner in entities]
        return part

    return part_of(message, 0)


def inner_entities(part: MimePart, limit: int) -> list[bytes]:
    if part.media_type in ("message/rfc822", "message/global"):
        return [canonical(part.content(len(part.body)))]
    if not part.media_type.startswith("multipart/"):
        return []
    boundary = parameter(part.first[b"content-type"], b"boundary")
    entities: list[bytes] = []
    delimiter = b"\n--" + boundary
    for piece in (b"\n" + part.body).split(delimiter, 4 * MAX_PARTS)[1:] if boundary else ():
        rest_of_line, _, entity = piece.partition(b"\n")
        if rest_of_line.rstrip() == b"--":
            break
        if not rest_of_line.strip() and len(entities) < limit:
            entities.append(entity)
        elif entities:  # a longer boundary that starts with this one, or a part past the limit
            entities[-1] += delimiter + piece
    return entities
