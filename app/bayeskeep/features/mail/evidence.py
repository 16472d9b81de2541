"""What counts as evidence in a message: passages to split into words, and facts to take whole."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bayeskeep.features.mail.decoding import decode_header
from bayeskeep.features.mail.reading import Message

# Reading further ranks mail no better, and gives padding more say. The end is read for padding put first.
OPENING_CHARACTERS = 3000
CLOSING_CHARACTERS = 1000
FIELD_BYTES = 200
MAX_ITEMS = 20  # of each: link hosts, image hosts, parts, file names
MAX_LINES = 100
FACT_CHARACTERS = 100

# Only fields that the author or a mailing list writes. Filters, relays and mail stores add fields
# under too many names to list, and theirs tell of the folder that a message was taught from.
_WORDED = frozenset({
    b"from", b"to", b"cc", b"reply-to", b"sender", b"organization", b"message-id", b"in-reply-to",
    b"x-mailer", b"user-agent", b"x-mimeole", b"list-id", b"precedence", b"importance", b"x-priority",
    b"x-msmail-priority", b"content-type", b"content-transfer-encoding",
})  # fmt: skip
_NAMED = _WORDED | {
    b"subject", b"date", b"mime-version", b"references", b"content-disposition",
    b"list-unsubscribe", b"list-post", b"list-help", b"errors-to",
}  # fmt: skip
_SHAPED = frozenset({b"message-id", b"date", b"from", b"to", b"reply-to", b"content-type"})

_HOST = re.compile(r"\s*+(?:(?:https?:)?//(?:[^/?#@]*+@)*+|(?=www\.))([^/?#:\s]++)", re.IGNORECASE | re.ASCII)
_GAP = re.compile(r"[ \t\n\xa0\u3000]{2,}")
_BLANKS = " \t\xa0\u3000"
_VISIBLE = str.maketrans(" \t\n\xa0\u3000", "·→¶°□")
_RUN = re.compile(rb"[aA9]+|\?+|.")
_SHAPES = bytes.maketrans(
    bytes([*range(0x30, 0x3A), *range(0x41, 0x5B), *range(0x61, 0x7B), *range(0x80, 0x100)]),
    b"9" * 10 + b"A" * 26 + b"a" * 26 + b"?" * 128,
)


def passages(message: Message) -> list[tuple[str, str]]:
    """Each passage after the label that its features get. The body has none."""
    body = " ".join(message.text.split())
    if len(body) > OPENING_CHARACTERS + CLOSING_CHARACTERS:
        body = f"{body[:OPENING_CHARACTERS].rstrip()} {body[-CLOSING_CHARACTERS:].lstrip()}"
    found = [("subject: ", message.subject[:FIELD_BYTES])]
    found += [
        (f"{name.decode().lower()}: ", decode_header(value, message.charset)[:FIELD_BYTES])
        for name, value in _fields(message)
        if name.lower() in _WORDED
    ]
    if message.filenames:
        found.append(("attachment: ", " ".join(message.filenames)[:FIELD_BYTES]))
    return [*found, ("", body)]


def facts(message: Message) -> list[str]:
    found = [*_header_facts(message), *_layout(message)]
    found += [*_hosts("link", message.links), *_hosts("image", message.images)]
    for part in message.parts[:MAX_ITEMS]:
        kind = f"part: {part.media_type}"
        found += [kind, f"{kind} in {part.charset or 'no charset'}"]
        found.append(f"{kind} as {part.transfer_encoding.decode('latin-1') or 'it is'}")
    for name in message.filenames[:MAX_ITEMS]:
        found.append(f"attachment type: {name.rpartition('.')[2].encode().lower().decode()}")
    if message.hides_text:
        found.append("html: hidden text")
    return [fact[:FACT_CHARACTERS] for fact in found]


def _fields(message: Message) -> list[tuple[bytes, bytes]]:
    """The first field of each name that is evidence."""
    first: dict[bytes, tuple[bytes, bytes]] = {}
    for name, value in message.fields:
        if name.lower() in _NAMED:
            first.setdefault(name.lower(), (name, value))
    return list(first.values())


def _header_facts(message: Message) -> Iterator[str]:
    """The spelling, order and form of the fields, which tell what program wrote them."""
    fields = _fields(message)
    names = [name.decode() for name, _ in fields]
    yield from (f"header: {name}" for name in names)
    yield from (f"header: {before} then {after}" for before, after in pairwise(names))
    for name, value in fields:
        if name.lower() in _SHAPED:
            yield f"{name.decode().lower()} shape: {_shape(value[:FIELD_BYTES])[:50]}"
        if name.lower() == b"date":
            yield f"time zone: {value.rpartition(b':')[2][2:].decode('latin-1').strip()}"


def _layout(message: Message) -> Iterator[str]:
    """Habits of typing and of templates, which stay when the words change."""
    opening = message.text[:OPENING_CHARACTERS]
    for gap in dict.fromkeys(gap[:12] for gap in _GAP.findall(opening)[:MAX_LINES]):
        yield f"spacing: {gap.translate(_VISIBLE)}"
    lines = opening.split("\n", MAX_LINES)[:MAX_LINES]
    margins = [(len(line) - len(rest := line.lstrip(_BLANKS)), not rest) for line in lines]
    for margin, blank in dict.fromkeys(margins):
        yield f"{'blank line' if blank else 'indent'}: {min(margin, 40)}"
    for word in message.subject[:FIELD_BYTES].encode().split():
        yield f"subject shape: {_shape(word)[:8]}"


def _hosts(kind: str, addresses: list[str]) -> Iterator[str]:
    hosts = dict.fromkeys(
        host[1].encode().lower().strip(b".,)") for host in map(_HOST.match, addresses) if host
    )
    for host in list(hosts)[:MAX_ITEMS]:
        labels = host.decode().split(".")
        yield f"{kind}: {host.decode()}"
        yield f"{kind} shape: {_shape(host)}"
        yield f"{kind}: *.{'.'.join(labels[-2:])}"
        yield f"{kind}: *.{labels[-1]}"


def _shape(value: bytes) -> str:
    """`<3D5F.77@Example.org>` is `<A.9@a.a>`: each run is a number, in capitals, or neither."""
    runs = _RUN.findall(value.translate(_SHAPES))
    return bytes(map(max, runs)).decode()  # "a" sorts after "A", and that after "9"
