"""A tally as JSON and arrays, for model files, the journal and the ledger."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from bayeskeep.arrays.strings import PADDING, Strings
from bayeskeep.bayes.moments import Moments, Sums
from bayeskeep.bayes.tally import Tally
from bayeskeep.bayes.vectors import VectorRows

ARRAYS = {"amounts": "<i8", "rows": "<u4", "lengths": "<u4", "classes": "<u2", "features": "u1"}
_VECTORS = {
    f"vectors.{name}": dtype
    for name, dtype in zip(VectorRows._fields, ("<i8", "<u2", "<f8", "<i8", "i1"), strict=True)
}


def array_types(plain: Mapping[str, Any]) -> dict[str, str]:
    """The arrays that go with this JSON, in order."""
    return ARRAYS | _VECTORS if "dimensions" in plain else ARRAYS


def encode(tally: Tally, *more: Any) -> bytes:
    """The length of a JSON header, the header with `more` at its end, then the arrays."""
    plain, arrays = flatten(tally)
    header = orjson.dumps([plain, [len(each) for each in arrays.values()], *more], default=list)
    return b"".join([len(header).to_bytes(4, "little"), header, *(each.data for each in arrays.values())])


def decode(data: bytes) -> tuple[Tally, list[Any]]:
    at = 4 + int.from_bytes(data[:4], "little")
    plain, sizes, *more = orjson.loads(data[4:at])
    arrays = {}
    for (name, dtype), size in zip(array_types(plain).items(), sizes, strict=True):
        arrays[name] = np.frombuffer(data, dtype, size, at).copy()
        at += arrays[name].nbytes
    return unflatten(plain, arrays), more


def flatten(tally: Tally) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """A tally as JSON and arrays. Integers that may pass 64 bits are hexadecimal strings."""
    features = tally.features.packed()
    plain: dict[str, Any] = {
        "labels": tally.labels,
        "examples": tally.examples,
        "weights": [hex(weight) for weight in tally.weights],
        "moments": [
            (*key, [hex(n) for sums in moments for n in sums]) for key, moments in tally.moments.items()
        ],
        "columns": [(*column, count) for column, count in tally.columns.items()],
    }
    arrays: list[NDArray[Any]] = [
        tally.amounts,
        tally.rows,
        features.lengths,
        tally.classes,
        features.data[:-PADDING],
    ]
    if tally.vectors:
        plain["dimensions"] = tally.vectors.values.shape[1]
        arrays += [each.ravel() for each in tally.vectors]
    return plain, dict(zip(array_types(plain), arrays, strict=True))


def unflatten(plain: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Tally:
    data = np.concatenate([arrays["features"], np.zeros(PADDING, np.uint8)])
    moments = {}
    for name, owner, digits in plain["moments"]:
        numbers = [int(text, 16) for text in digits]
        moments[name, owner] = Moments(Sums(*numbers[:3]), Sums(*numbers[3:]))
    vectors = None
    if dimensions := plain.get("dimensions"):
        vectors = VectorRows._make(arrays[name] for name in _VECTORS)
        vectors = vectors._replace(values=vectors.values.reshape(-1, dimensions))
    return Tally(
        plain["labels"],
        plain["examples"],
        [int(weight, 16) for weight in plain["weights"]],
        Strings.end_to_end(data, arrays["lengths"]),
        arrays["rows"],
        arrays["classes"],
        arrays["amounts"],
        moments,
        {(name, type_): count for name, type_, count in plain["columns"]},
        vectors,
    )
