"""The store's encoders. Only the command line adds one, so no request makes a server fetch or run code."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayeskeep import limits
from bayeskeep.encoders import loading
from bayeskeep.encoders.bundle import Bundle
from bayeskeep.errors import Conflict, Damaged, Invalid, NotFound
from bayeskeep.service.registry.registry import Registry
from bayeskeep.spec import Encoder, Spec
from bayeskeep.store import encoders, heads, models, versions
from bayeskeep.store.database import Transaction

if TYPE_CHECKING:
    from bayeskeep.encoders.runtime import Runtime

NONE = "none"  # in place of a name, it takes a model's encoder away


class Encoders:
    def __init__(self, registry: Registry) -> None:
        self._registry, self._store = registry, registry.store
        loading.sources.add(self)

    def close(self) -> None:
        loading.sources.discard(self)

    def runtime(self, checksum: str) -> "Runtime | None":
        """It is kept within the same budget of memory as the models."""
        memory, key = self._registry.memory, ("encoder", checksum)
        if memory.peek(key) is None:
            with self._registry.lock(f"encoder {checksum}"):
                if memory.peek(key) is None:
                    if (bundle := self.bundle(checksum)) is None:
                        return None
                    runtime = loading.started(bundle)
                    memory.put(key, runtime, runtime.memory)
                    return runtime
        return memory.get(key) or self.runtime(checksum)

    def bundle(self, checksum: str) -> Bundle | None:
        with self._store.read() as tx:
            try:
                return encoders.get(tx, checksum) if encoders.has(tx, checksum) else None
            except Damaged as error:
                raise Damaged(str(error), "encoder_damaged") from None

    def add(
        self, source: str, name: str | None = None, network: str | None = None, usage: Mapping[str, Any] = {}
    ) -> Encoder:
        """From a folder or the hub. Models that have an older encoder of the same name keep it."""
        from bayeskeep.encoders.fetching import fetch

        name = (source if name is None else name).rstrip("/")
        if not 0 < len(name) <= limits.NAME_CHARACTERS or name == NONE or not name.isprintable():
            raise Invalid(f"an encoder cannot be named {name!r:.80}", options={"name": None})
        bundle, dimensions = fetch(source, network, usage)
        encoder = Encoder(name=name, checksum=bundle.checksum, dimensions=dimensions)
        with self._store.write(encoders.OWNER) as tx:
            encoders.put(tx, encoder, bundle)
        return encoder

    def obtain(self, source: str) -> Encoder | None:
        """For the command line: what the store has under that name, or else the folder or the hub's model."""
        with suppress(NotFound):
            return self.named(source)
        return self.add(source)

    def named(self, name: str | None) -> Encoder | None:
        """A name's last part will do."""
        if name in (None, NONE):
            return None
        found = self.all()
        for spelling in (str, lambda whole: Path(whole).name):
            for encoder in found:
                if spelling(encoder.name) == str(name).rstrip("/"):
                    return encoder
        raise NotFound(
            f"the store has no encoder {name!r:.300}"
            + (f", and has {[each.name for each in found]!r:.300}" if found else ""),
            "encoder_not_found",
        )

    def all(self) -> list[Encoder]:
        with self._store.read() as tx:
            return [each.encoder for each in encoders.listed(tx)]

    def users(self) -> dict[str, list[str]]:
        """By checksum, the models that need it, live or in a version."""
        with self._store.copying() as tx:
            return _users(tx)

    def delete(self, name: str) -> None:
        if (encoder := self.named(name)) is None:
            raise NotFound(f"the store has no encoder {name!r}", "encoder_not_found")
        with self._store.write(encoders.OWNER) as tx:
            listed, users = encoders.listed(tx), _users(tx)
            kept = [
                each for each in listed if each.encoder.name != encoder.name or each.encoder.checksum in users
            ]
            if len(kept) == len(listed):
                raise Conflict(
                    f"the encoder {encoder.name!r} is used by {', '.join(users[encoder.checksum]):.300}: "
                    "delete those models, or rebuild them without it and delete the versions that have it",
                    "encoder_in_use",
                )
            encoders.keep_only(tx, kept)
        self._store.shrink()


def require(tx: Transaction, spec: Spec) -> None:
    if spec.encoder and not encoders.has(tx, spec.encoder.checksum):
        raise loading.missing(spec.encoder)


def needs_examples() -> Conflict:
    return Conflict(
        "a model with an encoder must keep its examples: set keep_examples to true, or do without one",
        "examples_not_kept",
    )


def in_use(tx: Transaction, name: str) -> Iterator[Encoder]:
    """By a model or its versions, as far as they can be read."""
    sidecars = [row.sidecar for row in versions.listed(tx, name)]
    with suppress(Damaged):
        sidecars.append(heads.read(tx, name).journal.sidecar)
    for sidecar in filter(None, sidecars):
        with suppress(Damaged):
            if (spec := models.get_sidecar(tx, name, sidecar, "a version").spec) and spec.encoder:
                yield spec.encoder


def _users(tx: Transaction) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in (name for name in heads.names(tx) if heads.parent_of(name) is None):
        for checksum in {encoder.checksum for encoder in in_use(tx, name)}:
            found.setdefault(checksum, []).append(name)
    return found
