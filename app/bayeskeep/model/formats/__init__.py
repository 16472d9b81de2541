"""Every format that is stored: its number, its checksum and its bytes.

A reader takes every number up to the one that it writes. A model file, in `model.file`, carries its
number and checksum in its own header, since it also travels alone.
"""

import hashlib
from typing import Any

import orjson

from bayeskeep.errors import Damaged

SCHEMA = 3  # the store's tables, and so a backup
MODEL_FILE = 3
ROW = 3  # whatever a row of the store holds

SEAL = 9  # bytes: the format's number, then the checksum


def seal(payload: bytes, *place: Any) -> bytes:
    """The last column of a row. `place` is its other columns, so the checksum covers the whole row."""
    return b"".join([bytes([ROW]), _checksum(ROW, payload, place), payload])


def unseal(sealed: Any, what: str, *place: Any) -> bytes:
    if not isinstance(sealed, bytes) or len(sealed) < SEAL:
        raise Damaged(f"{what} is cut short")
    payload = sealed[SEAL:]
    if sealed[1:SEAL] != _checksum(sealed[0], payload, place):
        raise Damaged(f"{what} does not match its checksum")
    if sealed[0] > ROW:
        raise Damaged(f"{what} has format {sealed[0]}, and this Bayeskeep reads up to {ROW}", "newer_format")
    return payload


def seal_json(value: Any, *place: Any) -> bytes:
    return seal(orjson.dumps(value), *place)


def unseal_json(sealed: Any, what: str, *place: Any) -> Any:
    return orjson.loads(unseal(sealed, what, *place))


def _checksum(number: int, payload: bytes, place: tuple[Any, ...]) -> bytes:
    digest = hashlib.sha256(ascii((number, *place)).encode())
    digest.update(payload)
    return digest.digest()[: SEAL - 1]
