"""A first look at a data file."""

from itertools import islice
from typing import Any

from bayeskeep.datasets import ReadOptions, Source, joined_tags, label_warnings, open_source
from bayeskeep.datasets.files import File
from bayeskeep.datasets.opening import open_path, sheet_names
from bayeskeep.datasets.rows import Rows
from bayeskeep.datasets.tables import first_rows
from bayeskeep.errors import Invalid
from bayeskeep.model.labels import flattened
from bayeskeep.training.evaluation import excerpt

ROWS, COLUMNS = 8, 200
_CHECKED = 5000  # rows whose faults are found before any training


def preview(file: File, options: ReadOptions) -> dict[str, Any]:
    """Its first rows and the columns that would be taken; or, with the rows, why none can be."""
    sheets = sheet_names(file)
    found: dict[str, Any] = {
        "input": None,
        "text_column": None,
        "label_column": None,
        "uses": {},
        "sheets": sheets,
        "warnings": [],
    }
    try:
        opened = open_path(file, options)
    except Invalid as error:
        if len(sheets) < 2:
            raise
        return found | {"columns": [], "rows": [], "notes": [], "problem": str(error)}
    if isinstance(opened, Source):
        columns = ["label", "input"]
        rows = [
            {"label": example.label, "input": excerpt(example.input)}
            for example in islice(opened.examples(), ROWS)
        ]
    else:
        columns, rows = opened.columns[:COLUMNS], first_rows(opened, ROWS)
    cells = [["" if row.get(column) is None else excerpt(row[column]) for column in columns] for row in rows]
    found |= {"columns": columns, "rows": cells}
    try:
        source = open_source([file], options)
    except Invalid as error:
        return found | {"notes": [], "problem": str(error)}
    if isinstance(part := source.pieces[0][0], Rows):
        found |= {"text_column": part.roles.whole or part.roles.main, "label_column": part.roles.label}
        found["uses"] = _uses(part)
    found |= {"input": source.input, "notes": source.notes, "problem": None}
    try:
        labels = {each.label for each in islice(source.examples(), _CHECKED) if each.label is not None}
    except Invalid as error:
        return found | {"problem": str(error)}
    return found | {"warnings": [*label_warnings(flattened([*labels])), *joined_tags(labels)]}


def _uses(part: Rows) -> dict[str, str]:
    roles = part.roles
    uses = {feature.column: "number" if feature.numeric else "category" for feature in part.features}
    uses |= dict.fromkeys(roles.texts, "text") | {
        roles.whole: "numbers" if roles.input == "numbers" else "text",
        roles.id: "id",
        roles.label: "label",
    }
    return {column: uses[column] for column in part.table.columns[:COLUMNS] if column in uses}
