"""Dividing many inputs among requests, and joining the answers."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any

import orjson

from bayeskeep import errors, limits
from bayeskeep.errors import BayeskeepError, Invalid

BATCH_BYTES = limits.BODY_BYTES // 4
_SUMMED = ("learned", "unlearned", "replaced", "unchanged", "erased")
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
    if not start or "index" not in error.fields:
        return error
    return errors.BadExample(start + error.fields["index"], error.fields["fault"])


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
