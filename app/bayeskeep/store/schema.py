"""The tables, and opening a store."""

import re
from pathlib import Path

from bayeskeep.errors import Invalid
from bayeskeep.model.formats import SCHEMA
from bayeskeep.store.database import Database, Transaction
from bayeskeep.store.sqlite import FILE_NAME, SQLite

# Each table's last column is sealed with a checksum of the whole row. Its first `n` columns are its key.
TABLES = {
    "heads": (1, "name TEXT, alive BIGINT, revision BIGINT, last_version BIGINT, due BIGINT, head BLOB"),
    "journal": (2, "model TEXT, revision BIGINT, file BIGINT, change BLOB"),
    "blobs": (3, "model TEXT, file BIGINT, part BIGINT, parts BIGINT, data BLOB"),
    "versions": (2, "model TEXT, version BIGINT, file BIGINT, sidecar BIGINT, report BIGINT, summary BLOB"),
    "examples": (
        2,
        "owner BIGINT, serial BIGINT, time BIGINT, revision BIGINT, id_key BIGINT, content_key BIGINT, "
        "record BLOB",
    ),
    "tenants": (2, "model TEXT, tenant BLOB, examples BIGINT, seal BLOB"),
    "claims": (2, "model TEXT, entry BIGINT, holder BIGINT, expires BIGINT, seal BLOB"),
    "erased": (2, "model TEXT, id_hash BLOB, seal BLOB"),
    "receipts": (3, "key_hash BLOB, request_hash BLOB, model TEXT, expires BIGINT, answer BLOB"),
    "imports": (1, "source TEXT, seal BLOB"),
    "jobs": (1, "id TEXT, model TEXT, updated BIGINT, status BLOB"),
    "keys": (1, "id TEXT, record BLOB"),
}
_INDEXES = (
    "heads_by_due ON heads (due) WHERE due > 0",
    "examples_by_id ON examples (id_key)",
    "examples_by_content ON examples (content_key)",
    "receipts_by_age ON receipts (expires)",
    "jobs_by_model ON jobs (model)",
    "jobs_by_age ON jobs (updated)",
)
Tables = dict[str, tuple[int, str]]


def columns_of(definition: str) -> list[str]:
    return [column.split()[0] for column in definition.split(", ")]


def create_tables(database: Database, tx: Transaction) -> None:
    for table, (key, columns) in TABLES.items():
        primary = ", ".join(columns_of(columns)[:key])
        tx.run(database.creation(table, f"{columns}, CONSTRAINT {table}_pkey PRIMARY KEY ({primary})"))
    for index in _INDEXES:
        tx.run(f"CREATE INDEX {index}")
    tx.run("CREATE TABLE totals (models BIGINT)")  # it follows from the heads, so no backup needs it
    tx.run("INSERT INTO totals VALUES (0)")
    tx.run("CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)")
    tx.each("INSERT INTO migrations VALUES (?) ON CONFLICT DO NOTHING", [(n + 1,) for n in range(SCHEMA)])


def schema_of(database: Database, tx: Transaction) -> int:
    """0 for an empty store."""
    found = database.tables(tx)
    if found.get("migrations") == ["number"] and "heads" in found:
        number = int(tx.one("SELECT count(*) FROM migrations")[0])
        if number > SCHEMA:
            raise Invalid(
                f"the store at {database.name} has schema {number}, and this Bayeskeep knows "
                f"up to {SCHEMA}: upgrade it",
                "newer_format",
            )
        return number
    if taken := sorted(found.keys() & {*TABLES, "migrations", "totals"}):
        raise Invalid(
            f"the database at {database.name} has another program's table {taken[0]!r}: give Bayeskeep a "
            "database of its own, or a schema, by ending the URL with ?options=-csearch_path%3Dbayeskeep",
            "store_in_use",
        )
    return 0


def connect(location: str, create: bool = True, read_only: bool = False) -> Database:
    """A folder or a `postgresql://` URL, as it is."""
    if location.startswith(("postgresql://", "postgres://")):
        from bayeskeep.store.postgres import Postgres

        return Postgres(location, read_only)
    if "://" in location or re.match(r"\s*(host|hostaddr|port|dbname|user|password|service)\s*=", location):
        raise Invalid(
            "the store must be a folder, or a URL such as postgresql://user:password@host:5432/database"
        )
    path = Path(location).expanduser() / FILE_NAME
    if not create and not path.exists():
        raise Invalid(f"there is no store in {path.parent.absolute()}: set BAYESKEEP_STORE")
    return SQLite(path).create() if create else SQLite(path, read_only)


def open_store(location: str, create: bool = True) -> Database:
    return migrated(connect(location, create))


def migrated(database: Database) -> Database:
    """Replicas that start together take turns here, and all but the first find nothing to do."""
    try:
        with database.read() as tx:
            if schema_of(database, tx) == SCHEMA:
                return database
        with database.migration() as tx:
            number = schema_of(database, tx)
            if number == 0:
                create_tables(database, tx)
            elif number < SCHEMA:
                from bayeskeep.store.migration import migrate

                migrate(database, tx, number)
    except BaseException:
        database.close()
        raise
    return database
