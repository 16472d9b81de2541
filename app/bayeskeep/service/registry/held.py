"""The ledger's entries, as one model holds them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from bayeskeep.arrays.compiled import I64
from bayeskeep.errors import Conflict, Damaged
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import LAST_SERIAL, Holdings, Wanted, is_current, is_kept, is_replaced
from bayeskeep.model.model import Model
from bayeskeep.service.registry.live import Live
from bayeskeep.store.database import Transaction
from bayeskeep.store.heads import parent_of
from bayeskeep.store.ledger import Ledger, pages


class HeldEntries:
    def __init__(
        self, tx: Transaction, name: str, holdings: Holdings, lock: AbstractContextManager[None] | None = None
    ) -> None:
        """`name` is the one under which the model is stored."""
        self.tx, self.name, self.ledger, self.holdings = tx, name, Ledger(name), holdings
        self._lock = lock or nullcontext()

    @classmethod
    def of(cls, tx: Transaction, live: Live) -> "HeldEntries":
        return cls(tx, live.head.name, live.model.holdings, live.model.lock)

    def at(self, keys: Sequence[int] | I64, damaged: list[int] | None = None) -> list[Entry]:
        """Those of the keys that are held, in the same order."""
        with self._lock:
            states = self.holdings.find(keys)
        wanted = [(int(key), held) for key, held in zip(keys, states, strict=True) if held]
        try:
            found = self.ledger.at(self.tx, [key & LAST_SERIAL for key, _ in wanted], damaged)
        except Damaged as error:
            model = parent_of(self.name) or self.name
            raise Damaged(
                f"an example of model {model!r} is damaged in the store: {error}",
                "example_damaged",
                model=model,
            ) from None
        return [
            entry._replace(held=held)
            for key, held in wanted
            if (entry := found.get(key & LAST_SERIAL)) and entry.key == key
        ]

    def each(self, wanted: Wanted, damaged: list[int] | None = None) -> Iterator[list[Entry]]:
        """In pages, the oldest first."""
        with self._lock:
            keys = self.holdings.keys(wanted)
        return (self.at(some, damaged) for some in pages(keys))

    def with_ids(self, ids: Iterable[str], wanted: Wanted = is_current) -> dict[str, Entry]:
        """By default the last word on each id: an example, an input that waits, or a tombstone."""
        return {entry.id: entry for entry in self._with_ids(ids, wanted)}

    def replaced(self, ids: Iterable[str]) -> dict[str, list[Entry]]:
        """What each id held before, the latest last."""
        found: dict[str, list[Entry]] = {}
        for entry in sorted(self._with_ids(ids, is_replaced), key=lambda each: (each.revision, each.serial)):
            found.setdefault(entry.id, []).append(entry)
        return found

    def with_contents(self, contents: Iterable[int], wanted: Wanted) -> dict[int, Iterator[Entry]]:
        """For each content its entries, the newest first. They are read only as they are needed."""
        found = self.keys_with_contents(contents, wanted)
        return {content: self._lazily(keys) for content, keys in found.items()}

    def keys_with_contents(self, contents: Iterable[int], wanted: Wanted) -> dict[int, list[int]]:
        found = self.ledger.keys_with_contents(self.tx, contents)
        with self._lock:
            found = found[self.holdings.has(found[:, 0].copy(), wanted)]
        keys: dict[int, list[int]] = {}
        for key, content in found.tolist():
            keys.setdefault(content, []).append(key)
        return keys

    def _with_ids(self, ids: Iterable[str], wanted: Wanted) -> list[Entry]:
        named = set(ids)
        keys = self.ledger.keys_with_ids(self.tx, named).copy()
        with self._lock:
            keys = keys[self.holdings.has(keys, wanted)]
        return [entry for entry in self.at(keys) if entry.id in named] if len(keys) else []

    def _lazily(self, keys: list[int]) -> Iterator[Entry]:
        start, size = 0, 1
        while start < len(keys):
            yield from self.at(keys[start : start + size])
            start, size = start + size, min(2 * size, 1000)


def not_kept(model: Model) -> int:
    """How many of its examples have no input in the store."""
    with model.lock:
        return model.counts.total_examples - model.holdings.count(is_kept)


def require_some_kept(live: Live) -> None:
    if not live.policy.keep_examples:
        raise Conflict(
            f"model {live.name!r} does not keep its examples",
            "examples_not_kept",
            model=live.name,
            policy={"keep_examples": True},
        )


def require_all_kept(name: str, model: Model, need: str) -> None:
    if missing := not_kept(model):
        raise Conflict(
            f"{need} needs every example, and {missing:,} of model {name!r} are not kept: "
            + (
                "they came in a model file, so move the model here again with its examples"
                if model.holdings.from_file
                else "train it again from its files, and keep the examples"
            ),
            "examples_not_kept",
        )
