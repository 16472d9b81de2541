"""Finding the kept examples that neighbours stand for."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from bayeskeep import tags
from bayeskeep.model import neighbours
from bayeskeep.model.entries import Entry
from bayeskeep.model.neighbours import Neighbour
from bayeskeep.service.reading.held import HeldEntries
from bayeskeep.service.reading.live import Live
from bayeskeep.spec import Label
from bayeskeep.store.database import Database


def examples_of(store: Database, live: Live, found: Sequence[Neighbour], most: int) -> list[list[Entry]]:
    """For each, the newest that the live model keeps with that input and label."""
    with store.read() as tx:
        held = HeldEntries.of(tx, live)

        def like(one: Neighbour) -> Iterator[Entry]:
            entries = held.with_contents([one.content]).get(one.content, ())
            return (entry for entry in entries if entry.input is not None and _counts_in(entry, one.label))

        return [list(islice(like(one), most)) for one in found]


def _counts_in(entry: Entry, label: Label) -> bool:
    own = entry.held.label
    return own is not None and label in (tags.classes_of(own) if tags.is_packed(own) else [own])


def most_similar(
    store: Database, live: Live, inputs: Sequence[Any], top: int
) -> list[list[tuple[float, Entry]]]:
    answers = []
    for batch in live.model.batches(inputs):
        assert batch.vectors is not None
        for vector in batch.vectors.values:
            with live.model.lock:
                found = list(dict.fromkeys(neighbours.nearest(live.model.counts, vector[None], top)))
            examples = zip(found, examples_of(store, live, found, top), strict=True)
            answers.append([(one.similarity, entry) for one, entries in examples for entry in entries][:top])
    return answers


def shown(store: Database, live: Live | None, found: Sequence[Neighbour]) -> list[dict[str, Any]]:
    """Without the live model, which is for callers who may read examples, they have no id and no input."""
    examples = examples_of(store, live, found, 1) if live else [[] for _ in found]
    return [
        {"label": one.label, "similarity": one.similarity}
        | ({"id": entries[0].id, "input": entries[0].input} if entries else {})
        for one, entries in zip(found, examples, strict=True)
    ]
