"""What a model remembers of the file that it was trained on."""

from typing import Literal

from pydantic import Field

from bayeskeep.spec.base import Frozen, unless


class Headings(Frozen):
    """How a training file was read. Later files are read alike, where they allow it."""

    label: str | None = None
    inputs: tuple[str, ...] = Field(
        (), description="The text's column, or a name for each of a row's numbers."
    )
    id: str | None = unless(None, "The column of ids.")
    texts: tuple[str, ...] = unless((), "The columns of a table that was made of several texts alone.")
    ignored: tuple[str, ...] = unless((), "The columns that the user left out.")
    column_types: dict[str, str] = unless({}, "The types that the user gave.")
    label_separator: str | None = unless(None, "Between the tags in a label's cell.")
    exact_labels: bool = unless(False, "Whether labels are taken as they are written.")
    skip_unlabelled: bool = unless(False, "Whether rows with no label are left out.")
    decimal: Literal[".", ","] | None = unless(None, "The decimal mark, if the file showed it.")
    day_first: bool | None = unless(None, "The order of dates, if the file showed it.")
    sheet: str | None = unless(None, "Of a workbook with several.")
