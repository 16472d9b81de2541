"""Looking at the examples that a live model or a tenant keeps."""

import base64
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import numpy as np

from bayeskeep import budget, limits, tags
from bayeskeep.arrays.bags import FIELD
from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes.tally import UNIT
from bayeskeep.errors import Damaged, Invalid, NotFound
from bayeskeep.features.inputs import bulk
from bayeskeep.features.text import readable
from bayeskeep.model import entries, ranking
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import (
    LAST_SERIAL,
    SERIAL_BITS,
    Held,
    Wanted,
    is_current,
    is_example,
    is_labelled,
    is_waiting,
)
from bayeskeep.model.identity import serial_in, short_hash
from bayeskeep.model.labels import convert
from bayeskeep.model.ranking import Ranking
from bayeskeep.service.examples.searching import keys_with
from bayeskeep.service.registry.held import HeldEntries, not_kept, require_some_kept
from bayeskeep.service.registry.live import Live
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import live_of
from bayeskeep.spec import Label, Spec
from bayeskeep.store import claims, erased
from bayeskeep.store.ledger import Ledger, pages

Order = Literal["newest", "oldest", "suspect", "unsure"]
State = Literal["learned", "waiting", "unlearned", "all"]


class Query(NamedTuple):
    label: Label | None = None  # for `unsure`, the predicted one
    words: str = ""
    order: Order = "newest"
    predicted: Label | None = None  # what the model answers without the example; it implies leave-one-out
    unkept: bool = False  # by age, also those that have an id and no input
    tenant: str | None = None
    state: State = "learned"
    answered: Label | None = None  # what the model answered just before it learned the example
    before: int | None = None  # only examples from before this time

    @property
    def is_ranked(self) -> bool:
        return self.order in ("suspect", "unsure") or self.predicted is not None

    @property
    def is_quick(self) -> bool:
        return not (self.is_ranked or self.words.strip()) and self.state in ("learned", "waiting")


class Examples:
    def __init__(self, registry: Registry) -> None:
        self._registry, self._store = registry, registry.store

    def page(self, name: str, query: Query, limit: int, cursor: str | None = None) -> dict[str, Any]:
        live, damaged = live_of(self._registry, name, query.tenant), list[int]()
        if cursor is not None and not (cursor.isascii() and cursor.isdigit() and int(cursor[:20]) < 2**63):
            raise Invalid("cursor must be the `next` of the page before")
        after, query = None if cursor is None else int(cursor), _typed(live, query)
        more: dict[str, Any] = {}
        if query.words and not live.own.holdings.count(lambda held: held.kept):
            require_some_kept(live)
        if not query.is_ranked:
            keys, total = self._by_age(live, query, after, limit + 1)
            found, looked = self._page_of(live, keys[:limit], damaged, query.state in ("unlearned", "all"))
            examples, following = [*map(shown, found)], keys[looked - 1] if looked < len(keys) else None
        else:
            ranked, start = self._ranked(live, query), after or 0
            examples, looked = self._ranked_page(
                live, ranked, range(len(ranked.keys))[start : start + limit], damaged
            )
            total = len(ranked.keys)
            following = start + looked if start + looked < total else None
            if query.state == "learned" and query.label is None and cursor is None:
                more["confusion"] = _confusion(live, ranked)
        warnings = [f"{len(damaged):,} damaged examples are left out: check the store."] if damaged else []
        if query.state in ("learned", "all") and not query.unkept and (missing := not_kept(live.own)):
            warnings.append(f"{missing:,} of this model's examples are not kept, so they are not listed.")
        return {
            "model": name,
            "revision": live.revision,
            "examples": examples,
            "next": None if following is None else str(following),
            "total": total,
            **more,
            **({"warnings": warnings} if warnings else {}),
        }

    def claim(
        self, name: str, holder: str, limit: int, tenant: str | None = None, ids: Sequence[str] | None = None
    ) -> dict[str, Any]:
        """The inputs that are most useful to label, of those that nobody else has been handed lately."""
        live, mine = live_of(self._registry, name, tenant), short_hash(holder.encode("utf-8", "replace"))
        ranked = self._ranked(live, _typed(live, Query(order="unsure")))
        with self._store.write(live.head.name) as tx:
            others = [key for key, each in claims.holders(tx, live.head.name).items() if each != mine]
            free = ~np.isin(ranked.keys, others)
            if ids is not None:
                free &= np.isin(ranked.keys, Ledger(live.head.name).keys_with_ids(tx, ids))
            places = np.flatnonzero(free)[:limit].tolist()
            claims.put(tx, live.head.name, mine, ranked.keys[places].tolist())
        examples = self._ranked_page(live, ranked, places, [])[0]
        return {
            "model": name,
            "revision": live.revision,
            "examples": examples,
            "next": None,
            "total": len(ranked.keys),
        }

    def each(self, live: Live, label: Label | None = None, words: str = "") -> Iterator[dict[str, Any]]:
        """All that match now, the oldest first. They are read as they are asked for."""
        require_some_kept(live)
        keys = self.matching(live, _typed(live, Query(label, words)))
        return (shown(entry) for some in pages(keys, 200) for entry in self.entries(live, some))

    def one(self, name: str, id: str, tenant: str | None = None) -> dict[str, Any]:
        """What the live model has under an id."""
        live = live_of(self._registry, name, tenant)
        with self._store.read() as tx:
            held = HeldEntries.of(tx, live)
            entry, keys = held.with_ids([id], is_labelled).get(id), held.ledger.keys_with_ids(tx, [id]).copy()
        if entry is None:
            raise NotFound(f"model {name!r} holds no example with the id {id!r:.300}", "id_not_found")
        model = live.own
        tally = entries.tally_of(model, [entry.holding(label=tags.UNTAGGED) if model.spec.tagging else entry])
        names = [readable(feature).replace(FIELD, "=") for feature in tally.features.take(tally.rows).texts()]
        features = dict(zip(names, (tally.amounts / UNIT).tolist(), strict=True))
        if model.spec.traits.sums_values:
            features |= {column: sums.plain.mean for (column, _), sums in tally.moments.items()}
        return shown(entry) | {"features": features, "versions": self._versions_holding(live, keys)}

    def labels_by_id(
        self, name: str, ids: Collection[str], tenant: str | None = None
    ) -> tuple[dict[str, Label | None], set[str]]:
        """The labels of those ids that the live model holds; and those ids that were erased."""
        live = live_of(self._registry, name, tenant)
        with self._store.read() as tx:
            held = HeldEntries.of(tx, live).with_ids(ids, is_example)
            return {id: entry.held.label for id, entry in held.items()}, erased.among(tx, live.head.name, ids)

    def keys_of_lesson(self, name: str, revision: int, tenant: str | None = None) -> list[int]:
        """Of the examples that it taught, less any that were unlearned or relabelled since."""
        live = live_of(self._registry, name, tenant)
        with self._store.copying() as tx:
            keys = Ledger(live.head.name).outline(tx, "revision = ?", revision)[:, 0].copy()
        with live.model.lock:
            left = live.model.holdings.has(keys, lambda held: is_labelled(held) or is_waiting(held))
        return [*map(int, keys[left])]

    def matching(self, live: Live, query: Query) -> I64:
        """The keys, the oldest first."""
        searched = query.words.strip() or query.state in ("unlearned", "all")
        found = keys_with(self._registry, live, query.words) if searched else None
        with live.model.lock:
            holdings = live.model.holdings
            held = holdings.keys(_wanted(query))
            current = holdings.keys(is_current) if query.state in ("unlearned", "all") else None
        keys = held if found is None or not query.words.strip() else found[np.isin(found, held)]
        if found is not None and current is not None:
            keys = np.union1d(keys, self._unlearned(live, query, found, current))
        return keys if query.before is None else keys[keys >> SERIAL_BITS < query.before]

    def entries(
        self, live: Live, keys: Sequence[int] | I64, damaged: list[int] | None = None, any_state: bool = False
    ) -> list[Entry]:
        """With `any_state`, also those that the model does not hold now, as they were taught."""
        budget.check()
        with self._store.read() as tx:
            held = HeldEntries.of(tx, live)
            found = {entry.key: entry for entry in held.at(keys, damaged) if is_current(entry.held)}
            if any_state:
                others = held.ledger.at(tx, [int(key) & LAST_SERIAL for key in keys if key not in found], [])
                found |= {entry.key: entry.holding(status="replaced") for entry in others.values()}
        return [found[key] for key in keys if key in found]

    def _unlearned(self, live: Live, query: Query, found: I64, current: I64) -> I64:
        """Of the rows that were `found`, those that are in the store only for versions or for undoing."""
        with self._store.copying() as tx:
            outline = Ledger(live.head.name).outline(tx)[::-1]
        keys, matches = outline[:, 0], outline[:, 2]
        others = np.isin(keys, found) & ~np.isin(
            matches, matches[np.isin(keys, current) & np.isin(keys, found)]
        )
        keys = keys[others][np.unique(matches[others], return_index=True)[1]]
        if query.label is None:
            return keys
        rows = (entry for some in pages(keys) for entry in self.entries(live, some, [], any_state=True))
        return np.array(
            [e.key for e in rows if e.held.label is not None and query.label in tags.unpack(e.held.label)],
            np.int64,
        )

    def _versions_holding(self, live: Live, keys: I64) -> list[int]:
        if not (keys & LAST_SERIAL <= live.head.ledger.shared_through).any():
            return []
        found = []
        for number in live.versions:
            try:
                if self._registry.frozen_holdings(live, number).has(keys, is_example).any():
                    found.append(number)
            except (Damaged, NotFound):
                continue
        return found

    def _by_age(self, live: Live, query: Query, after: int | None, limit: int) -> tuple[list[int], int]:
        newest, holdings = query.order == "newest", live.model.holdings
        if query.is_quick and query.before is None:
            with live.model.lock:
                return holdings.page(_wanted(query), after, newest, limit), holdings.count(_wanted(query))
        keys = self.matching(live, query)
        rest = keys if after is None else keys[keys < after] if newest else keys[keys > after]
        return (rest[::-1] if newest else rest)[:limit].tolist(), len(keys)

    def _ranked(self, live: Live, query: Query) -> Ranking:
        """The last ranking of each model is kept, for its next page."""
        unsure, name = query.order == "unsure", live.head.name
        # A cell of the confusion matrix is cut from the ranking of all classes, which is what it counts.
        is_cell = not unsure and query.predicted is not None
        unfiltered = query._replace(
            order="unsure" if unsure else "suspect",
            predicted=None,
            label=None if unsure or is_cell else query.label,
            unkept=False,
        )
        asked = unfiltered, live.revision, live.head.journal.origin
        before, ranked = self._registry.memory.get((name, "ranking")) or (None, None)
        if ranked is None or before != asked:
            keys = self.matching(live, unfiltered)[-limits.RANKED :]
            ranked = self._unsure(live, keys) if unsure else self._suspects(live, keys)
            self._registry.memory.put((name, "ranking"), (asked, ranked), 24 * len(keys), name)
        predicted = query.label if unsure and query.predicted is None else query.predicted
        if predicted is None:
            return ranked
        with live.model.lock:
            in_class = live.model.holdings.has(ranked.keys, _wanted(query if is_cell else unfiltered))
        places = [
            place
            for place, answer in enumerate(ranked.predicted)
            if in_class[place] and answer is not None and predicted in tags.unpack(answer)
        ]
        return Ranking(
            ranked.keys[places], [ranked.predicted[place] for place in places], ranked.confidence[places]
        )

    def _suspects(self, live: Live, keys: I64) -> Ranking:
        """A copy is ranked, so the entries are read as it holds them, whatever is taught meanwhile."""
        copy = live.model.copy()
        size = -(-live.own.counts.total_examples // ranking.GROUPS) or 1
        keys = np.random.default_rng(0).permutation(keys[copy.holdings.has(keys, is_example)])

        def groups() -> Iterator[list[Entry]]:
            for some in pages(keys, size * max(500 // size, 1)):
                found = self.entries(live._replace(model=copy), some, [])
                yield from (found[start : start + size] for start in range(0, len(found), size))

        return ranking.suspects(copy, groups())

    def _unsure(self, live: Live, keys: I64) -> Ranking:
        return ranking.unsure(live.model, (self.entries(live, some, []) for some in pages(keys, 500)))

    def _ranked_page(
        self, live: Live, ranked: Ranking, places: Sequence[int], damaged: list[int]
    ) -> tuple[list[dict[str, Any]], int]:
        at = {int(ranked.keys[place]): place for place in places}
        found, looked = self._page_of(live, list(at), damaged)
        return [
            shown(entry)
            | {"predicted": tags.shown(ranked.predicted[at[entry.key]])}
            | {"confidence": float(ranked.confidence[at[entry.key]])}
            for entry in found
        ], looked

    def _page_of(
        self, live: Live, keys: list[int], damaged: list[int], any_state: bool = False
    ) -> tuple[list[Entry], int]:
        """The entries, and how many of the keys that took. A page of long inputs ends early."""
        found: list[Entry] = []
        looked = size = 0
        while looked < len(keys) and size < limits.SHOWN_CHARACTERS:
            some = keys[looked : looked + (100 if looked and size < 1000 * looked else 10)]
            more = self.entries(live, some, damaged, any_state)
            found += more
            looked, size = looked + len(some), size + sum(bulk(entry.input or "") for entry in more)
        return found, looked


def _confusion(live: Live, ranked: Ranking) -> list[dict[str, Any]]:
    """How often each label met each answer, in the commonest pairs."""
    with live.model.lock:
        held = live.model.holdings.find(ranked.keys)
    pairs = Counter(
        (each.label, answer)
        for each, answer in zip(held, ranked.predicted, strict=True)
        if each and answer is not None
    )
    return [
        {"label": tags.shown(label), "predicted": tags.shown(answer), "count": count}
        for (label, answer), count in pairs.most_common(limits.CONFUSIONS)
    ]


def _typed(live: Live, query: Query) -> Query:
    """With labels of the model's type, and the state that its order implies."""
    classes = live.model.counts.labels
    label, predicted, answered = (
        each if each is None else convert(each, classes)
        for each in (query.label, query.predicted, query.answered)
    )
    query = query._replace(label=label, predicted=predicted, answered=answered)
    if query.order == "unsure" and query.state in ("learned", "waiting"):
        return query._replace(state="waiting")
    if query.is_ranked and query.state != "learned":
        raise Invalid(
            "`suspect` ranks the learned examples, and `unsure` those that wait: leave the state out"
        )
    return query


def _wanted(query: Query) -> Wanted:
    def wanted(held: Held) -> bool:
        if is_waiting(held):
            return query.state in ("waiting", "all") and query.label is None
        return (
            query.state in ("learned", "all")
            and is_labelled(held)
            and (held.kept or (query.unkept and not query.is_ranked))
            and (query.label is None or (held.label is not None and query.label in tags.unpack(held.label)))
            and (
                query.answered is None
                or (held.predicted is not None and query.answered in tags.unpack(held.predicted))
            )
        )

    return wanted


def shown(entry: Entry) -> dict[str, Any]:
    held = entry.held
    return {
        "id": entry.id,
        "generated_id": serial_in(entry.id) is not None,
        "state": "waiting" if is_waiting(held) else "learned" if is_current(held) else "unlearned",
        "input": as_json(entry.input),
        "label": tags.shown(held.label),
        "weight": entry.weight,
        "amount": held.amount if held.status == "current" else 0,
        "correction": held.corrected,
        "time": datetime.fromtimestamp(entry.time, UTC).isoformat(),
        "revision": entry.revision,
    }


def as_json(input: Any) -> Any:
    """As a request would send it."""
    if isinstance(input, bytes):
        return {"base64": base64.b64encode(input).decode()}
    if isinstance(input, str):
        return input.encode("utf-8", "replace").decode()
    if isinstance(input, dict):
        return {as_json(name): as_json(cell) for name, cell in input.items()}
    if isinstance(input, list):
        return [*map(as_json, input)]
    return float(input) if type(input) is int and abs(input) >= 2**63 else input


def from_json(input: Any, spec: Spec) -> Any:
    is_message = spec.input == "mail" and isinstance(input, dict) and isinstance(input.get("base64"), str)
    return base64.b64decode(input["base64"]) if is_message else input
