"""PostgreSQL: one database, shared by any number of replicas.

Nothing outlasts a transaction, neither a setting nor a prepared statement nor a lock, so a pooler such as
PgBouncer can hand the connection on.
"""

import re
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
from bayeskeep.store.database import Database, Obstacle, Transaction
from bayeskeep.store.heads import parent_of
from bayeskeep.store.watchdog import Watchdog

_OPTIONS = {
    # A server that has vanished must be noticed in seconds, not in the kernel's quarter of an hour.
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "target_session_attrs": "read-write",  # of several hosts, the primary
    "application_name": "bayeskeep",
}
# An acknowledged lesson must be on the disk, whatever the server's default.
_WRITE = """BEGIN ISOLATION LEVEL READ COMMITTED; SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off';"""
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
# A process that stops in the middle of a statement is not idle, so PostgreSQL would wait for it for ever.
_FREE_LOCK = """SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = ?
        AND datname = current_database() AND usename = current_user
        AND wait_event IN ('ClientRead', 'ClientWrite') AND state_change < now() - ? * interval '1 second'"""
# Whatever began before a transaction, and so keeps the rows that were deleted before it.
_OLDER = """SELECT 1 FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND (
        age(backend_xid) >= age(?::text::xid)
        OR age(backend_xmin) >= age(?::text::xid) AND (datname IS NULL OR datname = current_database())
    )
    UNION ALL SELECT 1 FROM pg_replication_slots WHERE age(xmin) >= age(?::text::xid)
    UNION ALL SELECT 1 FROM pg_prepared_xacts WHERE age(transaction) >= age(?::text::xid)"""
# The tables that hold users' words, and the column that spreads each over partitions. Scrubbing rewrites just
# the partitions of one model, so it takes a fraction of the time and other models rarely wait for it.
_PARTITIONED = {
    "heads": "name",
    "journal": "model",
    "blobs": "model",
    "examples": "owner",
    "tenants": "model",
    "receipts": "model",
}
_PARTITIONS = 16
_PARTITION_OF = f"""SELECT n FROM generate_series(0, {_PARTITIONS - 1}) n
    WHERE satisfies_hash_partition(?::text::regclass::oid, {_PARTITIONS}, n, ?::{{}})"""
_NOT_OURS = """SELECT current_user::text, pg_get_userbyid(relowner)::text FROM pg_class
    WHERE oid = 'examples'::regclass AND NOT pg_has_role(relowner, 'USAGE')"""
_URL = "postgresql://user:password@host:5432/database"
_LONG_READ = "another transaction, such as pg_dump's, still keeps the deleted rows in PostgreSQL's files"


class Postgres(Database):
    errors = (psycopg.DatabaseError, psycopg.InterfaceError)

    def __init__(self, url: str, read_only: bool = False) -> None:
        super().__init__()
        usual = _OPTIONS | {"target_session_attrs": "any"} if read_only else _OPTIONS
        self._options: dict[str, Any] = usual | _parsed(url) | {"client_encoding": "UTF8"}
        self.name = f"postgresql://{self._options.get('host', '')}/{self._options.get('dbname', '')}"
        self._idle: list[Any] = []
        self._room = threading.Semaphore(limits.CONNECTIONS)
        self._watchdog = Watchdog()

    def creation(self, table: str, definition: str) -> str:
        """ANALYZE would copy a sample of each row's contents, where erasing could not reach it."""
        columns = definition.replace(" BLOB", " BYTEA").replace(" TEXT", ' TEXT COLLATE "C"')
        statements = [f"CREATE TABLE {table} ({columns})"]
        if table in _PARTITIONED:
            statements[0] += f" PARTITION BY HASH ({_PARTITIONED[table]})"
            statements += [
                f"CREATE TABLE {table}_{n} PARTITION OF {table} "
                f"FOR VALUES WITH (MODULUS {_PARTITIONS}, REMAINDER {n})"
                for n in range(_PARTITIONS)
            ]
        unsampled = ", ".join(
            f"ALTER {name} SET STATISTICS 0" for name in re.findall(r"(\w+) BLOB", definition)
        )
        return "; ".join([*statements, f"ALTER TABLE {table} {unsampled}"])

    @contextmanager
    def transaction(self, purpose: str, model: str | None) -> Iterator[Transaction]:
        key = short_hash(f"bayeskeep {model}".encode())
        lock = f"SELECT pg_advisory_xact_lock({key})" if model else ""
        try:
            with self._lent():
                transaction = self._begun(_beginning(purpose) + lock, timed=purpose in ("read", "write"))
                lock = ""
                try:
                    yield transaction
                    transaction.commit()
                finally:
                    self._end(transaction)
        except psycopg.errors.LockNotAvailable:
            if lock:
                with self.read() as tx:
                    tx.rows(_FREE_LOCK, key, limits.IDLE_LOCK_SECONDS)
            raise

    @contextmanager
    def _lent(self) -> Iterator[None]:
        if not self._room.acquire(timeout=limits.LOCK_SECONDS):
            raise Unavailable(
                "every connection to the store is in use: send this again shortly", "overloaded"
            )
        try:
            yield
        finally:
            self._room.release()

    def tables(self, tx: Transaction) -> dict[str, list[str]]:
        sql = """SELECT relname::text, attname::text FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
            JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind IN ('r', 'p', 'v') AND attnum > 0 AND NOT attisdropped
                AND nspname = ANY (current_schemas(false)) AND pg_table_is_visible(c.oid) ORDER BY attnum"""
        found: dict[str, list[str]] = {}
        for table, column in tx.rows(sql):
            found.setdefault(table, []).append(column)
        return found

    def scrub(self, model: str | None, owner: int) -> Obstacle | None:
        """Only rewriting a table takes its dead rows off the disk. It never waits in line before lessons."""
        with self.write() as tx:
            if users := tx.one(_NOT_OURS):
                reason = "only the owner of PostgreSQL's tables may rewrite them, and {} is not {}"
                return Obstacle(reason.format(*users), passes=False)
            now = tx.one("SELECT txid_current() & 4294967295")[0]
            left = ["jobs"]
            for table in _PARTITIONED:
                left += [f"{table}_{n}" for n in _partitions(tx, table, model, owner)]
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
        return Obstacle(_LONG_READ)

    def probe(self) -> None:
        with self.write() as tx:
            tx.run("LOCK TABLE ONLY heads, ONLY journal IN ROW EXCLUSIVE MODE")

    def explain(self, error: Exception) -> BayeskeepError:
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return self.busy()
        if isinstance(error, psycopg.errors.InvalidSchemaName):
            return Unavailable(
                f"the user of {self.name} has no schema that it may use: create the one in its search_path, "
                "or GRANT USAGE, CREATE ON SCHEMA public to it",
                "store_forbidden",
            )
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return Unavailable(
                f"the user of {self.name} lacks a right ({error.diag.message_primary}): make it the owner "
                "of the database, or GRANT USAGE, CREATE ON SCHEMA public to it",
                "store_forbidden",
            )
        return super().explain(error)

    def close(self) -> None:
        self._close_idle()
        self._watchdog.stop()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _begun(self, begin: str, timed: bool) -> "_Transaction":
        """An idle connection may have died with its server, so a new one gets the last word."""
        asked = time.monotonic()
        while True:
            try:
                connection, fresh = self._idle.pop(), False
            except IndexError:
                options = {"autocommit": True, "prepare_threshold": None, **self._options}
                connection, fresh = psycopg.connect(**options), True
            transaction = _Transaction(connection, self._watchdog, timed)
            try:
                transaction.run(begin)
            except self.errors:
                dead = connection.broken
                self._end(transaction)
                if fresh or not dead or time.monotonic() > asked + limits.LOCK_SECONDS:
                    raise
                self._close_idle()
            else:
                return transaction

    def _end(self, transaction: "_Transaction") -> None:
        try:
            with transaction.watched.asking():
                transaction.connection.rollback()
        except self.errors:
            transaction.connection.close()
        else:
            if len(self._idle) < limits.IDLE_CONNECTIONS:
                self._idle.append(transaction.connection)
            else:
                transaction.connection.close()
        finally:
            self._watchdog.forget(transaction.watched)


def _parsed(url: str) -> dict[str, Any]:
    """No message quotes the URL, and a password that libpq would take for a host's name is refused."""
    address, _, query = url.partition("://")[2].partition("?")
    user, at, _ = address.rpartition("@")
    if "@" in user or "/" in user or (not at and re.match(r"[^/]*:[^/]*$", address) and "@" in query):
        raise Invalid(
            "the store's password has a character that a URL must escape: "
            "write / as %2F, @ as %40 and ? as %3F"
        )
    known = {each.keyword.decode() for each in psycopg.pq.Conninfo.get_defaults()} | {"ssl"}
    for name in (each.partition("=")[0] for each in query.split("&") if "=" in each and "@" not in query):
        if name not in known:
            raise Invalid(f"PostgreSQL has no parameter {name!r:.40}: leave it out of the store's URL")
    try:
        return conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        raise Invalid(f"the store's URL must look like {_URL}, with any % in it written as %25") from None


def _partitions(tx: Transaction, table: str, model: str | None, owner: int) -> Sequence[int]:
    if model is None:
        return range(_PARTITIONS)
    if table == "examples":
        return [tx.one(_PARTITION_OF.format("bigint"), table, owner)[0]]
    name = (parent_of(model) or model) if table == "tenants" else model
    return [tx.one(_PARTITION_OF.format("text"), table, name)[0]]


def _beginning(purpose: str) -> str:
    timed = purpose in ("read", "write")
    seconds = {
        "lock_timeout": limits.LOCK_SECONDS if timed else 0,
        "statement_timeout": limits.STATEMENT_SECONDS - 1 if timed else 0,
        "idle_in_transaction_session_timeout": 0 if purpose == "copying" else limits.IDLE_LOCK_SECONDS,
    }
    return (
        (_READ if purpose in ("read", "copying") else _WRITE)
        + "".join(f"SET LOCAL {name} = '{value}s';" for name, value in seconds.items())
        + ("SELECT pg_advisory_xact_lock(hashtext('bayeskeep'));" if purpose == "migration" else "")
    )


class _Transaction(Transaction):
    errors = Postgres.errors

    def __init__(self, connection: Any, watchdog: Watchdog, timed: bool) -> None:
        self.connection, self.watched = connection, watchdog.watch(connection, timed)

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self.watched.asking():
            return self.connection.execute(sql.replace("?", "%s"), values, binary=True).fetchall()  # type: ignore[no-any-return]

    def run(self, sql: str, *values: Any) -> int:
        with self.watched.asking():
            return int(self.connection.execute(sql.replace("?", "%s"), values or None).rowcount)

    def each(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) == 1:
            self.run(sql, *rows[0])
        elif rows:
            with self.watched.asking():
                self.connection.cursor().executemany(sql.replace("?", "%s"), rows)

    def commit(self) -> None:
        with self.watched.asking():
            self.connection.commit()
