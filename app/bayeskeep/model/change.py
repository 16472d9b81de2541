"""A change to a model, and its bytes in the journal and the ledger."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from bayeskeep.arrays.strings import PADDING, Strings
from bayeskeep.bayes.moments import Moments, Sums
from bayeskeep.bayes.tally import Tally
from bayeskeep.model.calibration import Calibration
from bayeskeep.model.quality import Outcome
from bayeskeep.spec import Label

ARRAYS = {"amounts": "<i8", "rows": "<u4", "lengths": "<u4", "classes": "<u2", "features": "u1"}


@dataclass(frozen=True, slots=True)
class Change:
    """Everything in it is final, so applying it decides nothing and cannot fail."""

    tally: Tally = field(default_factory=Tally)
    declared: Sequence[Label] = ()
    outcomes: Sequence[Outcome] = ()
    calibration: Calibration | None = None
    evicted: int = 0  # how many features the tally takes away for want of room

    def encode(self) -> bytes:
        """The length of a JSON header, the header, then the tally's arrays."""
        plain, arrays = flatten(self.tally)
        calibration = self.calibration and self.calibration.model_dump()
        sizes = [len(arrays[name]) for name in ARRAYS]
        header = orjson.dumps([plain, sizes, self.declared, self.outcomes, calibration, self.evicted])
        return b"".join([len(header).to_bytes(4, "little"), header, *(arrays[name].data for name in ARRAYS)])

    @classmethod
    def decode(cls, data: bytes) -> "Change":
        at = 4 + int.from_bytes(data[:4], "little")
        plain, sizes, declared, outcomes, calibration, evicted = orjson.loads(data[4:at])
        arrays = {}
        for (name, dtype), size in zip(ARRAYS.items(), sizes, strict=True):
            arrays[name] = np.frombuffer(data, dtype, size, at).copy()
            at += arrays[name].nbytes
        pairs = [(label, predicted) for label, predicted in outcomes]
        return cls(
            unflatten(plain, arrays), declared, pairs, calibration and Calibration(**calibration), evicted
        )


def flatten(tally: Tally) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """A tally as JSON and arrays. Integers that may pass 64 bits are hexadecimal strings."""
    features = tally.features.packed()
    plain = {
        "labels": tally.labels,
        "examples": tally.examples,
        "weights": [hex(weight) for weight in tally.weights],
        "moments": [
            (*key, [hex(n) for sums in moments for n in sums]) for key, moments in tally.moments.items()
        ],
        "columns": [(*column, count) for column, count in tally.columns.items()],
    }
    arrays = tally.amounts, tally.rows, features.lengths, tally.classes, features.data[:-PADDING]
    return plain, dict(zip(ARRAYS, arrays, strict=True))


def unflatten(plain: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Tally:
    data = np.concatenate([arrays["features"], np.zeros(PADDING, np.uint8)])
    moments = {}
    for name, owner, digits in plain["moments"]:
        numbers = [int(text, 16) for text in digits]
        moments[name, owner] = Moments(Sums(*numbers[:3]), Sums(*numbers[3:]))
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
    )
