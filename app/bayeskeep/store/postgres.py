"""PostgreSQL: one database, shared by any number of replicas.

Nothing outlasts a transaction, neither a setting nor a prepared statement nor a lock, so a pooler such as
PgBouncer can hand the connection on.
"""

import os
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from bayeskeep import limits
from bayeskeep.errors import BayeskeepError, Invalid, Unavailable
from bayeskeep.model.identity import short_hash
from bayeskeep.store.database import Database, Transaction

_OPTIONS = {
    # A server that has vanished must be noticed in seconds, not in the kernel's quarter of an hour.
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "target_session_attrs": "read-write",  # of several hosts, the primary
    "application_name": "bayeskeep",
}
_TIMED = f"""SET LOCAL lock_timeout = '{limits.LOCK_SECONDS}s';
    SET LOCAL statement_timeout = '{limits.STATEMENT_SECONDS - 1}s';
    SET LOCAL idle_in_transaction_session_timeout = '{limits.IDLE_LOCK_SECONDS}s';"""
_UNTIMED = "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;"
# An acknowledged lesson must be on the disk, whatever the server's default.
_WRITE = """BEGIN ISOLATION LEVEL READ COMMITTED; SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off';"""
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
_BEGIN = {
    "read": _READ + _TIMED,
    "copying": _READ + _UNTIMED,
    "write": _WRITE + _TIMED,
    "migration": _WRITE + _UNTIMED + "SELECT pg_advisory_xact_lock(hashtext('bayeskeep'));",
}
# Whatever began before a transaction, and so keeps the rows that were deleted before it.
_OLDER = """SELECT 1 FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND (
        age(backend_xid) >= age(?::text::xid)
        OR age(backend_xmin) >= age(?::text::xid) AND (datname IS NULL OR datname = current_database())
    )
    UNION ALL SELECT 1 FROM pg_replication_slots WHERE age(xmin) >= age(?::text::xid)
    UNION ALL SELECT 1 FROM pg_prepared_xacts WHERE age(transaction) >= age(?::text::xid)"""
_SCRUBBED = ("journal", "blobs", "examples", "search")
_LONG_READ = "another transaction, such as pg_dump's, still keeps the deleted rows in PostgreSQL's files"


class Postgres(Database):
    errors = (psycopg.DatabaseError, psycopg.InterfaceError)

    def __init__(self, url: str, read_only: bool = False) -> None:
        super().__init__()
        usual = _OPTIONS | {"target_session_attrs": "any"} if read_only else _OPTIONS
        try:
            self._options: dict[str, Any] = usual | conninfo_to_dict(url) | {"client_encoding": "UTF8"}
        except psycopg.ProgrammingError:
            raise Invalid(
                "the store's URL must look like postgresql://user:password@host:5432/database"
            ) from None
        self.name = f"postgresql://{self._options.get('host', '')}/{self._options.get('dbname', '')}"
        self._watchdog = _Watchdog()

    def translate(self, sql: str) -> str:
        """ANALYZE would copy a sample of each row's contents, where erasing could not reach it."""
        if not sql.startswith("CREATE TABLE") or " BLOB" not in sql:
            return sql
        table, column = sql.split()[2], sql.rpartition(" BLOB")[0].split()[-1]
        return f"{sql.replace(' BLOB', ' BYTEA')}; ALTER TABLE {table} ALTER {column} SET STATISTICS 0"

    @contextmanager
    def transaction(self, purpose: str, model: str | None) -> Iterator[Transaction]:
        lock = f"SELECT pg_advisory_xact_lock({short_hash(f'bayeskeep {model}'.encode())})" if model else ""
        transaction = self._begun(_BEGIN[purpose] + lock, timed=purpose in ("read", "write"))
        try:
            yield transaction
            transaction.commit()
        finally:
            self._end(transaction)

    def tables(self, tx: Transaction) -> dict[str, list[str]]:
        sql = """SELECT relname::text, attname::text FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
            JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind IN ('r', 'p', 'v') AND attnum > 0 AND NOT attisdropped
                AND nspname = ANY (current_schemas(false)) AND pg_table_is_visible(c.oid) ORDER BY attnum"""
        found: dict[str, list[str]] = {}
        for table, column in tx.rows(sql):
            found.setdefault(table, []).append(column)
        return found

    def scrub(self) -> str | None:
        """Only rewriting a table takes its dead rows off the disk. It never waits in line before lessons."""
        with self.write() as tx:
            now = tx.one("SELECT txid_current() & 4294967295")[0]
        left = list(_SCRUBBED)
        for _ in range(15):
            with self.read() as tx:
                clear = not tx.one(_OLDER, *[now] * 4)
            with suppress(Unavailable):
                while clear and left:
                    with self.migration() as tx:
                        tx.run("SET LOCAL lock_timeout = '100ms'")
                        tx.run(f"CLUSTER {left[0]} USING {left[0]}_pkey")
                    del left[0]
            if not left:
                return None
            time.sleep(0.1)
        return _LONG_READ

    def probe(self) -> None:
        with self.write() as tx:
            tx.run("LOCK TABLE heads, journal IN ROW EXCLUSIVE MODE")

    def explain(self, error: Exception) -> BayeskeepError:
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return self.busy()
        if isinstance(error, psycopg.errors.InsufficientPrivilege | psycopg.errors.InvalidSchemaName):
            return Unavailable(
                f"the user of {self.name} lacks a right ({error.diag.message_primary}): make it the owner "
                "of the database, or GRANT USAGE, CREATE ON SCHEMA public to it",
                "store_forbidden",
            )
        return super().explain(error)

    def close(self) -> None:
        super().close()
        self._watchdog.stop()

    def _begun(self, begin: str, timed: bool) -> "_Transaction":
        """An idle connection may have died with its server, so a new one gets the last word."""
        while True:
            try:
                connection, fresh = self._idle.pop(), False
            except IndexError:
                options = {"autocommit": True, "prepare_threshold": None, **self._options}
                connection, fresh = psycopg.connect(**options), True
            transaction = _Transaction(connection, self._watchdog if timed else None)
            try:
                transaction.run(begin)
            except self.errors:
                dead = connection.broken
                self._end(transaction)
                if fresh or not dead:
                    raise
                Database.close(self)
            else:
                return transaction

    def _end(self, transaction: "_Transaction") -> None:
        try:
            if transaction.connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                transaction.run("ROLLBACK")
        except self.errors:
            transaction.connection.close()
        else:
            self._idle.append(transaction.connection)


class _Transaction(Transaction):
    errors = Postgres.errors

    def __init__(self, connection: Any, watchdog: "_Watchdog | None") -> None:
        self.connection, self._watchdog = connection, watchdog

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self._timed():
            return self.connection.execute(sql.replace("?", "%s"), values, binary=True).fetchall()  # type: ignore[no-any-return]

    def run(self, sql: str, *values: Any) -> int:
        with self._timed():
            return int(self.connection.execute(sql.replace("?", "%s"), values or None).rowcount)

    def each(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) == 1:
            self.run(sql, *rows[0])
        elif rows:
            with self._timed():
                self.connection.cursor().executemany(sql.replace("?", "%s"), rows)

    def commit(self) -> None:
        with self._timed():
            self.connection.commit()

    @contextmanager
    def _timed(self) -> Iterator[None]:
        if self._watchdog is None:
            yield
            return
        self._watchdog.watch(self.connection)
        try:
            yield
        finally:
            self._watchdog.waiting.pop(self.connection, None)


class _Watchdog:
    """Cuts a connection whose server is there and does not answer: paused, or waiting for a lost standby."""

    def __init__(self) -> None:
        self.waiting: dict[Any, float] = {}  # each connection's deadline
        self._stopping = threading.Event()
        threading.Thread(target=self._run, name="bayeskeep-watchdog", daemon=True).start()

    def watch(self, connection: Any) -> None:
        self.waiting[connection] = time.monotonic() + limits.STATEMENT_SECONDS

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.wait(0.5):
            for connection, deadline in self.waiting.copy().items():
                if time.monotonic() > deadline:
                    with (
                        suppress(OSError, psycopg.Error),
                        socket.socket(fileno=os.dup(connection.fileno())) as s,
                    ):
                        s.shutdown(socket.SHUT_RDWR)
