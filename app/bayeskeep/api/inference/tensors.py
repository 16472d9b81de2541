"""The protocol's bodies: JSON, followed by any binary tensors in the order in which it lists them."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from bayeskeep import budget, limits
from bayeskeep.api.bodies import Revision, Tenant
from bayeskeep.api.parsing import PIECE, parse
from bayeskeep.api.responses import SLICE, in_pieces
from bayeskeep.errors import Invalid, TooLarge

Tensor = NDArray[Any]  # BYTES is an array of objects: bytes if it came as binary, strings if as JSON
Datatype = Literal[
    "BYTES", "BOOL", "FP16", "FP32", "FP64",
    "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
]  # fmt: skip
HEADER_LENGTH = "Inference-Header-Content-Length"

_MEMORY = {False: 16, True: 128}  # bytes for a number, and for a string
_Size = Annotated[int, Field(ge=0, lt=2**31)]
_JSON_TYPES: dict[str, set[type]] = {
    "O": {str, type(None)},
    "b": {bool},
    "u": {int},
    "i": {int},
    "f": {int, float, type(None)},
}


class Parameters(BaseModel):
    """Each belongs to the request, an input or an output. Unknown ones are ignored, as the protocol asks."""

    min_revision: Revision | None = None
    tenant: Tenant = None
    binary_data_output: bool = False
    binary_data_size: _Size | None = None
    binary_data: bool | None = None
    classification: int = 0


class Given(BaseModel):
    name: str = Field(max_length=limits.NAME_CHARACTERS)
    shape: list[_Size] = Field(min_length=1, max_length=2, fail_fast=True)
    datatype: Datatype
    data: list[Any] | None = None
    parameters: Parameters | None = None


class Wanted(BaseModel):
    name: str
    parameters: Parameters | None = None


class Inference(BaseModel):
    id: str | None = None
    parameters: Parameters | None = None
    inputs: list[Given] = Field(min_length=1, max_length=limits.COLUMNS, fail_fast=True)
    outputs: list[Wanted] | None = Field(None, max_length=16, fail_fast=True)


def decode(body: bytes, header_length: str) -> tuple[Inference, dict[str, Tensor]]:
    """`header_length` is empty if the whole body is JSON."""
    if header_length and not (
        header_length.isdecimal() and len(header_length) < 19 and int(header_length) <= len(body)
    ):
        raise Invalid(f"{HEADER_LENGTH} must be the length of the JSON that the body starts with")
    at = int(header_length or len(body))
    asked = parse(Inference, body[:at])
    if sum(math.prod(given.shape) for given in asked.inputs) > limits.ANSWER_NUMBERS:
        raise TooLarge(f"a request's tensors can hold {limits.ANSWER_NUMBERS:,} values: send fewer at a time")
    if (
        sum(math.prod(given.shape) for given in asked.inputs if given.datatype == "BYTES")
        > limits.TENSOR_STRINGS
    ):
        raise TooLarge(
            f"a request's tensors can hold {limits.TENSOR_STRINGS:,} strings: send fewer at a time"
        )
    if len(body) > PIECE:
        budget.reserve(
            2 * len(body)
            + sum(_MEMORY[each.datatype == "BYTES"] * math.prod(each.shape) for each in asked.inputs)
        )
    tensors: dict[str, Tensor] = {}
    for given in asked.inputs:
        size = given.parameters.binary_data_size if given.parameters else None
        if given.name in tensors:
            raise _fault(given, "is sent twice")
        if (size is None) == (given.data is None):
            raise _fault(given, "needs either `data` or the parameter `binary_data_size`")
        flat = _from_json(given) if size is None else _from_binary(given, body[at : at + size])
        if flat.size != math.prod(given.shape):
            raise _fault(given, f"has {flat.size:,} values, which do not fill its shape {given.shape}")
        tensors[given.name] = flat.reshape(given.shape)
        given.data, at = None, at + (size or 0)
    if at != len(body):
        raise Invalid(
            f"the body has {len(body):,} bytes, but its JSON and `binary_data_size`s add up to {at:,}"
        )
    return asked, tensors


def encode(
    fields: Mapping[str, Any], tensors: Mapping[str, Tensor], binary: set[str]
) -> tuple[list[bytes], list[bytes]]:
    """An answer's JSON and the binary tensors that follow it, both in pieces."""
    large = any(tensor.size > SLICE for tensor in tensors.values())
    if large:
        budget.reserve(sum((8 if name in binary else 24) * tensor.size for name, tensor in tensors.items()))
    outputs, pieces = [], []
    for name, tensor in tensors.items():
        output: dict[str, Any] = {"name": name, "datatype": datatype_of(tensor), "shape": tensor.shape}
        if name in binary:
            own = [_to_binary(part) for part in _slices(tensor)]
            output["parameters"] = {"binary_data_size": sum(map(len, own))}
            pieces += own
        else:
            output["data"] = (part.tolist() for part in _slices(tensor)) if large else tensor.ravel().tolist()
        outputs.append(output)
    answer = {**fields, "outputs": tuple(outputs)}
    return list(in_pieces(answer)) if large else [orjson.dumps(answer)], pieces


def _slices(tensor: Tensor) -> Iterator[Tensor]:
    flat = tensor.ravel()
    for start in range(0, flat.size, SLICE):
        budget.check()
        yield flat[start : start + SLICE]


def datatype_of(tensor: Tensor) -> str:
    return {"O": "BYTES", "b": "BOOL", "i": "INT64", "f": "FP64"}[tensor.dtype.kind]


def _dtype(datatype: Datatype) -> np.dtype[Any]:
    name = "object" if datatype == "BYTES" else datatype.lower().replace("fp", "float")
    return np.dtype(name).newbyteorder("<")


def _from_json(given: Given) -> Tensor:
    values, dtype = given.data or [], _dtype(given.datatype)
    if all(type(row) is list and [len(row)] == given.shape[1:] for row in values):
        values = [value for row in values for value in row]
    parts = [
        values[start : start + SLICE] for start in range(0, len(values) or 1, SLICE)
    ]  # each holds the GIL
    if all(set(map(type, part)) <= _JSON_TYPES[dtype.kind] for part in parts):
        with suppress(OverflowError):  # decimals are kept as written: 0.1 has no exact FP32
            return np.concatenate(
                [np.array(part, np.float64 if dtype.kind == "f" else dtype) for part in parts]
            )
    raise _fault(given, f"holds a value that is not {given.datatype}, or rows that do not match its shape")


def _from_binary(given: Given, data: bytes) -> Tensor:
    if given.datatype != "BYTES":
        dtype = _dtype(given.datatype)
        if len(data) % dtype.itemsize:
            raise _fault(given, f"has {len(data):,} bytes, which is not a whole number of {given.datatype}")
        return np.frombuffer(data, np.uint8) != 0 if given.datatype == "BOOL" else np.frombuffer(data, dtype)
    elements: list[bytes] = []
    at, expected = 0, math.prod(given.shape)
    while at < len(data) and len(elements) < expected:
        start = at + 4
        at = start + int.from_bytes(data[at:start], "little")
        elements.append(data[start:at])
    if at != len(data):
        raise _fault(given, "does not match its shape: each element is a 4-byte length and then its bytes")
    return np.array(elements, object)


def _to_binary(tensor: Tensor) -> bytes:
    if tensor.dtype != object:
        return tensor.astype(tensor.dtype.newbyteorder("<")).tobytes()
    elements = (text.encode() for text in tensor.flat)
    return b"".join(len(element).to_bytes(4, "little") + element for element in elements)


def _fault(given: Given, fault: str) -> Invalid:
    return Invalid(f"the input {given.name!r:.80} {fault}")
