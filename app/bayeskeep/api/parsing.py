"""JSON bodies into pydantic models, in memory that is in step with their size.

A parser holds the GIL from the first byte to the last, and pydantic keeps a report on every value that
it refuses. So a large body is measured first, and then parsed a piece at a time on a thread.
"""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from bayeskeep import budget, limits
from bayeskeep.api.outline import Outline, outline
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.service.asynchronous import AsyncService
from bayeskeep.spec import faults_in_words

Parsed = TypeVar("Parsed", bound=BaseModel)
Result = TypeVar("Result")

PIECE = 256 * 1024  # bytes that are parsed in a few milliseconds
_LONG = 8 * limits.MiB
_DEEPEST = 8  # levels around a list or object that is larger than a piece; a body needs four
_BOM = b"\xef\xbb\xbf"
_SPACE = re.compile(rb"[ \t\r\n]*+")
_KEY = re.compile(rb'[ \t\r\n]*+("(?:[^"\\]|\\.){0,4096}+")[ \t\r\n]*+:')
_NOT_A_ROW = re.compile(rb'\[[ \t\r\n]*+["\[{]')
_UNCHECKED = ("inputs", "labels")  # the model checks these, and stops at the first fault


async def off_the_loop(async_service: AsyncService, size: int, work: Callable[[], Result]) -> Result:
    """Parse `size` bytes on a thread. The model is not known yet, so the longest bodies queue apart."""
    return await async_service.in_thread(work, lane=("parsing", size > _LONG))


def parse(model: type[Parsed], text: bytes) -> Parsed:
    try:
        if len(text) <= PIECE:
            return model.model_validate_json(text.removeprefix(_BOM) or b"{}")
        return model.model_validate(_Document(text).read())
    except ValidationError as error:
        raise refusal(error) from None


def refusal(error: ValidationError) -> Invalid:
    faults = error.errors(include_url=False, include_input=False)
    return Invalid(faults_in_words(faults), "invalid_json" if faults[0]["type"] == "json_invalid" else None)


def too_many_inputs(count: int) -> TooLarge:
    return TooLarge(f"a request can hold {limits.BATCH:,} inputs, and this has {count:,}")


class _Document:
    def __init__(self, text: bytes) -> None:
        self._text = text

    def read(self) -> Any:
        start = self._after_space(len(_BOM) * self._text.startswith(_BOM))
        if self._text[start : start + 1] != b"{":
            raise Invalid("the body must be a JSON object", "invalid_json")
        return self._value(start, len(self._text), ())

    def _value(self, start: int, end: int, path: tuple[str | None, ...]) -> Any:
        """`path` has the key of each object around it, and None for each list."""
        text, start = self._text, self._after_space(start)
        opening = text[start : start + 1]
        if opening not in (b"[", b"{"):
            return self._piece(b"", start, end, b"")
        shape, closing = outline(text, start, end, PIECE), b"]" if opening == b"[" else b"}"
        last = shape.cuts[-1]
        if last == end or text[last : last + 1] != closing or self._after_space(last + 1) < end:
            raise _not_json(f"the `{opening.decode()}` at byte {start:,} is not closed where it should be")
        self._measure(shape, start, path)
        whole: Any = [] if opening == b"[" else {}
        for before, after in zip(shape.cuts, shape.cuts[1:], strict=False):
            budget.check()
            if self._after_space(before + 1) == after:
                if shape.members > 1:
                    raise _not_json(f"a value is missing at byte {after:,}")
                continue
            if after - before <= PIECE:
                part = self._piece(opening, before + 1, after, closing)
            elif opening == b"[":
                part = [self._value(before + 1, after, (*path, None))]
            elif key := _KEY.match(text, before + 1, after):
                name = self._piece(b"", *key.span(1), b"")
                part = {name: self._value(key.end(), after, (*path, name))}
            else:
                raise _not_json(f"a field's name is missing or too long at byte {before + 1:,}")
            (whole.extend if opening == b"[" else whole.update)(part)
        return whole

    def _measure(self, shape: Outline, start: int, path: tuple[str | None, ...]) -> None:
        if len(path) > _DEEPEST:
            raise Invalid("the JSON is nested too deeply: a row's cells cannot be lists or objects")
        if self._text[start : start + 1] == b"{" and shape.members > (most := _most_fields(path)):
            raise TooLarge(f"an object has {shape.members:,} fields, over the limit of {most:,}")
        if not path:
            if shape.containers > limits.JSON_CONTAINERS:
                raise TooLarge(
                    f"a body can hold {limits.JSON_CONTAINERS:,} lists and objects: send less at a time"
                )
            budget.reserve(shape.memory)
        elif len(path) == 1 and path[0] not in _UNCHECKED:
            if shape.values > limits.BATCH + 2:
                raise TooLarge(f"{path[0]:.60}: this can hold {limits.BATCH:,} values")
        elif len(path) == 1 and shape.members > limits.BATCH:
            one_row = path[0] == "inputs" and not _NOT_A_ROW.match(self._text, start)
            if not one_row or shape.members > limits.WIDTH:
                raise too_many_inputs(shape.members)

    def _piece(self, opening: bytes, start: int, end: int, closing: bytes) -> Any:
        try:
            return from_json(b"".join([opening, memoryview(self._text)[start:end], closing]))
        except ValueError as error:
            raise _not_json(f"{error}, counting from byte {start - len(opening):,}") from None

    def _after_space(self, at: int) -> int:
        found = _SPACE.match(self._text, at)
        assert found
        return found.end()


def _most_fields(path: tuple[str | None, ...]) -> int:
    """A row may bring any number of columns that the model leaves out."""
    return limits.BATCH if path else limits.JSON_FIELDS


def _not_json(fault: str) -> Invalid:
    return Invalid(f"Invalid JSON: {fault}", "invalid_json")
