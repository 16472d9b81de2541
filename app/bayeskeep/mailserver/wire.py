"""The spamd protocol's requests and replies, with no I/O. Exim's `variant=rspamd` is a dialect of it."""

import re
from typing import NamedTuple

from bayeskeep import errors, limits
from bayeskeep.features.mail import mime
from bayeskeep.mailserver import reports
from bayeskeep.mailserver.inflating import too_large
from bayeskeep.mailserver.ruling import REQUIRED, Ruling
from bayeskeep.model.verdicts import HAM, SPAM

CHECKS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS")
COMMANDS = (*CHECKS, "TELL", "PING", "SKIP")
PONG = b"SPAMD/1.5 0 PONG\r\n"

_FIRST_LINE = re.compile(r"([A-Z_]+) (SPAMC|RSPAMC)/([0-9]{1,3})\.([0-9]{1,3})")
_OK = "SPAMD/1.1 0 EX_OK"
_EXIT_CODES = {  # from sysexits.h
    errors.TooLarge: (65, "EX_DATAERR"),
    errors.NotFound: (69, "EX_UNAVAILABLE"),
    errors.Conflict: (69, "EX_UNAVAILABLE"),
    errors.Unavailable: (75, "EX_TEMPFAIL"),
    errors.Invalid: (76, "EX_PROTOCOL"),
    errors.Forbidden: (77, "EX_NOPERM"),
}
_LINE_CHARACTERS = 200  # spamc gives up on a status line of about 256 bytes


class Request(NamedTuple):
    command: str
    dialect: str
    version: tuple[int, int]
    fields: dict[str, str]  # by their names in lower case

    @property
    def explained(self) -> bool:
        return self.dialect == "SPAMC" and self.command not in ("CHECK", "SYMBOLS")

    @property
    def length(self) -> int | None:
        """None if the message goes on until the client has finished sending."""
        length = self.fields.get("content-length")
        if length is None:
            return None
        if not (length.isascii() and length.isdigit()):
            raise errors.Invalid("Content-length must be a number of bytes")
        if len(length) > 18 or int(length) > limits.BODY_BYTES:
            raise too_large()
        return int(length)

    @property
    def compressed(self) -> bool:
        if self.fields.get("compress", "zlib").lower() != "zlib":
            raise errors.Invalid("Compress must be zlib")
        return "compress" in self.fields

    @property
    def label(self) -> str | None:
        """What a TELL teaches, or None if it asks to forget."""
        learn, forget = ("local" in self.fields.get(name, "").lower() for name in ("set", "remove"))
        if learn == forget:
            raise errors.Invalid("TELL needs either `Set: local` or `Remove: local`")
        label = self.fields.get("message-class", "").lower()
        if learn and label not in (HAM, SPAM):
            raise errors.Invalid("`Set: local` needs `Message-class: ham` or `Message-class: spam`")
        return label if learn else None


def parse_first_line(line: bytes) -> Request:
    found = _FIRST_LINE.fullmatch(line.strip().decode("latin-1"))
    if not found or found[1] not in COMMANDS:
        raise errors.Invalid("this port speaks the spamd protocol: start with a line like `CHECK SPAMC/1.5`")
    return Request(found[1], found[2], (int(found[3]), int(found[4])), {})


def parse_field(line: bytes) -> tuple[str, str]:
    name, colon, value = (part.strip().decode("latin-1") for part in line.partition(b":"))
    if not colon:
        raise errors.Invalid("a line of the request is not `Name: value`: end the header with a blank line")
    return name.lower(), value


def checked(request: Request, message: bytes, ruling: Ruling) -> bytes:
    if request.dialect == "RSPAMC":
        return _lines(
            "RSPAMD/1.3 0 EX_OK",
            f"Metric: default; {ruling.is_spam}; {ruling.points:z.2f} / {REQUIRED:.2f} / 0.0",
            f"Action: {ruling.action}",
            f"Symbol: {ruling.symbol}({ruling.points:z.2f})",
        )
    verdict = f"Spam: {ruling.is_spam} ; {ruling.points:z.1f} / {REQUIRED}"
    if request.command == "CHECK":
        return _lines(_OK, verdict, "")
    body = _body(request.command, message, ruling)
    # spamc needs the length, spelled so and before the verdict. Exim, which says 1.2, fails on it.
    length = [f"Content-length: {len(body)}"] if request.version >= (1, 3) else []
    return _lines(_OK, *length, verdict, "") + body


def told(request: Request, learned: bool, forgot: bool, erased: bool, warnings: list[str]) -> bytes:
    """`spamc -C` also asks to tell a `remote` database that others share. The lesson stands for that too."""
    done = []
    for verb, changed in (("Set", learned), ("Remove", forgot)):
        shared = "remote" in request.fields.get(verb.lower(), "").lower() and not erased
        if places := ["local"] * changed + ["remote"] * shared:
            done.append(f"Did{verb}: {','.join(places)}")
    return _lines(_OK, *done, *(f"Warning: {_one_line(warning)}" for warning in warnings), "", "")


def refusal(error: Exception) -> tuple[int, bytes]:
    """The exit code, and the reply."""
    for kind, (code, name) in _EXIT_CODES.items():
        if isinstance(error, kind):
            return code, _lines(f"SPAMD/1.0 {code} {name} {_one_line(str(error))}")
    return 70, _lines("SPAMD/1.0 70 EX_SOFTWARE the server failed: please report this, with its log")


def _body(command: str, message: bytes, ruling: Ruling) -> bytes:
    if command == "SYMBOLS":
        return ruling.symbol.encode()
    if command in ("REPORT", "REPORT_IFSPAM"):
        return reports.report(ruling).encode() if ruling.is_spam or command == "REPORT" else b""
    marked = reports.marked_up(message, ruling)
    # After the reply to HEADERS, spamc puts what follows the first blank line of its own copy.
    blank = mime.BLANK_LINE.search(message) if command == "HEADERS" else None
    return marked[: len(marked) - (len(message) - blank.end())] if blank else marked


def _lines(*lines: str) -> bytes:
    return "".join(f"{line}\r\n" for line in lines).encode("ascii", "replace")


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_LINE_CHARACTERS]
