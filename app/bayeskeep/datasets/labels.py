"""What a label's cell holds, rows that have none, and labels that seem to be one thing typed in two ways."""

import ast
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, product
from typing import Any
from warnings import catch_warnings

from bayeskeep import tags
from bayeskeep.datasets import cell_types
from bayeskeep.datasets.names import LABEL_NAMES, quoted
from bayeskeep.datasets.source import Label, Progress, ReadOptions, Share
from bayeskeep.datasets.tables import SAMPLE_ROWS, Row, Table
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.spec import column_key

_MOST_NAMED = 20  # rows in one message
_LONGEST_LIST = 100_000  # characters
_ANSWERS = ("accept", "reject", "ignore")
_PRODIGY_OWN = ("_input_hash", "_task_hash", "_session_id", "_annotator_id", "_view_id", "_timestamp")


def is_unlabelled(cell: Any) -> bool:
    return (
        cell_types.is_blank(cell) or cell == [] or (isinstance(cell, float) and cell_types.is_missing(cell))
    )


def has_tags(table: Table, column: str) -> bool:
    """Whether some row has several labels. A file is read through only if its first rows may have lists."""
    cells = (_listed(row.get(column)) for _, row in table.rows(Share(), None))
    first = list(islice(cells, SAMPLE_ROWS))
    if not (table.lists_labels or any(isinstance(cell, list) for cell in first)):
        return False
    return any(isinstance(cell, list) and len({*map(repr, cell)}) > 1 for cell in chain(first, cells))


def read_tags(table: Table, cell: Any, where: str, separator: str | None) -> Label:
    """An empty list or cell is an example with no tags."""
    cell = _listed(cell, numbers=True)
    if isinstance(cell, str) and separator:
        cell = [part.strip() for part in cell.split(separator) if part.strip()]
    listed = cell if isinstance(cell, list) else [] if is_unlabelled(cell) else [cell]
    named = [_one_label(each, table.typed, where) for each in listed]
    try:
        return tags.pack(named)
    except (Invalid, TooLarge) as error:
        raise Invalid(f"{where}: {error}") from None


def _listed(cell: Any, numbers: bool = False) -> Any:
    """A list as JSON or pandas writes it into a cell. Unless tags are expected, `[1, 2]` names a range."""
    if (
        isinstance(cell, str)
        and cell.startswith("[" if numbers else ("['", '["'))
        and len(cell) < _LONGEST_LIST
    ):
        with (
            suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
            catch_warnings(action="ignore"),
        ):
            return found if isinstance(found := ast.literal_eval(cell), list) else cell
    return cell


def read_label(table: Table, column: str, cell: Any, where: str) -> Label:
    if is_unlabelled(cell):
        raise _unlabelled(table, column)
    listed = cell if isinstance(cell, list) else [cell]
    labels = list(dict.fromkeys(_one_label(each, table.typed, where) for each in listed))
    if len(labels) > 1:
        raise Invalid(
            f"{where} has several labels, {quoted(labels)}, and this model learns one for each example: "
            "to learn tags, train a new model on a file that has lists from its first rows"
        )
    return labels[0]


def _one_label(cell: Any, typed: bool, where: str) -> Label:
    if not typed:
        return cell_types.text_form(cell)
    if isinstance(cell, str) and cell.strip():
        return unicodedata.normalize("NFC", cell)
    if isinstance(cell, int):
        return cell
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    raise Invalid(f"{where} has the label {quoted([cell])}: give one string, integer or boolean")


def _unlabelled(table: Table, column: str) -> Invalid:
    first, *others = (number for number, row in table.rows(Share(), None) if is_unlabelled(row.get(column)))
    too = f", and neither {'do' if others[1:] else 'does'} {_places(table, others)}" if others else ""
    return Invalid(
        f"{table.where(first)} has no label in {quoted([column])}{too}: "
        "fill in what is missing, or give --skip-unlabelled"
    )


def _places(table: Table, numbers: list[int]) -> str:
    more = f" and {len(numbers) - _MOST_NAMED:,} more" * (len(numbers) > _MOST_NAMED)
    return f"{table.unit}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_MOST_NAMED]))}{more}"


@dataclass(frozen=True, kw_only=True)
class _Selection(Table):
    """Some of a table's rows, without the columns in `hidden`."""

    whole: Table
    skipped: frozenset[int]
    hidden: frozenset[str]

    def rows(self, share: Share, progress: Progress) -> Iterator[tuple[int, Row]]:
        for number, row in self.whole.rows(share, progress):
            if number not in self.skipped:
                yield number, {k: v for k, v in row.items() if k not in self.hidden} if self.hidden else row


def _without(table: Table, skipped: list[int], reason: str, hidden: Iterable[str] = ()) -> Table:
    shared = {name: getattr(table, name) for name in Table.__dataclass_fields__}
    selection = _Selection(**shared, whole=table, skipped=frozenset(skipped), hidden=frozenset(hidden))
    if next(selection.rows(Share(), None), None) is None:
        raise Invalid(f"{table.file.name} holds no examples: every row is one {reason}")
    note = f"{table.file.name}: skipped each row {reason}: {_places(table, skipped)}"
    return replace(
        selection,
        columns=[name for name in table.columns if name not in selection.hidden],
        notes=table.notes + [note] * bool(skipped),
    )


def without_unlabelled(table: Table, column: str) -> Table:
    skipped = [number for number, row in table.rows(Share(), None) if is_unlabelled(row.get(column))]
    return _without(table, skipped, "without a label") if skipped else table


def accepted(table: Table, options: ReadOptions) -> Table:
    """In Prodigy's exports a label is only a proposal, which is true if the row's `answer` accepts it."""
    own = {column_key(name): name for name in table.columns}
    answer, given = own.get("answer"), column_key(options.label_column or "")
    proposes = given != "answer" and (given in own or own.keys() & {*LABEL_NAMES, "accept"})
    if not (options.labelled and answer and proposes and "text" in own):
        return table
    answers = [row.get(answer) for _, row in islice(table.rows(Share(), None), SAMPLE_ROWS)]
    answers = [cell_types.text_form(cell).lower() for cell in answers if not cell_types.is_blank(cell)]
    if not answers or not set(answers) <= set(_ANSWERS):
        return table
    rows = table.rows(Share(), None)
    skipped = [number for number, row in rows if cell_types.text_form(row.get(answer)).lower() != "accept"]
    return _without(
        table, skipped, 'whose "answer" is not "accept"', (answer, "options", "config", *_PRODIGY_OWN)
    )


def label_warnings(labels: Iterable[Label]) -> list[str]:
    return [f"the labels {advice}" for advice in near_duplicates(labels)]


def joined_tags(labels: Iterable[Label]) -> list[str]:
    """A warning if a file's classes look like lists of its other classes."""
    known = {label for label in labels if isinstance(label, str) and not tags.is_packed(label)}
    for mark, label in product(";|,", sorted(known)):
        if mark in label and known >= {part.strip() for part in label.split(mark)}:
            return [
                f"the label {quoted([label])} looks like several tags, and is taken as one class: "
                f"to learn tags, choose their --label-separator"
            ]
    return []


def near_duplicates(values: Iterable[Label]) -> list[str]:
    spellings = defaultdict(list)
    for value in dict.fromkeys(values):
        if isinstance(value, str):
            spellings[column_key(value).replace(" ", "").rstrip(".")].append(value)
    return [
        f"{quoted(sorted(group))} differ only in case, spaces or a full stop, and are counted apart: "
        "spell them alike if they mean the same"
        for group in spellings.values()
        if len(group) > 1
    ]
