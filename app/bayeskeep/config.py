"""Settings from the environment. `docs/operating.md` explains each."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bayeskeep import networks
from bayeskeep.errors import Invalid

Role = Literal["read", "teach", "admin"]
ROLES: tuple[Role, ...] = ("read", "teach", "admin")  # each includes those before it


@dataclass(frozen=True)
class Config:
    store: str = field(default="./models", repr=False)  # a URL may hold a password
    import_dir: Path = Path("./models")
    starters: bool = True
    default_model: str = "spam"
    mail_model: str = "mail"
    keys: Mapping[Role, tuple[str, ...]] = field(default_factory=dict, repr=False)
    allow_no_key: bool = False  # serve other machines although no key is set
    no_key_from: networks.Networks = ()  # or serve only these, such as a container's own network
    allowed_hosts: tuple[str, ...] = ()  # names besides loopback's that `Host` may hold when no key is set
    log_level: str = "info"
    scan_from: networks.Networks = ()  # mail servers that may have mail checked with no key
    per_user: bool = False  # the user that a mail client names is a tenant of the mail model
    keep_examples: bool = True  # the default for new models
    retune: bool = True  # whether this server tunes the models that have outgrown their settings
    model_memory: int = 2048  # MB, for the models that one worker has loaded

    def keeps_examples_of(self, input: str) -> bool:
        """Whether a new model does by default. Mail is large, and its owners have it already."""
        return self.keep_examples and input != "mail"

    @classmethod
    def from_environment(cls) -> "Config":
        level = _setting("LOG_LEVEL", cls.log_level).lower()
        if level not in ("debug", "info", "warning", "error"):
            raise Invalid(f"BAYESKEEP_LOG_LEVEL must be debug, info, warning or error, not {level!r}")
        memory = _setting("MODEL_MEMORY", str(cls.model_memory))
        if not (memory.isascii() and memory.isdigit() and 0 < int(memory[:20]) < 2**40):
            raise Invalid(f"BAYESKEEP_MODEL_MEMORY must be a number of MB, such as 2048, not {memory!r}")
        return cls(
            model_memory=int(memory),
            store=_setting("STORE", cls.store),
            import_dir=Path(_setting("IMPORT_DIR", str(cls.import_dir))).expanduser(),
            starters=_switch("STARTERS", cls.starters),
            keep_examples=_switch("KEEP_EXAMPLES", cls.keep_examples),
            retune=_switch("RETUNE", cls.retune),
            default_model=_setting("DEFAULT_MODEL", cls.default_model),
            mail_model=_setting("MAIL_MODEL", cls.mail_model),
            keys={role: keys for role in ROLES if (keys := _listed(f"{role.upper()}_KEY"))},
            allow_no_key=_switch("ALLOW_NO_KEY", cls.allow_no_key),
            no_key_from=networks.parse(_listed("NO_KEY_FROM"), "BAYESKEEP_NO_KEY_FROM"),
            allowed_hosts=tuple(host.lower() for host in _listed("ALLOWED_HOSTS")),
            per_user=_switch("PER_USER", cls.per_user),
            log_level=level,
            scan_from=networks.parse(_listed("SCAN_FROM"), "BAYESKEEP_SCAN_FROM"),
        )


def _setting(name: str, default: str) -> str:
    return os.environ.get(f"BAYESKEEP_{name}", "").strip() or default


def _listed(name: str) -> tuple[str, ...]:
    return tuple(_setting(name, "").replace(",", " ").split())


def _switch(name: str, default: bool) -> bool:
    value = _setting(name, "on" if default else "off").lower()
    if value not in ("on", "true", "yes", "1", "off", "false", "no", "0"):
        raise Invalid(f"BAYESKEEP_{name} must be on or off, not {value!r}")
    return value in ("on", "true", "yes", "1")
