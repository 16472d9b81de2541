"""The exports of labelling tools, in which a row is an example only if someone has answered it."""

from dataclasses import replace
from functools import partial

from bayeskeep.datasets.names import LABEL_NAMES
from bayeskeep.datasets.source import ReadOptions, Share
from bayeskeep.datasets.tables import Row, Table, find_column
from bayeskeep.features.cell_values import flattened, typed

# The columns in which Label Studio and Prodigy note who answered and when, by one that shows the tool.
_BOOKKEEPING = {
    "annotation_id": {"annotation_id", "annotator", "lead_time", "created_at", "updated_at", "agreement"},
    "_task_hash": {"_input_hash", "_task_hash", "_session_id", "_annotator_id", "_view_id", "_timestamp"},
}
_ANSWERS = {"accept", "reject", "ignore"}


def annotated(table: Table, options: ReadOptions) -> Table:
    """The table without a tool's own columns, and with only the rows that were answered."""
    table = replace(table, aside=table.aside.union(*(_BOOKKEEPING.get(name, ()) for name in table.columns)))
    if {"data", "annotations"} <= {*table.columns}:
        table = replace(table, view=partial(_label_studio, options.labelled))
        answers = [name for name in table.names if name.startswith("annotations.")]
        return replace(table, label=answers[0] if len(answers) == 1 else None, aside=frozenset(answers))
    answer, text = (find_column(table.columns, name) for name in ("answer", "text"))
    names = filter(None, (options.label_column, *LABEL_NAMES, "accept"))
    label = next(filter(None, (find_column(table.columns, name) for name in names)), None)
    if not (options.labelled and answer and text and label and label != answer):
        return table
    if not set() < {typed(row.get(answer)).lower() for row in table.sample} - {""} <= _ANSWERS:
        return table
    rows = (row for batch in table.batches(Share(), None) for _, row in batch if row)
    only, *others = {typed(row.get(label)) for row in rows} - {""} or {""}
    classes = options.memory.classes
    opposite = None if others or (classes and f"not {only}" not in classes) else f"not {only}"
    hidden = {answer, "options", "config", *_BOOKKEEPING["_task_hash"]}
    return replace(table, label=label, view=partial(_prodigy, answer, label, opposite, hidden))


def _label_studio(labelled: bool, task: Row) -> Row | None:
    """A task's data, with the choices of its last annotation. Drafts and predictions are not answers."""
    try:
        done = [each for each in task.get("annotations") or () if not each.get("was_cancelled")]
        answers = {
            f"annotations.{each['from_name']}": each["value"].get(each["type"])
            for each in (done[-1]["result"] if done else ())
            if each.get("type") in ("choices", "rating")
        }
        row = flattened({"id": task.get("id"), **task["data"]}) | answers
        return row if answers or not labelled else None
    except (AttributeError, LookupError, TypeError):  # it only has the same two keys
        return flattened(task)


def _prodigy(answer: str, label: str, opposite: str | None, hidden: set[str], row: Row) -> Row | None:
    """A label is only proposed. If it is the file's only one, rejecting it makes the other class."""
    said = typed(row.get(answer)).lower()
    if said != "accept" and not (said == "reject" and opposite):
        return None
    row = flattened({name: cell for name, cell in row.items() if name not in hidden})
    return row if said == "accept" else row | {label: opposite}
