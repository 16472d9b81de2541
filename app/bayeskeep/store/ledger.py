"""The ledger: one row for each example, which never changes. Holdings say which model has which rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from bayeskeep.arrays.compiled import I64, I64x2
from bayeskeep.errors import Damaged
from bayeskeep.model.entries import Entry
from bayeskeep.model.formats import entries, seal, unseal
from bayeskeep.model.holdings import LAST_SERIAL, SERIAL_BITS, key_of
from bayeskeep.model.identity import serial_in, short_hash
from bayeskeep.store.database import PIECE, Transaction, in_chunks
from bayeskeep.store.heads import TENANT

Row = tuple[Any, ...]

_SELECT = "SELECT owner, serial, time, revision, id_key, content_key, record FROM examples"
_ROW_COST = 1000  # writing a row and its indexes takes about as long as this many bytes
_SCAN = 20_000  # serials in one statement


class Ledger:
    """One model's rows.

    The hashes of ids and contents are mixed with the owner, so that each index needs only one column.
    """

    def __init__(self, model: str, part: str = "learned") -> None:
        """Format 2 had a second part, for inputs that wait."""
        self.owner = short_hash(f"{model.removeprefix(TENANT)} {part}".encode())

    # Reading

    def at(
        self, tx: Transaction, serials: Sequence[int], damaged: list[int] | None = None
    ) -> dict[int, Entry]:
        """Those that exist, by serial. Given a list, damaged ones go into it instead of being an error."""
        if serials and 0 <= max(serials) - min(serials) < 2 * len(serials):
            sql, wanted = f"{_SELECT} WHERE owner = ? AND serial BETWEEN ? AND ?", set(serials)
            rows: Any = [r for r in tx.rows(sql, self.owner, min(serials), max(serials)) if r[1] in wanted]
        else:
            rows = tx.rows_in(f"{_SELECT} WHERE owner = ? AND serial", serials, self.owner)
        found = {}
        for row in rows:
            try:
                found[row[1]] = self._entry(row)
            except Damaged:
                if damaged is None:
                    raise
                damaged.append(row[1])
        return found

    def keys_with_ids(self, tx: Transaction, ids: Iterable[str]) -> I64:
        """Two ids may share a hash, so check the entries."""
        return self._keys(tx, "id_key", {self._id_key(id) for id in ids})[:, 0]

    def keys_with_contents(self, tx: Transaction, contents: Iterable[int]) -> I64x2:
        """Each key with its content, the newest first."""
        found = self._keys(tx, "content_key", {content ^ self.owner for content in contents})
        found[:, 1] ^= self.owner
        return found[np.argsort(-found[:, 0])]

    def with_ids(self, tx: Transaction, ids: Sequence[str]) -> list[Entry]:
        wanted, serials = set(ids), (self.keys_with_ids(tx, ids) & LAST_SERIAL).tolist()
        return [entry for entry in self.at(tx, serials).values() if entry.id in wanted]

    def outline(self, tx: Transaction, where: str = "revision >= 0", *values: int) -> I64x2:
        """For each row in order of serial: its key, its revision, and its `match`."""
        sql = f"""SELECT serial, time, revision, id_key, content_key FROM examples
            WHERE owner = ? AND serial BETWEEN ? AND ? AND {where} ORDER BY serial"""
        pieces = [np.empty((0, 5), np.int64)]
        start = self.first_serial(tx)
        while start is not None:
            rows = tx.rows(sql, self.owner, start, start + _SCAN - 1, *values)
            pieces.append(np.array(rows, np.int64).reshape(-1, 5))
            start = self.first_serial(tx, start + _SCAN)
        serials, times, revisions, ids, contents = np.concatenate(pieces).T
        ours = (ids >= self.owner) & (ids <= self.owner + LAST_SERIAL)
        matches = contents ^ self.owner ^ np.where(ours, 0, ids)
        return np.stack([times << SERIAL_BITS | serials, revisions, matches], axis=1)

    def match(self, id: str | None, content: int) -> int:
        """The same for two rows of a file that can share an entry."""
        return content if id is None else content ^ self._id_key(id)

    def first_serial(self, tx: Transaction, start: int = 0) -> int | None:
        sql = "SELECT min(serial) FROM examples WHERE owner = ? AND serial >= ?"
        return tx.one(sql, self.owner, start)[0]  # type: ignore[no-any-return]

    def last_serial(self, tx: Transaction) -> int:
        return int(tx.one("SELECT max(serial) FROM examples WHERE owner = ?", self.owner)[0] or 0)

    # Writing

    def row_of(self, entry: Entry) -> Row:
        keys = self._id_key(entry.id), entry.content ^ self.owner
        place = self.owner, entry.serial, entry.time, entry.revision, *keys
        return *place, seal(entries.encode(entry), *place)

    def add(self, tx: Transaction, rows: Sequence[Row], ahead: bool = True) -> None:
        """Until something holds them they mean nothing, so they can go in pieces, `ahead` of the rest."""
        start = size = 0
        for end, row in enumerate(rows, 1):
            size += len(row[-1]) + _ROW_COST
            if size > PIECE or end == len(rows):
                tx.each("INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?, ?)", rows[start:end])
                if size > PIECE and ahead:
                    tx.pause()
                start, size = end, 0

    def drop_after(self, tx: Transaction, serial: int) -> None:
        """What an interrupted write left behind."""
        tx.run("DELETE FROM examples WHERE owner = ? AND serial > ?", self.owner, serial)

    def delete(self, tx: Transaction, serials: Iterable[int]) -> None:
        for some in in_chunks(serials):
            marks = ", ".join("?" * len(some))
            tx.run(f"DELETE FROM examples WHERE owner = ? AND serial IN ({marks})", self.owner, *some)

    def _entry(self, row: Row) -> Entry:
        *place, record = row
        _, serial, time, revision, _, content = place
        payload = unseal(record, f"entry {serial} of its ledger", *place)
        return entries.decode(payload, key_of(time, serial), revision, content ^ self.owner)

    def _id_key(self, id: str) -> int:
        """Our own ids rise, so their keys go at the end of the index, and not all over it."""
        serial = serial_in(id)
        return short_hash(id.encode()) ^ self.owner if serial is None else self.owner + serial

    def _keys(self, tx: Transaction, column: str, values: Iterable[int]) -> I64x2:
        sql = f"SELECT time, serial, {column} FROM examples WHERE {tx.unindexed('owner')} = ? AND {column}"
        found = [(key_of(time, serial), value) for time, serial, value in tx.rows_in(sql, values, self.owner)]
        return np.array(found, np.int64).reshape(-1, 2)


def pages(keys: I64, size: int = 1000) -> Iterator[I64]:
    return (keys[start : start + size] for start in range(0, len(keys), size))
