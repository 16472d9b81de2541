"""Encoders in the store. They are files like any other, of two owners that no model can be named as."""

import time
from typing import NamedTuple

import orjson

from bayeskeep.encoders.bundle import Bundle
from bayeskeep.errors import Damaged
from bayeskeep.spec import Encoder
from bayeskeep.store import files
from bayeskeep.store.database import Transaction

OWNER = ".encoders"  # of the bundles, each under its checksum. Writers take its lock
NAMES = ".encoder-names"  # of a small file for each name that a bundle was given


class Named(NamedTuple):
    added: int  # nanoseconds since 1970
    encoder: Encoder
    file: int


def listed(tx: Transaction, damaged: list[int] | None = None) -> list[Named]:
    """The newest first. A damaged name is passed over."""
    found = []
    for file in files.listed(tx, NAMES):
        try:
            added, encoder = orjson.loads(files.get(tx, NAMES, file, "an encoder's name"))
            found.append(Named(added, Encoder.parse(encoder), file))
        except Damaged:
            if damaged is not None:
                damaged.append(file)
    return sorted(found, key=lambda each: -each.added)


def has(tx: Transaction, checksum: str) -> bool:
    return files.is_whole(tx, OWNER, _file(checksum))


def get(tx: Transaction, checksum: str) -> Bundle:
    return Bundle.load(files.get(tx, OWNER, _file(checksum), f"the encoder {checksum:.12}"))


def put(tx: Transaction, encoder: Encoder, bundle: Bundle) -> None:
    """Adding it again mends it, if it is damaged or was cut short."""
    try:
        get(tx, encoder.checksum)
    except Damaged:
        tx.run("DELETE FROM blobs WHERE model = ? AND file = ?", OWNER, _file(encoder.checksum))
        for row in files.parts_of(OWNER, _file(encoder.checksum), bundle.dump()):
            files.put_part(tx, row)
            tx.pause()
    files.put(tx, NAMES, orjson.dumps([time.time_ns(), encoder.model_dump()]))
    keep_only(tx, list({each.encoder: each for each in listed(tx)[::-1]}.values()))


def keep_only(tx: Transaction, names: list[Named]) -> None:
    files.delete_all_but(tx, NAMES, {each.file for each in names})
    files.delete_all_but(tx, OWNER, {_file(each.encoder.checksum) for each in names})


def _file(checksum: str) -> int:
    return int(checksum[:15], 16)
