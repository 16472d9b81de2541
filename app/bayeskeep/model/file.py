"""The model file: safetensors, with everything but the arrays as JSON in its metadata. It holds no code."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import orjson
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field

from bayeskeep import limits
from bayeskeep.arrays.batch import WIDTH
from bayeskeep.bayes import guards
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.tally import Tally
from bayeskeep.errors import BayeskeepError, Invalid, TooLarge
from bayeskeep.model.formats import MODEL_FILE
from bayeskeep.model.formats.tallies import array_types, flatten, unflatten
from bayeskeep.model.labels import check_labels
from bayeskeep.model.model import Metadata, Model, Snapshot
from bayeskeep.outputs import replacing
from bayeskeep.spec import Frozen, Label, Spec

SUFFIX = ".safetensors"

_Count = Annotated[int, Field(gt=0, lt=2**62)]
_Hex = Annotated[str, Field(pattern=r"^-?0x[0-9a-f]{1,400}$")]


class _Totals(Frozen):
    labels: list[Label] = Field(max_length=limits.CLASSES)
    examples: list[_Count]
    weights: list[Annotated[str, Field(pattern=r"^0x[1-9a-f][0-9a-f]{0,40}$")]]
    moments: list[tuple[str, Annotated[int, Field(ge=0)], tuple[_Hex, _Hex, _Hex, _Hex, _Hex, _Hex]]]
    columns: list[tuple[str, Literal["number", "category", "text", "width"], _Count]]
    dimensions: int = Field(0, ge=0, le=limits.DIMENSIONS)


class _Contents(Frozen):
    spec: Spec
    traits: Metadata
    totals: _Totals


def name_for(model: str, version: int | None) -> str:
    return f"{model}{SUFFIX}" if version is None else f"{model}.v{version}{SUFFIX}"


def read(path: Path) -> bytes:
    if path.stat().st_size > limits.UPLOAD_BYTES:
        raise TooLarge(f"{path} is over {limits.UPLOAD_BYTES:,} bytes, the limit for a model file")
    return path.read_bytes()


def is_model_file(path: Path) -> bool:
    with path.open("rb") as start:
        return b'{"__metadata__":{"bayeskeep"' in start.read(64)


def write(path: Path, data: bytes) -> None:
    with replacing(path) as stream:
        stream.write(data)


def dump(model: Model | Snapshot, examples: bytes | None = None) -> bytes:
    """`examples` go along for a model that is being moved to another store."""
    spec, tally, metadata, _, _ = model.snapshot() if isinstance(model, Model) else model
    totals, arrays = flatten(tally)
    contents = {"spec": spec.model_dump(), "traits": metadata.model_dump(), "totals": totals}
    header = {"format": MODEL_FILE, "checksum": _checksum(contents, arrays), "model": contents}
    if examples is not None:
        arrays["examples"], header["examples"] = np.frombuffer(examples, np.uint8), _sha256(examples)
    return safetensors.numpy.save(arrays, {"bayeskeep": orjson.dumps(header).decode()})


def load(data: bytes) -> Model:
    """Kernels check no bounds, so nothing in a file is trusted until it has been checked."""
    try:
        header = _header(data)
        newer = header["format"] > MODEL_FILE
    except (ValueError, KeyError, TypeError):
        raise Invalid(
            "this is not a Bayeskeep model file, or its header is damaged: export the model again",
            "bad_model_file",
        ) from None
    if newer:
        raise Invalid(
            f"this model file has format {header['format']}, "
            f"and this Bayeskeep reads up to {MODEL_FILE}: upgrade it",
            "newer_format",
        )
    try:
        return _checked(header, safetensors.numpy.load(data))
    except (BayeskeepError, safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise Invalid(
            f"this model file is damaged ({error}): copy or export it again", "bad_model_file"
        ) from None


def examples_in(data: bytes) -> bytes | None:
    """Those that `dump` was given, of a file that `load` has accepted."""
    if (checksum := _header(data).get("examples")) is None:
        return None
    examples = safetensors.numpy.load(data).get("examples", np.empty(0)).tobytes()
    if _sha256(examples) != checksum:
        raise Invalid("this model file's examples are damaged: copy or export it again", "bad_model_file")
    return examples


def _header(data: bytes) -> Any:
    size = int.from_bytes(data[:8], "little")
    return orjson.loads(orjson.loads(data[8 : 8 + size])["__metadata__"]["bayeskeep"])


def _sha256(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def _checksum(contents: Any, arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(orjson.dumps(contents, option=orjson.OPT_SORT_KEYS))
    for name in array_types(contents["totals"]):
        digest.update(arrays[name].data)
    return f"sha256:{digest.hexdigest()}"


def _checked(header: Any, arrays: Mapping[str, NDArray[Any]]) -> Model:
    types = array_types(header["model"]["totals"])
    _require(
        all(arrays[n].dtype == dtype and arrays[n].ndim == 1 for n, dtype in types.items()), "array types"
    )
    _require(header["checksum"] == _checksum(header["model"], arrays), "checksum")
    contents = _Contents.parse(header["model"])
    _require(int(arrays["lengths"].sum()) == len(arrays["features"]), "feature lengths")
    tally, metadata = unflatten(dict(contents.totals), arrays), contents.traits
    _check_tally(tally, contents.spec)
    counts = Counts(contents.spec)
    named = [*tally.labels, *metadata.declared, *counts.labels]
    outcomes = [*metadata.quality.recent, *(cell[:2] for cell in metadata.quality.confusion)]
    check_labels([*named, *(label for outcome in outcomes for label in outcome)], ())
    _require(not counts.labels or set(named) == set(counts.labels), "class_prior")
    guards.check_classes(counts, list(set(named)))
    guards.check_addition(counts, tally)
    counts.add(tally)
    return Model(contents.spec, counts, metadata)


def _check_tally(tally: Tally, spec: Spec) -> None:
    classes = len(set(tally.labels))
    _require(len(tally.labels) == len(tally.examples) == len(tally.weights) == classes, "classes")
    _require(len(tally.rows) == len(tally.classes) == len(tally.amounts), "number of cells")
    _require(bool(np.all((tally.rows < tally.features.size) & (tally.classes < classes))), "cell indexes")
    _require(bool(np.all(tally.amounts > 0)), "counts")
    for (_, owner), sums in tally.moments.items():
        _require(owner < classes and sums.possible and sums.plain.weight > 0, "column sums")
    if rows := tally.vectors:
        _require(spec.encoder is not None and rows.values.shape[1] == spec.encoder.dimensions, "dimensions")
        _require(len({len(column) for column in rows}) == 1, "number of vectors")
        _require(bool(np.all((rows.classes < classes) & (rows.copies > 0) & (rows.weights > 0))), "vectors")
        _require(bool(np.all(rows.weights <= limits.WEIGHT * limits.CORRECTION)), "vectors")
        _require(bool(np.all(np.bincount(rows.classes, rows.copies, classes) <= tally.examples)), "vectors")
    for name, type_ in tally.columns:
        if type_ == WIDTH:
            _require(spec.input == "numbers" and 0 < int(name) <= limits.WIDTH, "width")
        else:
            _require(name in spec.columns or type_ in spec.traits.column_types, "column types")


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise Invalid(f"wrong {what}")
