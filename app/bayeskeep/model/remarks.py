"""Warnings about the parts of a table's rows that scoring leaves out, or may have misread."""

from itertools import compress

from bayeskeep.arrays.bags import FIELD
from bayeskeep.arrays.strings import Strings
from bayeskeep.bayes.counts import Counts
from bayeskeep.features.cell_reading import LONGEST, plain_number
from bayeskeep.features.cell_values import doubtful_amount, is_phrases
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
    if counts.spec.cells == "natural/1":
        cells_read = ((name, row[name]) for row in rows for name in row if known.get(name) == "number")
        for name, cell in cells_read:
            if (value := doubtful_amount(cell)) is not None:
                found.append(f"{cell!r} in column {name!r} was read as {value:g}, with a decimal point.")
                break
    return found


def _seems_no_category(cell: object) -> bool:
    return is_phrases([cell]) or plain_number(str(cell)[:LONGEST], ".") is not None
