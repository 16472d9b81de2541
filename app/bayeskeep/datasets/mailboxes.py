"""Messages in mbox files, Maildirs and folders."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import IO

from bayeskeep.datasets.files import MAX_EXAMPLE_BYTES, File, bounded_lines, bounded_read, oversized
from bayeskeep.datasets.source import Example, Progress, Share

# A sender and a time, which a sentence that starts with "From " and was never escaped does not have.
_ENVELOPE = re.compile(rb"From \S[^\n]{0,300} \d\d?:\d\d")
_ESCAPED = re.compile(rb">+From ")
_FIELD = re.compile(rb"[!-9;-~]+:")
# News posts and notes also open with "From:" and "Subject:", so those two are not enough.
_MAIL_FIELD = re.compile(rb"(?im)^(?:received|return-path|delivered-to|mime-version|content-type|to):")


def is_mail(name: str, start: bytes) -> bool:
    if name.lower().endswith(".eml") or _ENVELOPE.match(start):
        return True
    fields = re.split(rb"\n\r?\n", start[:8192], maxsplit=1)[0]
    return bool(_FIELD.match(fields) and _MAIL_FIELD.search(fields))


def messages(stream: IO[bytes], name: str) -> Iterator[tuple[str, bytes]]:
    """Each message of an mbox, or the file itself if it is one message, with where it stands."""
    first = stream.readline(1024)
    path = PurePath(name)
    if not _ENVELOPE.match(first) or path.suffix.lower() == ".eml" or path.parent.name in ("cur", "new"):
        if first:  # an empty file is an mbox that has been emptied
            yield name, first + bounded_read(stream, name)
        return
    start, message, after_blank = 1, bytearray(), False
    for number, line in enumerate(bounded_lines(stream, name), 2):
        if after_blank and _ENVELOPE.match(line):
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
                yield Example(message, self.label, None, where, {"file": where})
