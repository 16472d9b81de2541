"""Lists, arrays and the data frames of pandas and Polars, as a request's inputs or as a file to send."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any

import orjson

from bayeskeep.errors import Invalid

_ROWS = 10_000  # of a frame, turned into Python's values at a time


def is_frame(values: Any) -> bool:
    return hasattr(values, "columns") and (hasattr(values, "iloc") or hasattr(values, "to_dicts"))


def listed(values: Any) -> list[Any]:
    """One value without a list around it is a batch of one. A frame's rows are dicts."""
    if hasattr(values, "iloc"):  # pandas has several marks for a missing value, and JSON has one
        values = values.astype(object).where(values.notna(), None)
        return list(values.rename(columns=str).to_dict("records") if values.ndim == 2 else values)
    if hasattr(values, "to_dicts"):  # Polars
        return list(values.to_dicts())
    values = values.tolist() if hasattr(values, "tolist") else values
    single = isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable)
    return [values] if single else list(values)


def listed_inputs(inputs: Any, model: Mapping[str, Any] | None = None) -> list[Any]:
    """A flat list with a number in it is one row. A frame is fitted to `model`, a model's description."""
    rows = listed(inputs)
    if not is_frame(inputs):
        return [rows] if any(isinstance(value, int | float) for value in rows) else rows
    if not rows or model is None or model["input"] == "table":
        return rows
    own = {name.strip().lower(): name for name in rows[0]}
    trained = [name.lower() for name in (model.get("headings") or {}).get("inputs", ())]
    names = [own[name] for name in trained] if trained and own.keys() >= {*trained} else [*rows[0]]
    if model["input"] == "numbers":
        return [[row[name] for name in names] for row in rows]
    if len(names) > 1 and "text" not in own:
        raise Invalid(f"this model reads one text for each input: pass one of the columns {names!r:.300}")
    name = names[0] if len(names) == 1 else own["text"]
    return ["" if row[name] is None else row[name] for row in rows]


@contextmanager
def as_file(data: Any) -> Iterator[tuple[Path, str]]:
    """A path to send, and the name that messages call it by. A frame is a temporary file of JSON Lines."""
    if isinstance(data, str | PathLike):
        yield Path(data), Path(data).name
        return
    if not is_frame(data):
        raise Invalid(f"give a file's path, or a data frame of pandas or Polars, not a {type(data).__name__}")
    with tempfile.NamedTemporaryFile(prefix="bayeskeep-") as file:
        for start in range(0, len(data), _ROWS):
            rows = listed(getattr(data, "iloc", data)[start : start + _ROWS])
            try:
                file.writelines(orjson.dumps(row, _json_value) + b"\n" for row in rows)
            except orjson.JSONEncodeError as error:
                raise Invalid(f"the frame cannot be sent as JSON: {error}") from None
        file.flush()
        yield Path(file.name), "frame.jsonl"


def _json_value(value: Any) -> Any:
    if isinstance(value, date):  # pandas' own kind, which orjson does not know
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, Decimal):
        return float(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
