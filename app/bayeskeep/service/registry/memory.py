"""What a worker keeps in memory, within one budget. The least recently used goes first."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from itertools import islice
from typing import Any, NamedTuple


class _Item(NamedTuple):
    value: Any
    size: int
    owner: Hashable | None


class Memory:
    """An item may have an owner, such as a version's model. It goes when its owner does.

    Dropping an item only forgets it: whoever is using it goes on, and the store has all that it had.
    """

    def __init__(self, budget: int) -> None:
        self.budget, self.used = budget, 0
        self.freed = 0  # by dropping items, since somebody last set this to 0
        self._items: OrderedDict[Hashable, _Item] = OrderedDict()
        self._owned: dict[Hashable, set[Hashable]] = {}
        self._lock = threading.Lock()

    def peek(self, key: Hashable) -> Any:
        """The value, or None. This does not count as a use."""
        item = self._items.get(key)
        return item.value if item else None

    def get(self, key: Hashable) -> Any:
        with self._lock:  # a use changes the order, which another thread may be going through
            if (item := self._items.get(key)) is None:
                return None
            self._items.move_to_end(key)
            if item.owner is not None:
                self._items.move_to_end(item.owner)
            return item.value

    def put(self, key: Hashable, value: Any, size: int, owner: Hashable | None = None) -> None:
        """It stays even if it is over the budget alone, until the next item comes."""
        with self._lock:
            if owner is not None:
                if owner not in self._items:
                    return
                self._owned.setdefault(owner, set()).add(key)
            if old := self._items.get(key):
                self.used -= old.size
            self._items[key], self.used = _Item(value, size, owner), self.used + size
            needed = set()
            while (item := self._items.get(key)) is not None:
                needed.add(key)
                self._items.move_to_end(key)
                key = item.owner
            while self.used > self.budget:
                oldest = [each for each in list(islice(self._items, len(needed) + 1)) if each not in needed]
                if not oldest:
                    return
                self._drop(oldest[0])

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._drop(key)

    def drop_owned(self, owner: Hashable) -> None:
        with self._lock:
            for key in [*self._owned.get(owner, ())]:
                self._drop(key)

    def recent(self, count: int) -> list[Hashable]:
        """The keys that were used last, the latest first."""
        with self._lock:
            return list(islice(reversed(self._items), count))

    def _drop(self, key: Hashable) -> None:
        for owned in self._owned.pop(key, ()):
            self._drop(owned)
        if item := self._items.pop(key, None):
            self.used, self.freed = self.used - item.size, self.freed + item.size
            if item.owner in self._owned:
                self._owned[item.owner].discard(key)
