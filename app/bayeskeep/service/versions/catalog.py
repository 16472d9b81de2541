"""A model's versions: freezing, naming, activating and deleting them."""

import re
from typing import Any

import orjson

from bayeskeep import limits
from bayeskeep.errors import Invalid, NotFound, TooLarge
from bayeskeep.model import file
from bayeskeep.service.maintenance.scheduler import Maintenance
from bayeskeep.service.records import ALIAS, Version, check_name
from bayeskeep.service.registry.registry import Registry
from bayeskeep.service.registry.transaction import changing
from bayeskeep.service.versions import activation
from bayeskeep.service.versions.activation import Activation, NewVersion
from bayeskeep.store import files


class Versions:
    def __init__(self, registry: Registry, maintenance: Maintenance) -> None:
        self._registry, self._maintenance = registry, maintenance

    def freeze(self, name: str, note: str = "") -> Version:
        with changing(self._registry, name) as change:
            return activation.freeze(change, note)

    def publish(self, name: str, new: NewVersion) -> Activation:
        check_name(name)
        data = file.dump(new.model)  # before the model is locked
        with changing(self._registry, name, even_damaged=True) as change:
            done = activation.add_version(change, new, data)
        self._maintenance.after_change(name, collect=new.job is None)
        return done

    def activate(
        self,
        name: str,
        version: int | str,
        keep_lessons: bool | None = None,
        lessons_from: int | str | None = None,
    ) -> Activation:
        with changing(self._registry, name, even_damaged=True) as change:
            change.require_model()
            catalog, aliases = change.catalog, change.head.versions.aliases
            other = None if lessons_from is None else catalog.number(lessons_from, aliases)
            done = activation.activate(change, catalog.number(version, aliases), keep_lessons, other)
        self._maintenance.after_change(name, collect=True)
        return done

    def describe(self, name: str, version: int | str) -> dict[str, Any]:
        """With the report of the job that made it."""
        live = self._registry.live(name)
        number = live.number(version)
        with self._registry.reading_version(live, number) as tx:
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
        with changing(self._registry, name) as change:
            aliases = dict(change.live.aliases)
            if version is not None:
                aliases[alias] = change.live.number(version)
            elif aliases.pop(alias, None) is None:
                raise NotFound(f"model {name!r} has no alias {alias!r}", "alias_not_found")
            if len(aliases) > limits.ALIASES:
                raise TooLarge(f"a model can have {limits.ALIASES} aliases: delete one first")
            change.head.versions.aliases = aliases

    def delete(self, name: str, version: int | str) -> None:
        self._registry.store.make_room()
        with changing(self._registry, name, even_damaged=True) as change:
            change.require_model()
            number = change.catalog.number(version, change.head.versions.aliases, even_damaged=True)
            activation.delete_version(change, number)
        self._maintenance.after_change(name, collect=True)
