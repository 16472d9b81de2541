"""What request bodies have in common."""

import base64
from typing import Annotated, Any, Self

from fastapi import Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, StrictStr, WithJsonSchema

from bayeskeep import limits
from bayeskeep.api.context import context
from bayeskeep.api.parsing import too_many_inputs
from bayeskeep.errors import BadExample, Invalid
from bayeskeep.spec import Input, Spec

EXAMPLE_MODEL = "docs-example"  # the only one that the examples on /docs change


def _one_or_many(*schemas: dict[str, Any]) -> WithJsonSchema:
    many = {"type": "array", "items": {"anyOf": list(schemas)}, "maxItems": limits.BATCH}
    return WithJsonSchema({"anyOf": [many, *schemas]})


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _ids(value: Any) -> Any:
    return [str(id) if type(id) is int else id for id in listed(value)]


_NO_SPACE = {point: None for point in range(0x3001) if chr(point).isspace()}
_LABEL = {"type": ["string", "integer", "boolean"]}
_CELL = {"type": ["number", "string", "boolean", "null"]}
_ROWS = {"type": "array", "items": _CELL}, {"type": "object", "additionalProperties": _CELL}

# The model decides what inputs and labels may be, so it checks them.
Inputs = Annotated[
    Any,
    _one_or_many({"type": "string"}, *_ROWS),
    Field(
        description='Strings for text; the same or `{"base64": …}` for mail; '
        "lists of numbers; objects for a table."
    ),
]
Labels = Annotated[
    list[Any], BeforeValidator(listed), _one_or_many(_LABEL, {"type": "array", "items": _LABEL})
]
Weights = Annotated[
    list[float],
    Field(fail_fast=True),
    BeforeValidator(listed),
    _one_or_many({"type": "number", "minimum": 0}),
]
Ids = Annotated[
    list[StrictStr],
    Field(max_length=limits.BATCH, fail_fast=True),
    BeforeValidator(_ids),
    _one_or_many({"type": ["string", "integer"]}),
]
ModelName = Annotated[
    str | None,
    Field(description="By default the one that the key reaches; or `spam`, or BAYESKEEP_DEFAULT_MODEL."),
]
TargetAccuracy = Annotated[
    float | None,
    Field(
        ge=limits.LOWEST_TARGET,
        le=limits.HIGHEST_TARGET,
        description="The share of the sure answers that must be right. By default, the model's policy.",
    ),
]
Tenant = Annotated[
    str | None,
    Field(
        min_length=1,
        max_length=limits.NAME_CHARACTERS,
        description="A mailbox or a customer, which is answered from the shared examples and its own.",
    ),
]
VersionName = Annotated[StrictInt | StrictStr, Field(description="A version's number, or an alias.")]
KeepLessons = Annotated[
    bool | None,
    Field(description="Whether what was taught is kept. By default it is, unless a user froze the version."),
]
Cursor = Annotated[str | None, Field(description="The `next` of the page before.")]
Revision = Annotated[int, Field(ge=0, lt=2**63)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def from_message(cls, raw: bytes, request: Request) -> Self:
        """The body is one mail message, and the query holds the other fields."""
        if "inputs" not in cls.model_fields:
            raise Invalid("this route takes JSON, not a message")
        names = {"label": "labels", "id": "ids", "weight": "weights", "time": "times"}
        fields = {names.get(name, name): value for name, value in request.query_params.items()}
        return cls.model_validate({"model": context(request).config.mail_model, **fields, "inputs": [raw]})


def as_batch(inputs: Any, input: Input) -> list[Any]:
    """One input without the list around it is a batch of one."""
    if not isinstance(inputs, list) or (input == "numbers" and inputs and not isinstance(inputs[0], list)):
        inputs = [inputs]
    if len(inputs) > limits.BATCH:
        raise too_many_inputs(len(inputs))
    if input == "mail":
        return [_decoded(message, index) for index, message in enumerate(inputs)]
    return inputs  # type: ignore[no-any-return]


def for_inputs(labels: list[Any], inputs: int, spec: Spec) -> list[Any]:
    """One input's tags need no second list around them."""
    bare = spec.traits.multilabel and inputs == 1 and not any(isinstance(label, list) for label in labels)
    return [labels] if bare else labels


def _decoded(message: Any, index: int) -> Any:
    if not (
        isinstance(message, dict) and message.keys() == {"base64"} and isinstance(message["base64"], str)
    ):
        return message
    try:
        return base64.b64decode(message["base64"].translate(_NO_SPACE), validate=True)
    except ValueError:
        raise BadExample(index, "this is not valid base64") from None


def examples(*bodies: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(bodies)})
