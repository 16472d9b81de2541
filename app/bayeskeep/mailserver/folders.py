"""Keeping the mail model in step with folders of ham and spam."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from bayeskeep import limits
from bayeskeep.datasets import Example, Source
from bayeskeep.errors import NotFound
from bayeskeep.features.mail import identity
from bayeskeep.mailserver.filter import for_mail, no_mail_model
from bayeskeep.service.lessons.requests import Lesson
from bayeskeep.service.predicting.prediction import predict
from bayeskeep.service.service import Service
from bayeskeep.training.recipe import Meter, unmetered

# A lesson holds the store's write lock, and a running server's own lessons wait for it.
LESSON_MESSAGES, LESSON_BYTES = 200, 16 * limits.MiB


class _Message(NamedTuple):
    id: str
    label: str
    raw: bytes


def learn_folders(
    service: Service, name: str, source: Source, meter: Meter = unmetered, tenant: str | None = None
) -> dict[str, Any]:
    """Teach what is new or has moved. Nothing is taught until every folder has been read.

    If it is interrupted, the lessons so far stand and the next run teaches the rest.
    """
    try:
        for_mail(service.target(name, tenant=tenant))
    except NotFound:
        raise no_mail_model(name, f"{service.store.name} (BAYESKEEP_STORE)") from None
    with closing(sqlite3.connect("")) as spool:  # a temporary file, so that memory need not hold the mail
        spool.execute("CREATE TABLE found (id TEXT, label TEXT, PRIMARY KEY (id, label)) WITHOUT ROWID")
        spool.execute("CREATE TABLE due (id TEXT PRIMARY KEY, label TEXT, raw BLOB)")
        with meter("reading", source.size) as progress:
            for some in _batches(map(_identified, source.examples(progress))):
                spool.executemany("INSERT OR IGNORE INTO found VALUES (?, ?)", [m[:2] for m in some])
                spool.executemany(
                    "INSERT OR IGNORE INTO due VALUES (?, ?, ?)", _due(service, name, tenant, some)
                )
        # A message in both is evidence for neither, and stays as it was taught last.
        both = "SELECT id FROM found GROUP BY id HAVING count(*) > 1"
        spool.execute(f"DELETE FROM due WHERE id IN ({both})")
        found, in_both, due = (
            spool.execute(f"SELECT count(*) FROM ({rows})").fetchone()[0]
            for rows in ("SELECT DISTINCT id FROM found", both, "SELECT id FROM due")
        )
        learned = moved = 0
        with meter("teaching", due) as progress:
            # An id is a hash, so this order mixes the classes, which the filter needs to learn well.
            for some in _batches(map(_Message._make, spool.execute("SELECT * FROM due ORDER BY id"))):
                ids, labels, inputs = zip(*some, strict=True)
                result = service.teach(Lesson(name, inputs, labels, ids=ids, tenant=tenant))
                learned, moved = learned + (result.learned or 0), moved + (result.replaced or 0)
                if progress:
                    progress(len(some))
    live = service.live(name, tenant)
    judged = predict(service.target(name, tenant=tenant), [b""]).judgement
    return {
        "model": name,
        **({"tenant": tenant} if tenant else {}),
        "revision": live.revision,
        "new": learned - moved,
        "moved": moved,
        "unchanged": found - in_both - learned,
        "in_both": in_both,
        "warnings": source.notes + ([judged.lacking] if judged and judged.lacking else []),
    }


def _identified(example: Example) -> _Message:
    assert isinstance(example.input, bytes) and isinstance(example.label, str)
    return _Message(identity(example.input), example.label, example.input)


def _due(service: Service, name: str, tenant: str | None, messages: list[_Message]) -> list[_Message]:
    """Those that the model does not hold under this label. The others' bodies are never parsed."""
    held, erased = service.examples.labels_by_id(name, {message.id for message in messages}, tenant)
    return [m for m in messages if m.id not in erased and held.get(m.id) != m.label]


def _batches(messages: Iterable[_Message]) -> Iterator[list[_Message]]:
    batch, size = [], 0
    for message in messages:
        batch.append(message)
        size += len(message.raw)
        if len(batch) >= LESSON_MESSAGES or size >= LESSON_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
