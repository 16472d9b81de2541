"""Which of the ledger's entries a model holds, and in what state.

Entries never change, so the live model and its versions share them. All that can differ from one model to
the next is here: twelve bytes for each example.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeskeep import tags
from bayeskeep.arrays.compiled import I64
from bayeskeep.arrays.vocabulary import grown
from bayeskeep.spec import Label

SERIAL_BITS = 31
LAST_SERIAL = (1 << SERIAL_BITS) - 1
_RELEASED = -1
_STRIDE = 16_384  # keys looked at in one step of a page

Status = Literal[
    "current",  # it is the last word on its id
    "replaced",  # a later lesson took its place, and undoing that lesson puts it back
    "undone",  # its lesson was undone, so a version that has it loses it on going live
    "discarded",  # the mark of an input that was taken out of the queue, so that a file does not add it again
    "unreadable",  # a tenant's example that its parent cannot read at present, and that is not counted
]


def key_of(time: int, serial: int) -> int:
    """An entry's key: its time in seconds, then its number in the ledger. So keys sort by age."""
    return time << SERIAL_BITS | serial


class Held(NamedTuple):
    """How a model holds an entry.

    With no label, a kept entry waits for one, and any other is a tombstone: it records that its id was
    unlearned, so that this too outlasts a training.
    """

    label: Label | None
    amount: int = 1  # how many times over a kept example was learned
    kept: bool = False  # the entry has the input, and not just its counts
    evictions: int = 0  # how many the model had had by then
    predicted: Label | None = None  # the model's answer just before, if the running accuracy counted it
    corrected: bool = False  # it was taught with `correct`
    status: Status = "current"
    features: int = 0  # of an unreadable entry that has only counts: a hash of the spec that made them


class ClassChange(NamedTuple):
    """A class was renamed or merged; or, with no `new`, dropped."""

    token: int  # tells it from any other change, in every version that has it
    old: Label
    new: Label | None
    revision: int = 0  # of a tenant: its examples from before this revision are the ones that changed
    inherited: bool = False  # of a tenant: it was made to the parent


Wanted = Callable[[Held], bool]


def is_current(held: Held) -> bool:
    return held.status in ("current", "unreadable")


def is_example(held: Held) -> bool:
    """Whether it is in the model's counts."""
    return held.label is not None and held.status == "current"


def is_labelled(held: Held) -> bool:
    return held.label is not None and is_current(held)


def is_kept(held: Held) -> bool:
    return held.kept and is_example(held)


def is_waiting(held: Held) -> bool:
    return held.kept and held.label is None and held.status == "current"


def is_tombstone(held: Held) -> bool:
    return not held.kept and held.label is None and held.status == "current"


def is_replaced(held: Held) -> bool:
    return held.status == "replaced"


def in_queue(held: Held) -> bool:
    """Whether it belongs to the queue for labels, which stays with the live model and is in no version."""
    return (held.kept and held.label is None) or held.status == "discarded"


class Holdings:
    """Sorted keys, each with a code for one of the `states`."""

    def __init__(
        self, keys: I64 | None = None, codes: NDArray[np.int32] | None = None, states: Sequence[Held] = ()
    ) -> None:
        self._keys = np.empty(0, np.int64) if keys is None else keys
        self._codes = np.empty(0, np.int32) if codes is None else codes
        self._size, self._released = len(self._keys), 0
        self.states = list(states)
        self._known = {(held, type(held.label)): code for code, held in enumerate(states)}  # since True == 1
        self._sizes: list[int] = np.bincount(self._codes, minlength=len(states)).tolist()
        # For each eviction, how many of the table's first rows are older than it. A feature that was evicted
        # and taught again has a later row, which holds nothing of the examples from before.
        self.evictions: list[int] = []
        self.anonymous = 0  # examples taught or unlearned, of which the ledger has no record
        self.class_changes: list[ClassChange] = []
        self.from_file = False  # the model came from a model file, whose examples nobody can name

    def count(self, wanted: Wanted = is_example) -> int:
        return sum(size for held, size in zip(self.states, self._sizes, strict=True) if size and wanted(held))

    def find(self, keys: Sequence[int] | I64) -> list[Held | None]:
        return [None if code == _RELEASED else self.states[code] for code in self._codes_of(keys).tolist()]

    def has(self, keys: I64, wanted: Wanted = lambda held: True) -> NDArray[np.bool_]:
        return self._mask(wanted)[self._codes_of(keys)]

    def keys(self, wanted: Wanted = lambda held: True) -> I64:
        return self._keys[: self._size][self._mask(wanted)[self._codes[: self._size]]]

    def page(self, wanted: Wanted, after: int | None, newest_first: bool, limit: int) -> list[int]:
        """The next keys past `after`. The cost is that of the page, not of all the holdings."""
        keys, codes, mask = self._keys[: self._size], self._codes[: self._size], self._mask(wanted)
        if newest_first:
            end = self._size if after is None else keys.searchsorted(after)
            keys, codes = keys[:end][::-1], codes[:end][::-1]
        elif after is not None:
            start = keys.searchsorted(after, "right")
            keys, codes = keys[start:], codes[start:]
        found: list[int] = []
        for at in range(0, len(keys), _STRIDE):
            found += keys[at : at + _STRIDE][mask[codes[at : at + _STRIDE]]][: limit - len(found)].tolist()
            if len(found) == limit:
                break
        return found

    def older_than(self, time: int) -> I64:
        end = self._keys[: self._size].searchsorted(key_of(time, 0))
        return self._keys[:end][self._codes[:end] != _RELEASED]  # type: ignore[no-any-return]

    def oldest(self) -> int | None:
        """The time of its oldest entry."""
        keys = self.page(lambda held: True, None, False, 1)
        return keys[0] >> SERIAL_BITS if keys else None

    def arrays(self) -> tuple[I64, NDArray[np.int32]]:
        """A copy of the keys and their codes."""
        held = self._codes[: self._size] != _RELEASED
        return self._keys[: self._size][held], self._codes[: self._size][held]

    def renamed(self, old: Label, new: Label | None) -> "Holdings":
        def rename(held: Held) -> Held:
            label, predicted = (
                each if each is None else tags.renamed(each, old, new)
                for each in (held.label, held.predicted)
            )
            return held._replace(label=label, predicted=predicted)

        return self.copy([*map(rename, self.states)])

    def copy(self, states: Sequence[Held] | None = None) -> "Holdings":
        other = Holdings(*self.arrays(), self.states if states is None else states)
        other.evictions, other.anonymous, other.from_file = [*self.evictions], self.anonymous, self.from_file
        other.class_changes = [*self.class_changes]
        return other

    def release(self, keys: Sequence[int]) -> None:
        """They must be held."""
        places = self._keys[: self._size].searchsorted(keys)
        for code in self._codes[places].tolist():
            self._sizes[code] -= 1
        self._codes[places] = _RELEASED
        self._released += len(places)
        if self._released > self._size // 2 + 1000:
            self._keys, self._codes = self.arrays()
            self._size, self._released = len(self._keys), 0

    def hold(self, entries: Iterable[tuple[int, Held]]) -> None:
        """They must not be held. Only the keys after the first of them move, and mostly there are none."""
        pairs = sorted((key, self._code(held)) for key, held in entries)
        if not pairs:
            return
        size = self._size
        if self._released and pairs[0][0] <= self._keys[size - 1]:
            pairs = self._into_released_places(pairs)
            if not pairs:
                return
        self._keys, self._codes = grown(self._keys, size + len(pairs)), grown(self._codes, size + len(pairs))
        keys, codes = np.array(pairs, np.int64).T
        start = (
            size if not size or keys[0] > self._keys[size - 1] else self._keys[:size].searchsorted(keys[0])
        )
        if start < size:
            later = self._codes[start:size] != _RELEASED
            self._released -= size - start - int(later.sum())
            old_keys, old_codes = self._keys[start:size][later], self._codes[start:size][later]
            places = old_keys.searchsorted(keys)
            keys, codes = np.insert(old_keys, places, keys), np.insert(old_codes, places, codes)
        self._size = start + len(keys)
        self._keys[start : self._size], self._codes[start : self._size] = keys, codes

    def _into_released_places(self, pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Hold those keys that still have their places, as when only a state changes. Gives the others."""
        keys, codes = np.array(pairs, np.int64).T
        places = np.minimum(self._keys[: self._size].searchsorted(keys), self._size - 1)
        there = self._keys[places] == keys
        self._codes[places[there]] = codes[there]
        self._released -= int(there.sum())
        return [pair for pair, placed in zip(pairs, there.tolist(), strict=True) if not placed]

    def _code(self, held: Held) -> int:
        code = self._known.setdefault((held, type(held.label)), len(self.states))
        if code == len(self.states):
            self.states.append(held)
            self._sizes.append(0)
        self._sizes[code] += 1
        return code

    def _codes_of(self, keys: Sequence[int] | I64) -> NDArray[np.int32]:
        if not self._size:
            return np.full(len(keys), _RELEASED, np.int32)
        places = np.minimum(self._keys[: self._size].searchsorted(keys), self._size - 1)
        return np.where(self._keys[places] == keys, self._codes[places], np.int32(_RELEASED))

    def _mask(self, wanted: Wanted) -> NDArray[np.bool_]:
        """By code. Its last place stands for released keys."""
        return np.array([*map(wanted, self.states), False])
