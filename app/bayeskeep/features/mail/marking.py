"""What stays the same about a message on its way to a mailbox, and what a filter adds to it."""

import hashlib
import re
from collections.abc import Iterable

from bayeskeep.features.mail import mime
from bayeskeep.features.mail.decoding import decode_header
from bayeskeep.features.mail.reading import untagged

_IDENTIFYING = (b"message-id", b"date", b"from", b"to")
_VERDICT_FIELD = re.compile(rb"^x-spam(?:-[!-9;-~]*+)?[ \t]*+:.*+(?:\n[ \t].*+)*+\n?", re.I | re.MULTILINE)
_ENVELOPE = re.compile(rb"From (?![ \t]*:).*\n")
_LINE_WIDTH = 78  # RFC 5322, 2.1.1


def identity(raw: bytes) -> str:
    """A digest of what the author wrote, whichever servers, filters and mail stores handled it since.

    The body counts too: a Message-ID alone can be missing, reused or copied from good mail.
    """
    fields, body = mime.split(mime.canonical(raw))
    first = {name.lower(): value for name, value in reversed(fields)}
    subject = untagged(decode_header(first.get(b"subject", b""), "latin1"))
    header = b"\n".join([*(first.get(name, b"") for name in _IDENTIFYING), subject.encode().hex().encode()])
    return hashlib.sha256(header + b"\n" + body.rstrip()).hexdigest()


def message_id(raw: bytes) -> str:
    """The Message-ID without its angle brackets, or nothing."""
    fields, _ = mime.split(mime.canonical(raw[: mime.MAX_HEAD_BYTES]))
    found = next((value for name, value in fields if name.lower() == b"message-id"), b"")
    return found.strip(b"<>").decode(errors="replace")


def mark_up(raw: bytes, headers: Iterable[tuple[str, str]]) -> bytes:
    """The message with `headers` on top, in place of any X-Spam fields. Its body is kept byte for byte."""
    envelope = _ENVELOPE.match(raw)
    start = envelope.end() if envelope else 0
    entity = raw[start:]
    end = mime.head_end(entity)
    newline = b"\r\n" if entity[: entity.find(b"\n") + 1].endswith(b"\r\n") else b"\n"
    ours = b"".join(_fold(name, value, newline) for name, value in headers)
    if end == 0 and not entity.startswith((b"\n", b"\r\n")):
        ours += newline
    return raw[:start] + ours + _VERDICT_FIELD.sub(b"", entity[:end]) + entity[end:]


def _fold(name: str, value: str, newline: bytes) -> bytes:
    """One field. A line break in `value` is a space, so words quoted from a message cannot start another."""
    lines = [name.encode() + b":"]
    for index, word in enumerate(value.encode(errors="replace").split()):
        if index and len(lines[-1]) + 1 + len(word) > _LINE_WIDTH:
            lines.append(b"")
        lines[-1] += b" " + word
    return newline.join(lines) + newline
