"""Holdings as the file that stands beside a model file in the store.

It repeats the spec, so that a model whose own file is damaged can be counted again from its examples.
"""

from typing import Any, NamedTuple

import numpy as np
import orjson

from bayeskeep.model.holdings import ClassChange, Held, Holdings
from bayeskeep.spec import Spec
from bayeskeep.zstd import zstd


class Sidecar(NamedTuple):
    holdings: Holdings
    spec: Spec | None
    named: dict[str, Any] | None


def encode(holdings: Holdings, spec: Spec | None, named: dict[str, Any] | None) -> bytes:
    keys, codes = holdings.arrays()
    used, places = np.unique(codes, return_inverse=True)  # a label that no entry has must leave no trace
    header = {
        "ways": [holdings.states[code] for code in used.tolist()],
        "class_changes": holdings.class_changes,
        "evictions": holdings.evictions,
        "anonymous": holdings.anonymous,
        "from_file": holdings.from_file,
        "spec": spec and spec.model_dump(),
        "named": named,
    }
    steps = np.diff(keys, prepend=0).astype("<i8")  # mostly 1, which packs to almost nothing
    line = orjson.dumps(header, default=list)
    return zstd.compress(b"".join([line, b"\n", steps.data, places.astype("<i4").data]), 1)


def decode(data: bytes) -> Sidecar:
    line, _, arrays = zstd.decompress(data).partition(b"\n")
    header, size = orjson.loads(line), len(arrays) // 12
    holdings = Holdings(
        np.frombuffer(arrays, "<i8", size).cumsum(),
        np.frombuffer(arrays, "<i4", size, 8 * size).astype(np.int32),
        [Held(*way) for way in header["ways"]],
    )
    holdings.evictions, holdings.anonymous = header["evictions"], header["anonymous"]
    holdings.class_changes = [ClassChange(*each) for each in header.get("class_changes", ())]
    holdings.from_file = header["from_file"]
    return Sidecar(holdings, header["spec"] and Spec.parse(header["spec"]), header["named"])
