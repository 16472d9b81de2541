"""A ruling in words. Features come from the message, so each is quoted and escaped."""

from email.header import Header

from bayeskeep.features.mail import mark_up
from bayeskeep.mailserver.ruling import REQUIRED, Ruling

_FEATURE_CHARACTERS = 60


def reasons(ruling: Ruling) -> list[str]:
    if ruling.lacking:
        return [ruling.lacking]
    return [f"{weight:+.2f} {feature[:_FEATURE_CHARACTERS]!r}" for feature, weight in ruling.evidence]


def report(ruling: Ruling) -> str:
    summary = f"Bayeskeep: {ruling.verdict}, {ruling.points:z.1f} points ({REQUIRED} required)"
    return "".join(f"{line}\n" for line in (summary, *reasons(ruling)))


def marked_up(message: bytes, ruling: Ruling) -> bytes:
    """With SpamAssassin's fields, which milters, Sieve scripts and mail clients read."""
    answer = "Yes" if ruling.is_spam else "No"
    fields = [("X-Spam-Flag", "YES")] if ruling.is_spam else []
    fields += [
        ("X-Spam-Status", f"{answer}, score={ruling.points:z.1f} required={REQUIRED} tests={ruling.symbol}"),
        ("X-Spam-Level", "*" * int(ruling.points)),
        ("X-Spam-Report", _encoded(", ".join(reasons(ruling)))),
    ]
    return mark_up(message, [(name, value) for name, value in fields if value])


def _encoded(text: str) -> str:
    """Text that only looks like an encoded word is encoded too, or a mail client would decode it."""
    return text if text.isascii() and "=?" not in text else Header(text, "utf-8").encode(maxlinelen=60)
