"""Writing a training file's examples into the ledger, ahead of the version that will hold them."""

import secrets
import time
from collections.abc import Iterable, Iterator

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Held, Holdings, key_of
from bayeskeep.model.identity import generated_id
from bayeskeep.service.jobs.lease import Job
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import changing
from bayeskeep.store.ledger import Ledger

_ROWS, _BYTES = 4000, 4 << 20  # in one piece, during which lessons wait


def record(
    registry: Registry, name: str, job: Job, entries: Iterable[Entry], holdings: Holdings, share: bool
) -> None:
    """Store entries that have no key yet, and perhaps no id, and add them to `holdings`.

    With `share`, a kept row that an earlier file had too keeps its entry, and so its id and its time.
    """
    ledger = Ledger(name)
    with registry.store.copying() as tx:
        earlier = ledger.outline(tx, "revision = 0") if share else np.empty((0, 3), np.int64)
    spare = _Spare(earlier[:, 2], earlier[:, 0])
    now, salt = int(time.time()), secrets.token_hex(6)
    for piece in _pieces(entries):
        keys = spare.take([ledger.match(entry.id or None, entry.content) for entry in piece])
        held: list[tuple[int, Held]] = [(key, e.held) for key, e in zip(keys, piece, strict=True) if key]
        if new := [entry for key, entry in zip(keys, piece, strict=True) if not key]:
            with changing(registry, name, even_damaged=True) as change:
                job.hold(change)
                new = [
                    Entry(key_of(now, serial), entry.id or generated_id(serial, salt), *entry[2:])
                    for serial, entry in enumerate(new, change.next_serial())
                ]
                change.add_entries(new)
                change.write_entries(in_pieces=False)  # each commit writes much of an index again
        holdings.hold([*held, *((entry.key, entry.held) for entry in new)])


class _Spare:
    """Earlier entries by their match. Each is given out once."""

    def __init__(self, matches: I64, keys: I64) -> None:
        order = matches.argsort(kind="stable")
        self._matches, self._keys = matches[order], keys[order]
        self._taken = np.zeros(len(keys), np.int64)  # at the first place of each match

    def take(self, matches: list[int]) -> list[int]:
        """0 for one that has none."""
        keys = [0] * len(matches)
        firsts, ends = (self._matches.searchsorted(matches, side) for side in ("left", "right"))
        for place in np.flatnonzero(firsts < ends).tolist():
            first = firsts[place]
            if first + self._taken[first] < ends[place]:
                keys[place] = int(self._keys[first + self._taken[first]])
                self._taken[first] += 1
        return keys


def _pieces(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    piece, size = [], 0
    for entry in entries:
        piece.append(entry)
        size += len(entry.counts or entry.input or "")
        if len(piece) == _ROWS or size > _BYTES:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece
