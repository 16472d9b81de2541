"""The messages in one file: an mbox, or a single message as a Maildir or a folder keeps it."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import PurePath
from typing import IO, Any, cast

from bayeskeep.datasets.files import MAX_EXAMPLE_BYTES, File, bounded_lines, bounded_read, oversized
from bayeskeep.datasets.source import Example, Progress, Share
from bayeskeep.errors import Invalid
from bayeskeep.features.mail import originals
from bayeskeep.features.mail.mime import BLANK_LINE
from bayeskeep.zstd import zstd

MAILDIR_PARTS = ("cur", "new")

# A sender and a time, which a sentence that starts with "From " and was never escaped does not have.
_ENVELOPE = re.compile(rb"From \S[^\n]{0,300} \d\d?:\d\d")
# Thunderbird's separators, which it does not always put after a blank line.
_BARE = re.compile(rb"From (?:-(?: [^\n]{0,60})?)?[ \t]*\r?\n")
_SENDER_ONLY = re.compile(rb"From (?:\S+@\S+|MAILER-DAEMON)\b")
_ESCAPED = re.compile(rb">+From ")
_FIELD = re.compile(rb"[!-9;-~]+:")
# News posts and notes also open with "From:" and "Subject:", so those two are not enough.
_MAIL_FIELD = re.compile(rb"(?im)^(?:received|return-path|delivered-to|mime-version|content-type|to):")
_HEAD_BYTES = 1 << 16

_TRASHED = re.compile(r"[:;!]2,[A-Za-z]*T[A-Za-z]*$")  # Windows allows no colon in a file's name
_DELETED_BITS = {
    re.compile(rb"(?im)^X-Mozilla-Status: *([0-9a-f]{4})\b"): 0x0008,  # expunged
    re.compile(rb"(?im)^X-Mozilla-Status2: *([0-9a-f]{8})\b"): 0x0020_0000,  # deleted on the IMAP server
}
# Dovecot's and mutt's flag for a deleted message, and the stand-in in which IMAP servers keep their counters.
_DELETED_FIELD = re.compile(rb"(?m)^(?:X-Status: *[AFT]*D[AFT]*\s*$|X-IMAP: \d+ \d+)")

_PACKED = re.compile(rb"(\x1f\x8b)|(\x28\xb5\x2f\xfd)|(BZh\d1AY&SY)|(\xfd7zXZ)")
_PACKERS: dict[int | None, Any] = {1: gzip, 2: zstd, 3: bz2, 4: lzma}  # by the group that matches
_UNREADABLE = {
    b"Dovecot-LZ4": "is in Dovecot's LZ4 format: copy the mail out with `doveadm backup`",
    b"CRYPTED\x03\x07": "was encrypted by Dovecot: copy the mail out with `doveadm backup`",
    b"!BDN": "is an Outlook data file: convert it to mbox with `readpst`",
    b"\xd0\xcf\x11\xe0": "is an Office file or an Outlook .msg: save mail as .eml, and move the rest out",
}


def is_mail(name: str, start: bytes) -> bool:
    first, _, rest = start.partition(b"\n")
    if name.lower().endswith(".eml") or _separates(first + b"\n", rest):
        return True
    fields = BLANK_LINE.split(start[:8192], maxsplit=1)[0]
    return bool(_FIELD.match(fields) and _MAIL_FIELD.search(fields))


def refuse_unreadable(name: str, start: bytes) -> None:
    """Name the formats that mail is kept in and that would be learned as noise."""
    for magic, fault in _UNREADABLE.items():
        if start.startswith(magic):
            raise Invalid(f"{name} {fault}")


@contextmanager
def unpacked(stream: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """Dovecot compresses each message of a Maildir by itself, under its usual name."""
    packed = _PACKED.match(cast(io.BufferedReader, stream).peek(16))
    if not packed:
        yield stream
        return
    try:
        with io.BufferedReader(_PACKERS[packed.lastindex].open(stream)) as content:
            yield content
    except (OSError, EOFError, lzma.LZMAError, zstd.ZstdError) as error:
        raise Invalid(f"{name} is damaged or cut short ({error}): restore it, or move it out") from None


def messages(stream: IO[bytes], name: str) -> Iterator[tuple[str, bytes]]:
    """Each message of an mbox, or the file itself if it is one message, with where it stands.

    Mail programs only flag a message when it is deleted or moved, until the mailbox is compacted. Those are
    passed over: spam that was moved to Junk would otherwise be learned from the inbox too.
    """
    path = PurePath(name)
    if _TRASHED.search(path.name):
        return
    with unpacked(stream, name) as content:
        first, second = content.readline(1024), content.readline(1024)
        refuse_unreadable(name, first)
        alone = path.suffix.lower() == ".eml" or path.parent.name in MAILDIR_PARTS
        if not alone and _separates(first, second):
            second += b"" if second.endswith(b"\n") else content.readline(MAX_EXAMPLE_BYTES)
            found = _split(chain([second], bounded_lines(content, name)), name)
            yield from ((where, message) for where, message in found if not _is_deleted(message))
        elif message := first + second + bounded_read(content, name):  # an emptied mbox is an empty file
            if b"\0" in message[:1024] and not (_FIELD.match(first) or first.startswith(b"From ")):
                raise Invalid(f"{name} holds binary data, not mail: move it out")
            yield name, message


def _separates(line: bytes, following: bytes, after_blank: bool = True) -> bool:
    """Whether the line is an mbox's separator. One with no time counts only if a header follows it."""
    if after_blank and _ENVELOPE.match(line):
        return True
    return bool((_BARE.match(line) or (after_blank and _SENDER_ONLY.match(line))) and _FIELD.match(following))


def _split(lines: Iterator[bytes], name: str) -> Iterator[tuple[str, bytes]]:
    """The lines are those after the first separator."""
    start, message, after_blank = 1, bytearray(), False
    for number, (line, following) in enumerate(pairwise(chain(lines, [b""])), 2):
        if line.startswith(b"From ") and _separates(line, following, after_blank):
            yield f"{name} line {start}", _without_gap(message)
            start, message = number, bytearray()
        else:
            message += line[1:] if _ESCAPED.match(line) else line
            if len(message) > MAX_EXAMPLE_BYTES:
                raise oversized(f"{name} line {start}")
        after_blank = line in (b"\n", b"\r\n")
    yield f"{name} line {start}", _without_gap(message)


def _without_gap(message: bytearray) -> bytes:
    """The blank line between two messages belongs to the mbox."""
    gap = 2 if message.endswith(b"\n\r\n") else 1 if message.endswith(b"\n\n") else 0
    return bytes(message[: len(message) - gap])


def _is_deleted(message: bytes) -> bool:
    """Thunderbird puts its own fields on top, so a later one is the sender's or an older copy's."""
    head = BLANK_LINE.split(message[:_HEAD_BYTES], maxsplit=1)[0]
    flagged = (
        (found := field.search(head)) and int(found[1], 16) & bit for field, bit in _DELETED_BITS.items()
    )
    return any(flagged) or bool(_DELETED_FIELD.search(head))


def mail_examples(message: bytes, label: str | None, where: str) -> list[Example]:
    """A label is about the messages that a wrapper carries."""
    inner = [message] if label is None else originals(message)
    return [Example(each, label, None, where, {"file": where}) for each in inner]


@dataclass(frozen=True)
class Mailbox:
    file: File
    label: str | None
    seekable = False

    @property
    def size(self) -> int:
        return self.file.size

    def examples(self, share: Share, progress: Progress) -> Iterator[Example]:
        with self.file.open(progress) as stream:
            for where, message in share.stride(messages(stream, self.file.name)):
                yield from mail_examples(message, self.label, where)
