"""Connections and transactions, whichever database is behind them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from bayeskeep.errors import Unavailable


class Transaction:
    """SQL with `?` for each value."""

    def __init__(self, database: "Database", connection: Any) -> None:
        self.database, self._connection = database, connection

    def run(self, sql: str, *values: Any) -> Any:
        return self._connection.execute(self.database.translate(sql), values)

    def one(self, sql: str, *values: Any) -> Any:
        rows = self.run(sql, *values).fetchall()
        return rows[0] if rows else None

    def each(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.cursor().executemany(self.database.translate(sql), rows)

    def stream(self, sql: str, *values: Any) -> Iterator[Any]:
        """Rows without holding them all in memory."""
        return self.database.stream(self._connection, self.database.translate(sql), values)

    def commit(self) -> None:
        self._connection.commit()


class Database:
    """The few things in which SQLite and PostgreSQL differ, around a pool of connections."""

    name: str  # for messages, so without any password
    errors: tuple[type[Exception], ...]  # what its driver raises when it is out of reach, full or damaged
    begin_read: str
    begin_write: str
    for_update: str
    lock_all: str  # keeps other writers out until the transaction ends

    def __init__(self) -> None:
        self._idle: list[Any] = []

    def connect(self) -> Any:
        raise NotImplementedError

    def translate(self, sql: str) -> str:
        return sql

    def stream(self, connection: Any, sql: str, values: Sequence[Any]) -> Iterator[Any]:
        rows: Iterator[Any] = iter(connection.execute(sql, values))
        return rows

    def scrub(self) -> None:
        """Overwrite what deleted rows have left in the database's files."""
        raise NotImplementedError

    def peek(self, model: str) -> int | None:
        """The stamp of a model's head, where asking is cheap enough for every request. Otherwise None."""
        return None

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One consistent view."""
        with self.transaction(self.begin_read) as transaction:
            yield transaction

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Durable once it ends, or once `commit` returns."""
        with self.transaction(self.begin_write) as transaction:
            yield transaction

    @contextmanager
    def transaction(self, begin: str) -> Iterator[Transaction]:
        connection = None
        try:
            connection = self._begun(begin)
            try:
                yield Transaction(self, connection)
                connection.commit()
            finally:
                connection.rollback()
                self._idle.append(connection)
                connection = None
        except self.errors as error:
            if connection is not None:
                connection.close()
            reason = str(error).strip().partition("\n")[0]
            raise Unavailable(
                f"the store at {self.name} cannot be used ({reason}): try again once it is back",
                "store_unavailable",
            ) from None

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _begun(self, begin: str) -> Any:
        """An idle connection may have died with its server, so a new one gets the last word."""
        while True:
            try:
                connection, fresh = self._idle.pop(), False
            except IndexError:
                connection, fresh = self.connect(), True
            try:
                connection.execute(begin)
            except self.errors:
                connection.close()
                if fresh:
                    raise
            else:
                return connection
