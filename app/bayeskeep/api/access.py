"""Who may call: keys where any is set, and otherwise only this machine and no other site's page."""

from functools import lru_cache
from ipaddress import ip_address

from bayeskeep import networks
from bayeskeep.config import Role
from bayeskeep.errors import Forbidden, Unauthorized
from bayeskeep.service.asynchronous import AsyncService
from bayeskeep.service.keys import ANYONE, Caller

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
    def __init__(self, async_service: AsyncService, trusted: bool = False) -> None:
        """A `trusted` app is a command's own, which no socket reaches."""
        self._async_service, self._trusted = async_service, trusted
        self._config, self._keys = async_service.service.config, async_service.service.keys

    async def require(self, needed: Role, headers: Headers, peer: str) -> Caller:
        """The caller, if its role is enough."""
        return self.cached(needed, headers, peer) or _with_role(
            needed, await self._async_service.caller(_secret(headers))
        )

    def cached(self, needed: Role, headers: Headers, peer: str) -> Caller | None:
        """The same, or None if the store must be asked."""
        if self._trusted:
            return ANYONE
        if not self._keys.required and b"bk_" not in headers.get(b"authorization", b""):  # as from a new key
            self._require_local(headers, peer)
            return ANYONE
        caller = self._keys.cached(_secret(headers))
        return caller and _with_role(needed, caller)

    def _stranger(self, headers: Headers, peer: str) -> str | None:
        """The address that needs a key, if any. A proxy in a trusted network says whom it calls for."""
        trusted = self._config.no_key_from
        if not trusted:
            return peer if is_loopback(peer) is False else None
        client = headers.get(b"x-forwarded-for", b"").decode("latin-1").rpartition(",")[2].strip()
        addresses = filter(None, (peer, client))
        return next((a for a in addresses if not networks.include(networks.LOOPBACK + trusted, a)), None)

    def _require_local(self, headers: Headers, peer: str) -> None:
        if (stranger := self._stranger(headers, peer)) and not self._config.allow_no_key:
            raise Forbidden(
                f"with no key set, this server answers only its own machine, and not {stranger:.50}: "
                "set BAYESKEEP_ADMIN_KEY"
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


def _secret(headers: Headers) -> bytes:
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    given = key.strip() if scheme.lower() == b"bearer" else headers.get(b"password")  # as rspamd's clients do
    if not given:
        raise Unauthorized("this server needs a key: send it as `Authorization: Bearer KEY`")
    return given


def _with_role(needed: Role, caller: Caller) -> Caller:
    if not caller.has(needed):
        raise Forbidden(f"this needs the {needed} key, and the one given is a {caller.role} key")
    return caller
