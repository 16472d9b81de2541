"""Adding the rows of files to a live model, with labels or without."""

from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from bayeskeep import limits
from bayeskeep.datasets import Example, Source, label_warnings
from bayeskeep.errors import TooLarge
from bayeskeep.model import verdicts
from bayeskeep.model.identity import input_hashes, own_ids
from bayeskeep.model.labels import flattened, taught_as
from bayeskeep.model.model import Model
from bayeskeep.service.reading.held import HeldEntries
from bayeskeep.service.service import Service
from bayeskeep.service.writing.lessons import Lesson, Unlabelled
from bayeskeep.spec import Label
from bayeskeep.store import erased
from bayeskeep.training.recipe import Meter, unmetered
from bayeskeep.training.stream import Examples, Unerased, labels_of, placed


class _Sifted(NamedTuple):
    new: list[Example]  # each with an id
    held_as: list[tuple[Example, Label]]  # the others, each with the label that the model has for it

    @property
    def passed_over(self) -> dict[str, int]:
        disputed = sum(row.label not in (None, label) for row, label in self.held_as)
        return {"known": len(self.held_as), "disputed": disputed}


def add(
    service: Service, name: str, source: Source, meter: Meter = unmetered, only_new: bool = False
) -> dict[str, Any]:
    """Teach the files to the live model as one lesson: all of it or none of it."""
    model = service.live(name).model
    rows, passed_over = _labelled(model, _read(service, name, source, meter)), {}
    if only_new:
        sifted = _sift(service, name, rows)
        rows, passed_over = sifted.new, sifted.passed_over
    labels = _labels(rows)
    ids = [row.id or "" for row in rows] if rows and rows[0].id is not None else None
    with placed(rows):
        result = service.teach(Lesson(name, [row.input for row in rows], labels, ids=ids))
    result = replace(result, ids=None, verdicts=None, erased_ids=None, warnings=result.warnings or [])
    return result.as_dict() | passed_over | {"notes": source.notes}


def rehearse(service: Service, name: str, source: Source) -> dict[str, Any]:
    """What `add` would do with `only_new`. It raises what `add` would raise."""
    live = service.live(name)
    model, classes = live.model, live.model.counts.labels
    sifted = _sift(service, name, _labelled(model, _read(service, name, source)))
    labels = flattened(_labels(sifted.new))
    model.check_classes(labels, live.policy.closed_classes)
    warnings = verdicts.check_lesson(model.spec, classes, labels, ())
    return {
        "model": name,
        "new": len({row.id for row in sifted.new}),
        **sifted.passed_over,
        "new_classes": sorted({*labels} - {*classes}),
        "warnings": [*warnings, *label_warnings([*classes, *labels])],
    }


def add_unlabelled(service: Service, name: str, source: Source) -> dict[str, Any]:
    """The inputs wait for labels. One that the model has learned, or that waits already, is passed over."""
    spec, rows = service.live(name).model.spec, _read(service, name, source)
    contents = input_hashes(spec, [row.input for row in rows])
    distinct = {row.id or content: row for row, content in zip(rows, contents, strict=True)}
    new, held_as = _sift(service, name, list(distinct.values()))
    with placed(new):
        result = service.teach(
            Unlabelled(name, [row.input for row in new], ids=[row.id or "" for row in new])
        )
    return replace(result, ids=None, erased_ids=None, unchanged=len(held_as)).as_dict() | {
        "notes": source.notes
    }


def _read(service: Service, name: str, source: Source, meter: Meter = unmetered) -> list[Example]:
    with service.store.read() as tx:
        barred = erased.hashes(tx, name)
    rows: Examples = Unerased(source, service.live(name).model.spec, barred) if barred else source
    with meter("reading", source.size) as progress:
        found = [row._replace(cells={}) for row in islice(rows.examples(progress), limits.BATCH + 1)]
    if len(found) > limits.BATCH:
        raise TooLarge(f"a file can add {limits.BATCH:,} examples at once: divide it, or retrain")
    return found


def _labelled(model: Model, rows: list[Example]) -> list[Example]:
    """With labels of the model's type."""
    labels = taught_as(model.spec, labels_of(rows, model.counts.labels))
    return [row._replace(label=label) for row, label in zip(rows, labels, strict=True)]


def _labels(rows: list[Example]) -> list[Label]:
    return [row.label for row in rows if row.label is not None]


def _sift(service: Service, name: str, rows: list[Example]) -> _Sifted:
    """A row without an id gets one from its input, so that even a model that keeps no inputs knows it again.

    An example stands for one row, so a text that the file has twice and the model once is new once.
    """
    live = service.live(name)
    model, inputs = live.model, [row.input for row in rows]
    contents, own, seen = input_hashes(model.spec, inputs), own_ids(model.spec, inputs), Counter[int]()
    ids = []
    for place, (row, content) in enumerate(zip(rows, contents, strict=True)):
        ids.append(row.id or (own[place] if own else f"row-{content:x}-{seen[content]}"))
        seen[content] += 1
    sifted = _Sifted([], [])
    with service.store.read() as tx:
        held = HeldEntries.of(tx, live)
        by_id = {id: entry for id, entry in held.with_ids(ids).items() if entry.held.label is not None}
        alike = held.with_contents(
            {content for content, id in zip(contents, ids, strict=True) if id not in by_id}
        )
        for row, content, id in zip(rows, contents, ids, strict=True):
            others = (e for e in alike.get(content, ()) if e.id not in by_id and e.held.label is not None)
            entry = by_id.get(id) or next(others, None)
            if entry and entry.held.label is not None:
                sifted.held_as.append((row, entry.held.label))
            else:
                sifted.new.append(row._replace(id=id))
    return sifted
