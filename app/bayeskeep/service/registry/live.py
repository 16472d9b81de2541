"""A model as this process has it."""

from collections import deque
from typing import NamedTuple

from bayeskeep.errors import Damaged, NotFound
from bayeskeep.model.model import Model
from bayeskeep.model.tenant import TenantModel
from bayeskeep.service.records import Policy, Version, is_name
from bayeskeep.store.heads import Head, parent_of
from bayeskeep.store.versions import Row


class Catalog(NamedTuple):
    """A model's versions."""

    name: str
    rows: dict[int, Row]
    versions: dict[int, Version]  # all but those whose rows are damaged

    @classmethod
    def of(cls, name: str, rows: list[Row]) -> "Catalog":
        versions = {row.version: Version.parse(row.summary) for row in rows if row.summary}
        return cls(name, {row.version: row for row in rows}, versions)

    def with_rows(self, rows: dict[int, Row]) -> "Catalog":
        changed = Catalog.of(self.name, [row for n, row in rows.items() if self.rows.get(n) is not row])
        versions = {n: version for n, version in (self.versions | changed.versions).items() if n in rows}
        return Catalog(self.name, rows, versions)

    def number(self, version: int | str, aliases: dict[str, int], even_damaged: bool = False) -> int:
        """The version that a number or an alias names. `latest` is the newest, unless it is an alias."""
        if version == "latest" and version not in aliases and self.rows:
            version = max(self.rows)
        if isinstance(version, str) and version.isascii() and version.isdigit() and len(version) < 19:
            version = int(version)
        number = aliases.get(version) if isinstance(version, str) else version
        if number is None or number not in self.rows:
            has = [*self.versions][-10:] + [*aliases][:10]
            raise NotFound(
                f"model {self.name!r} has no version {version!r:.80}: "
                + (f"use one of {', '.join(map(str, has))}" if has else "freeze one first"),
                "version_not_found",
            )
        if number not in self.versions and not even_damaged:
            raise damaged_version(self.name, number, "its row does not match its checksum")
        return number


class Live(NamedTuple):
    """A model as of one head. It is replaced whole, so a reader needs no lock."""

    head: Head
    model: Model
    policy: Policy
    catalog: Catalog
    history: deque[int]  # the chains of its latest revisions, to tell which of them a store has lost
    tenant: str | None = None  # whose `model` this is, if it is not everyone's

    @property
    def name(self) -> str:
        """Of the model, or of a tenant's parent. `head.name` is the name under which it is stored."""
        return parent_of(self.head.name) or self.head.name

    @property
    def own(self) -> Model:
        """Without what a tenant has from its parent."""
        return self.model.own if isinstance(self.model, TenantModel) else self.model

    @property
    def revision(self) -> int:
        """A tenant's lesson gets a revision above its parent's, so that one number covers both."""
        return max(
            self.head.revision, self.model.parent.revision if isinstance(self.model, TenantModel) else 0
        )

    @property
    def aliases(self) -> dict[str, int]:
        return self.head.versions.aliases

    @property
    def versions(self) -> dict[int, Version]:
        return self.catalog.versions

    def number(self, version: int | str) -> int:
        return self.catalog.number(version, self.aliases)


class Target(NamedTuple):
    """The model that answers a request."""

    name: str
    version: int | None
    model: Model
    policy: Policy
    tenant: str | None = None


def no_such_model(name: str) -> NotFound:
    return NotFound(
        f"there is no model {name!r:.80}", "model_not_found", model=name if is_name(name) else "NAME"
    )


def damaged_model(name: str, error: Damaged) -> Damaged:
    if error.code == "newer_format":
        return Damaged(f"model {name!r} needs a newer Bayeskeep: {error}. Upgrade it", error.code)
    if parent := parent_of(name):
        return Damaged(
            f"a tenant of model {parent!r} is damaged in the store ({error}): delete the tenant, "
            "or restore a backup",
            "tenant_damaged",
        )
    return Damaged(
        f"model {name!r} is damaged in the store: {error}. Rebuild it from its examples, activate a version "
        "or delete it",
        "model_damaged",
    )


def damaged_version(name: str, number: int, fault: object) -> Damaged:
    return Damaged(
        f"version {number} of model {name!r} is damaged in the store: {fault}. "
        "Delete it, or restore a backup",
        "version_damaged",
    )
