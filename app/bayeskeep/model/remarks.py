"""Warnings about the parts of a table's rows that scoring leaves out."""

from bayeskeep.arrays.bags import FIELD
from bayeskeep.arrays.strings import Strings
from bayeskeep.bayes.counts import Counts
from bayeskeep.features.inputs import Inputs, Reader, TableReader

_NAMED = 5  # categories in one warning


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
    return found
