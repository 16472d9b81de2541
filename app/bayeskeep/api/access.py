"""Who may call: keys where any is set, and otherwise only this machine and no other site's page."""

import hashlib
import hmac
from functools import lru_cache
from ipaddress import ip_address

from bayeskeep.config import ROLES, Config, Role
from bayeskeep.errors import Forbidden, Unauthorized

Headers = dict[bytes, bytes]


@lru_cache(maxsize=256)
def is_loopback(address: str) -> bool | None:
    """None if it is not an IP address."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return None
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


class Access:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._keys = [
            (hashlib.sha256(key.encode()).digest(), ROLES.index(role))
            for role, keys in config.keys.items()
            for key in keys
        ]

    def require(self, needed: Role, headers: Headers, peer: str) -> Role:
        """The caller's role, if it is enough."""
        if not self._keys:
            self._require_local(headers, peer)
            return "admin"
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        # As rspamd's clients send it.
        given = key.strip() if scheme.lower() == b"bearer" else headers.get(b"password")
        if not given:
            raise Unauthorized("this server needs a key: send it as `Authorization: Bearer KEY`")
        # Every key is compared, and as a hash, so the time taken tells nothing of any of them.
        digest, rank = hashlib.sha256(given).digest(), -1
        for known, level in self._keys:
            rank = max(rank, (level + 1) * hmac.compare_digest(known, digest) - 1)
        if rank < 0:
            raise Unauthorized("this key is not one of the server's")
        if rank < ROLES.index(needed):
            raise Forbidden(f"this needs the {needed} key, and the one given is a {ROLES[rank]} key")
        return ROLES[rank]

    def _require_local(self, headers: Headers, peer: str) -> None:
        if is_loopback(peer) is False and not self._config.allow_no_key:
            raise Forbidden(
                "with no key set, this server answers only its own machine: set BAYESKEEP_ADMIN_KEY"
            )
        host = headers.get(b"host", b"").decode("latin-1").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        # Another site can point its own name here. That name has a dot; a container's name has none.
        public = "." in name and is_loopback(name) is None and not name.endswith(".localhost")
        if public and name not in self._config.allowed_hosts:
            raise Forbidden(
                "with no key set, this server does not answer to that Host: "
                "set a key, or BAYESKEEP_ALLOWED_HOSTS"
            )
        origin = headers.get(b"origin")
        if origin is not None and origin.decode("latin-1").lower().partition("://")[2] != host:
            raise Forbidden("with no key set, this server refuses requests from other sites' pages")
