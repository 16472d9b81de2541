"""What every part of a spec is made of."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, StrictStr, ValidationError

from bayeskeep.errors import Invalid

Label = StrictStr | StrictInt | StrictBool


class Frozen(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return self.parse({**dict(self), **changes})

    @classmethod
    def parse(cls, value: Any) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise Invalid(faults_in_words(error.errors())) from None


def unless(usual: Any, description: str, **more: Any) -> Any:
    """A field that is written out only where it is not the usual, so that older specs stay as they were."""
    return Field(usual, description=description, exclude_if=lambda value: value == usual, **more)


def faults_in_words(faults: Any) -> str:
    """pydantic's list of faults as a sentence."""
    said: dict[str, str] = {}
    for fault in faults[:6]:
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part:.60}" for part in fault["loc"])
        message = "unknown field" if fault["type"] == "extra_forbidden" else fault["msg"]
        said[path.removeprefix(".")] = message.removeprefix("Value error, ")
    return "; ".join(f"{path}: {message}" if path else message for path, message in said.items())
