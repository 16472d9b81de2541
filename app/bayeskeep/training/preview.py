"""A first look at a data file."""

from itertools import islice
from typing import Any

from bayeskeep.datasets import ReadOptions, Source, joined_tags, label_warnings
from bayeskeep.datasets.files import File
from bayeskeep.datasets.labels import likely_separator
from bayeskeep.datasets.opening import open_path, source_of
from bayeskeep.datasets.rows import Rows
from bayeskeep.datasets.tables import Row
from bayeskeep.errors import Invalid
from bayeskeep.features import cell_reading
from bayeskeep.features.column_types import Profile
from bayeskeep.model.labels import flattened
from bayeskeep.spec import Column
from bayeskeep.training.evaluation import excerpt

ROWS, COLUMNS = 8, 200
_CHECKED = 5000  # rows whose faults are found before any training


def preview(file: File, options: ReadOptions) -> dict[str, Any]:
    """Its first rows and the columns that would be taken; or, with the rows, why none can be."""
    found: dict[str, Any] = dict.fromkeys(("input", "text_column", "label_column", "problem", "code"))
    found |= dict.fromkeys(("label_separator", "likely_label_separator"))
    found |= {"columns": [], "rows": [], "sheets": [], "notes": [], "warnings": []}
    found |= {"uses": {}, "types": {}, "possible_types": {}, "fields": {}}
    try:
        opened = open_path(file, options)
        if isinstance(opened, Source):
            examples = islice(opened.examples(), ROWS)
            columns, rows = ["label", "input"], [{"label": e.label, "input": e.input} for e in examples]
        else:
            rows, found["sheets"] = opened.sample, list(opened.sheets)
            columns = opened.names[:COLUMNS]
        cells = [
            ["" if row.get(name) is None else excerpt(row[name]) for name in columns] for row in rows[:ROWS]
        ]
        found |= {"columns": columns, "rows": cells}
        if not isinstance(opened, Source):
            found["possible_types"] = {name: _possible_types(rows, name) for name in columns}
        source = source_of([opened], options)
        found |= {"input": source.input, "notes": source.notes} | _columns(source, columns)
        labels = {each.label for each in islice(source.examples(), _CHECKED) if each.label is not None}
    except Invalid as error:
        if not (found["columns"] or "sheets" in error.fields):
            raise
        sheets = error.fields.get("sheets", found["sheets"])
        return found | {"problem": str(error), "code": error.code, "fields": error.fields, "sheets": sheets}
    return found | {
        "warnings": [*label_warnings(flattened([*labels])), *joined_tags(labels)],
        "likely_label_separator": likely_separator(labels),
    }


def _possible_types(rows: list[Row], column: str) -> list[str]:
    """Words cannot be numbers, but any cell can be a category or a text."""
    profile = Profile.of([row.get(column) for row in rows])
    measures = {"date" if unit == cell_reading.DATE else "number" for unit in profile.units}
    return [*sorted(measures), "category", "text"] if profile.filled else []


def _columns(source: Source, shown: list[str]) -> dict[str, Any]:
    if not isinstance(part := source.pieces[0][0], Rows):
        return {}
    roles, fields = part.roles, [field for field in part.fields if field.column in shown]
    uses: dict[str | None, str] = {field.column: field.verdict.column.type for field in fields}
    uses[roles.whole] = "numbers" if roles.input == "numbers" else "text"
    uses |= {roles.id: "id", roles.label: "label"}
    return {
        "text_column": roles.whole or roles.main,
        "label_column": roles.label,
        "uses": {name: uses[name] for name in shown if name in uses},
        "types": {f.column: {"type": _type(f.verdict.column), "why": f.verdict.why} for f in fields},
        "label_separator": source.headings and source.headings.label_separator,
    }


def _type(column: Column) -> str:
    return "date" if column.unit == cell_reading.DATE else column.type
