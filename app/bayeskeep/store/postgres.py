"""PostgreSQL: one database, shared by any number of replicas."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from bayeskeep.errors import Invalid
from bayeskeep.store.database import Database

# A server that has vanished must be noticed in seconds, not in the kernel's quarter of an hour.
_PATIENCE = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}


class Postgres(Database):
    errors = (psycopg.DatabaseError, psycopg.InterfaceError)
    begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    begin_write = "BEGIN ISOLATION LEVEL READ COMMITTED"
    for_update = " FOR UPDATE"
    lock_all = "SELECT pg_advisory_xact_lock(hashtext('bayeskeep'))"

    def __init__(self, url: str) -> None:
        super().__init__()
        try:
            self._options: dict[str, Any] = _PATIENCE | conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            raise Invalid(
                "the store's URL must look like postgresql://user:password@host:5432/database"
            ) from None
        self.name = f"postgresql://{self._options.get('host', '')}/{self._options.get('dbname', '')}"
        self._cursors = itertools.count()

    def connect(self) -> Any:
        connection = psycopg.connect(**self._options, autocommit=True)
        # An acknowledged lesson must be on the disk, whatever the server's default.
        connection.execute(
            "SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )
        return connection

    def translate(self, sql: str) -> str:
        return sql.replace("?", "%s").replace(" BLOB", " BYTEA")

    def stream(self, connection: Any, sql: str, values: Sequence[Any]) -> Iterator[Any]:
        with connection.cursor(f"rows_{next(self._cursors)}") as cursor:
            yield from cursor.execute(sql, values)

    def scrub(self) -> None:
        with self.transaction("SELECT 1") as outside:
            outside.run("VACUUM FULL journal, blobs, examples, holdings")
