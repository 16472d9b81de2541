"""A tenant's model as it answers: its parent's counts plus its own.

The tenant's own counts are a model like any other. This view has the totals of both, the rows of the
tenant's features, and any other rows that it has been asked about. So it takes little memory, and any kind
scores it as it would the whole sum.
"""

import json
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import orjson

from bayeskeep.arrays.batch import WIDTH, Batch
from bayeskeep.arrays.strings import Strings
from bayeskeep.bayes import guards
from bayeskeep.bayes.tally import Tally
from bayeskeep.errors import Unavailable
from bayeskeep.features.inputs import Inputs, width_of
from bayeskeep.model.change import Change
from bayeskeep.model.examples import LabelledBatch, features_in
from bayeskeep.model.holdings import ClassChange
from bayeskeep.model.identity import short_hash
from bayeskeep.model.labels import flattened
from bayeskeep.model.model import Model, Snapshot
from bayeskeep.model.scores import Scores
from bayeskeep.spec import Label, Spec

_BORROWED = 20_000  # rows, past which it starts again from its own
_QUICK = 2000  # features, up to which starting again is quick enough for the event loop


def own_spec(parent: Spec) -> Spec:
    """For a tenant's own counts: the parent's spec without what only scoring needs, which can be large."""
    return parent.model_copy(
        update={
            "mix": parent.mix and type(parent.mix)(),
            "tagging": parent.tagging and type(parent.tagging)(),
            "settings": parent.settings.model_copy(update={"class_prior": None}),
        }
    )


def counting_hash(spec: Spec) -> int:
    """The same for two specs under which any example adds the same counts."""
    columns = {name: each.model_dump(exclude={"weight"}) for name, each in sorted(spec.columns.items())}
    written = orjson.dumps([spec._counting(), columns, spec.main_column], _as_json)
    return short_hash(orjson.dumps(json.loads(written, parse_int=float)))  # a default of 1 is stored as 1.0


def _as_json(value: Any) -> Any:
    return sorted(value) if isinstance(value, set) else value.model_dump()


def renames_of(parent: Model) -> list[ClassChange]:
    """The changes that its tenants follow. A tenant keeps its own examples of a class that was dropped."""
    return [each for each in parent.holdings.class_changes if each.new is not None]


def fits(parent: Model, labels: Sequence[Label], columns: Iterable[tuple[str, str]]) -> bool:
    """Whether counts with these labels and columns can be added to the parent's."""
    theirs: Mapping[str, str] = parent.counts.columns
    for name, type_ in columns:
        if theirs.get(name, type_) != type_ or (type_ == WIDTH and width_of(theirs) not in (None, int(name))):
            return False
    labels = flattened(labels)
    if parent.spec.settings.class_prior:
        return all(label in parent.counts.slots for label in labels)
    return len({*map(type, [*labels[:1], *parent.counts.labels[:1]])}) < 2


class TenantModel(Model):
    _generation: int | None  # the parent's, as this view has it

    def __init__(self, parent: Model, own: Model, counted: bool = True) -> None:
        """`counted` is false if the tenant's examples are known to need counting again."""
        self.parent, self.own = parent, own
        inherited = {each.token for each in own.holdings.class_changes if each.inherited}
        self._follows = (
            counted
            and counting_hash(own.spec) == counting_hash(parent.spec)
            and inherited == {each.token for each in renames_of(parent)}
        )
        self.lock = _Exclusive(self)  # type: ignore[assignment]
        with parent.lock:
            self._start_again()

    @property
    def is_aligned(self) -> bool:
        """Whether its own counts can be added to the parent's as they are. If not, they are counted again."""
        return self._follows and fits(self.parent, self.own.counts.labels, [*self.own.counts.column_examples])

    @property
    def memory(self) -> int:
        vectors = self.counts.vectors.rows.values.nbytes if self.counts.vectors else 0
        return self.own.memory + self.counts.cells.memory + vectors

    def batches(self, inputs: Inputs) -> Iterator[Batch]:
        """The parent may have gained columns, which decide how inputs are read."""
        self.refresh()
        return super().batches(inputs)

    def parts(
        self, inputs: Inputs, labels: Sequence[Label], weights: Sequence[float] | None
    ) -> list[LabelledBatch]:
        self.refresh()
        return super().parts(inputs, labels, weights)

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

    def snapshot(self) -> Snapshot:
        """Of what the store keeps, which is only its own."""
        return self.own.snapshot()

    def copy(self) -> "TenantModel":
        return TenantModel(self.parent, self.own.copy())

    def bare_copy(self) -> Model:
        return Model(self.spec, Tally.join([self.parent.snapshot().tally, self.own.counts.tally()]))

    def removal(self, parts: Sequence[LabelledBatch], inputs: Sequence[Any] = ()) -> Change:
        """Each of a tenant's examples has an entry, and it cannot unlearn a shared one."""
        raise guards.never_taught("this tenant holds no such example")

    def apply(self, change: Change, revision: int | None = None) -> None:
        tally = change.tally
        with self.lock, self.parent.lock:
            follows = self._generation == self.parent.generation and fits(
                self.parent, tally.labels, tally.columns
            )
            self.own.apply(change, revision)
            self.revision, self._info = max(self.parent.revision, self.own.revision), None
            if follows:
                self._borrow_rows([tally.features])
                self.kind.refresh(self.counts.add(tally))
            else:
                self._generation = None

    def refresh(self) -> None:
        """Take up what the parent has learned, before a look at `counts`."""
        self._borrow([])

    def is_quick(self, timeout: float) -> bool:
        small = self.counts.cells.partial and self.own.counts.cells.features < _QUICK
        return (small or self._generation == self.parent.generation) and self.parent.lock.readable(timeout)

    def _borrow(self, features: list[Strings]) -> None:
        with self.lock, self.parent.lock:
            cells = self.counts.cells
            crowded = cells.partial and cells.vocabulary.size > self.own.counts.cells.features + _BORROWED
            if crowded or self._generation != self.parent.generation:
                self._start_again()
            if self._generation is None:  # a shared lesson has come since the caller checked
                raise Unavailable("this tenant is being counted again: send this again shortly", "overloaded")
            if self.revision < self.parent.revision:
                self.revision, self._info = self.parent.revision, None
            self._borrow_rows(features)

    def _borrow_rows(self, features: list[Strings]) -> None:
        for each in features if self.counts.cells.partial else ():
            if touched := self.counts.cells.borrow(self.parent.counts.cells, each):
                self.kind.reweigh(touched)

    def _start_again(self) -> None:
        """Call it under the parent's lock.

        The calibration and the thresholds come with the parent's counts.
        """
        parent, own, aligned = self.parent, self.own, self.is_aligned
        both = parent.draft([], own.counts.tally() if aligned else Tally())
        mine = {"lock": self.lock, "holdings": own.holdings, "quality": own.quality, "_info": None}
        self.__dict__.update(vars(both) | mine | {"kind": both.kind})
        self.revision = max(parent.revision, own.revision)
        self._generation = parent.generation if aligned else None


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
