"""Looking at the examples that a live model keeps."""

import base64
import threading
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from bayeskeep import budget, limits, tags
from bayeskeep.arrays.bags import FIELD
from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes.tally import UNIT
from bayeskeep.errors import Damaged, Invalid, NotFound, TooLarge
from bayeskeep.features.text import readable
from bayeskeep.model import entries, ranking
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import LAST_SERIAL, Held, Wanted, is_example
from bayeskeep.model.identity import serial_in
from bayeskeep.model.labels import convert
from bayeskeep.model.model import Model
from bayeskeep.model.ranking import Ranking
from bayeskeep.model.similarity import most_similar
from bayeskeep.service.reading import neighbours
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.reading.held import HeldEntries, not_kept, require_some_kept
from bayeskeep.service.reading.live import Live
from bayeskeep.service.reading.searching import Search, having
from bayeskeep.spec import Label
from bayeskeep.store import erased
from bayeskeep.store.ledger import Ledger, pages

_PAGE_CHARACTERS = 16_000_000

Order = Literal["newest", "oldest", "suspect", "unsure"]


class Query(NamedTuple):
    label: Label | None = None  # for `unsure`, the predicted one
    words: str = ""
    order: Order = "newest"
    predicted: Label | None = None  # what the model answers without the example; it implies leave-one-out
    unkept: bool = False  # by age, also those that have an id and no input
    tenant: str | None = None

    @property
    def is_ranked(self) -> bool:
        return self.order in ("suspect", "unsure") or self.predicted is not None


class Examples:
    def __init__(self, cache: ModelCache) -> None:
        self._cache, self._search = cache, Search(cache)
        # Each model's last ranking, for its next page.
        self._rankings: WeakKeyDictionary[Model, tuple[Any, Ranking]] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def page(self, name: str, query: Query, limit: int, cursor: str | None = None) -> dict[str, Any]:
        live, damaged = self._cache.own(name, query.tenant), list[int]()
        if cursor is not None and not (cursor.isascii() and cursor.isdigit() and int(cursor[:20]) < 2**63):
            raise Invalid("cursor must be the `next` of the page before")
        after, classes = None if cursor is None else int(cursor), live.model.counts.labels
        label, predicted = (each if each is None else convert(each, classes) for each in (query[0], query[3]))
        query = query._replace(label=label, predicted=predicted)
        if not query.is_ranked:
            keys, total = self._by_age(live, query, after, limit + 1)
            found, looked = self._page_of(live, keys[:limit], damaged, waiting=False)
            examples, following = [*map(shown, found)], keys[looked - 1] if looked < len(keys) else None
        else:
            ranked, start = self._ranked(live, query), after or 0
            places = {key: at for at, key in enumerate(ranked.keys[start : start + limit].tolist(), start)}
            found, looked = self._page_of(live, list(places), damaged, query.order == "unsure")
            examples = [
                shown(entry)
                | {"predicted": tags.shown(ranked.predicted[at]), "confidence": float(ranked.confidence[at])}
                for entry in found
                for at in [places[entry.key]]
            ]
            total = len(ranked.keys)
            following = start + looked if start + looked < total else None
        warnings = [f"{len(damaged):,} damaged examples are left out: run `bayeskeep check`."] * bool(damaged)
        if query.order != "unsure" and not query.unkept and (missing := not_kept(live.model)):
            warnings.append(f"{missing:,} of this model's examples are not kept, so they are not listed.")
        return {
            "model": name,
            "revision": live.head.revision,
            "examples": examples,
            "next": None if following is None else str(following),
            "total": total,
            **({"warnings": warnings} if warnings else {}),
        }

    def each(
        self, name: str, label: Label | None = None, words: str = "", tenant: str | None = None
    ) -> Iterator[dict[str, Any]]:
        """All that match now, the oldest first. They are read as they are asked for."""
        live = self._cache.own(name, tenant)
        require_some_kept(live)
        query = Query(label if label is None else convert(label, live.model.counts.labels), words)
        return (
            shown(entry)
            for keys in pages(self._matching(live, query), 200)
            for entry in self._entries(live, keys)
        )

    def similar(
        self, name: str, inputs: Sequence[Any], top: int, tenant: str | None = None
    ) -> dict[str, Any]:
        if len(inputs) > limits.SIMILAR:
            raise TooLarge(
                f"a request can look for examples like {limits.SIMILAR} inputs: send fewer at a time"
            )
        live = self._cache.own(name, tenant)
        require_some_kept(live)
        if live.model.spec.encoder:
            best = neighbours.most_similar(self._cache.store, live, inputs, top)
        else:
            keys = self._matching(live, Query())[::-1][: limits.RANKED].copy()
            groups = (found for some in pages(keys, 500) if (found := self._entries(live, some, [])))
            best = most_similar(live.model, inputs, groups, top)
        similar = [
            [shown(entry) | {"similarity": similarity} for similarity, entry in found] for found in best
        ]
        return {"model": name, "revision": live.head.revision, "similar": similar}

    def one(self, name: str, id: str, tenant: str | None = None) -> dict[str, Any]:
        """What the live model learned under an id."""
        live = self._cache.own(name, tenant)
        with self._cache.store.read() as tx:
            held = HeldEntries.of(tx, live)
            entry, keys = held.with_ids([id]).get(id), held.ledger.keys_with_ids(tx, [id]).copy()
        if entry is None or entry.held.label is None:
            raise NotFound(f"model {name!r} holds no example with the id {id!r:.300}", "id_not_found")
        tally = entries.tally_of(
            live.model, [entry.holding(label=tags.UNTAGGED) if live.model.spec.tagging else entry]
        )
        names = [readable(feature).replace(FIELD, "=") for feature in tally.features.take(tally.rows).texts()]
        features = dict(zip(names, (tally.amounts / UNIT).tolist(), strict=True))
        if live.model.spec.traits.sums_values:
            features |= {column: sums.plain.mean for (column, _), sums in tally.moments.items()}
        return shown(entry) | {"features": features, "versions": self._versions_holding(live, keys)}

    def labels_by_id(
        self, name: str, ids: Collection[str], tenant: str | None = None
    ) -> tuple[dict[str, Label | None], set[str]]:
        """The labels of those ids that the live model holds; and those ids that were erased."""
        live = self._cache.own(name, tenant)
        with self._cache.store.read() as tx:
            held = HeldEntries.of(tx, live).with_ids(ids)
            return {id: entry.held.label for id, entry in held.items()}, erased.among(tx, live.scope, ids)

    def ids_of_lesson(self, name: str, revision: int) -> list[str]:
        """Those that it taught, less any that were unlearned or relabelled since."""
        live = self._cache.refreshed(name)
        with self._cache.store.read() as tx:
            held = HeldEntries.of(tx, live)
            keys = held.ledger.outline(tx, "revision = ?", revision)[:, 0].copy()
            return [e.id for some in pages(keys) for e in held.at(some) if e.held.label is not None]

    def _versions_holding(self, live: Live, keys: I64) -> list[int]:
        if live.tenant or not (keys & LAST_SERIAL <= live.head.shared_through).any():
            return []
        found = []
        for number in live.versions:
            try:
                if self._cache.frozen_holdings(live, number).has(keys, is_example).any():
                    found.append(number)
            except (Damaged, NotFound):
                continue
        return found

    def _by_age(self, live: Live, query: Query, after: int | None, limit: int) -> tuple[list[int], int]:
        newest, holdings = query.order == "newest", live.model.holdings
        if not query.words.strip():
            with live.model.lock:
                return holdings.page(_wanted(query), after, newest, limit), holdings.count(_wanted(query))
        keys = self._matching(live, query)
        rest = keys if after is None else keys[keys < after] if newest else keys[keys > after]
        return (rest[::-1] if newest else rest)[:limit].tolist(), len(keys)

    def _matching(self, live: Live, query: Query) -> I64:
        keys = self._search.keys(live, query.words) if query.words.strip() else None
        with live.model.lock:
            holdings = live.model.holdings
            return holdings.keys(_wanted(query)) if keys is None else keys[holdings.has(keys, _wanted(query))]

    def _ranked(self, live: Live, query: Query) -> Ranking:
        unsure = query.order == "unsure"
        asked = unsure, None if unsure else query.label, query.words, live.head.revision, live.head.stamp
        with self._lock:
            before, ranked = self._rankings.get(live.model, (None, None))
        if ranked is None or before != asked:
            ranked = self._unsure(live, query) if unsure else self._suspects(live, query)
            with self._lock:
                self._rankings[live.model] = asked, ranked
        predicted = query.label if unsure and query.predicted is None else query.predicted
        if predicted is None:
            return ranked
        places = [
            place
            for place, answer in enumerate(ranked.predicted)
            if answer is not None and predicted in tags.unpack(answer)
        ]
        return Ranking(
            ranked.keys[places], [ranked.predicted[place] for place in places], ranked.confidence[places]
        )

    def _suspects(self, live: Live, query: Query) -> Ranking:
        """A copy is ranked, so the entries are read as it holds them, whatever is taught meanwhile."""
        copy = live.model.copy()
        keys = self._matching(live, query)[-limits.RANKED :]
        size = -(-copy.own_examples // ranking.GROUPS) or 1
        keys = np.random.default_rng(0).permutation(keys)

        def groups() -> Iterator[list[Entry]]:
            for some in pages(keys, size * max(500 // size, 1)):
                budget.check()
                with self._cache.store.read() as tx:
                    found = HeldEntries.of(tx, live._replace(model=copy)).at(some, [])
                yield from (found[start : start + size] for start in range(0, len(found), size))

        return ranking.suspects(copy, groups())

    def _unsure(self, live: Live, query: Query) -> Ranking:
        with self._cache.store.read() as tx:
            keys = Ledger(live.scope, waiting=True).keys_between(
                tx, live.pool.waiting_after, live.head.last_serial
            )
        groups = (self._entries(live, some, [], waiting=True) for some in pages(keys, 500))
        return ranking.unsure(
            live.model, (having(g, query.words) if query.words.strip() else g for g in groups)
        )

    def _entries(
        self, live: Live, keys: Sequence[int] | I64, damaged: list[int] | None = None, waiting: bool = False
    ) -> list[Entry]:
        budget.check()
        with self._cache.store.read() as tx:
            if not waiting:
                return HeldEntries.of(tx, live).at(keys, damaged)
            serials = [int(key) & LAST_SERIAL for key in keys]
            found = Ledger(live.scope, waiting=True).at(tx, serials, damaged)
        return [found[serial] for serial in serials if serial in found]

    def _page_of(
        self, live: Live, keys: list[int], damaged: list[int], waiting: bool
    ) -> tuple[list[Entry], int]:
        """The entries, and how many of the keys that took. A page of long inputs ends early."""
        found: list[Entry] = []
        looked = size = 0
        while looked < len(keys) and size < _PAGE_CHARACTERS:
            some = keys[looked : looked + (100 if looked and size < 1000 * looked else 10)]
            more = self._entries(live, some, damaged, waiting)
            found += more
            looked, size = looked + len(some), size + sum(len(entry.input or "") for entry in more)
        return found, looked


def _wanted(query: Query) -> Wanted:
    def wanted(held: Held) -> bool:
        listed = held.kept or (query.unkept and not query.is_ranked)
        return (
            listed
            and held.label is not None
            and (query.label is None or query.label in tags.unpack(held.label))
        )

    return wanted


def shown(entry: Entry) -> dict[str, Any]:
    return {
        "id": entry.id,
        "generated_id": serial_in(entry.id) is not None,
        "input": _as_json(entry.input),
        "label": tags.shown(entry.held.label),
        "weight": entry.weight,
        "amount": entry.held.amount,
        "correction": entry.held.corrected,
        "time": datetime.fromtimestamp(entry.time, UTC).isoformat(),
        "revision": entry.revision,
    }


def _as_json(input: Any) -> Any:
    """As a request would send it."""
    if isinstance(input, bytes):
        return {"base64": base64.b64encode(input).decode()}
    if isinstance(input, str):
        return input.encode("utf-8", "replace").decode()
    if isinstance(input, dict):
        return {_as_json(name): _as_json(cell) for name, cell in input.items()}
    if isinstance(input, list):
        return [*map(_as_json, input)]
    return float(input) if type(input) is int and abs(input) >= 2**63 else input
