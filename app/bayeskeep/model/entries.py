"""The ledger's entries, and what each adds to a model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from bayeskeep import tags
from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes import guards
from bayeskeep.bayes.tally import Tally
from bayeskeep.model.change import Change
from bayeskeep.model.examples import LabelledBatch
from bayeskeep.model.formats import tallies
from bayeskeep.model.holdings import LAST_SERIAL, SERIAL_BITS, Held, is_example
from bayeskeep.model.identity import mark_of
from bayeskeep.model.model import Model
from bayeskeep.model.quality import Outcome
from bayeskeep.spec import Label

_NOTHING = Tally()


class Entry(NamedTuple):
    """An example as one model holds it. It has its `input`; or, if that is not kept, its `counts`."""

    key: int
    id: str
    held: Held
    weight: float = 0.0
    revision: int = 0  # of the lesson; 0 for a row of a training file
    content: int = 0  # a hash, by which the same example is found again
    input: Any = None
    counts: bytes | None = None

    @property
    def serial(self) -> int:
        return self.key & LAST_SERIAL

    @property
    def time(self) -> int:
        return self.key >> SERIAL_BITS

    def holding(self, **changes: Any) -> "Entry":
        return self._replace(held=self.held._replace(**changes))


def counts_of(tally: Tally) -> bytes:
    """The label is kept apart from one example's counts, since a class can be renamed."""
    if tags.EVERY in tally.labels:
        tally = tally.spread(lambda label: [label] if label == tags.EVERY else [])
    return tallies.encode(replace(tally, labels=[0]))


def parts_for(model: Model, entries: Sequence[Entry]) -> list[LabelledBatch]:
    """Of kept examples, each once."""
    inputs, labels = [entry.input for entry in entries], [entry.held.label for entry in entries]
    return model.parts(inputs, labels, [entry.weight for entry in entries])  # type: ignore[arg-type]


def amounts_of(entries: Sequence[Entry]) -> I64:
    return np.array([entry.held.amount for entry in entries], np.int64)


def tally_of(model: Model, entries: Sequence[Entry]) -> Tally:
    """What they add to this model. Features follow from an input and a spec, so they need not be stored."""
    kept = [entry for entry in entries if entry.input is not None and is_example(entry.held)]
    amounts = amounts_of(kept)
    return Tally.join([
        *(part.times(amounts).tally(model.spec) for part in (parts_for(model, kept) if kept else ())),
        *(
            _as_label(entry.counts, entry.held.label)
            for entry in entries
            if entry.counts is not None and entry.held.label is not None and is_example(entry.held)
        ),
    ])  # fmt: skip


def removal(model: Model, entries: Sequence[Entry], keys: Sequence[int] | None = None) -> Change:
    """The change that takes back entries which the model holds. `keys` also has any that were erased."""
    examples = [entry for entry in entries if is_example(entry.held)]
    tally = (
        guards.removable(model.counts, Tally.join(list(_surviving(model, examples)))) if examples else None
    )
    retracted = [
        Outcome(entry.held.label, entry.held.predicted, mark_of(entry.content))
        for entry in examples
        if entry.held.label is not None
    ]
    released = [entry.key for entry in entries] if keys is None else keys
    return Change(-tally if tally else _NOTHING, retracted=retracted, released=released)


def replacement(model: Model, entries: Sequence[Entry]) -> Change:
    """The same, but the model goes on holding them, so that undoing what took their place puts them back."""
    held = [(entry.key, entry.held._replace(status="replaced", predicted=None)) for entry in entries]
    return replace(removal(model, entries), held=held)


def joined(first: Change, then: Change) -> Change:
    """One change that takes entries back, and then does whatever else `then` does."""
    if not first.released:
        return then
    return replace(
        then,
        tally=Tally.join([first.tally, then.tally]) if first.tally.labels else then.tally,
        retracted=[*first.retracted, *then.retracted],
        released=[*first.released, *then.released],
        held=[*first.held, *then.held],
    )


def addition(model: Model, entries: Sequence[Entry]) -> Change:
    """The change that gives a model entries which another holds, by the same amounts."""
    tally = tally_of(model, entries).netted()
    model.check_classes(tally.labels)
    guards.check_addition(model.counts, tally)
    now = len(model.holdings.evictions)
    return Change(tally, held=[(e.key, e.held._replace(evictions=now, predicted=None)) for e in entries])


def _as_label(counts: bytes, label: Label) -> Tally:
    tally = replace(tallies.decode(counts)[0], labels=[label])
    return tally.spread(tags.classes_of) if tags.is_packed(label) else tally


def _surviving(model: Model, entries: Iterable[Entry]) -> Iterator[Tally]:
    """Their counts, less those that were evicted since."""
    rows_before = model.holdings.evictions
    for evictions, group in groupby(sorted(entries, key=_evictions), _evictions):
        tally = tally_of(model, list(group))
        if evictions < len(rows_before):
            rows = model.counts.cells.vocabulary.find(tally.features)[tally.rows]
            tally = tally.only(rows < rows_before[evictions])
        yield tally


def _evictions(entry: Entry) -> int:
    return entry.held.evictions
