"""What a model remembers of the file that it was trained on."""

from pydantic import Field

from bayeskeep.spec.base import Frozen


class Headings(Frozen):
    """What a training file called its columns."""

    label: str | None = None
    inputs: tuple[str, ...] = Field(
        (), description="The text's column, or a name for each of a row's numbers."
    )
