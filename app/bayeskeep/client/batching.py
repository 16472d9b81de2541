"""Dividing many inputs among requests, and joining the answers."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any

import orjson

from bayeskeep import limits
from bayeskeep.errors import BayeskeepError, Invalid

BATCH_BYTES = limits.BODY_BYTES // 4
_SUMMED = ("learned", "unlearned", "replaced", "unchanged")
_DISTINCT = ("warnings", "new_classes", "unknown_ids", "erased_ids")
_BY_CLASS = {"probabilities": 0.0, "log_probabilities": None}  # with the value for a class that is absent


def encoded(value: Any) -> bytes:
    try:
        return orjson.dumps(value, _plain)
    except orjson.JSONEncodeError as error:
        raise Invalid(f"this cannot be sent as JSON: {error}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, date):  # pandas' own kind, which orjson does not know
        return value.isoformat() if value == value else None
    return {"base64": base64.b64encode(value).decode()} if isinstance(value, bytes) else value.tolist()


def listed(values: Any) -> list[Any]:
    """One value without a list around it is a batch of one."""
    if hasattr(values, "iloc"):  # pandas has several marks for a missing value, and JSON has one
        values = values.astype(object).where(values.notna(), None)
        return list(values.to_dict("records") if values.ndim == 2 else values)
    if hasattr(values, "to_dicts"):  # Polars
        return list(values.to_dicts())
    values = values.tolist() if hasattr(values, "tolist") else values
    single = isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable)
    return [values] if single else list(values)


def listed_inputs(inputs: Any) -> list[Any]:
    """A flat list with a number in it is one row."""
    inputs = listed(inputs)
    return [inputs] if any(isinstance(value, int | float) for value in inputs) else inputs


def batches(columns: Mapping[str, Sequence[Any]], most: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """Lists of equal length in pieces that fit a request, each with the place where it starts."""
    (leader, values), *others = columns.items()
    for name, other in others:
        if len(other) != len(values):
            raise Invalid(f"there are {len(values)} {leader} but {len(other)} {name}: give one for each")
    start = 0
    while True:
        pieces: list[orjson.Fragment] = []
        size = 0
        for value in values[start : start + most]:
            size += len(piece := encoded(value))
            if pieces and size > BATCH_BYTES:
                break
            pieces.append(orjson.Fragment(piece))
        end = start + len(pieces)
        yield start, {leader: pieces, **{name: other[start:end] for name, other in others}}
        if (start := end) == len(values):
            return


def placed(error: BayeskeepError, start: int) -> BayeskeepError:
    """The server counts inputs from the start of its batch, and the caller from the start of all."""
    message = re.sub(r"^inputs\[(\d+)\]", lambda found: f"inputs[{start + int(found[1])}]", str(error))
    return type(error)(message, error.code)


def joined(answers: Sequence[dict[str, Any]]) -> Any:
    """As if they were one. The model may have gained or lost a class between two of them."""
    if len(answers) == 1:
        return answers[0]
    whole: dict[str, Any] = {}
    classes = sorted({label for answer in answers for label in answer.get("classes", ())})
    for answer in answers:
        for name, value in answer.items():
            if name in _BY_CLASS and answer["classes"] != classes:
                rows = (dict(zip(answer["classes"], row, strict=True)) for row in value)
                value = [[row.get(label, _BY_CLASS[name]) for label in classes] for row in rows]
            if name in _SUMMED:
                whole[name] = whole.get(name, 0) + value
            elif isinstance(value, list):
                whole.setdefault(name, []).extend(value)
            else:
                whole[name] = value
    whole.update({name: list(dict.fromkeys(whole[name])) for name in _DISTINCT if name in whole})
    return whole | {"classes": classes} if "classes" in whole else whole
