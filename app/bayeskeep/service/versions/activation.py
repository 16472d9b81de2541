"""Storing a version, and making one live."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson

from bayeskeep import limits
from bayeskeep.errors import Conflict, Damaged, TooLarge
from bayeskeep.model import file
from bayeskeep.model.holdings import in_queue, is_example
from bayeskeep.model.model import Model
from bayeskeep.service.jobs.lease import Job
from bayeskeep.service.models import encoders
from bayeskeep.service.models.models import begin_model
from bayeskeep.service.records import Policy, Version
from bayeskeep.service.registry.live import damaged_version
from bayeskeep.service.registry.transaction import ModelTransaction
from bayeskeep.service.versions import carrying
from bayeskeep.service.versions.carrying import Source
from bayeskeep.store import files, models, tenants
from bayeskeep.store.versions import Row

_SPARE_VERSIONS = 100  # past the limit, for what a rollback sets aside


class Activation(NamedTuple):
    version: int
    activated: bool = True
    previous_version: int | None = None  # activate it to undo this
    lessons_set_aside: int = 0  # examples that the live model was taught, and that it has no longer
    lessons_kept: int = 0  # those that it still has


class NewVersion(NamedTuple):
    model: Model
    note: str = ""
    activate: bool = True  # the first version of a name that does not exist is always live
    keep_lessons: bool = True
    report: dict[str, Any] | None = None
    keep_examples: bool | None = None  # the policy from now on; for a new model, it must be given
    job: Job | None = None  # under whose lease its entries were written or read
    rebuilt_from: int | None = None  # the revision at which the model that it was rebuilt from went live
    frozen: bool = False


def add_version(change: ModelTransaction, new: NewVersion, data: bytes | None = None) -> Activation:
    """A version that goes live at once holds what was taught. `data` is the model's file, if it is made."""
    existed, model, revision = change.head.alive, new.model, new.model.revision
    if new.job:
        new.job.commit(change)
    if model.spec.encoder:
        encoders.require(change.tx, model.spec)
        new = new._replace(keep_examples=True)
    if not existed:
        begin_model(change, model.spec, bool(new.keep_examples))
    elif new.keep_examples:
        change.head.policy = change.head.policy | {"keep_examples": True}
    lessons = change.head.journal.lessons if new.keep_lessons else 0
    rebuilt = new.rebuilt_from is not None
    if existed and not new.activate:
        version = store(change, model, data, new.note, lessons if rebuilt else 0, new.report, new.frozen)
        return Activation(version.version, activated=False)
    if change.found and new.rebuilt_from not in (None, change.head.versions.activated):
        raise Conflict("another version went live while this one was built: start it again", "interrupted")
    previous = _set_aside(change)
    model, kept, left = _prepared(change, model, new.keep_lessons, rebuilt=rebuilt)
    data = data if data and model is new.model and model.revision == revision else file.dump(model)
    version = store(change, model, data, new.note, lessons, new.report, new.frozen, spare=bool(previous))
    _go_live(change, version.version, model, data, lessons, unchanged=True)
    return Activation(version.version, True, previous, left, kept)


def activate(
    change: ModelTransaction, number: int, keep_lessons: bool | None, lessons_from: int | None
) -> Activation:
    """With `lessons_from`, that version's lessons are carried too."""
    version, head = change.catalog.versions[number], change.head
    if version.holds_erased:
        raise Conflict(
            f"version {number} holds examples that were erased, so it cannot go live: "
            "train a new version without them",
            "holds_erased",
        )
    keep = keeps_lessons(version, keep_lessons) or lessons_from is not None
    loaded, previous = load_version(change, number), _set_aside(change)
    others = (
        []
        if lessons_from is None
        else [Source.of(change.tx, change.name, load_version(change, lessons_from))]
    )
    # A version that was frozen from this live model has the anonymous examples that the model had by then.
    shared = (
        loaded.holdings.anonymous
        if version.revision >= head.versions.activated or number == head.versions.based_on
        else 0
    )
    model, kept, left = _prepared(change, loaded, keep, others, shared)
    unchanged = model is loaded and not model.revision
    _go_live(change, number, model, None, max(head.journal.lessons * keep, version.lessons), unchanged)
    return Activation(number, True, previous, left, kept)


def replace_live(change: ModelTransaction, model: Model, scale: float | None) -> None:
    """With a model that was rebuilt from it, and that is no version. The running accuracy goes on."""
    model = _prepared(change, model, keep_lessons=True, rebuilt=True)[0]
    live = change.live.model
    carrying.take_queue(live.holdings, model.holdings)
    model.follow_on_from(live, scale)
    change.replace_model(model)


def keeps_lessons(version: Version, asked: bool | None) -> bool:
    """A version that a user froze stands for that very moment."""
    return not version.frozen if asked is None else asked


def freeze(change: ModelTransaction, note: str, by_user: bool = True) -> Version:
    live, lessons = change.live.model, change.head.journal.lessons
    version = store(change, live, None, note, lessons, None, by_user, 0 if by_user else _SPARE_VERSIONS)
    change.head.versions.frozen_as = version.version
    return version


def load_version(change: ModelTransaction, number: int) -> Model:
    row = change.catalog.rows[number]
    try:
        return models.get(change.tx, change.name, row.file, row.sidecar, "its file")
    except Damaged as error:
        raise damaged_version(change.name, number, error) from None


def delete_version(change: ModelTransaction, number: int) -> None:
    versions = change.head.versions
    if named := [alias for alias, version in versions.aliases.items() if version == number]:
        raise Conflict(
            f"version {number} is named by the alias {named[0]!r}: move or delete that first",
            "version_in_use",
        )
    change.drop_version(number)
    if versions.frozen_as == number:
        versions.frozen_as = 0


def store(
    change: ModelTransaction,
    model: Model,
    data: bytes | None,
    note: str,
    lessons: int,
    report: dict[str, Any] | None,
    frozen: bool,
    spare: int = 0,
) -> Version:
    head, snapshot = change.head, model.snapshot()
    if len(change.catalog.rows) >= limits.VERSIONS + spare:
        raise TooLarge(f"a model can have {limits.VERSIONS:,} versions: delete old ones first")
    snapshot.holdings.release(snapshot.holdings.keys(in_queue).tolist())
    data = data or file.dump(snapshot)
    head.last_version, head.ledger.shared_through = head.last_version + 1, head.ledger.last_serial
    version = Version.parse({
        "version": head.last_version,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "note": note,
        "revision": head.revision,
        "kind": model.spec.kind,
        "examples": model.counts.total_examples,
        "bytes": len(data),
        "lessons": lessons,
        "frozen": frozen,
    })  # fmt: skip
    stored = models.put(change.tx, change.name, snapshot, data)
    reported = files.put(change.tx, change.name, orjson.dumps(report)) if report else 0
    change.save_version(Row(version.version, *stored, reported, version.model_dump()))
    return version


def _set_aside(change: ModelTransaction) -> int | None:
    """The version that equals the live model, frozen now if there is none. An untaught model needs none."""
    head, live = change.head, change.found
    if live is None or head.versions.frozen_as or not (head.journal.lessons or live.model.counts.labels):
        return head.versions.frozen_as or None
    return freeze(change, "What was live before another version took its place", by_user=False).version


def _prepared(
    change: ModelTransaction,
    model: Model,
    keep_lessons: bool,
    others: Sequence[Source] = (),
    shared: int = 0,
    rebuilt: bool = False,
) -> tuple[Model, int, int]:
    """The model as it will go live, and how many taught examples it keeps and sets aside."""
    tx, name, kept, left = change.tx, change.name, 0, 0
    for source in others:
        carrying.require_all_recorded(name, source, shared)
        model = carrying.carry(tx, name, source, model)
    if change.found:
        live = Source.of(tx, name, change.found.model)
        if keep_lessons:
            carrying.require_all_recorded(name, live, shared)
            _require_tenants_readable(change, model)
            model = carrying.carry(tx, name, live, model, rebuilt)
    carrying.forget_expired(tx, name, model, Policy.parse(change.head.policy))
    if change.found:
        taught = {
            key
            for each in (live, *others)
            for key in each.examples[model.holdings.has(each.examples, is_example)].tolist()
        }
        kept = len(taught) if keep_lessons else 0
        left = int((~model.holdings.has(live.examples)).sum()) + max(live.anonymous - shared, 0)
    return model, kept, left


def _require_tenants_readable(change: ModelTransaction, model: Model) -> None:
    """What a version cannot read of a tenant's kept inputs comes back later. Bare counts would not."""
    live = change.live
    if not (live.policy.keep_examples or model.spec.has_features_of(live.model.spec)) and tenants.exist(
        change.tx, change.name
    ):
        raise carrying.refusal("its tenants' inputs were not kept, and this version counts other features")


def _go_live(
    change: ModelTransaction, number: int, model: Model, data: bytes | None, lessons: int, unchanged: bool
) -> None:
    if change.found:
        carrying.take_queue(change.found.model.holdings, model.holdings)
    change.replace_model(model, data)
    head, versions = change.head, change.head.versions
    versions.activated, versions.based_on, versions.frozen_as = head.revision, number, number * unchanged
    head.journal.lessons = lessons
    size = model.counts.total_examples  # settings that a user went back to stay until the model has grown
    head.maintenance.retuned_at = size if size > model.tuned_on else 0
