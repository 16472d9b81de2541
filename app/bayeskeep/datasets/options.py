"""What a user can say about their files. Flags and HTTP's parameters are both made from this."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bayeskeep.traits import Input

COLUMN_TYPES = ("number", "date", "category", "text")


def _option(help: str, metavar: str | None = None, default: Any = None) -> Any:
    return field(default=default, metadata={"help": help, "metavar": metavar})


@dataclass(frozen=True)
class FileOptions:
    """Whatever is left out is as the model remembers it, or is worked out."""

    input: Input | None = _option("What the model reads.")  # noqa: RUF009
    text_column: Sequence[str] = _option("The text. Repeat it for a table of texts.", "COLUMN", ())
    label_column: str | None = _option("The label, or the tags.", "COLUMN")
    id_column: str | None = _option("Gives each row the id by which it can be unlearned.", "COLUMN")
    column_type: Sequence[str] = _option(f"One of {', '.join(COLUMN_TYPES)}. Repeatable.", "COLUMN=TYPE", ())
    category_columns: Sequence[str] = _option("Gives each of these the type category.", "A,B", ())
    ignore_columns: Sequence[str] = _option("Columns to leave out.", "A,B", ())
    encoding: str | None = _option("Such as utf-8, cp1252 or gb18030.")
    separator: str | None = _option("Between fields: one character, or tab, space or none.", "CHARACTER")
    quote: Literal["double", "single", "none"] | None = _option("What encloses a field.")
    decimal: Literal[".", ","] | None = _option("The decimal mark.")
    day_first: bool | None = _option("Whether 03/04/2026 is the 3rd of April.")
    header: bool | None = _option("Whether the first row names the columns.")
    sheet: str | None = _option("Of a workbook.")
    label_separator: str | None = _option("Between the tags in a label's cell.", "CHARACTER")
    exact_labels: bool | None = _option("Take labels as written: N/A is a class, and Bug is not bug.")
    skip_unlabelled: bool | None = _option("Leave out rows whose label is empty.")
