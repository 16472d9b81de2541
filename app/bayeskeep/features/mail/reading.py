"""A message as its recipient sees it."""

import re
from dataclasses import dataclass, field

from bayeskeep.errors import Invalid
from bayeskeep.features.mail import html, mime
from bayeskeep.features.mail.decoding import decode_header, decode_text

NEWEST = 2  # the version of the `mail` vectorizer
MAX_MESSAGE_BYTES = 4 << 20  # what comes after is nearly always the rest of an attachment
MAX_TEXT_BYTES = 512 << 10  # of all text parts together, before decoding

_NEXT_IN_MBOX = re.compile(rb"\n\r?\nFrom (?:[^\n]{1,300} \d{4})?\r?\n[\w-]{1,80}:")
_MAIL_FIELD = re.compile(
    rb"(?im)^(?:from|to|cc|subject|date|message-id|received|return-path|delivered-to|mime-version)[ \t]*:"
)
_FILTER_TAG = re.compile(r"^(?:(?:\*+ ?spam ?\*+|[\[{(]spam\??[\]})]) ?)+", re.IGNORECASE)
_URL = re.compile(r"(?:https?://|www\.)[!#-&(-;=?-~]++", re.ASCII)
_LOOKS_LIKE_HTML = re.compile(r"\s*+<(?:!doctype html|html|body)", re.IGNORECASE)


@dataclass(slots=True)
class Message:
    subject: str = ""
    text: str = ""
    """The visible text of the parts that a mail client shows."""
    fields: list[mime.Field] = field(default_factory=list)
    charset: str = ""
    """The first charset that a part declares, which raw bytes in the header are likely to share."""
    links: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    filenames: list[str] = field(default_factory=list)
    parts: list[mime.MimePart] = field(default_factory=list)
    hides_text: bool = False


def read(raw: bytes, version: int = NEWEST) -> Message:
    """Read any bytes as a message. Nothing in it is fetched or run."""
    root = mime.parse(mime.canonical(raw[:MAX_MESSAGE_BYTES]))
    message = Message(fields=root.fields, parts=_flatten(root))
    message.charset = next(filter(None, (part.charset for part in message.parts)), "")
    message.subject = untagged(decode_header(root.first.get(b"subject", b""), message.charset))
    message.filenames = list(filter(None, (part.filename(message.charset) for part in message.parts)))

    texts: list[str] = []
    bytes_left = MAX_TEXT_BYTES
    for part in _shown(root):
        text = decode_text(part.content(bytes_left), part.charset)
        bytes_left -= min(bytes_left, len(part.body))
        if part.media_type == "text/html" or _LOOKS_LIKE_HTML.match(text):
            page = html.render(text, version)
            text = page.text
            message.links += page.links
            message.images += page.images
            message.hides_text |= page.hides_text
        texts.append(text.strip())
    message.text = "\n".join(texts)
    message.links += _URL.findall(message.text)
    return message


def require_one_message(message: bytes) -> None:
    """`read` takes any bytes, so this is for callers who may have sent something else."""
    if not message or message.isspace():
        raise Invalid("the message is empty: send the whole message, with its header")
    if message.startswith(b"From ") and _NEXT_IN_MBOX.search(message):
        raise Invalid("this is an mbox of several messages: send them one at a time", "mbox")
    start = mime.canonical(message[: mime.MAX_HEAD_BYTES])
    if not _MAIL_FIELD.search(start, 0, mime.head_end(start)):
        raise Invalid(
            "this is not mail, as it has no header with a field such as From or Subject: "
            "send the raw message, not JSON, a form or the text alone",
            "not_mail",
        )


def untagged(subject: str) -> str:
    """The subject without the `***SPAM***` or `[SPAM]` that a filter put before it."""
    return _FILTER_TAG.sub("", subject.strip())


def _flatten(part: mime.MimePart) -> list[mime.MimePart]:
    return [part, *(inner for child in part.children for inner in _flatten(child))]


def _shown(part: mime.MimePart) -> list[mime.MimePart]:
    """The text parts on display. Of alternatives that is one alone: the others can be decoys."""
    if not part.children:
        is_text = part.media_type in ("text/plain", "text/html", "text/enriched")
        # A container that could not be opened still has words in it.
        return [part] if is_text or part.media_type.startswith(("multipart/", "message/")) else []
    choices = [shown for child in part.children if (shown := _shown(child))]
    if part.media_type == "multipart/alternative" and choices:
        rich = [shown for shown in choices if any(leaf.media_type == "text/html" for leaf in shown)]
        return (rich or choices)[-1]
    return [leaf for shown in choices for leaf in shown]
