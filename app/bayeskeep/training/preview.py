"""A first look at a data file, and at one cell."""

from itertools import islice
from typing import Any

from bayeskeep.datasets import ReadOptions, Source, joined_tags, label_warnings
from bayeskeep.datasets.files import File
from bayeskeep.datasets.opening import open_path, source_of
from bayeskeep.datasets.rows import Rows
from bayeskeep.errors import BadExample, Invalid
from bayeskeep.features import cell_reading, cell_values
from bayeskeep.features.inputs import TableReader
from bayeskeep.model.labels import flattened
from bayeskeep.model.model import Model
from bayeskeep.spec import Column
from bayeskeep.training.evaluation import excerpt

ROWS, COLUMNS = 8, 200
_CHECKED = 5000  # rows whose faults are found before any training


def preview(file: File, options: ReadOptions) -> dict[str, Any]:
    """Its first rows and the columns that would be taken; or, with the rows, why none can be."""
    found: dict[str, Any] = dict.fromkeys(("input", "text_column", "label_column", "problem", "code"))
    found |= {"columns": [], "rows": [], "sheets": [], "notes": [], "warnings": []}
    found |= {"uses": {}, "types": {}, "fields": {}, "headings": None}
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
        source = source_of([opened], options)
        found |= {"input": source.input, "notes": source.notes} | _columns(source, columns)
        labels = {each.label for each in islice(source.examples(), _CHECKED) if each.label is not None}
    except Invalid as error:
        if not (found["columns"] or "sheets" in error.fields):
            raise
        sheets = error.fields.get("sheets", found["sheets"])
        return found | {"problem": str(error), "code": error.code, "fields": error.fields, "sheets": sheets}
    return found | {"warnings": [*label_warnings(flattened([*labels])), *joined_tags(labels)]}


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
        "headings": source.headings and source.headings.model_dump(),
    }


def _type(column: Column) -> str:
    return "date" if column.unit == cell_reading.DATE else column.type


def read_cell(model: Model, column: str, cell: Any) -> dict[str, Any]:
    """How a table model reads one cell: the column's `type`, and the cell's `value` or else a `problem`.

    A missing cell has the value None, and a date's is in ISO 8601.
    """
    with model.lock:
        known = dict(model.counts.columns)
    if not isinstance(model.reader, TableReader) or column not in known:
        raise Invalid(f"this model has no column {column!r:.80}")
    declared = model.spec.columns.get(column) or Column.parse(known[column])
    found: dict[str, Any] = {"type": _type(declared), "value": None, "problem": None}
    try:
        value = model.reader.vectorizer.tidied([{column: cell}], known)[0].get(column)
        if cell_values.is_missing(value):
            return found
        if declared.type != "number":
            return found | {"value": cell_values.text_form(value, 0, column)}
        number, written = cell_values.number(value, 0, column), cell_values.readings_of(str(cell).strip())
    except BadExample as error:
        return found | {"problem": error.fault}
    is_date = cell_reading.DATE in (declared.unit, written and written.unit)
    return found | {"value": cell_reading.spelled_date(number) if is_date else number}
