"""The pinned releases, and copies of their stores that no newer code has opened."""

import hashlib
import json
import lzma
import re
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psycopg

FOLDER = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in FOLDER.glob("*/store.db.xz"))
FIRST = "0.1.0"  # its store has format 1


def pinned(name, release=FIRST):
    """The bytes of one of a release's files."""
    return lzma.decompress((FOLDER / release / f"{name}.xz").read_bytes())


def pinned_json(name, release=FIRST):
    return json.loads(pinned(f"{name}.json", release))


def readings(release):
    """Its answers that change nothing, less what has gone: whole models in lists, and format 1's jobs."""
    gone = re.compile(r"/models|/jobs.*" if release == FIRST else "/models")
    return [e for e in pinned_json("answers", release)["reading"] if not gone.fullmatch(e["request"]["path"])]


def sqlite_copy(folder, release=FIRST):
    """Put the release's store in a folder, and return it as a BAYESKEEP_STORE."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    _unpack("store.db", Path(folder, "bayeskeep.db"), release)
    return str(folder)


def postgres_copy(url, release=FIRST):
    """Put the release's tables and rows in an empty database, and return its URL."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(sqlite3.connect(_unpack("store.db", Path(folder, "store.db"), release))) as source,
        psycopg.connect(url) as target,
    ):
        target.execute((FOLDER / release / "postgres.sql").read_text())
        for (table,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            with target.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in source.execute(f"SELECT * FROM {table}"):
                    copy.write_row(row)
    return url


def backup_copy(path, release=FIRST):
    return _unpack("backup.db", Path(path), release)


def _unpack(name, path, release):
    """Receipts and jobs last 24 hours, so the copy's are dated as if it had just been written."""
    path.write_bytes(pinned(name, release))
    now = int(time.time())
    with closing(sqlite3.connect(path, isolation_level=None)) as copy:
        for table, column, value in (("receipts", "expires", now + 24 * 3600), ("jobs", "updated", now)):
            copy.execute(f"UPDATE {table} SET {column} = ?", (value,))
            if release != FIRST:
                _seal_again(copy, table)
    return path


def _seal_again(copy, table):
    rows = copy.execute(f"SELECT * FROM {table}").fetchall()
    copy.execute(f"DELETE FROM {table}")
    for *place, sealed in rows:
        checksum = hashlib.sha256(ascii((sealed[0], *place)).encode() + sealed[9:]).digest()[:8]
        row = [*place, sealed[:1] + checksum + sealed[9:]]
        copy.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
