import json
import re
import subprocess
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psycopg

from bayeskeep.datasets import ReadOptions, open_source
from bayeskeep.model import file
from bayeskeep.model.model import Model
from bayeskeep.service.examples.listing import Query
from bayeskeep.service.lessons.requests import Lesson, Unlearning
from bayeskeep.service.versions import exchange, rebuilding, training
from bayeskeep.service.versions.training import Publishing
from bayeskeep.store import schema
from bayeskeep.training.recipe import Recipe
from bayeskeep.zstd import zstd
from tests.core.cases import counts_of
from tests.service.conftest import SPEC


def teach(service, *examples, **more):
    """Each example is a text and a label, with an id after them if it has one."""
    texts, labels, *ids = zip(*examples, strict=True)
    return service.teach(Lesson("m", list(texts), list(labels), ids=ids[0] if ids else None, **more))


def forget(service, *ids):
    return service.teach(Unlearning("m", ids=ids))


def unlearn(service, text, label):
    return service.teach(Unlearning("m", [text], [label]))


def listed(service, limit=1000, cursor=None, **query):
    return service.examples.page("m", Query(**query), limit, cursor)


def write_rows(path, *examples):
    """Each example is a text and a label, with an id after them if it has one."""
    rows = [dict(zip(("text", "label", "id"), example, strict=False)) for example in examples]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return open_source([path], ReadOptions(id_column="id" if "id" in rows[0] else None))


def train(service, path, *examples, recipe=None, **how):
    recipe = recipe or Recipe("multinomial", {"name": "classic"})
    source = write_rows(path / "rows.jsonl", *examples)
    work = partial(training.retrain, name="m", source=source, recipe=recipe, how=Publishing(**how))
    return service.jobs.run("m", "retrain", work)


def rebuild(service, changes=None, name="m", **how):
    return service.jobs.run(
        name, "rebuild", partial(rebuilding.rebuild, name=name, changes=changes or {}, **how)
    )


def upload(service, model, **how):
    return exchange.upload(service, "m", model if isinstance(model, bytes) else file.dump(model), "", **how)


def export(service, version=None, **how):
    return exchange.export(service, "m", version, **how)


def names(service):
    return [model["name"] for model in service.catalog()["models"]]


def stored_bytes(store, request):
    """All that the store has on the disk, but for PostgreSQL's write-ahead log; then whatever in it unpacks.

    A row that spans pages unpacks only from the database's answer, so those are read too.
    """
    with closing(schema.open_store(store)) as database, database.read() as tx:
        rows = [cell for table in schema.TABLES for row in tx.rows(f"SELECT * FROM {table}") for cell in row]
    if store.startswith("postgresql"):
        with psycopg.connect(store, autocommit=True) as connection:
            connection.execute("CHECKPOINT")
            (oid,) = connection.execute(
                "SELECT oid FROM pg_database WHERE datname = current_database()"
            ).fetchone()
        store = request.getfixturevalue("postgres").folder / "data" / "base" / str(oid)
    # Another process reads them: closing a file here would drop this process's locks on it.
    raw = subprocess.run(["cat", *Path(store).iterdir()], capture_output=True).stdout
    raw += b"".join(cell for cell in rows if isinstance(cell, bytes))
    found = [raw]
    for frame in re.finditer(rb"\x28\xb5\x2f\xfd", raw):
        with suppress(zstd.ZstdError):
            found.append(zstd.ZstdDecompressor().decompress(raw[frame.start() : frame.start() + 200_000]))
    return b"".join(found)


def fit(*examples):
    model = Model(SPEC)
    model.learn([example[0] for example in examples], [example[1] for example in examples])
    return model


def held(service, version=None):
    return counts_of(service.target("m", version).model)


def fresh(*examples):
    return counts_of(fit(*examples))
