"""Finding kept examples by their words."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.errors import Unavailable
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import LAST_SERIAL, is_kept
from bayeskeep.model.model import Model
from bayeskeep.model.terms import terms
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.reading.held import HeldEntries
from bayeskeep.service.reading.live import Live
from bayeskeep.service.writing.transaction import changing
from bayeskeep.store import postings
from bayeskeep.store.database import in_chunks
from bayeskeep.store.ledger import Ledger, pages
from bayeskeep.store.postings import SEGMENT

_CHECKED = 1000  # up to this many hits are read, which also finds the rare one that only shares a hash


class _Tail(NamedTuple):
    """The terms of the ledger's last segment, which is not full yet, and so is not in the store's index."""

    through: int
    hashes: I64
    serials: I64


def having(entries: Sequence[Entry], words: str) -> list[Entry]:
    """Those whose inputs have all the words."""
    wanted, (hashes, owners) = terms([words])[0], terms([entry.input for entry in entries])
    found = np.bincount(owners[np.isin(hashes, wanted)], minlength=len(entries))
    return [entry for entry, count in zip(entries, found.tolist(), strict=True) if count == len(wanted) > 0]


class Search:
    def __init__(self, cache: ModelCache) -> None:
        self._cache = cache
        self._tails: WeakKeyDictionary[Model, _Tail] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def keys(self, live: Live, words: str) -> I64:
        """Of the live model's kept examples that have all the words, the oldest first."""
        ledger, model = Ledger(live.head.name), live.model
        wanted = terms([words])[0].tolist()
        if not wanted:
            return np.empty(0, np.int64)
        if live.tenant:  # it has few enough to read them all
            return self._scanned(live, words)
        serials = reduce(np.intersect1d, [self._serials(live, ledger, hash) for hash in wanted])
        if len(serials) <= _CHECKED:
            with self._cache.store.read() as tx:
                found = [e for e in ledger.at(tx, serials.tolist(), []).values() if e.input is not None]
            keys = np.sort(np.array([entry.key for entry in having(found, words)], np.int64))
            with model.lock:
                return keys[model.holdings.has(keys, is_kept)]
        with model.lock:
            keys = model.holdings.keys(is_kept)
        return keys[np.isin(keys & LAST_SERIAL, serials)]

    def _scanned(self, live: Live, words: str) -> I64:
        with live.model.lock:
            keys, found = live.model.holdings.keys(is_kept), list[Entry]()
        for some in pages(keys, 256):
            with self._cache.store.read() as tx:
                found += having(HeldEntries.of(tx, live).at(some, []), words)
        return np.array([entry.key for entry in found], np.int64)

    def _serials(self, live: Live, ledger: Ledger, hash: int) -> I64:
        full = (live.head.last_serial + 1) // SEGMENT
        with self._cache.store.read() as tx:
            serials, indexed = postings.find(tx, ledger.owner, hash)
            first = ledger.first_serial(tx) or live.head.last_serial
        found = [serials]
        for segment in sorted(set(range(first // SEGMENT, full)) - indexed):
            hashes, owners = self._terms(ledger, segment * SEGMENT, (segment + 1) * SEGMENT - 1)
            found.append(owners[hashes == hash])
            with suppress(Unavailable), changing(self._cache, live.head.name) as change:
                if change.model is live.model:  # nothing has been erased meanwhile
                    postings.put(change.tx, ledger.owner, segment, hashes, owners)
        tail = self._tail(live, ledger, full * SEGMENT)
        return np.unique(np.concatenate([*found, tail.serials[tail.hashes == hash]]))

    def _tail(self, live: Live, ledger: Ledger, start: int) -> _Tail:
        with self._lock:
            tail = self._tails.get(live.model)
        if tail is None or tail.through < start or (len(tail.serials) and tail.serials[0] < start):
            tail = _Tail(start - 1, np.empty(0, np.int64), np.empty(0, np.int64))
        if tail.through < live.head.last_serial:
            hashes, serials = self._terms(ledger, tail.through + 1, live.head.last_serial)
            hashes, serials = np.concatenate([tail.hashes, hashes]), np.concatenate([tail.serials, serials])
            tail = _Tail(live.head.last_serial, hashes, serials)
            with self._lock:
                self._tails[live.model] = tail
        return tail

    def _terms(self, ledger: Ledger, first: int, last: int) -> tuple[I64, I64]:
        hashes, serials = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for some in in_chunks(range(first, last + 1), 256):
            with self._cache.store.read() as tx:
                found = [entry for entry in ledger.at(tx, some, []).values() if entry.input is not None]
            found.sort(key=lambda entry: entry.serial)
            own, owners = terms([entry.input for entry in found])
            hashes.append(own)
            serials.append(np.array([entry.serial for entry in found], np.int64)[owners])
        return np.concatenate(hashes), np.concatenate(serials)
