"""Reading a whole table, a few rows at a time."""

from collections.abc import Iterator
from typing import Any

from bayeskeep.store.database import Transaction
from bayeskeep.store.schema import columns_of

_FEW = {"blobs": 8, "journal": 32, "examples": 200}  # tables whose rows can be large


def scan(tx: Transaction, table: str, definition: tuple[int, str], source: str = "") -> Iterator[list[Any]]:
    """In the order of its key. `source` is the table's name in the database, if that differs."""
    size, columns = definition[0], columns_of(definition[1])
    key, last = ", ".join(columns[:size]), ()
    while True:
        where = f"WHERE ({key}) > ({', '.join('?' * size)})" if last else ""
        sql = f"SELECT {', '.join(columns)} FROM {source or table} {where} ORDER BY {key} LIMIT ?"
        rows = tx.rows(sql, *last, _FEW.get(table, 1000))
        if not rows:
            return
        yield rows
        last = rows[-1][:size]
