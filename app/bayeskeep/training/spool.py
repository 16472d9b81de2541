"""Training on examples that have ids: each counts once, and the ledger gets what each one added."""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence

from bayeskeep.bayes import guards
from bayeskeep.bayes.tally import Tally
from bayeskeep.datasets import Example
from bayeskeep.datasets.source import Progress
from bayeskeep.errors import Invalid
from bayeskeep.model import additions
from bayeskeep.model.change import Change
from bayeskeep.model.entries import Entry, entry_of
from bayeskeep.model.identity import check_ids, digests, own_ids
from bayeskeep.model.model import Model
from bayeskeep.model.online_calibration import OnlineCalibrator
from bayeskeep.spec import Label, Spec
from bayeskeep.training.stream import chunks, labels_of, placed

Erased = Callable[[Sequence[str]], set[str]]  # which of these ids may not be learned

_KEEP = """INSERT INTO examples VALUES (?, ?, ?, 0)
    ON CONFLICT (id) DO UPDATE SET row = excluded.row, torn = torn OR label != excluded.label"""


class Spool:
    """Rows by id in a temporary file that only this process can reach, so that memory need not hold them."""

    def __init__(self) -> None:
        self._file = sqlite3.connect("", check_same_thread=False)
        self._file.execute("CREATE TABLE examples (id TEXT PRIMARY KEY, row BLOB, label, torn)")
        self._file.execute("CREATE TABLE entries (row BLOB)")
        self.repeated = self.erased = self.torn = 0

    def close(self) -> None:
        self._file.close()

    def fill(self, spec: Spec, examples: Iterable[Example], erased: Erased) -> None:
        """The last row with an id stands."""
        read = 0
        for chunk in chunks(examples):
            ids = [_id_of(spec, example) for example in chunk]
            barred = erased(ids)
            rows = [
                (id, pickle.dumps((e.input, e.label, id, e.where)), ascii(e.label))
                for id, e in zip(ids, chunk, strict=True)
                if id not in barred
            ]
            self._file.executemany(_KEEP, rows)
            read += len(rows)
            self.erased += len(chunk) - len(rows)
        self.repeated = read - self._file.execute("SELECT count(*) FROM examples").fetchone()[0]
        self.torn = self._file.execute("SELECT count(*) FROM examples WHERE torn").fetchone()[0]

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

    def learn(self, spec: Spec, known_labels: Sequence[Label], progress: Progress = None) -> Model:
        model = Model(spec)
        assessor = OnlineCalibrator(model)
        for chunk in chunks(self.examples(progress)):
            inputs, labels = (
                [example.input for example in chunk],
                labels_of(chunk, model.counts.labels or known_labels),
            )
            model.check_classes(labels)
            with placed(chunk):
                parts = model.parts(inputs, labels, None)
            contents, each = digests(spec, inputs, parts), list(additions.one_by_one(model.counts, parts))
            entries = [entry_of(chunk[one.places[0]].id or "", one, contents, tally) for one, tally in each]
            self._file.executemany(
                "INSERT INTO entries VALUES (?)", [(pickle.dumps(entry),) for entry in entries]
            )
            added = Tally.join([tally for _, tally in each])
            guards.check_addition(model.counts, added)
            # What depends on order cannot be left out afterwards, so it is scored on the way.
            outcomes, calibration = assessor.assess(parts) if spec.traits.adaptive else ([], None)
            model.apply(Change(added, (), outcomes, calibration))
        return model


def _id_of(spec: Spec, example: Example) -> str:
    ids = [example.id] if example.id is not None else own_ids(spec, [example.input])
    try:
        check_ids(ids or [""])
    except Invalid as error:
        raise Invalid(f"{example.where}: {error}") from None
    return (ids or [""])[0]
