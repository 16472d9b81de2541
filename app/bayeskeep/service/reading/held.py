"""The ledger's entries, as one model holds them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from bayeskeep.arrays.compiled import I64
from bayeskeep.errors import Conflict, Damaged
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import LAST_SERIAL, Holdings, is_kept
from bayeskeep.model.model import Model
from bayeskeep.service.reading.live import Live
from bayeskeep.store.database import Transaction
from bayeskeep.store.ledger import Ledger
from bayeskeep.store.tenants import scope_of


class HeldEntries:
    def __init__(
        self,
        tx: Transaction,
        name: str,
        holdings: Holdings,
        lock: AbstractContextManager[None] | None = None,
        tenant: str | None = None,
    ) -> None:
        self.tx, self.name, self.ledger, self.holdings = tx, name, Ledger(scope_of(name, tenant)), holdings
        self._lock = lock or nullcontext()

    @classmethod
    def of(cls, tx: Transaction, live: Live) -> "HeldEntries":
        return cls(
            tx,
            live.head.name,
            live.model.holdings,
            live.model.lock,
            live.tenant.name if live.tenant else None,
        )

    def at(self, keys: Sequence[int] | I64, damaged: list[int] | None = None) -> list[Entry]:
        """Those of the keys that are held, in the same order."""
        with self._lock:
            ways = self.holdings.find(keys)
        wanted = [(int(key), held) for key, held in zip(keys, ways, strict=True) if held]
        try:
            found = self.ledger.at(self.tx, [key & LAST_SERIAL for key, _ in wanted], damaged)
        except Damaged as error:
            raise Damaged(
                f"an example of model {self.name!r} is damaged in the store: {error}. "
                f"`bayeskeep rebuild {self.name}` goes on without it",
                "example_damaged",
            ) from None
        return [
            entry._replace(held=held)
            for key, held in wanted
            if (entry := found.get(key & LAST_SERIAL)) and entry.key == key
        ]

    def with_ids(self, ids: Iterable[str]) -> dict[str, Entry]:
        """Also those that record an unlearning."""
        wanted = set(ids)
        found = self.at(self.ledger.keys_with_ids(self.tx, wanted))
        return {entry.id: entry for entry in found if entry.id in wanted}

    def with_contents(self, contents: Iterable[int]) -> dict[int, Iterator[Entry]]:
        """For each content its examples, the newest first. They are read only as they are needed."""
        found = self.ledger.keys_with_contents(self.tx, contents)
        with self._lock:
            found = found[self.holdings.has(found[:, 0].copy())]
        keys: dict[int, list[int]] = {}
        for key, content in found.tolist():
            keys.setdefault(content, []).append(key)
        return {content: self._lazily(some) for content, some in keys.items()}

    def _lazily(self, keys: list[int]) -> Iterator[Entry]:
        start, size = 0, 1
        while start < len(keys):
            yield from self.at(keys[start : start + size])
            start, size = start + size, min(2 * size, 1000)


def not_kept(model: Model) -> int:
    with model.lock:
        return model.own_examples - model.holdings.count(is_kept)


def require_some_kept(live: Live) -> None:
    if not live.policy.keep_examples:
        name = live.head.name
        raise Conflict(
            f"model {name!r} does not keep its examples: "
            f"switch that on with `bayeskeep models policy {name} --keep-examples`, "
            f"""or PATCH /models/{name} {{"keep_examples": true}}""",
            "examples_not_kept",
        )


def require_all_kept(name: str, model: Model, need: str) -> None:
    if missing := not_kept(model):
        raise Conflict(
            f"{need} needs every example, and {missing:,} of model {name!r} are not kept: "
            "train it again from its files, with --keep-examples",
            "examples_not_kept",
        )
