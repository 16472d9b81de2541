"""Frozen versions: making them, naming them, and making one live."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import orjson

from bayeskeep import limits
from bayeskeep.bayes import guards
from bayeskeep.errors import Conflict, Invalid, NotFound, TooLarge, Unavailable
from bayeskeep.model import file
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry, tally_of
from bayeskeep.model.model import Model
from bayeskeep.service.models import make_room
from bayeskeep.service.reading.cache import ModelCache
from bayeskeep.service.records import ALIAS, Version, check_name
from bayeskeep.service.writing import upkeep
from bayeskeep.service.writing.transaction import ModelTransaction, editing
from bayeskeep.store import files, ledger
from bayeskeep.store.files import LIVE


class Activation(NamedTuple):
    version: int
    activated: bool = True
    previous_version: int | None = None  # activate it to undo this
    lessons_set_aside: int = 0
    lessons_kept: int = 0  # ids that were carried over


class Versions:
    def __init__(self, replica: ModelCache) -> None:
        self._replica = replica

    def freeze(self, name: str, note: str = "") -> Version:
        with editing(self._replica, name) as edit:
            return _freeze(edit, note)

    def publish(
        self,
        name: str,
        model: Model,
        note: str = "",
        entries: Iterable[Entry] = (),
        activate: bool = True,
        keep_after: int | None = None,
    ) -> Activation:
        """Store a model as a new version. The first version of a name that does not exist is always live."""
        check_name(name)
        data = file.dump(model)
        with editing(self._replica, name) as edit:
            done = add_version(edit, model, data, note, entries, activate, keep_after)
        upkeep.evict(self._replica, name)
        return done

    def activate(self, name: str, version: int | str, keep_after: int | None = None) -> Activation:
        """With `keep_after`, the lessons with ids after that revision are carried over."""
        with editing(self._replica, name) as edit:
            chosen = edit.live.versions[edit.live.number(version)]
            if chosen.holds_erased:
                raise Conflict(
                    f"version {chosen.version} holds examples that were erased, so it cannot go live: "
                    "train a new version without them",
                    "holds_erased",
                )
            data = files.get(edit.tx, name, chosen.version)
            done = _go_live(edit, chosen, file.load(data), data, _set_aside(edit), keep_after)
        upkeep.evict(self._replica, name)
        return done

    def alias(self, name: str, alias: str, version: int | str | None) -> None:
        """Point an alias at a version, or with None remove it."""
        if not re.fullmatch(ALIAS, alias) or alias == "live":
            raise Invalid(
                f"{alias!r:.80} cannot be an alias: use a letter, then letters, digits, '_', '.' and '-'; "
                "and not 'live'"
            )
        with editing(self._replica, name) as edit:
            aliases = dict(edit.live.aliases)
            if version is not None:
                aliases[alias] = edit.live.number(version)
            elif aliases.pop(alias, None) is None:
                raise NotFound(f"model {name!r} has no alias {alias!r}", "alias_not_found")
            if len(aliases) > limits.ALIASES:
                raise TooLarge(f"a model can have {limits.ALIASES} aliases: delete one first")
            edit.head.aliases = orjson.dumps(aliases).decode()
            edit.head.edition += 1

    def delete(self, name: str, version: int | str) -> None:
        with editing(self._replica, name) as edit:
            delete_version(edit, edit.live.number(version))
            ledger.drop_unheld(edit.tx, name)

    def export(self, name: str, version: int | str | None = None) -> bytes:
        """The store notes the file, so that finding it in the import folder does not undo later work."""
        live = self._replica.refreshed(name)
        data = (
            file.dump(live.model)
            if version is None
            else self._replica.frozen_bytes(name, live.number(version))
        )
        with suppress(Unavailable), self._replica.store.write() as tx:  # a full disk must not bar an export
            files.note_import(tx, files.source_of(name, data, "exported"))
        return data


def add_version(
    edit: ModelTransaction,
    model: Model,
    data: bytes,
    note: str,
    entries: Iterable[Entry],
    activate: bool,
    keep_after: int | None,
) -> Activation:
    if edit.found is None:
        make_room(edit)
    previous = _set_aside(edit) if activate and edit.found else None
    version = _store(edit, model, data, note, lessons=0)
    ledger.add(edit.tx, edit.head, version.version, entries)
    if ledger.holds_erased(edit.tx, edit.head.name, version.version):
        raise Conflict("some of these examples were erased while the model was being trained: train it again")
    if edit.found and not activate:
        return Activation(version.version, activated=False)
    return _go_live(edit, version, model, data, previous, keep_after)


def delete_version(edit: ModelTransaction, number: int) -> None:
    if named := [alias for alias, version in edit.live.aliases.items() if version == number]:
        raise Conflict(
            f"version {number} is named by the alias {named[0]!r}: move or delete that first",
            "version_in_use",
        )
    files.delete(edit.tx, edit.head.name, number)
    ledger.release(edit.tx, edit.head.name, number)
    edit.head.edition += 1
    if edit.head.frozen_as == number:
        edit.head.frozen_as = 0


def _store(edit: ModelTransaction, model: Model, data: bytes, note: str, lessons: int) -> Version:
    head = edit.head
    if edit.found and len(edit.found.versions) >= limits.VERSIONS:
        raise TooLarge(f"a model can have {limits.VERSIONS:,} versions: delete old ones first")
    head.last_version += 1
    head.edition += 1
    version = Version.parse({
        "version": head.last_version,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "note": note,
        "revision": head.revision,
        "kind": model.spec.kind,
        "examples": model.counts.total_examples,
        "bytes": len(data),
        "lessons": lessons,
    })  # fmt: skip
    files.put(edit.tx, head.name, version.version, data)
    files.describe(edit.tx, head.name, version.version, version.model_dump_json())
    return version


def _freeze(edit: ModelTransaction, note: str) -> Version:
    version = _store(edit, edit.live.model, file.dump(edit.live.model), note, edit.head.lessons)
    ledger.copy(edit.tx, edit.head.name, LIVE, version.version)
    edit.head.frozen_as = version.version
    return version


def _set_aside(edit: ModelTransaction) -> int | None:
    """The version that equals the live model, frozen now if there is none. An untaught model needs none."""
    if edit.head.frozen_as or not (edit.head.lessons or edit.live.model.counts.labels):
        return edit.head.frozen_as or None
    return _freeze(edit, "The live model, set aside by an activation").version


def _go_live(
    edit: ModelTransaction,
    version: Version,
    model: Model,
    data: bytes,
    previous: int | None,
    keep_after: int | None,
) -> Activation:
    head = edit.head
    # It was frozen from this live model.
    shared = version.lessons if version.revision >= head.activated else 0
    set_aside = max(head.lessons - shared, 0)
    carried = (
        _carry(edit, model, version.version, keep_after) if keep_after is not None and edit.found else []
    )
    ledger.copy(edit.tx, head.name, version.version, LIVE)
    ledger.hold(edit.tx, head.name, LIVE, carried)
    ledger.drop_unheld(edit.tx, head.name)
    edit.replace_model(model, None if carried else data)
    kept_lessons = len({entry.revision for entry in carried})
    head.activated, head.lessons = head.revision, version.lessons + kept_lessons
    head.frozen_as = 0 if carried else version.version
    return Activation(version.version, True, previous, max(set_aside - kept_lessons, 0), len(carried))


def _carry(edit: ModelTransaction, model: Model, version: int, after: int) -> list[Entry]:
    """Teach a model that is not yet live the ids that the live one learned or unlearned after a revision."""
    entries = ledger.taught_after(edit.tx, edit.head.name, after, version)
    if not entries:
        return []
    added = tally_of(entries).netted()
    theirs = model.counts.columns
    clash = any(theirs.get(name, type_) != type_ for name, type_ in added.columns) or (
        model.spec.input == "numbers" and theirs and any(name not in theirs for name, _ in added.columns)
    )
    if clash or not model.spec.has_features_of(edit.live.model.spec):
        raise Conflict(
            "the lessons cannot be carried over: they are kept as features, and this version makes other "
            "features. Train it with --keep-lessons-after, which keeps the live model's features",
            "incompatible_spec",
        )
    model.check_classes(added.labels)
    held = ledger.find(edit.tx, edit.head.name, [entry.id for entry in entries], version)
    model.apply(Change(-guards.removable(model.counts, tally_of(held.values()))))
    guards.check_addition(model.counts, added)
    model.apply(Change(added))
    return entries
