"""Warnings about the parts of a table's rows that scoring leaves out, or may have misread."""

import unicodedata
from itertools import compress

from bayeskeep.arrays.bags import FIELD
from bayeskeep.arrays.strings import Strings
from bayeskeep.bayes.counts import Counts
from bayeskeep.features.cell_values import readings_of
from bayeskeep.features.column_types import Profile
from bayeskeep.features.inputs import Inputs, Reader, TableReader

_NAMED = 5  # categories in one warning
_RETYPE = "If a column holds numbers or text, and not categories, rebuild with its type in `columns`."


def remarks(reader: Reader, counts: Counts, inputs: Inputs) -> list[str]:
    """Call it under the model's lock."""
    known = counts.columns
    if counts.spec.input != "table" or not known or not isinstance(reader, TableReader):
        return []
    rows, found = reader.vectorizer.rows(inputs, known), []
    if unknown := sorted(set().union(*rows) - known.keys()):
        found.append(f"The model has no column {repr(unknown)[1:-1]:.200}, so that was left out.")
    if (unread := counts.spec.unread_columns) and any(row and row.keys() <= unread for row in rows):
        found.append(
            f"A row has only columns that the model does not read, as they did not help in training: "
            f"{repr(sorted(unread))[1:-1]:.200}."
        )
    if counts.spec.by_column and any(counts.examples):
        cells = reader.vectorizer.categories_in(rows, known)
        totals = counts.cells.row_totals(counts.cells.vocabulary.find(Strings.of([*cells])))
        unseen = [
            f"{cell!r:.60} in column {feature.partition(FIELD)[0]!r}"
            for (feature, cell), total in zip(cells.items(), totals.tolist(), strict=True)
            if not total
        ]
        if unseen:
            more = f" and {len(unseen) - _NAMED:,} more" * (len(unseen) > _NAMED)
            found.append(
                f"The model has never seen {', '.join(unseen[:_NAMED])}{more}, so that was left out."
            )
            if counts.spec.calibrated and any(map(_seems_no_category, compress(cells.values(), totals == 0))):
                found.append(_RETYPE)
    if counts.spec.natural_version:
        marked = {name for name, column in counts.spec.columns.items() if column.decimal}
        names = [name for name, type_ in known.items() if type_ == "number" and name not in marked]
        for name, cell in ((name, row[name]) for row in rows for name in names if name in row):
            if (value := _doubtful_money(cell)) is not None:
                found.append(f"{cell!r} in column {name!r} was read as {value:g}, with a decimal point.")
                break
    return found


def _doubtful_money(cell: object) -> float | None:
    """What `1.200 €` is read as, where its writer may have meant a thousand times as much."""
    found = readings_of(cell) if isinstance(cell, str) else None
    is_money = found and found.unit and unicodedata.category(found.unit[-1]) == "Sc"
    return found.usual if found and is_money and found.is_ambiguous and "." in found.text else None


def _seems_no_category(cell: object) -> bool:
    profile = Profile.of([cell])
    return profile.is_text or profile.units == {""}
