"""Ids, and when two examples are the same one."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from bayeskeep import limits
from bayeskeep.errors import Invalid
from bayeskeep.features import mail
from bayeskeep.features.inputs import Inputs, raw_message
from bayeskeep.model.examples import LabelledBatch
from bayeskeep.spec import Spec, column_key

_OURS = re.compile(r"bk_([0-7][0-9a-f]{7})[0-9a-f]{12}")
_TELLING = 20  # characters, from which a cell is one person's own words and not a category


def check_ids(ids: Sequence[str]) -> None:
    for id in ids:
        if not 0 < len(id) <= limits.NAME_CHARACTERS:
            raise Invalid(f"id {id!r:.60} must be 1 to {limits.NAME_CHARACTERS} characters long")


def generated_id(serial: int, salt: str) -> str:
    """For an example that came without one. The salt, of 12 hex digits, keeps stores and histories apart."""
    return f"bk_{serial:08x}{salt}"


def serial_in(id: str) -> int | None:
    """The serial at which one of our ids was made. None for a caller's id."""
    found = _OURS.fullmatch(id)
    return int(found[1], 16) if found else None


def own_ids(spec: Spec, inputs: Inputs) -> list[str] | None:
    """A message has an id of its own, from the content that delivery and filters do not change."""
    if spec.input != "mail":
        return None
    return [mail.identity(raw_message(message, index)) for index, message in enumerate(inputs)]


def input_bytes(input: Any) -> bytes:
    if isinstance(input, str):
        return input.encode("utf-8", "surrogatepass")
    return input if isinstance(input, bytes) else json.dumps(input, separators=(",", ":")).encode()


def short_hash(data: bytes) -> int:
    return shortened(hashlib.sha256(data).digest())


def shortened(digest: bytes) -> int:
    """62 bits, which any database takes as an integer."""
    return int.from_bytes(digest[:8]) >> 2


def erased_hash(name: str | int) -> bytes:
    """All that stays of an erased id, or of an erased content. No id starts with 0xFF, which is not UTF-8."""
    return hashlib.sha256(name.encode() if isinstance(name, str) else b"\xff%d" % name).digest()


def erasure_marks(input: Any, main_column: str | None = None) -> set[bytes]:
    """Hashes by which an erased input is known again, however a later file spaces or types it.

    The text of a row's `main_column` has one of its own, since a later model may read just that.
    """
    if isinstance(input, bytes):
        return {erased_hash(mail.identity(input))}
    marks = {erased_hash(short_hash(input_bytes(_canonical(input))))}
    if isinstance(input, dict) and main_column:
        text = _canonical(input).get(column_key(main_column))
        if isinstance(text, str) and len(text) >= _TELLING:
            marks |= erasure_marks(text)
    return marks


def marks_to_check(spec: Spec, input: Any) -> set[bytes]:
    """If any of these was erased, so was the input."""
    marks = erasure_marks(input) | {erased_hash(input_hashes(spec, [input])[0])}
    for cell in input.values() if isinstance(input, dict) else ():
        if isinstance(cell, str) and len(cell) >= _TELLING:
            marks |= erasure_marks(cell)
    return marks


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        cells = {column_key(name): _canonical(cell) for name, cell in value.items()}
        return {name: cell for name, cell in sorted(cells.items()) if cell not in (None, "")}
    if isinstance(value, list):
        return [*map(_canonical, value)]
    if isinstance(value, str):
        return column_key(value)
    return f"{value:.15g}" if type(value) is float else None if value is None else str(value).lower()


def mark_of(content: int) -> int:
    """Enough to find an example among the recent ones, and too little to tell what it was."""
    return content & 0xFFFF


def input_hashes(spec: Spec, inputs: Sequence[Any]) -> list[int]:
    """The content of examples. It outlasts a change of vectorizer."""
    if spec.input == "table":
        inputs = [dict(sorted(row.items())) if isinstance(row, dict) else row for row in inputs]
    return [short_hash(input_bytes(input)) for input in own_ids(spec, inputs) or inputs]


def feature_hashes(spec: Spec, inputs: Inputs, parts: Sequence[LabelledBatch]) -> dict[int, int]:
    """Hashes of what examples add, by their place in the lesson.

    In formats 1 and 2, this was the content of an example that is not kept.
    """
    found: dict[int, int] = {}
    for part in parts:
        bags, numbers, present = part.batch[:3]
        features, bounds = bags.features.packed(), bags.bounds.tolist()
        for i, place in enumerate(part.places):
            digest = hashlib.sha256(part.weights[i].tobytes())
            if identities := own_ids(spec, [inputs[place]] if spec.input == "mail" else []):
                digest.update(identities[0].encode())
            else:
                own = slice(bounds[i], bounds[i + 1])
                starts, ends = features.starts[own], features.ends[own]
                text = features.data[starts[0] : ends[-1]] if len(starts) else features.data[:0]
                cells = [
                    (name, float(column[i])) for name, column in numbers.items() if column[i] == column[i]
                ]
                columns = [column for column, flags in present.items() if flags[i]]
                for piece in (ends - starts, text, bags.values[own]):
                    digest.update(piece.data)
                digest.update(ascii((cells, columns)).encode())
            found[place] = shortened(digest.digest())
    return found
