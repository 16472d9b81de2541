"""The ledger's entries: what each example with an id added to a model."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from bayeskeep.bayes.tally import Tally
from bayeskeep.model.change import Change
from bayeskeep.model.examples import LabelledBatch
from bayeskeep.spec import Label


class Entry(NamedTuple):
    """One with only an id records that the id was unlearned, so that this too can be carried over."""

    id: str
    label: Label | None = None
    weight: float = 0.0
    digest: bytes = b""  # of its content and weight
    counts: bytes | None = None  # just what it added
    revision: int = 0  # of the lesson; 0 for a row of a training file
    serial: int = 0


def entry_of(id: str, one: LabelledBatch, digests: dict[int, bytes], tally: Tally) -> Entry:
    """The label is kept apart from the counts, since a class can be renamed."""
    counts = Change(replace(tally, labels=[0])).encode()
    return Entry(id, one.labels[0], float(one.weights[0]), digests[one.places[0]], counts)


def tally_of(entries: Iterable[Entry]) -> Tally:
    return Tally.join([
        replace(Change.decode(entry.counts).tally, labels=[entry.label])
        for entry in entries
        if entry.counts is not None and entry.label is not None
    ])  # fmt: skip
