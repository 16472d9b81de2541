"""An encoder as one file: its network, its tokenizer and how to use them."""

import hashlib
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import safetensors.numpy
from pydantic import Field

from bayeskeep import limits
from bayeskeep.errors import Damaged
from bayeskeep.spec import Frozen

Pooling = Literal["mean", "cls", "max", "lasttoken"]

_WEIGHTS = "weights/"
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f]|[\x80-\xff]\x01)")  # a protobuf key, and a length


class Usage(Frozen):
    pooling: Pooling = "mean"
    max_tokens: int = Field(ge=4, le=limits.ENCODER_TOKENS)
    prefix: str = Field("", max_length=1000)
    lower_case: bool = False


def weight_files(network: bytes) -> list[str]:
    """The files in which an ONNX network keeps weights outside itself."""
    names = {network[found.end() : found.end() + found[1][0]] for found in _LOCATION.finditer(network)}
    return sorted(name.decode(errors="replace") for name in names)


class Bundle(NamedTuple):
    network: bytes  # ONNX
    tokenizer: bytes
    usage: Usage
    weights: Mapping[str, bytes] = {}  # the network's `weight_files`

    @property
    def checksum(self) -> str:
        digests = (hashlib.sha256(part).digest() for part in self._parts().values())
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def dump(self) -> bytes:
        arrays = {name: np.frombuffer(part, np.uint8) for name, part in self._parts().items()}
        return safetensors.numpy.save(arrays)

    @classmethod
    def load(cls, data: bytes) -> "Bundle":
        parts = {name: array.tobytes() for name, array in safetensors.numpy.load(data).items()}
        network, tokenizer, usage = (parts.pop(name) for name in ("network", "tokenizer", "usage"))
        weights = {name.removeprefix(_WEIGHTS): part for name, part in parts.items()}
        if lacking := set(weight_files(network)) - weights.keys():
            raise Damaged(f"an encoder was stored without its network's weights, {min(lacking)!r}")
        return cls(network, tokenizer, Usage.model_validate_json(usage), weights)

    def _parts(self) -> dict[str, bytes]:
        usage = self.usage.model_dump_json().encode()
        weights = {_WEIGHTS + name: self.weights[name] for name in sorted(self.weights)}
        return {"network": self.network, "tokenizer": self.tokenizer, "usage": usage, **weights}
