"""The tenant that a mail client's user stands for."""

from collections.abc import Iterable

# A client that is given no user sends the account that it runs as.
_SERVICE_ACCOUNTS = frozenset({
    "root", "nobody", "daemon", "mail", "mailnull", "vmail", "www-data",
    "postfix", "exim", "debian-exim", "smmsp", "_smtpd", "haraka", "maddy", "dovecot",
    "spamd", "debian-spamd", "_spamd", "_spamdaemon", "spamassassin", "spamass-milter", "sa-milt",
    "amavis", "vscan", "rspamd", "_rspamd",
})  # fmt: skip


def tenant_of(*users: str) -> str | None:
    """The first that is somebody's name. Mail programs differ in its case, so that plays no part."""
    names = (user.strip().removeprefix("<").removesuffix(">").lower() for user in users)
    return next((name for name in names if name and name not in _SERVICE_ACCOUNTS), None)


def recipients(fields: Iterable[tuple[str, str]]) -> tuple[str, str]:
    """Whom a request's header fields say the mail is for, the better name first.

    As in rspamd, that is `Deliver-To` and then the first `Rcpt`. Beside a `Rcpt`, `User` is the sender.
    """
    first = {name.lower(): value for name, value in reversed([*fields])}
    recipient = first.get("rcpt", "").partition(",")[0]  # some clients join repeated fields
    return first.get("deliver-to", ""), recipient or first.get("user", "")


def from_header(value: str) -> str:
    """Headers are read as Latin-1, and clients write names in UTF-8."""
    return value.encode("latin-1").decode("utf-8", "backslashreplace")
