"""Bringing an older store to today's format. It is one transaction, so it can be interrupted.

The old tables are renamed, today's are created, the module for the old format fills them, and the old ones
go.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from bayeskeep.errors import BayeskeepError
from bayeskeep.store import heads, models, schema, versions
from bayeskeep.store.database import Database, Transaction
from bayeskeep.store.scanning import scan

_INDEXES = (
    "examples_by_id",
    "examples_by_content",
    "holdings_by_serial",
    "tenants_by_age",
    "receipts_by_age",
)
# Older formats did not record how a version was made. These are how the notes of those not frozen start.
_NOT_FROZEN = ("Trained on ", "Uploaded", "Imported from ", "Merged from ", "The live model, set aside")


def migrate(database: Database, tx: Transaction, number: int) -> None:
    from bayeskeep.store import migration_1, migration_2

    old = {1: migration_1, 2: migration_2}[number]
    for (
        table
    ) in old.TABLES:  # heads first, as a replica that still runs locks them, or the two could deadlock
        tx.run(f"ALTER TABLE {table} RENAME TO old_{table}")
        if database.name.startswith("postgresql:"):
            tx.run(f"ALTER INDEX {table}_pkey RENAME TO old_{table}_pkey")
    for index in _INDEXES:
        tx.run(f"DROP INDEX IF EXISTS {index}")
    schema.create_tables(database, tx)
    old.copy(tx)
    for table in old.TABLES:
        tx.run(f"DROP TABLE old_{table}")
    for name in heads.names(tx):
        if heads.parent_of(name) is None:
            _complete(tx, name)
    heads.recount(tx)


def old_rows(tx: Transaction, tables: schema.Tables, table: str) -> Iterator[Any]:
    for rows in scan(tx, table, tables[table], f"old_{table}"):
        yield from rows


def _complete(tx: Transaction, name: str) -> None:
    """Work out what neither older format stored.

    What is damaged stays so, and is reported when it is used.
    """
    for row in versions.listed(tx, name):
        if row.summary:
            row.summary.pop("carries", None)
            row.summary["frozen"] = not row.report and not row.summary["note"].startswith(_NOT_FROZEN)
            versions.save(tx, name, row)
    with suppress(BayeskeepError):
        head = heads.read(tx, name)
        counts = models.load_live(tx, head)[0].counts
        head.summary = models.summary_of(counts.spec, counts.class_examples().items(), counts.total_examples)
        head.due = head.due or int(bool(head.policy.get("forget_after_days")))
        heads.save(tx, head)
