"""Training on examples that have ids: each counts once."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from bayeskeep.datasets import Example
from bayeskeep.datasets.source import Progress
from bayeskeep.errors import Invalid
from bayeskeep.model.entries import Entry
from bayeskeep.model.identity import check_ids, own_ids
from bayeskeep.spec import Spec
from bayeskeep.training.stream import chunks

_KEEP = """INSERT INTO examples VALUES (?, ?, ?, 0)
    ON CONFLICT (id) DO UPDATE SET row = excluded.row, torn = torn OR label != excluded.label"""


class Spool:
    """Rows by id in a temporary file that only this process can reach, so that memory need not hold them."""

    def __init__(self) -> None:
        self._file = sqlite3.connect("", check_same_thread=False)
        self._file.execute("CREATE TABLE examples (id TEXT PRIMARY KEY, row BLOB, label, torn)")
        self._file.execute("CREATE TABLE entries (row BLOB)")
        self.repeated = self.torn = 0

    def close(self) -> None:
        self._file.close()

    def fill(self, spec: Spec, examples: Iterable[Example]) -> None:
        """The last row with an id stands."""
        read = 0
        for chunk in chunks(examples):
            ids = [_id_of(spec, example) for example in chunk]
            rows = [
                (id, pickle.dumps((e.input, e.label, id, e.where)), ascii(e.label))
                for id, e in zip(ids, chunk, strict=True)
            ]
            self._file.executemany(_KEEP, rows)
            read += len(rows)
        self.repeated = read - self._file.execute("SELECT count(*) FROM examples").fetchone()[0]
        self.torn = self._file.execute("SELECT count(*) FROM examples WHERE torn").fetchone()[0]

    def notes(self) -> list[str]:
        why = {
            "repeat an id, and count once": self.repeated,
            "were given more than one label, and have the last: check those": self.torn,
        }
        return [f"{rows:,} rows {what}" for what, rows in why.items() if rows]

    @property
    def size(self) -> int:
        return int(self._file.execute("SELECT count(*) FROM examples").fetchone()[0])

    def examples(self, progress: Progress = None) -> Iterator[Example]:
        """In the order of their ids. A message's id is a hash, so this mixes folders of ham and spam."""
        for (row,) in self._file.execute("SELECT row FROM examples ORDER BY id"):
            yield Example(*pickle.loads(row))
            if progress:
                progress(1)

    def shards(self, n: int) -> Sequence["Spool"]:
        return [self]

    def entries(self) -> Iterator[Entry]:
        return (pickle.loads(row) for (row,) in self._file.execute("SELECT row FROM entries"))

    def keep(self, entries: list[Entry]) -> None:
        self._file.executemany(
            "INSERT INTO entries VALUES (?)", [(pickle.dumps(entry),) for entry in entries]
        )


def _id_of(spec: Spec, example: Example) -> str:
    ids = [example.id] if example.id is not None else own_ids(spec, [example.input])
    try:
        check_ids(ids or [""])
    except Invalid as error:
        raise Invalid(f"{example.where}: {error}") from None
    return (ids or [""])[0]
