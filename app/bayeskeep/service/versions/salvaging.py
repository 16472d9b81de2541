"""What is left of a damaged model: enough to rebuild it, if it kept its examples."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from bayeskeep.errors import Conflict, Damaged
from bayeskeep.model.formats import changes
from bayeskeep.model.holdings import LAST_SERIAL, Holdings, is_kept
from bayeskeep.service.registry.held import HeldEntries
from bayeskeep.spec import Label, Spec
from bayeskeep.spec.reading import Headings
from bayeskeep.store import files, heads, journal, models, versions
from bayeskeep.store.database import Transaction
from bayeskeep.store.heads import Head
from bayeskeep.store.ledger import Ledger, pages
from bayeskeep.zstd import zstd


class Recovered(NamedTuple):
    spec: Spec
    named: dict[str, Any] | None
    holdings: Holdings
    declared: Sequence[Label]
    columns: Mapping[str, str]
    headings: Headings | None = None
    activated: int = 0


def salvage(tx: Transaction, name: str) -> Recovered:
    """Where a change is lost, the entries that it wrote stand in for it."""
    head = heads.read_or_salvage(tx, name)
    spec, named = _spec(tx, head)
    try:
        holdings, start = (
            models.get_sidecar(tx, name, head.journal.sidecar, "its checkpoint").holdings,
            head.journal.checkpoint,
        )
    except Damaged:
        holdings, start = _before_the_lessons(tx, head), max(head.versions.activated, 0)
    outline = Ledger(name).outline(tx, "revision > ?", start)
    for revision in range(start + 1, head.revision + 1):
        try:
            change = changes.decode(next(journal.between(tx, name, revision - 1, revision)).change)
        except (Damaged, StopIteration):
            _hold_as_taught(tx, name, holdings, outline[outline[:, 1] == revision, 0])
        else:
            released = np.array(change.released, np.int64)
            holdings.release(released[holdings.has(released)].tolist())
            holdings.hold(change.held)
            holdings.anonymous += change.anonymous
    if (
        spec is None
        or holdings.anonymous
        or holdings.from_file
        or not 0 < holdings.count(is_kept) == holdings.count()
    ):
        raise Conflict(
            f"model {name!r} is damaged and does not keep all its examples, so it cannot be rebuilt: "
            "activate a version, restore a backup, or delete it",
            "examples_not_kept",
        )
    columns = {column: each.type for column, each in spec.columns.items()}
    return Recovered(spec, named, holdings, (), columns)


def _spec(tx: Transaction, head: Head) -> tuple[Spec | None, dict[str, Any] | None]:
    """From the first of its files that can be read."""
    for file in (head.journal.sidecar, head.journal.file, *files.listed(tx, head.name)):
        with suppress(Damaged, zstd.ZstdError):
            return models.get_sidecar(tx, head.name, file, "a file")[1:]
        with suppress(Damaged):
            model = models.get(tx, head.name, file, None, "a file")
            return model.spec, model.named
    return None, None


def _before_the_lessons(tx: Transaction, head: Head) -> Holdings:
    """Those of the version that the live model came from; with the head lost too, of the latest version."""
    rows = {row.version: row for row in versions.listed(tx, head.name)}
    if row := rows.get(head.versions.based_on if head.journal.file else max(rows, default=0)):
        with suppress(Damaged):
            holdings = models.get_sidecar(tx, head.name, row.sidecar, "a version").holdings
            if not head.journal.file and row.summary:
                head.versions.activated = row.summary["revision"]
            return holdings
    holdings = Holdings()
    _hold_as_taught(tx, head.name, holdings, Ledger(head.name).outline(tx, "revision = 0")[:, 0])
    head.versions.activated = 0
    return holdings


def _hold_as_taught(tx: Transaction, name: str, holdings: Holdings, keys: Any) -> None:
    held = HeldEntries(tx, name, holdings)
    for some in pages(keys):
        found = {entry.id: entry for entry in held.ledger.at(tx, (some & LAST_SERIAL).tolist(), []).values()}
        replaced = held.ledger.keys_with_ids(tx, found).copy()
        holdings.release(replaced[holdings.has(replaced)].tolist())
        holdings.hold((entry.key, entry.held) for entry in found.values())
