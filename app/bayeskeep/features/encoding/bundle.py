"""An encoder as one file: its network, its tokenizer and how to use them."""

import hashlib
from typing import Literal, NamedTuple

import numpy as np
import safetensors.numpy
from pydantic import Field

from bayeskeep import limits
from bayeskeep.spec import Frozen

Pooling = Literal["mean", "cls", "max", "lasttoken"]


class Usage(Frozen):
    pooling: Pooling = "mean"
    max_tokens: int = Field(ge=4, le=limits.ENCODER_TOKENS)
    prefix: str = Field("", max_length=1000)
    lower_case: bool = False


class Bundle(NamedTuple):
    network: bytes  # ONNX
    tokenizer: bytes
    usage: Usage

    @property
    def checksum(self) -> str:
        return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in self._parts())).hexdigest()

    def dump(self) -> bytes:
        parts = (np.frombuffer(part, np.uint8) for part in self._parts())
        return safetensors.numpy.save(dict(zip(self._fields, parts, strict=True)))

    @classmethod
    def load(cls, data: bytes) -> "Bundle":
        arrays = safetensors.numpy.load(data)
        network, tokenizer, usage = (arrays[name].tobytes() for name in cls._fields)
        return cls(network, tokenizer, Usage.model_validate_json(usage))

    def _parts(self) -> tuple[bytes, bytes, bytes]:
        return self.network, self.tokenizer, self.usage.model_dump_json().encode()
