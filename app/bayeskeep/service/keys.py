"""Keys: a role, and the models that it reaches. They come from the environment or from the store."""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from bayeskeep import limits
from bayeskeep.config import ROLES, Config, Role
from bayeskeep.errors import Damaged, Forbidden, Invalid, NotFound, Unauthorized
from bayeskeep.service.records import is_name
from bayeskeep.service.registry.transaction import stored_name
from bayeskeep.store import keys
from bayeskeep.store.database import Database, Transaction

EVERY_MODEL = "*"
_SECRET = re.compile(rb"bk_[\w-]{43}")
_RECHECKED = 0.5  # seconds after which a key that is in use is read again
_TRUSTED = 1.2  # seconds for which it is believed, so that revoking takes under two everywhere
_REMEMBERED = 100_000


class Caller(NamedTuple):
    """What a request may do."""

    role: Role
    models: tuple[str, ...] = (EVERY_MODEL,)  # names, and prefixes that end in *
    tenant: str | None = None

    @property
    def is_scoped(self) -> bool:
        return EVERY_MODEL not in self.models or self.tenant is not None

    def has(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def reaches(self, name: str) -> bool:
        return name in self.models or any(e[-1] == "*" and name.startswith(e[:-1]) for e in self.models)

    def require(self, name: str) -> None:
        """The answer is the same whether or not the model exists."""
        if not self.reaches(name):
            raise Forbidden(f"this key does not reach a model named {name!r:.80}", "out_of_scope")

    def tenant_for(self, asked: str | None) -> str | None:
        """A key with a tenant always acts as that tenant."""
        if self.tenant is not None and asked not in (None, self.tenant):
            raise Forbidden("this key is another tenant's", "out_of_scope")
        return asked if self.tenant is None else self.tenant


ANYONE = Caller("admin")


@dataclass(slots=True)
class _Known:
    hash: bytes
    caller: Caller
    expires: float | None
    checked: float


class Keys:
    def __init__(self, store: Database, config: Config) -> None:
        self._store = store
        self._given = [
            (_hash(key.encode()), Caller(role)) for role in ROLES for key in config.keys.get(role, ())
        ]
        self._known: dict[str, _Known] = {}
        self._used: set[str] = set()
        self._followed: float | None = None  # when `follow` last heard from the store
        with store.read() as tx:
            self.required = bool(self._given) or keys.are_required(tx)

    def cached(self, secret: bytes, even_stale: bool = False) -> Caller | None:
        """None if the store must be asked."""
        hash, given = _hash(secret), None
        for known, caller in self._given:  # each is compared, and as a hash, so the time taken tells nothing
            given = caller if hmac.compare_digest(known, hash) else given
        if given:
            return given
        if not _SECRET.fullmatch(secret):
            raise _unknown()
        known_key = self._known.get(id := hash.hex()[:16])
        if known_key is None:
            return None
        if not even_stale and known_key.checked < (self._followed or time.monotonic()) - _TRUSTED:
            return None
        self._used.add(id)
        return _admitted(known_key, hash)

    def caller(self, secret: bytes) -> Caller:
        """As the store has it now."""
        if caller := self.cached(secret):
            return caller
        with self._store.read() as tx:
            known = self._read(tx, _hash(secret).hex()[:16])
        if known is None:
            raise _unknown()
        return _admitted(known, _hash(secret))

    def follow(self, tx: Transaction) -> None:
        """Read again the keys that are in use, so that their requests need not wait for the store."""
        now, used, self._used = time.monotonic(), self._used, set()
        self.required = bool(self._given) or keys.are_required(tx)
        for id in used:
            if (known := self._known.get(id)) and known.checked < now - _RECHECKED:
                self._read(tx, id)
        self._followed = now

    def create(
        self,
        role: Role,
        models: Sequence[str] = (EVERY_MODEL,),
        tenant: str | None = None,
        expires: datetime | None = None,
        note: str = "",
    ) -> dict[str, Any]:
        """The answer has the secret, which is never shown again."""
        if not 0 < len(models) <= limits.KEY_SCOPES:
            raise Invalid(f"a key reaches 1 to {limits.KEY_SCOPES:,} names or prefixes; {EVERY_MODEL} is all")
        for each in models:
            if each != EVERY_MODEL and not is_name(each.removesuffix("*")):
                raise Invalid(f"{each!r:.80} is neither a model's name nor a prefix such as acme-*")
        stored_name("model", tenant)
        now = datetime.now(UTC)
        if expires and (expires := expires.replace(tzinfo=expires.tzinfo or UTC)) <= now:
            raise Invalid("the key would have expired already: give a time in the future")
        secret = f"bk_{secrets.token_urlsafe(32)}"
        hash = _hash(secret.encode()).hex()
        shown = {
            "id": hash[:16],
            "role": role,
            "models": list(dict.fromkeys(models)),
            "tenant": tenant,
            "expires": expires and expires.isoformat(),
            "note": note,
            "created": now.isoformat(timespec="seconds"),
        }
        with self._store.write() as tx:
            keys.add(tx, hash[:16], shown | {"hash": hash})
        first, self.required = not self.required, True
        if first and not (role == "admin" and not Caller(role, tuple(models), tenant).is_scoped):
            warning = (
                "Every request needs a key from now on. Create an admin key with a command beside the store."
            )
            return shown | {"key": secret, "warnings": [warning]}
        return shown | {"key": secret}

    def page(self, limit: int, cursor: str | None = None) -> dict[str, Any]:
        if cursor is not None and not re.fullmatch("[0-9a-f]{16}", cursor):
            raise Invalid("cursor must be the `next` of the page before")
        with self._store.read() as tx:
            found = keys.page(tx, cursor or "", limit + 1)
        shown = [{name: value for name, value in each.items() if name != "hash"} for each in found[:limit]]
        return {"keys": shown, "next": shown[-1]["id"] if len(found) > limit else None}

    def revoke(self, id: str) -> None:
        with self._store.write() as tx:
            if not (re.fullmatch("[0-9a-f]{16}", id) and keys.delete(tx, id)):
                raise NotFound("there is no key with that id", "key_not_found")
        self._known.pop(id, None)

    def _read(self, tx: Transaction, id: str) -> _Known | None:
        now = time.monotonic()
        try:
            record = keys.find(tx, id)
        except Damaged:
            record = None
        if record is None:
            self._known.pop(id, None)
            return None
        if len(self._known) >= _REMEMBERED:
            self._known.clear()
        caller = Caller(record["role"], tuple(record["models"]), record["tenant"])
        expires = record["expires"] and datetime.fromisoformat(record["expires"]).timestamp()
        self._known[id] = known = _Known(bytes.fromhex(record["hash"]), caller, expires, now)
        return known


def _hash(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()


def _unknown() -> Unauthorized:
    return Unauthorized("this key is not one of the server's, or it has been revoked")


def _admitted(known: _Known, hash: bytes) -> Caller:
    if not hmac.compare_digest(known.hash, hash):
        raise _unknown()
    if known.expires is not None and time.time() >= known.expires:
        raise Unauthorized("this key has expired: ask for a new one", "key_expired")
    return known.caller
