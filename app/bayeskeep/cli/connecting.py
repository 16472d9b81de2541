"""How a command reaches the models: with a client, of the store here or of the server at `--url`."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from bayeskeep import limits
from bayeskeep.cli.options import open_service
from bayeskeep.errors import Unauthorized

if TYPE_CHECKING:
    from bayeskeep.client import Client

_KEYS = ("BAYESKEEP_ADMIN_KEY", "BAYESKEEP_TEACH_KEY", "BAYESKEEP_READ_KEY")
_PATIENCE = 600  # seconds: a large file takes minutes to evaluate

url = click.option(
    "--url", help="Ask this server, with the key in BAYESKEEP_ADMIN_KEY, _TEACH_KEY or _READ_KEY."
)


@contextmanager
def connect(url: str | None, *needed: str, files: object = None) -> Iterator["Client"]:
    """`needed` is as for `open_service`, and `files` as for `LocalTransport`."""
    from bayeskeep.client import Client

    if url is None:
        from bayeskeep.cli.local import LocalTransport

        transport = LocalTransport(open_service(*needed), files)
        with closing(Client(retries=0, batch_size=limits.BATCH, transport=transport)) as client:
            yield client
        return
    # A server's setting may list several.
    keys = ((name, key) for name in _KEYS for key in os.environ.get(name, "").replace(",", " ").split())
    setting, key = next(keys, (None, None))
    with Client(url, key, timeout=_PATIENCE, batch_size=limits.BATCH) as client:
        try:
            yield client
        except Unauthorized:
            raise Unauthorized(
                f"the server does not know the key in {setting}: correct it, or unset it to use another"
                if key
                else f"the server needs one of its keys: set {', '.join(_KEYS[:2])} or {_KEYS[2]} to it"
            ) from None


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--url`, and passes the command a client before its other arguments."""

    @url
    @wraps(command)
    def connected(url: str | None, **arguments: Any) -> None:
        with connect(url, *filter(None, [arguments.get("name")])) as client:
            command(client, **arguments)

    return connected
