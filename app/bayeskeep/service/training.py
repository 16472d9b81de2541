"""Teaching a stored model from files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bayeskeep import limits
from bayeskeep.datasets import Source, label_warnings
from bayeskeep.errors import NotFound, TooLarge
from bayeskeep.service.records import check_name
from bayeskeep.service.service import Service
from bayeskeep.service.writing.planning import Lesson
from bayeskeep.store import ledger
from bayeskeep.training.recipe import Meter, Recipe, unmetered
from bayeskeep.training.stream import labels_of, placed
from bayeskeep.training.trainer import train

_NOT_YET = "no lessons were carried over yet: give --keep-lessons-after again when you activate it"


def retrain(
    service: Service,
    name: str,
    source: Source,
    recipe: Recipe,
    note: str = "",
    activate: bool = True,
    keep_after: int | None = None,
    meter: Meter = unmetered,
) -> dict[str, Any]:
    """Make a new version from the files alone. If anything fails, nothing is stored."""
    check_name(name)
    try:
        before = service.live(name).model
    except NotFound:
        before = None
    if before and not before.demonstration:
        recipe = replace(recipe, before=before.spec)
    if before and keep_after is not None:
        recipe = replace(recipe, features_from=before.spec)

    def erased(ids: Sequence[str]) -> set[str]:
        with service.store.read() as tx:
            return ledger.erased_among(tx, name, ids)

    known_labels = before.counts.labels if before and not before.demonstration else ()
    with train(source, recipe, known_labels, erased, meter) as trained:
        model = trained.model
        done = service.versions.publish(name, model, note, trained.entries, activate, keep_after)
    return {
        "model": name,
        **done._asdict(),
        "kind": model.spec.kind,
        "input": model.spec.input,
        "examples": model.counts.total_examples,
        "classes": model.counts.labels,
        "class_examples": list(model.counts.class_examples().values()),
        "features": model.counts.cells.features,
        "expected_accuracy": trained.expected_accuracy,
        "held_out": trained.held_out,
        "notes": [
            *source.notes,
            *trained.notes,
            *[_NOT_YET] * (keep_after is not None and not done.activated),
        ],
        "warnings": trained.warnings,
    }


def add(service: Service, name: str, source: Source, meter: Meter = unmetered) -> dict[str, Any]:
    """Teach the files to the live model as one lesson: all of it or none of it."""
    model, examples = service.live(name).model, []
    with meter("reading", source.size) as progress:
        for example in source.examples(progress):
            examples.append(example._replace(cells={}))
            if len(examples) > limits.BATCH:
                raise TooLarge(f"a lesson can add {limits.BATCH:,} examples: divide the file, or retrain")
    labels = labels_of(examples, model.counts.labels)
    ids = [example.id or "" for example in examples] if examples and examples[0].id is not None else None
    with placed(examples):
        answer = service.teach(Lesson(name, [example.input for example in examples], labels, ids=ids))
    answer = {key: value for key, value in answer.items() if key not in ("ids", "verdicts")}
    warnings = [*answer.get("warnings", ()), *label_warnings([*model.counts.labels, *labels])]
    return answer | {"notes": source.notes, "warnings": warnings}
