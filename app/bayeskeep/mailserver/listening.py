"""The spamd sockets. They are opened once, before any worker starts, and every worker accepts from them."""

import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bayeskeep import networks
from bayeskeep.errors import Invalid

BACKLOG = 1024


@dataclass(frozen=True)
class Listening:
    sockets: Sequence[socket.socket]
    tell_from: networks.Networks
    timeout: float
    only_from: networks.Networks = ()  # if any are given, nobody else is answered

    def may_ask(self, peer: tuple[str, ...] | None) -> bool:
        """`peer` is a TCP client's address, or None if it has gone."""
        listed = peer is not None and networks.include(self.only_from, peer[0])
        return not self.only_from or listed or self.may_tell(peer)

    def may_tell(self, peer: tuple[str, ...] | None) -> bool:
        return peer is not None and networks.include(networks.LOOPBACK + self.tell_from, peer[0])


def on_port(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise Invalid(
            f"spamd cannot listen on {host}:{port} ({reason(error)}): change --spamd-port or --spamd-host"
        ) from None


@contextmanager
def on_path(path: Path) -> Iterator[socket.socket]:
    """Like loopback, it is open to every user of the machine, or to those whom its folder lets in."""
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            if _abandoned(path):
                path.unlink()
            listener.bind(str(path))
            path.chmod(0o666)
            listener.listen(BACKLOG)
        except OSError as error:
            raise Invalid(
                f"spamd cannot listen on {path} ({reason(error)}): choose another --spamd-socket"
            ) from None
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


def reason(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or str(error)


def _abandoned(path: Path) -> bool:
    """A server that is killed leaves its socket behind."""
    if not path.is_socket():
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            return True
    return False
