"""A model's inputs and answers as tensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayeskeep import limits
from bayeskeep.api.inference.tensors import Tensor, datatype_of
from bayeskeep.api.responses import SLICE
from bayeskeep.errors import BadExample, Conflict, Invalid, TooLarge
from bayeskeep.features.inputs import CHUNK, Inputs, width_of
from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores
from bayeskeep.service.predicting.prediction import Prediction, predict
from bayeskeep.service.service import Target
from bayeskeep.spec import Label, column_key

Metadata = list[dict[str, Any]]


def described_inputs(model: Model) -> Metadata:
    input, columns = model.spec.input, model.counts.columns
    if input == "table":
        return [
            _described(name, "FP64" if type_ == "number" else "BYTES", -1) for name, type_ in columns.items()
        ]
    if input == "numbers":
        return [_described("input", "FP64", -1, width_of(columns) or -1)]
    return [_described("input", "BYTES", -1)]


def described_outputs(model: Model) -> Metadata:
    """The number of classes is left open, since a lesson can add one."""
    with model.lock:
        info = model.info
    labels = datatype_of(_labels(info.classes))
    outputs = [
        _described("predict", "BOOL", -1, -1) if model.spec.tagging else _described("predict", labels, -1),
        _described("predict_proba", "FP64", -1, -1),
        _described("classes", labels, -1),
    ]
    return outputs + [_described("verdict", "BYTES", -1)] * info.gives_verdicts


def count_inputs(model: Model, tensors: Mapping[str, Tensor]) -> int:
    """Refuses tensors that are not a batch for this model."""
    input, first = model.spec.input, next(iter(tensors.values()))
    if input != "table" and len(tensors) > 1:
        raise Invalid(f"this model reads {input}, so it takes one input tensor, of any name")
    size = 1 if input == "numbers" and first.ndim == 1 else len(first)
    if size > limits.BATCH:
        raise TooLarge(f"a request can hold {limits.BATCH:,} inputs, and this has {size:,}")
    for name, tensor in tensors.items():
        if input != "numbers" and tensor.shape not in ((size,), (size, 1)):
            raise Invalid(
                f"the input {name!r} has the shape {list(tensor.shape)}: send [{size}] or [{size}, 1]"
            )
    known = model.counts.columns
    if input == "table" and known and _names_no_column(model, tensors) and not _is_bare_text(model, tensors):
        raise Invalid(
            f"this model reads a table: send a tensor for each column, named as in {list(known)!r:.300}"
        )
    return size


def _names_no_column(model: Model, tensors: Mapping[str, Tensor]) -> bool:
    return {*map(column_key, model.counts.columns)}.isdisjoint(map(column_key, tensors))


def _is_bare_text(model: Model, tensors: Mapping[str, Tensor]) -> bool:
    """A table with a main column takes one tensor of any other name as that column."""
    return bool(model.spec.main_column) and len(tensors) == 1 and _names_no_column(model, tensors)


def not_ready(target: Target) -> Conflict:
    return Conflict(f"model {target.name!r} has learned nothing yet: teach or train it first", "model_empty")


def predicted(target: Target, tensors: Mapping[str, Tensor]) -> Prediction:
    return predict(target, _inputs(target.model, tensors))


def answer(prediction: Prediction) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Every output, and the answer's parameters."""
    scores, info = prediction.scores, prediction.scores.info
    if not info.learned:
        raise not_ready(prediction.target)
    classes = _labels(info.classes)
    outputs = {
        "predict": scores.tagged() if info.spec.tagging else classes[scores.winners()],
        "predict_proba": _probabilities(scores),
        "classes": classes,
    }
    if judged := prediction.judgement:
        outputs["verdict"] = np.array(judged.verdicts, object)
    warnings = {"warnings": " ".join(prediction.warnings)} if prediction.warnings else {}
    return outputs, {"revision": info.revision, **warnings}


def _probabilities(scores: Scores) -> Tensor:
    if scores.likelihoods.size <= SLICE:
        return scores.probabilities()
    return np.concatenate([part.probabilities() for part in scores.slices(SLICE)])


def _inputs(model: Model, tensors: Mapping[str, Tensor]) -> Inputs:
    first = next(iter(tensors.values()))
    if model.spec.input == "table" and not _is_bare_text(model, tensors):
        return _Rows(tensors) if len(first) > CHUNK else _Rows(tensors)[:]
    if model.spec.input != "numbers":
        return first.ravel().tolist() if model.spec.input == "mail" else _cells(first)
    rows = np.atleast_2d(first)
    if rows.dtype == object:
        return [[_text(cell, index) for cell in row.tolist()] for index, row in enumerate(rows)]
    with np.errstate(
        invalid="ignore"
    ):  # a signalling NaN is a missing value too, and adding 0 makes it quiet
        return rows.astype(np.float64) + 0.0 if rows.dtype.kind == "f" else rows


class _Rows:
    """A table's rows, made as they are asked for: as objects they take 60 times the room of the tensors."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self._tensors, self.shape = tensors, next(iter(tensors.values())).shape

    def __getitem__(self, part: slice) -> list[dict[str, Any]]:
        columns = [_cells(tensor[part], part.start or 0) for tensor in self._tensors.values()]
        return [dict(zip(self._tensors, row, strict=True)) for row in zip(*columns, strict=True)]


def _cells(tensor: Tensor, start: int = 0) -> list[Any]:
    return [_text(cell, index) for index, cell in enumerate(tensor.ravel().tolist(), start)]


def _text(cell: Any, index: int) -> Any:
    try:
        return cell.decode() if isinstance(cell, bytes) else cell
    except UnicodeDecodeError:
        raise BadExample(index, "text must be encoded as UTF-8") from None


def _labels(classes: list[Label]) -> Tensor:
    return np.array(classes, object if not classes or isinstance(classes[0], str) else None)


def _described(name: str, datatype: str, *shape: int) -> dict[str, Any]:
    return {"name": name, "datatype": datatype, "shape": shape}
