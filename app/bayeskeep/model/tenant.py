"""A tenant's model: the shared counts plus its own.

It has the totals of both, the rows of its own features, and any other rows that it has been asked about. So
it takes little memory, and any kind scores it as it would the whole sum.
"""

import threading
import weakref
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.strings import Strings
from bayeskeep.bayes import guards
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.tally import Tally
from bayeskeep.model.change import TENANT_GROUPS, Change
from bayeskeep.model.examples import LabelledBatch, features_in
from bayeskeep.model.holdings import Holdings
from bayeskeep.model.labels import check_labels
from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores

_BORROWED = 20_000  # rows, past which it starts again from its own
_QUICK = 2000  # features, up to which starting again is quick enough for the event loop
_OVERHEAD = 16_000  # bytes of Python objects and small arrays


def group_of(tenant: str) -> int:
    """The journal says only that some tenant of this group has changed, so it holds no names."""
    return zlib.crc32(tenant.encode()) % TENANT_GROUPS


class TenantModel(Model):
    def __init__(self, shared: Model, holdings: Holdings, own: Tally | None = None) -> None:
        self._shared, self._own = shared, Counts(shared.spec, own)
        self.lock, self.holdings = _Exclusive(self), holdings  # type: ignore[assignment]
        with shared.lock:
            self._start_again()

    @property
    def own_examples(self) -> int:
        return self._own.total_examples

    @property
    def memory(self) -> int:
        """About how many bytes it takes."""
        return _OVERHEAD + self._own.cells.memory + self.counts.cells.memory

    def prepare_for(self, batches: Iterable[Batch]) -> None:
        self._borrow([features for batch in batches for features in features_in(self.spec, batch)])

    def scores_of(self, batches: Iterable[Batch]) -> Scores:
        with self.lock:
            batches = list(batches)
            self.prepare_for(batches)
            return super().scores_of(batches)

    def draft(self, parts: Sequence[LabelledBatch], tally: Tally) -> Model:
        with self.lock:
            self.prepare_for(part.batch for part in parts)
            return super().draft(parts, tally)

    def copy(self) -> "TenantModel":
        with self.lock:
            return TenantModel(self._shared, self.holdings.copy(), self._own.tally())

    def removal(self, parts: Sequence[LabelledBatch], inputs: Sequence[Any] = ()) -> Change:
        """Each of a tenant's examples has an entry, and it cannot unlearn a shared one."""
        raise guards.never_taught("this tenant holds no such example")

    def apply(self, change: Change, revision: int | None = None) -> None:
        with self.lock:
            self._borrow([change.tally.features])
            self._own.add(change.tally)
            self.kind.refresh(self.counts.add(change.tally))
            if change.released:
                self.holdings.release(change.released)
            self.holdings.hold(change.held)
            self._info = None

    def is_quick(self, timeout: float) -> bool:
        shared = self._shared
        small = self.counts.cells.partial and self._own.cells.features < _QUICK
        return (small or self._generation == shared.generation) and shared.lock.readable(timeout)

    def _borrow(self, features: list[Strings]) -> None:
        shared = self._shared
        with self.lock, shared.lock:
            cells = self.counts.cells
            crowded = cells.partial and cells.vocabulary.size > self._own.cells.vocabulary.size + _BORROWED
            if crowded or self._generation != shared.generation:
                self._start_again()
            if self.revision != shared.revision:
                self.revision = shared.revision
                self._info = self._info and self._info._replace(revision=shared.revision)
            for each in features if self.counts.cells.partial else ():
                if touched := self.counts.cells.borrow(shared.counts.cells, each):
                    self.kind.reweigh(touched)

    def _start_again(self) -> None:
        """Under the shared model's lock. Its calibration and thresholds come with its counts."""
        shared = self._shared
        check_labels(self._own.labels, shared.counts.labels)
        mine = {"lock": self.lock, "holdings": self.holdings, "revision": shared.revision}
        both = shared.draft([], self._own.tally())
        self.__dict__.update(vars(both) | mine | {"kind": both.kind, "_info": None})
        self._generation = shared.generation


class _Exclusive:
    """Scoring changes a tenant's table too, so readers take turns."""

    def __init__(self, model: TenantModel) -> None:
        self._lock, self._model = threading.RLock(), weakref.proxy(model)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def readable(self, timeout: float) -> bool:
        if not self._lock.acquire(timeout=timeout):
            return False
        self._lock.release()
        return bool(self._model.is_quick(timeout))
