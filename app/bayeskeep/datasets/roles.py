"""Which column is the label, and which are the input."""

from dataclasses import dataclass
from typing import Any

from bayeskeep.datasets import cell_types
from bayeskeep.datasets.names import LABEL_NAMES, MAIL_COLUMN, TEXT_NAMES, quoted
from bayeskeep.datasets.source import InputType, ReadOptions
from bayeskeep.datasets.tables import Table, first_rows, no_examples
from bayeskeep.errors import Invalid
from bayeskeep.spec import column_key


@dataclass(frozen=True)
class Roles:
    """Columns by the names that one file gives them."""

    input: InputType
    label: str | None
    id: str | None
    whole: str | None  # the one column that holds the whole input: a text, or a list of numbers
    left_out: frozenset[str]  # otherwise the input is every column but these
    beside: tuple[str, ...] = ()  # columns with values that a text model has no use for
    texts: tuple[str, ...] = ()  # a table's columns that are to be read as words
    main: str | None = None  # the one that would be the whole input, if the others were left out

    def note(self) -> str:
        taken = {
            "text" if self.main else self.input: self.whole or self.main,
            "label": self.label,
            "id": self.id,
        }
        said = [f"{role}: column {quoted([name])}" for role, name in taken.items() if name]
        if not self.whole and (unused := self.left_out - {self.label, self.id}):
            said.append(f"left out: {quoted(sorted(unused))}")
        if self.beside:
            said.append(f"left out: {quoted(self.beside)}, which a table model would use (--input table)")
        return "; ".join(said)


def find_roles(table: Table, options: ReadOptions) -> Roles:
    rows = first_rows(table)
    if not rows:
        raise no_examples(table.file.name)
    texts = tuple(dict.fromkeys(_given(table, name, "--text-column") or "" for name in options.text_columns))
    text = texts[0] if texts else None
    id_column = _given(table, options.id_column, "--id-column")
    label = _given(table, options.label_column, "--label-column", required=options.labelled)
    ignored = {_given(table, name, "--ignore-columns", options.labelled) for name in options.ignore_columns}
    known = {column_key(name) for name in options.known_columns or ()}
    left_out = {
        name
        for name in table.columns
        if name in (id_column, label, *ignored)
        or ((name in table.unnamed or column_key(name) == "id") and column_key(name) not in known)
    }
    free = {name: [row.get(name) for row in rows] for name in table.columns if name not in left_out}
    if label is None:
        candidates = {
            name: free[name] for name in free if name not in texts and column_key(name) not in known
        }
        label = _label(table, candidates, options, alone=bool(text or known))
    if label is not None:
        free.pop(label, None)
        left_out.add(label)
    if not free and text is None:
        raise _undecided(table, "has no column left for the input", "--text-column, or check --separator")
    kept_label = label if options.labelled else None
    if len(texts) > 1:
        if options.input not in (None, "table"):
            raise Invalid(f"several --text-column make a table, so they do not go with {options.input} input")
        return Roles("table", kept_label, id_column, None, frozenset(table.columns) - {*texts}, texts=texts)
    input_type, whole = (options.input or "text", text) if text else _input(table, free, options)
    if text and input_type == "table":
        raise Invalid("--text-column does not go with --input table: leave one of them out")
    if whole and options.labelled and all(cell_types.is_blank(row.get(whole)) for row in rows):
        raise _undecided(table, f"has nothing in the column {quoted([whole])}", "--text-column")
    guessed = input_type == "text" and not (text or options.input)
    beside = tuple(
        name for name in free if guessed and name != whole and not all(map(cell_types.is_blank, free[name]))
    )
    if options.plain or not options.labelled or not whole or not beside:
        return Roles(input_type, kept_label, id_column, whole, frozenset(left_out), beside)
    labels = [row.get(label or "") for row in rows]
    useless = {name for name in free if name != whole and not _could_help(free[name], labels)}
    if useless.issuperset(beside):
        return Roles(input_type, kept_label, id_column, whole, frozenset(left_out), beside)
    return Roles("table", kept_label, id_column, None, frozenset(left_out | useless), (), (whole,), whole)


def _could_help(column: list[Any], labels: list[Any]) -> bool:
    """Whether a column beside a text holds single values, and is not the label under other names."""
    if any(isinstance(cell, list | dict | bytes) for cell in column):
        return False
    cells, classes = [*map(str, column)], [*map(str, labels)]
    pairs = len({*zip(cells, classes, strict=True)})
    if len({*classes}) == 1:  # a file that is sorted by class starts like this
        return pairs > 1
    return len({*cells}) > 1 and not pairs == len({*cells}) == len({*classes})


def _given(table: Table, name: str | None, flag: str, required: bool = True) -> str | None:
    if name is None:
        return None
    for column in table.columns:
        if column_key(column) == column_key(name):
            return column
    if name.isdecimal() and 1 <= int(name) <= len(table.columns):
        return table.columns[int(name) - 1]
    if required:
        raise _undecided(table, f"has no column {quoted([name])}", flag)
    return None


def _label(table: Table, free: dict[str, list[Any]], options: ReadOptions, alone: bool) -> str | None:
    """`alone` says that the input's columns are known, and not among `free`."""
    if named := _named(list(free), LABEL_NAMES):
        return named
    if "accept" in free and all(isinstance(cell, list) for cell in free["accept"]):  # Prodigy's choices
        return "accept"
    if not options.labelled:
        return None
    used = [name for name, column in free.items() if not all(map(cell_types.is_blank, column))]
    if alone and len(used) == 1:
        return used[0]
    if len(used) == 2:
        for label, other in (used, used[::-1]):
            is_input = (
                column_key(other) in TEXT_NAMES or cell_types.is_prose(free[other]) or _lists(free[other])
            )
            if is_input and not cell_types.is_prose(free[label]):
                return label
    # Measurements with one column of names at either end, as in the iris file.
    worded = [
        name
        for name in used
        if not all(cell_types.is_number(c) or cell_types.is_missing(c) for c in free[name])
    ]
    y = _named(used, ("y",))
    if (
        y
        and (y == used[-1] or worded != [used[-1]])
        and _holds_classes(free[y], beside_x=_named(used, ("x",)))
    ):
        return y
    if len(used) > 2 and worded in ([used[0]], [used[-1]]) and not cell_types.is_varied(free[worded[0]]):
        return worded[0]
    raise _undecided(table, "has no obvious label column", "--label-column")


def _holds_classes(y: list[Any], beside_x: str | None) -> bool:
    """Whether a column called `y` is a label, and not a measurement or a coordinate."""
    values = {cell_types.text_form(cell) for cell in y} - {""}
    if not all(map(cell_types.is_number, values)):
        return not cell_types.is_prose(y) and len(values) <= max(2, len(y) // 2)
    whole = all(value.lstrip("+-").removesuffix(".0").isdecimal() for value in values)
    return whole and len(values) <= (2 if beside_x else max(2, min(len(y) // 2, 100)))


def _input(table: Table, free: dict[str, list[Any]], options: ReadOptions) -> tuple[InputType, str | None]:
    wanted = options.input or ("table" if options.known_columns else None)
    earlier = {column_key(name) for name in options.earlier_columns}
    if wanted == "table" or (not wanted and not earlier.isdisjoint(map(column_key, free))):
        return "table", None
    if MAIL_COLUMN in free and wanted in (None, "mail"):
        return "mail", MAIL_COLUMN
    lists = [name for name, column in free.items() if _lists(column)]
    named = _named([name for name in free if name not in lists], TEXT_NAMES)
    if named and not wanted and len(free) > 1 and all(map(cell_types.is_number, free[named])):
        named = None  # it counts the word "text"
    if wanted == "numbers" or (wanted is None and len(lists) == 1 and not named):
        return "numbers", lists[0] if len(lists) == 1 else None
    prose = [name for name, column in free.items() if cell_types.is_prose(column)]
    if named and (column_key(named) == "text" or named in prose or len(free) == 1 or (wanted and not prose)):
        return wanted or "text", named
    if len(free) == 1 and not (wanted or options.plain) and cell_types.is_amounts(*free.values()):
        return "table", None
    if len(free) == 1 and (wanted or cell_types.is_varied(*free.values())):
        return wanted or "text", next(iter(free))
    # A column of notes beside measurements or categories is one more column of a table.
    repeating = sum(
        1 < len(set(map(str, free[name]))) < len(free[name]) for name in free if name not in prose
    )
    if len(prose) == 1 and not wanted and repeating >= 2:
        return "table", None
    # A few words among many other columns, such as a name or an address, do not make a file text.
    if len(prose) == 1 and (wanted or len(free) <= 3 or cell_types.mean_words(free[prose[0]]) >= 7):
        return wanted or "text", prose[0]
    several = any(cell_types.mean_words(free[name]) >= 7 for name in prose) or len(prose) == len(free)
    if wanted or (several and options.plain):
        raise _undecided(table, "has no single obvious text column", "--text-column, or use --input table")
    return "table", None


def _named(columns: list[str], names: tuple[str, ...]) -> str | None:
    best = [column for column in columns if column_key(column) == names[0]]
    matches = best or [column for column in columns if column_key(column) in names]
    return matches[0] if len(matches) == 1 else None


def _lists(column: list[Any]) -> bool:
    first = next((cell for cell in column if cell is not None), None)
    return isinstance(first, list) and not any(isinstance(item, str | list | dict) for item in first)


def _undecided(table: Table, fault: str, flag: str) -> Invalid:
    return Invalid(f"{table.file.name} {fault}; its columns are {quoted(table.columns)}: choose with {flag}")
