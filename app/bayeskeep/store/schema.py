"""The tables, and opening a store. Migrations are only ever appended."""

from pathlib import Path

from bayeskeep.errors import Invalid
from bayeskeep.store.database import Database
from bayeskeep.store.sqlite import FILE_NAME, SQLite

MIGRATIONS = [
    (
        # A deleted model keeps its head, so that its revisions and version numbers are never used again.
        """CREATE TABLE heads (
            name TEXT PRIMARY KEY, alive BIGINT NOT NULL, revision BIGINT NOT NULL, edition BIGINT NOT NULL,
            checkpoint BIGINT NOT NULL, checkpoint_size BIGINT NOT NULL, backlog BIGINT NOT NULL,
            activated BIGINT NOT NULL, lessons BIGINT NOT NULL, frozen_as BIGINT NOT NULL,
            last_version BIGINT NOT NULL, last_serial BIGINT NOT NULL,
            aliases TEXT NOT NULL, policy TEXT NOT NULL
        )""",
        """CREATE TABLE journal (
            model TEXT NOT NULL, revision BIGINT NOT NULL, change BLOB NOT NULL, PRIMARY KEY (model, revision)
        )""",
        # Model files, in parts. Version 0 is the live model's checkpoint.
        """CREATE TABLE blobs (
            model TEXT NOT NULL, version BIGINT NOT NULL, part BIGINT NOT NULL, data BLOB NOT NULL,
            PRIMARY KEY (model, version, part)
        )""",
        """CREATE TABLE versions (
            model TEXT NOT NULL, version BIGINT NOT NULL, summary TEXT NOT NULL, PRIMARY KEY (model, version)
        )""",
        # The ledger: each example taught with an id is stored once, and held by the live model or versions.
        """CREATE TABLE examples (
            model TEXT NOT NULL, serial BIGINT NOT NULL, id BLOB NOT NULL, revision BIGINT NOT NULL,
            weight DOUBLE PRECISION NOT NULL, digest BLOB NOT NULL, counts BLOB, PRIMARY KEY (model, serial)
        )""",
        "CREATE INDEX examples_by_id ON examples (model, id)",
        "CREATE INDEX examples_by_content ON examples (model, digest)",
        """CREATE TABLE holdings (
            model TEXT NOT NULL, version BIGINT NOT NULL, id BLOB NOT NULL, serial BIGINT NOT NULL,
            label TEXT NOT NULL, PRIMARY KEY (model, version, id)
        )""",
        "CREATE INDEX holdings_by_serial ON holdings (model, serial)",
        "CREATE TABLE erased (model TEXT NOT NULL, id_hash BLOB NOT NULL, PRIMARY KEY (model, id_hash))",
        """CREATE TABLE receipts (
            key_hash BLOB PRIMARY KEY, request_hash BLOB NOT NULL, model TEXT NOT NULL,
            answer TEXT NOT NULL, expires BIGINT NOT NULL
        )""",
        "CREATE INDEX receipts_by_age ON receipts (expires)",
        "CREATE TABLE imports (source TEXT PRIMARY KEY)",
        "CREATE TABLE jobs (id TEXT PRIMARY KEY, status TEXT NOT NULL, updated BIGINT NOT NULL)",
    )
]
TABLES = (
    "heads",
    "journal",
    "blobs",
    "versions",
    "examples",
    "holdings",
    "erased",
    "receipts",
    "imports",
    "jobs",
)


def open_store(location: str, create: bool = True) -> Database:
    """A folder or a `postgresql://` URL."""
    if location.startswith(("postgresql://", "postgres://")):
        from bayeskeep.store.postgres import Postgres

        return migrated(Postgres(location))
    if "://" in location:
        raise Invalid("the store must be a folder or a postgresql:// URL")
    path = Path(location).expanduser() / FILE_NAME
    if not create and not path.exists():
        raise Invalid(f"there is no store in {path.parent.absolute()}: set BAYESKEEP_STORE")
    return migrated(SQLite(path))


def migrated(database: Database) -> Database:
    """Replicas that start together take turns here, and all but the first find nothing to do."""
    try:
        with database.write() as tx:
            tx.run(database.lock_all)
            tx.run("CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)")
            done = tx.one("SELECT count(*) FROM migrations")[0]
            if done > len(MIGRATIONS):
                raise Invalid(
                    f"the store at {database.name} has schema {done}, and this Bayeskeep knows "
                    f"up to {len(MIGRATIONS)}: upgrade it",
                    "newer_format",
                )
            for number, statements in enumerate(MIGRATIONS[done:], done + 1):
                for statement in statements:
                    tx.run(statement)
                tx.run("INSERT INTO migrations VALUES (?)", number)
    except BaseException:
        database.close()
        raise
    return database
