"""Frozen versions: making them, naming them, and making one live."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson

from bayeskeep import limits
from bayeskeep.bayes.tally import Tally
from bayeskeep.errors import Conflict, Damaged, Invalid, NotFound, TooLarge, Unavailable
from bayeskeep.model import file
from bayeskeep.model.model import Model
from bayeskeep.service import carrying, encoders, tenants
from bayeskeep.service.carrying import Giver
from bayeskeep.service.models import begin_model
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.reading.live import Live, Target, damaged_version
from bayeskeep.service.records import ALIAS, Carry, Policy, Version, check_name
from bayeskeep.service.writing.pins import Pin
from bayeskeep.service.writing.transaction import ModelTransaction, changing
from bayeskeep.service.writing.upkeep import Upkeep
from bayeskeep.store import files, imports, models
from bayeskeep.store.versions import Row

_COMPARED = 10  # versions of the same size that an uploaded file is compared with
_SPARE_VERSIONS = 100  # past the limit, for what a rollback sets aside


class Activation(NamedTuple):
    version: int
    activated: bool = True
    previous_version: int | None = None  # activate it to undo this
    lessons_set_aside: int = 0
    lessons_kept: int = 0  # examples, and unlearnings, that were carried over


class NewVersion(NamedTuple):
    model: Model
    note: str = ""
    activate: bool = True  # the first version of a name that does not exist is always live
    carry: Carry | None = None
    lessons: int = 0
    report: dict[str, Any] | None = None
    keep_examples: bool | None = None  # the policy from now on
    pin: Pin | None = None  # under which its entries were written or read


class Versions:
    def __init__(self, cache: ModelCache, upkeep: Upkeep) -> None:
        self._cache, self._upkeep = cache, upkeep

    def freeze(self, name: str, note: str = "") -> Version:
        with changing(self._cache, name) as change:
            return _freeze(change, note, limits.VERSIONS)

    def publish(self, name: str, new: NewVersion) -> Activation:
        check_name(name)
        data = file.dump(new.model)
        with changing(self._cache, name, even_damaged=True) as change:
            done = add_version(change, new, data)
        self._upkeep.after_change(name, tidy=new.pin is None)
        return done

    def upload(self, name: str, model: Model, note: str, activate: bool = True) -> Activation:
        """A model that was made elsewhere."""
        model.holdings.from_file = bool(model.counts.total_examples)
        return self.publish(name, NewVersion(model, note, activate))

    def activate(
        self, name: str, version: int | str, carry: Carry | None = None, lessons_from: int | str | None = None
    ) -> Activation:
        """With `lessons_from`, that version's lessons are carried over too, and first."""
        with changing(self._cache, name, even_damaged=True) as change:
            change.require_model()
            head = change.head
            chosen = change.catalog.versions[change.catalog.number(version, head.aliases)]
            if chosen.holds_erased:
                raise Conflict(
                    f"version {chosen.version} holds examples that were erased, so it cannot go live: "
                    "train a new version without them",
                    "holds_erased",
                )
            givers = []
            if lessons_from is not None:
                givers, carry = (
                    [change.catalog.number(lessons_from, head.aliases)],
                    carry or Carry(what="lessons"),
                )
            elif carry and head.based_on == chosen.version and head.set_aside in change.catalog.versions:
                givers = [head.set_aside]  # asked again, this time with the lessons
            model = load_version(change, chosen.version)
            done = _go_live(change, chosen, model, None, _set_aside(change), carry, givers)
        self._upkeep.after_change(name, tidy=True)
        return done

    def candidate(self, live: Live, number: int, carry: Carry | None) -> Target:
        name, row, carry = live.head.name, live.catalog.rows[number], _carry_for(live.versions[number], carry)
        if carry is None:
            return Target(name, number, self._cache.frozen(live, number), live.policy)
        giver = Giver.of(live.model)
        with self._cache.reading_version(live, number) as tx:
            model = models.get(tx, name, row.file, row.sidecar, "its file")
        with self._cache.store.copying() as tx:
            carrying.carry(tx, name, giver, model, carry)
            carrying.forget_expired(tx, name, model, live.policy)
        model.revision = live.head.revision
        return Target(name, number, model, live.policy)

    def describe(self, name: str, version: int | str) -> dict[str, Any]:
        """With the report of the job that made it."""
        live = self._cache.refreshed(name)
        number = live.number(version)
        with self._cache.reading_version(live, number) as tx:
            report = live.catalog.rows[number].report
            data = files.get(tx, name, report, "its report") if report else b"null"
        return live.versions[number].model_dump() | {"report": orjson.loads(data)}

    def alias(self, name: str, alias: str, version: int | str | None) -> None:
        """Point an alias at a version, or with None remove it."""
        if not re.fullmatch(ALIAS, alias) or alias == "live":
            raise Invalid(
                f"{alias!r:.80} cannot be an alias: use a letter, then letters, digits, '_', '.' and '-'; "
                "and not 'live'"
            )
        with changing(self._cache, name) as change:
            aliases = dict(change.live.aliases)
            if version is not None:
                aliases[alias] = change.live.number(version)
            elif aliases.pop(alias, None) is None:
                raise NotFound(f"model {name!r} has no alias {alias!r}", "alias_not_found")
            if len(aliases) > limits.ALIASES:
                raise TooLarge(f"a model can have {limits.ALIASES} aliases: delete one first")
            change.head.aliases = aliases

    def delete(self, name: str, version: int | str) -> None:
        self._cache.store.make_room()
        with changing(self._cache, name, even_damaged=True) as change:
            change.require_model()
            delete_version(change, change.catalog.number(version, change.head.aliases, even_damaged=True))
        self._upkeep.after_change(name, tidy=True)

    def export(self, name: str, version: int | str | None = None) -> bytes:
        """The store notes the file, so that finding it in the import folder does not undo later work."""
        try:
            live = self._cache.refreshed(name)
        except Unavailable:  # if the store is gone for good, this is the way to save the model
            if name not in self._cache.models:
                raise
            live = self._cache.models[name]
        if version is None or version == "live":
            data = file.dump(live.model)
        else:
            data = self._cache.frozen_bytes(live, live.number(version))
        with suppress(Unavailable), self._cache.store.write() as tx:  # a full disk must not bar an export
            imports.note(tx, imports.source_of(name, data, "exported"))
        return data


def add_version(change: ModelTransaction, new: NewVersion, data: bytes) -> Activation:
    existed, model = change.head.alive, new.model
    if new.pin:
        new.pin.check(change)
    if model.spec.encoder:
        encoders.require(change.tx, model.spec)
        new = new._replace(keep_examples=True)
    if not existed:
        begin_model(change, model.spec, bool(new.keep_examples))
    elif new.keep_examples:
        change.head.policy = change.head.policy | {"keep_examples": True}
    if model.holdings.from_file:
        _adopt_holdings(change, model)
    activate = new.activate or not existed
    previous = _set_aside(change) if activate else None
    pending = None if activate else new.carry
    version = _store(
        change, model, data, new.note, new.lessons, limits.VERSIONS + bool(previous), pending, new.report
    )
    if not activate:
        return Activation(version.version, activated=False)
    return _go_live(change, version, model, data, previous, new.carry, [])


def delete_version(change: ModelTransaction, number: int) -> None:
    if named := [alias for alias, version in change.head.aliases.items() if version == number]:
        raise Conflict(
            f"version {number} is named by the alias {named[0]!r}: move or delete that first",
            "version_in_use",
        )
    change.drop_version(number)
    if change.head.frozen_as == number:
        change.head.frozen_as = 0


def amend(change: ModelTransaction, number: int, **fields: Any) -> None:
    summary = change.catalog.versions[number].replace(**fields).model_dump()
    change.save_version(change.catalog.rows[number]._replace(summary=summary))


def load_version(change: ModelTransaction, number: int) -> Model:
    row = change.catalog.rows[number]
    try:
        return models.get(change.tx, change.name, row.file, row.sidecar, "its file")
    except Damaged as error:
        raise damaged_version(change.name, number, error) from None


def _adopt_holdings(change: ModelTransaction, model: Model) -> None:
    """A file that is this model's own export still has its examples, so they can be unlearned and erased."""
    size, mine = model.counts.total_examples, model.snapshot()

    def equals(other: Model) -> bool:
        if (other.spec, other.counts.class_examples()) != (model.spec, model.counts.class_examples()):
            return False
        gap = Tally.join([mine.tally, -other.snapshot().tally]).netted()
        return not gap.amounts.any() and not any(any(sums.weighted) for sums in gap.moments.values())

    if change.found and equals(change.found.model):
        model.holdings = change.found.model.snapshot().holdings
        return
    alike = [version for version in change.catalog.versions.values() if version.examples == size]
    for version in reversed(alike[-_COMPARED:]):
        with suppress(Damaged):
            if equals(other := load_version(change, version.version)):
                if version.holds_erased:
                    raise Conflict(
                        f"this file is version {version.version}, which holds examples that were erased: "
                        "train a new one",
                        "holds_erased",
                    )
                model.holdings = other.holdings
                return


def _store(
    change: ModelTransaction,
    model: Model,
    data: bytes | None,
    note: str,
    lessons: int,
    most: int,
    carries: Carry | None = None,
    report: dict[str, Any] | None = None,
) -> Version:
    head, snapshot = change.head, model.snapshot()
    if len(change.catalog.rows) >= most:
        raise TooLarge(
            f"a model can have {limits.VERSIONS:,} versions: delete old ones first, "
            f"with `bayeskeep models delete {change.name} --version NUMBER`"
        )
    data = data or file.dump(snapshot)
    head.last_version, head.shared_through = head.last_version + 1, head.last_serial
    version = Version.parse({
        "version": head.last_version,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "note": note,
        "revision": head.revision,
        "kind": model.spec.kind,
        "examples": model.counts.total_examples,
        "bytes": len(data),
        "lessons": lessons,
        "carries": carries,
    })  # fmt: skip
    stored = models.put(change.tx, change.name, snapshot, data)
    reported = files.put(change.tx, change.name, orjson.dumps(report)) if report else 0
    change.save_version(Row(version.version, *stored, reported, version.model_dump()))
    return version


def _freeze(change: ModelTransaction, note: str, most: int) -> Version:
    version = _store(change, change.live.model, None, note, change.head.lessons, most)
    change.head.frozen_as = version.version
    return version


def _set_aside(change: ModelTransaction) -> int | None:
    """The version that equals the live model, frozen now if there is none. An untaught model needs none."""
    head, live = change.head, change.found
    if live is None or head.frozen_as or not (head.lessons or live.model.counts.labels):
        return head.frozen_as or None
    note = "The live model, set aside by an activation"
    return _freeze(change, note, limits.VERSIONS + _SPARE_VERSIONS).version


def _carry_for(version: Version, asked: Carry | None) -> Carry | None:
    """Every change includes every lesson."""
    return (
        version.carries if version.carries and version.carries.what == "changes" else asked or version.carries
    )


def _go_live(
    change: ModelTransaction,
    version: Version,
    model: Model,
    data: bytes | None,
    previous: int | None,
    carry: Carry | None,
    earlier: list[int],
) -> Activation:
    """`earlier` are versions whose lessons are carried before the live model's."""
    head, tx, name, carry = change.head, change.tx, change.name, _carry_for(version, carry)
    tenants.check_change(change, model)
    before = model.revision
    shared = version.lessons if version.revision >= head.activated else 0  # it was made from this live model
    left, kept, lessons = max(head.lessons - shared, 0), 0, version.lessons
    if carry and carry.what == "changes":
        if change.found:
            kept = carrying.carry(tx, name, Giver.of(change.found.model), model, carry).entries
        left, lessons = 0, max(head.lessons, lessons)
    elif carry:
        for number in earlier:
            carried = carrying.carry(tx, name, Giver.of(load_version(change, number)), model, carry)
            kept, lessons = kept + carried.entries, lessons + carried.lessons
        if change.found:
            carried = carrying.carry(tx, name, Giver.of(change.found.model), model, carry)
            left, kept, lessons = (
                max(left - carried.lessons, 0),
                kept + carried.entries,
                lessons + carried.lessons,
            )
    carrying.forget_expired(tx, name, model, Policy.parse(head.policy))
    changed = kept or model.counts.total_examples != version.examples
    change.replace_model(model, data if model.revision == before else None)
    if version.carries:
        amend(change, version.version, carries=None)
    head.activated, head.based_on, head.lessons = head.revision, version.version, lessons
    head.set_aside = (previous or 0) if left else 0
    head.frozen_as = 0 if changed else version.version
    return Activation(version.version, True, previous, left, kept)
