"""Adding the rows of files to a live model or a tenant, with labels or without."""

from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from bayeskeep import limits
from bayeskeep.datasets import Example, Source, label_warnings
from bayeskeep.errors import TooLarge
from bayeskeep.model import verdicts
from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Held, Wanted, in_queue, is_labelled, is_replaced
from bayeskeep.model.identity import input_hashes, own_ids, serial_in
from bayeskeep.model.labels import flattened, taught_as
from bayeskeep.service.jobs.lease import Job
from bayeskeep.service.lessons.requests import Lesson, Unlabelled
from bayeskeep.service.models.classes import obsolete_names
from bayeskeep.service.registry.held import HeldEntries
from bayeskeep.service.registry.live import Live
from bayeskeep.spec import Label
from bayeskeep.store import erased
from bayeskeep.training.recipe import Meter, unmetered
from bayeskeep.training.stream import Exclusions, Filtered, labels_of, placed

if TYPE_CHECKING:
    from bayeskeep.service.service import Service


class _Sifted(NamedTuple):
    """A file's rows, by what the model has of them."""

    new: list[Example]  # each with an id
    replacing: list[Example]  # their ids are the model's, with another label or input
    known: list[tuple[Example, Label | None]]  # each with the label that the model has for it
    reused_ids: int  # how many of those replacing have another input

    def counts(self) -> dict[str, int]:
        disputed = sum(row.label not in (None, label) for row, label in self.known)
        return {"known": len(self.known), "disputed": disputed, "reused_ids": self.reused_ids}


def add(
    service: "Service", job: Job, name: str, source: Source, only_new: bool = False, tenant: str | None = None
) -> dict[str, Any]:
    """Teach the files as one lesson: all of it or none of it. A row that the model has counts once.

    A row with one of the model's ids replaces that example, unless the rows are to be `only_new`.
    """
    live = service.live(name, tenant)
    rows, notes = _labelled(service, live, source, job.meter)
    sifted = _sift(service, live, rows, is_labelled, only_new)
    rows = [*sifted.new, *sifted.replacing]
    lesson = Lesson(name, [row.input for row in rows], _labels(rows), ids=[row.id or "" for row in rows])
    lesson.tenant, lesson.job = tenant, job
    with placed(rows):
        result = service.teach(lesson)
    result.unchanged = (result.unchanged or 0) + len(sifted.known)
    result = replace(result, ids=None, verdicts=None, erased_ids=None, warnings=result.warnings or [])
    return result.as_dict() | sifted.counts() | {"notes": notes}


def rehearse(service: "Service", name: str, source: Source, tenant: str | None = None) -> dict[str, Any]:
    """What `add` would do with `only_new`. It raises what `add` would raise."""
    live = service.live(name, tenant)
    model, classes = live.model, live.model.counts.labels
    sifted = _sift(service, live, _labelled(service, live, source)[0], is_labelled, only_new=True)
    labels = flattened(_labels(sifted.new))
    model.check_classes(labels, live.policy.closed_classes)
    warnings = verdicts.check_lesson(model.spec, classes, labels, ())
    return {
        "model": name,
        "new": len({row.id for row in sifted.new}),
        **sifted.counts(),
        "new_classes": sorted({*labels} - {*classes}),
        "warnings": [*warnings, *label_warnings([*classes, *labels])],
    }


def add_unlabelled(
    service: "Service", name: str, source: Source, tenant: str | None = None
) -> dict[str, Any]:
    """The inputs wait for labels. One that the model has learned, or has had in its queue, is passed over."""
    live = service.live(name, tenant)
    rows, notes = _read(service, live, source)
    contents = input_hashes(live.model.spec, [row.input for row in rows])
    distinct = {row.id or content: row for row, content in zip(rows, contents, strict=True)}

    def is_known(held: Held) -> bool:
        return is_labelled(held) or (in_queue(held) and not is_replaced(held))

    new, _, known, _ = _sift(service, live, list(distinct.values()), is_known, only_new=True)
    request = Unlabelled(name, [row.input for row in new], ids=[row.id or "" for row in new], tenant=tenant)
    with placed(new):
        result = service.teach(request)
    return replace(result, ids=None, erased_ids=None, unchanged=len(known)).as_dict() | {"notes": notes}


def _read(
    service: "Service", live: Live, source: Source, meter: Meter = unmetered
) -> tuple[list[Example], list[str]]:
    """The rows that were not erased, under their classes' present names, and notes on how they were read."""
    with service.store.read() as tx:
        barred = erased.hashes(tx, live.head.name) | erased.hashes(tx, live.name)
    names = obsolete_names(live.model.holdings.class_changes, live.model.counts.labels)
    rows = Filtered(source, live.model.spec, Exclusions(barred, names))
    with meter("reading", source.size) as progress:
        found = [row._replace(cells={}) for row in islice(rows.examples(progress), limits.BATCH + 1)]
    if len(found) > limits.BATCH:
        raise TooLarge(f"a file can add {limits.BATCH:,} examples at once: divide it, or retrain")
    return found, [*source.notes, *(rows.notes() if barred or names else ())]


def _labelled(
    service: "Service", live: Live, source: Source, meter: Meter = unmetered
) -> tuple[list[Example], list[str]]:
    """With labels of the model's type."""
    rows, notes = _read(service, live, source, meter)
    labels = taught_as(live.model.spec, labels_of(rows, live.model.counts.labels))
    return [row._replace(label=label) for row, label in zip(rows, labels, strict=True)], notes


def _labels(rows: list[Example]) -> list[Label]:
    return [row.label for row in rows if row.label is not None]


def _sift(service: "Service", live: Live, rows: list[Example], wanted: Wanted, only_new: bool) -> _Sifted:
    """A row without an id gets one from its input, so that even a model that keeps no inputs knows it again.

    An example stands for one row, so a text that the file has twice and the model once is new once.
    """
    spec, inputs = live.model.spec, [row.input for row in rows]
    contents, own, seen = input_hashes(spec, inputs), own_ids(spec, inputs), Counter[int]()
    ids = []
    for place, content in enumerate(contents):
        ids.append(own[place] if own else f"row-{content:x}-{seen[content]}")
        seen[content] += 1
    new, replacing, known, reused = [], [], [], 0
    with service.store.read() as tx:
        held = HeldEntries.of(tx, live)
        by_id = held.with_ids([*ids, *filter(None, (row.id for row in rows))], wanted)
        alike = held.with_contents(contents, wanted)
        for row, content, made in zip(rows, contents, ids, strict=True):
            entry: Entry | None = by_id.get(row.id or made)
            if entry and (row.id or own) and not _is_same(entry, content):
                reused += 1
                if (
                    only_new
                ):  # another input under an id that is taken, as when a file's ids start from 1 again
                    row, entry = row._replace(id=None), by_id.get(made)
            if entry is None:
                others = (e for e in alike.get(content, ()) if e.id not in by_id)
                entry = next(
                    (e for e in others if only_new or not row.id or serial_in(e.id) is not None), None
                )
            if entry is None:
                new.append(row._replace(id=row.id or made))
            elif (
                not only_new
                and (row.id or own)
                and (entry.held.label != row.label or not _is_same(entry, content))
            ):
                replacing.append(row._replace(id=entry.id))
            else:
                known.append((row, entry.held.label))
    return _Sifted(new, replacing, known, reused)


def _is_same(entry: Entry, content: int) -> bool:
    """An older release's entry that has only counts has another hash, so it is taken to be the same."""
    return entry.content == content or entry.counts is not None
