"""A first look at a data file."""

from itertools import islice
from typing import Any

from bayeskeep.datasets import ReadOptions, Source, open_source
from bayeskeep.datasets.files import File
from bayeskeep.datasets.opening import open_path
from bayeskeep.datasets.rows import Rows
from bayeskeep.datasets.tables import first_rows
from bayeskeep.errors import Invalid
from bayeskeep.training.evaluation import excerpt

ROWS, COLUMNS = 8, 200


def preview(file: File, options: ReadOptions) -> dict[str, Any]:
    """Its first rows and the columns that would be taken; or, with the rows, why none can be."""
    opened = open_path(file, options)
    if isinstance(opened, Source):
        columns = ["label", "input"]
        rows = [
            {"label": example.label, "input": excerpt(example.input)}
            for example in islice(opened.examples(), ROWS)
        ]
    else:
        columns, rows = opened.columns[:COLUMNS], first_rows(opened, ROWS)
    cells = [["" if row.get(column) is None else excerpt(row[column]) for column in columns] for row in rows]
    found = {"columns": columns, "rows": cells, "input": None, "text_column": None, "label_column": None}
    try:
        source = open_source([file], options)
    except Invalid as error:
        return found | {"notes": [], "problem": str(error)}
    if isinstance(part := source.pieces[0][0], Rows):
        found |= {"text_column": part.roles.whole or part.roles.main, "label_column": part.roles.label}
    return found | {"input": source.input, "notes": source.notes, "problem": None}
