"""An entry as the ledger holds it: a line of JSON, then the input, or the counts if the input is not kept."""

import json
import threading
from typing import Any

import orjson

from bayeskeep.model.entries import Entry
from bayeskeep.model.holdings import Held
from bayeskeep.model.identity import input_bytes
from bayeskeep.zstd import zstd

_NOTHING, _COUNTS, _TEXT, _BYTES, _JSON = range(5)
_WORTH_PACKING = 256  # bytes
_threads = threading.local()


def encode(entry: Entry) -> bytes:
    if entry.input is None:
        form, body = (_NOTHING, b"") if entry.counts is None else (_COUNTS, entry.counts)
    else:
        form = _TEXT if isinstance(entry.input, str) else _BYTES if isinstance(entry.input, bytes) else _JSON
        body = input_bytes(entry.input)
    packed = len(body) > _WORTH_PACKING
    line = orjson.dumps(
        [entry.id, entry.held.label, entry.weight, int(entry.held.corrected), form, int(packed)]
    )
    return b"\n".join([line, _packed(body) if packed else body])


def _packed(body: bytes) -> bytes:
    """Making a compressor takes a third as long as packing a post, so each thread keeps one."""
    if not hasattr(_threads, "compressor"):
        _threads.compressor = zstd.ZstdCompressor(1)
    return _threads.compressor.compress(body, zstd.ZstdCompressor.FLUSH_FRAME)  # type: ignore[no-any-return]


def decode(data: bytes, key: int, revision: int, content: int) -> Entry:
    """Held as it was taught."""
    line, _, body = data.partition(b"\n")
    id, label, weight, corrected, form, packed = orjson.loads(line)
    body = zstd.decompress(body) if packed else body
    input: Any = None
    if form == _TEXT:
        input = body.decode("utf-8", "surrogatepass")
    elif form in (_BYTES, _JSON):
        input = body if form == _BYTES else json.loads(body)
    counts = body if form == _COUNTS else None
    held = Held(label, kept=input is not None, corrected=bool(corrected))
    return Entry(key, id, held, weight, revision, content, input, counts)
