"""What there is to say about a model, and about all of them without loading any."""

import re
from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from typing import Any

from bayeskeep import limits
from bayeskeep.arrays.batch import WIDTH
from bayeskeep.encoders.loading import require_extra
from bayeskeep.errors import BayeskeepError, Conflict, Damaged, Invalid
from bayeskeep.features.inputs import width_of
from bayeskeep.model import verdicts
from bayeskeep.model.evidence import INPUT, from_text
from bayeskeep.model.holdings import is_kept, is_waiting
from bayeskeep.service.records import Policy, is_name
from bayeskeep.service.registry.live import Live, damaged_model
from bayeskeep.service.registry.registry import Registry
from bayeskeep.spec import Label, Spec
from bayeskeep.store import heads, versions
from bayeskeep.store.heads import Head

_FEWEST_TO_RETUNE = 200  # examples: below this, tuning gains less than its own noise
_NAME_START = re.compile(r"[A-Za-z0-9_.-]{0,64}")


def page(
    registry: Registry, scopes: Sequence[str], prefix: str, limit: int, cursor: str | None = None
) -> dict[str, Any]:
    """In the order of their names, the models that have the prefix and are among `scopes`."""
    if cursor is not None and not _NAME_START.fullmatch(cursor):
        raise Invalid("cursor must be the `next` of the page before")
    found: dict[str, Head | Damaged] = {}
    with registry.store.read() as tx:
        for scope in scopes if _NAME_START.fullmatch(prefix) else ():
            start, is_prefix = scope.removesuffix("*"), scope.endswith("*")
            if start.startswith(prefix) or (is_prefix and prefix.startswith(start)):
                some = heads.page(tx, max(start, prefix), cursor or "", limit + 1 if is_prefix else 1)
                found |= {name: head for name, head in some.items() if is_prefix or name == start}
        names = sorted(found)[:limit]
        numbers = versions.numbers(tx, [name for name in names if getattr(found[name], "last_version", 0)])
    listed, damaged = [], []
    for name in names:
        head, known = found[name], registry.damaged.get(name)
        if isinstance(head, Head) and head.summary and not (known and known.stamp == head.stamp):
            listed.append(_summary(head) | {"versions": numbers.get(name, [])})
        else:
            fault = (
                head if isinstance(head, Damaged) else Damaged("it could not be read when it was migrated")
            )
            error = known.error if known else damaged_model(name, fault)
            damaged.append({"name": name, "error": str(error), "code": error.code})
    following = names[-1] if len(found) > limit else None
    return {"models": listed, "next": following, **({"damaged": damaged} if damaged else {})}


def overview(
    registry: Registry, names: Collection[str], refresh: bool
) -> tuple[dict[str, list[Label]], list[dict[str, Any]]]:
    """For metrics: the classes of those of `names` that exist, and descriptions of a few models in memory."""
    recent = (name for name in registry.memory.recent(10 * limits.METERED_MODELS) if isinstance(name, str))
    described = []
    for name in sorted([*filter(is_name, recent)][: limits.METERED_MODELS]):
        with suppress(BayeskeepError):
            if live := registry.live(name) if refresh else registry.loaded(name):
                described.append(describe(live, live))
    classes = {each["name"]: each["classes"] for each in described}
    with suppress(BayeskeepError), registry.store.read() if refresh else nullcontext() as tx:
        for name in set(names) - classes.keys():
            if tx and (head := heads.read_or_salvage(tx, name)).alive:
                classes[name] = head.summary.get("classes", [])
    return classes, described


def describe(live: Live, parent: Live) -> dict[str, Any]:
    """`parent` is the model itself, unless `live` is one of its tenants."""
    model, own = live.model, live.own
    sure, doubtful = model.sureness(live.policy.target_accuracy, from_text(live.head.traffic, INPUT))
    with model.lock:
        counts, info, kept = model.counts, model.info, own.holdings.count(is_kept)
        examples, chosen = counts.total_examples, live.policy.verdicts
        expected = verdicts.expectation(model.spec, chosen, model.ham_scores)
        outgrown = (
            model.spec.calibrated
            and not model.spec.traits.adaptive
            and kept == examples >= max(2 * model.tuned_on, _FEWEST_TO_RETUNE)
        )
        described = {
            **_summary(parent.head),
            **model.spec.model_dump(exclude={"columns": True, "vectorizer": {"tfidf": {"idf"}}}),
            "columns": {
                name: model.spec.columns[name].model_dump() if name in model.spec.columns else {"type": type_}
                for name, type_ in counts.columns.items()
                if type_ != WIDTH
            },
            "multilabel": model.spec.traits.multilabel,
            "width": width_of(counts.columns),
            "headings": model.headings and model.headings.model_dump(),
            "classes": info.classes,
            "class_examples": info.examples,
            "examples": examples,
            "kept_examples": kept,
            "waiting_examples": own.holdings.count(is_waiting),
            "tuned_on": model.tuned_on,
            "outgrown": outgrown,
            "features": counts.cells.features,
            "evicted_features": own.evicted,
            "bytes": own.counts.cells.stored_bytes
            + (own.counts.vectors.rows.values.nbytes if own.counts.vectors else 0),
            "revision": live.revision,
            "lessons": live.head.journal.lessons,
            "versions": list(parent.versions),
            "verdicts": verdicts.thresholds_for(model.spec, chosen, model.ham_scores).model_dump(),
            "threshold": expected.model_dump() if info.gives_verdicts else None,
            "calibration": model.calibration and model.calibration.model_dump(),
            "quality": own.quality.report() | {"sure": sure},
            "warnings": [
                *info.warnings,
                *_lacking(model.spec),
                *verdicts.why_over(chosen, expected),
                *doubtful,
            ],
        }
        return described if live is parent else described | _of_tenant(live, described["warnings"])


def _summary(head: Head) -> dict[str, Any]:
    retuned = head.maintenance.retuned_time
    return {
        "name": head.name,
        **head.summary,
        "revision": head.revision,
        "lessons": head.journal.lessons,
        "activated_revision": head.versions.activated,
        "live_version": head.versions.frozen_as or None,
        "based_on_version": head.versions.based_on or None,
        "aliases": head.versions.aliases,
        "retuned": datetime.fromtimestamp(retuned, UTC).isoformat() if retuned else None,
        **Policy.parse(head.policy).model_dump(exclude={"verdicts"}),
    }


def _of_tenant(live: Live, warnings: list[str]) -> dict[str, Any]:
    sizes = live.own.counts.class_examples()
    if unread := live.own.holdings.count(lambda held: held.status == "unreadable"):
        warnings = [
            *warnings,
            f"{unread:,} of this tenant's examples are not counted, since the model now reads other types of "
            "inputs or labels. They count again when it can read them.",
        ]
    own = {
        "classes": [*sizes],
        "class_examples": [*sizes.values()],
        "examples": live.own.counts.total_examples,
    }
    return {"tenant": live.tenant, "own": own, "warnings": warnings}


def _lacking(spec: Spec) -> list[str]:
    try:
        if spec.encoder:
            require_extra("This model's encoder")
    except Conflict as error:
        return [str(error)]
    return []
