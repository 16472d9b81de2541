"""Connections and transactions, whichever database is behind them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeVar

from bayeskeep import limits
from bayeskeep.errors import BayeskeepError, Unavailable

T = TypeVar("T")

AT_ONCE = 500  # values in one statement
PIECE = 1 << 19  # bytes of a long write, after which other models' lessons get a turn


class Obstacle(NamedTuple):
    """What keeps deleted rows on the disk."""

    reason: str
    passes: bool = True  # by itself, in time


def in_chunks(values: Iterable[T], size: int = AT_ONCE) -> Iterator[list[T]]:
    rest = iter(values)
    while some := list(islice(rest, size)):
        yield some


class Transaction:
    """SQL with `?` for each value. `rows` and `one` read; `run` and `each` write."""

    errors: tuple[type[Exception], ...]  # after one of these it cannot go on

    def rows(self, sql: str, *values: Any) -> list[Any]:
        raise NotImplementedError

    def run(self, sql: str, *values: Any) -> int:
        """How many rows it changed."""
        raise NotImplementedError

    def each(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        raise NotImplementedError

    def commit(self) -> None:
        raise NotImplementedError

    def pause(self) -> None:
        """Say that what has been written is harmless without the rest.

        SQLite has one writer at a time, so there it commits, and other models' lessons get a turn.
        """

    def unindexed(self, column: str) -> str:
        """The column, for a condition that SQLite must not choose an index by."""
        return column

    def one(self, sql: str, *values: Any) -> Any:
        rows = self.rows(sql, *values)
        return rows[0] if rows else None

    def rows_in(self, sql: str, values: Iterable[Any], *before: Any) -> Iterator[Any]:
        """`sql` ends with the column that must hold one of the values."""
        for some in in_chunks(values):
            yield from self.rows(f"{sql} IN ({', '.join('?' * len(some))})", *before, *some)


class Database:
    """The few things in which SQLite and PostgreSQL differ, around a pool of connections."""

    name: str  # for messages, so without any password
    errors: tuple[type[Exception], ...]  # what its driver raises when it is out of reach, full or damaged

    def __init__(self) -> None:
        # The models whose last write failed. `None` stands for a write to no one model.
        self.failing: set[str | None] = set()

    def read(self) -> AbstractContextManager[Transaction]:
        """One consistent view."""
        return self._guarded("read", None)

    def write(self, model: str | None = None) -> AbstractContextManager[Transaction]:
        """Durable once it ends, or once `commit` returns. A model, if named, is locked meanwhile."""
        return self._guarded("write", model)

    def migration(self) -> AbstractContextManager[Transaction]:
        """A write with no time limit, and one at a time. It happens whole or not at all."""
        return self._guarded("migration", None)

    def copying(self) -> AbstractContextManager[Transaction]:
        """A read with no time limit."""
        return self._guarded("copying", None)

    def creation(self, table: str, definition: str) -> str:
        """The SQL that creates a table."""
        return f"CREATE TABLE {table} ({definition})"

    def tables(self, tx: Transaction) -> dict[str, list[str]]:
        """Each table's columns."""
        raise NotImplementedError

    def scrub(self, model: str | None, owner: int) -> Obstacle | None:
        """Overwrite what deleted rows have left in the database's files; or say what prevents it.

        They were rows of this model and of the ledger with this owner. None stands for any model.
        """
        raise NotImplementedError

    def probe(self) -> None:
        """Raises if a lesson could not be stored."""
        raise NotImplementedError

    def moment(self) -> object:
        """A value that changes with every commit, where asking is cheap enough for every request. Or None."""
        return None

    def peek(self, sql: str, *values: Any) -> list[Any] | None:
        """A read that is as cheap, in a database that has a `moment`. None if it fails."""
        return None

    def make_room(self) -> None:
        """Before deleting something, which itself needs space on the disk."""

    def shrink(self) -> None:
        """After deleting something, to give its space back to the disk."""

    def close(self) -> None:
        raise NotImplementedError

    def transaction(
        self, purpose: Literal["read", "write", "migration", "copying"], model: str | None
    ) -> AbstractContextManager[Transaction]:
        raise NotImplementedError

    def explain(self, error: Exception) -> BayeskeepError:
        return self.unavailable(str(error).strip().partition("\n")[0])

    def unavailable(self, reason: str) -> Unavailable:
        return Unavailable(
            f"the store at {self.name} cannot be used ({reason}): try again once it is back",
            "store_unavailable",
        )

    def busy(self) -> Unavailable:
        return self.unavailable(f"another process has held a lock for {limits.LOCK_SECONDS} seconds")

    @contextmanager
    def _guarded(
        self, purpose: Literal["read", "write", "migration", "copying"], model: str | None
    ) -> Iterator[Transaction]:
        try:
            try:
                with self.transaction(purpose, model) as transaction:
                    yield transaction
            except self.errors as error:
                raise self.explain(error) from None
        except Unavailable as error:
            if purpose == "write" and error.code == "store_unavailable":
                self.failing.add(model)
            raise
