"""Which column is the label, and which are the input. It is told from a table's first rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bayeskeep.datasets.names import LABEL_NAMES, MAIL_COLUMN, SPARE_LABEL, TEXT_NAMES, quoted
from bayeskeep.datasets.source import ReadOptions
from bayeskeep.datasets.tables import Table, find_column, no_examples, shallowest
from bayeskeep.errors import Invalid
from bayeskeep.features.cell_values import is_blank
from bayeskeep.features.column_types import Profile
from bayeskeep.spec import Input, column_key
from bayeskeep.traits import TRAITS

Profiles = Mapping[str, Profile]


@dataclass(frozen=True)
class Roles:
    """Columns by the names that one file gives them."""

    label: str | None
    id: str | None
    left_out: frozenset[str]  # the input is every column but these, unless there is a `whole`
    input: Input = "table"
    whole: str | None = None  # the one column that holds the whole input: a text, or a list of numbers
    texts: tuple[str, ...] = ()  # the columns of a table of texts alone
    main: str | None = None  # the column that would be the whole input, if the others were left out

    def takes(self, column: str) -> bool:
        """Whether the column is a part of the input. What is nested in the label is not."""
        return not (self.whole or column in self.left_out or column.startswith(f"{self.label}."))


def find_roles(table: Table, options: ReadOptions) -> Roles:
    if not table.sample:
        raise no_examples(table.file.name)
    memory, texts = options.memory, _texts(table, options)
    known = _present(table, *memory.columns)
    ids = _given(table, "id_column", options.id_column)
    ids += [name for name in _present(table, memory.id, memory.id and "id") if name not in known]
    ignored = _given(table, "ignore_columns", *options.ignore_columns, required=options.labelled)
    typed = _given(table, "column_type", *options.column_types, required=False)
    aside = {name for name in table.names if name in table.aside or column_key(name) == "id"} - {*known}
    left_out = {*ids[:1], *ignored} | {*aside, *(() if ignored else _present(table, *memory.ignored))} - {
        *typed
    }
    free = {n: Profile.of([row.get(n) for row in table.sample]) for n in table.names if n not in left_out}
    label = _label(table, free, texts if memory.retraining else [*texts, *known], options)
    learned = label[0] if label and options.labelled else None
    roles = Roles(learned, next(iter(ids), None), frozenset([*left_out, *label]))
    free = {name: profile for name, profile in free.items() if roles.takes(name)}
    if not free and not texts:
        raise table.undecided("has no column left for the input", "text_column")
    wanted = options.input
    if options.main_column and wanted == "table" and (len(texts) == 1 or not known):
        wanted = "text"  # such a table also takes a bare text
    if texts and wanted is not None and (wanted == "table") != (len(texts) > 1):
        raise Invalid(f"one text column makes a text, and several make a table: the input is {wanted}")
    if len(texts) > 1:
        return replace(roles, left_out=frozenset(table.names) - {*texts}, texts=tuple(texts))
    if texts:
        roles = replace(roles, input=wanted or "text", whole=texts[0])
    else:
        roles = _input(table, free, roles, wanted, options)
    if roles.whole and roles.label and all(row.get(roles.whole) in (None, "") for row in table.sample):
        raise table.undecided(f"has nothing in the column {quoted([roles.whole])}", "text_column")
    beside = free.keys() - {roles.main, *known, *typed} if roles.main and roles.label else ()
    useless = {name for name in beside if not _could_help(table, name, label[0])}
    return replace(roles, left_out=roles.left_out | useless)


def _given(table: Table, option: str, *names: str | None, required: bool = True) -> list[str]:
    """The columns that the user names, also by their numbers."""
    numbered, found = {str(n): name for n, name in enumerate(table.names, 1)}, []
    for name in filter(None, names):
        if column := find_column(table.names, name) or numbered.get(name):
            found.append(column)
        elif required:
            raise table.undecided(f"has no column {quoted([name])}", option)
    return list(dict.fromkeys(found))


def _present(table: Table, *names: str | None) -> list[str]:
    """Those that it has of the columns that a model remembers. A later file may well lack some."""
    keys = {column_key(name): name for name in table.names}
    return [keys[column_key(name)] for name in names if name and column_key(name) in keys]


def _named(table: Table, among: Iterable[str], names: Sequence[str]) -> list[str]:
    """The column with the first of these names, or else the only one with another."""
    ends = {name: column_key(name.rpartition(".")[2] if table.view else name) for name in among}
    found = shallowest([name for name, end in ends.items() if end in names])
    found = [name for name in found if ends[name] == names[0]] or found
    return found if len(found) == 1 else []


def _texts(table: Table, options: ReadOptions) -> list[str]:
    memory = options.memory
    if options.text_columns:
        return _given(table, "text_column", *options.text_columns)
    if options.input not in (None, memory.input):
        return []
    texts = _present(table, *(memory.inputs if memory.input in ("text", "mail") else memory.texts))
    if memory.input == "table" and len(texts) < 2:
        return []
    return [name for name in texts if column_key(name) != column_key(options.label_column or "")]


def _label(table: Table, free: Profiles, inputs: list[str], options: ReadOptions) -> list[str]:
    """It alone, or nothing where none is needed. `inputs` are the columns that are known not to be it."""
    if options.label_column:
        return _given(table, "label_column", options.label_column, required=options.labelled)
    free = {name: profile for name, profile in free.items() if name not in inputs}
    own = _present(table, options.memory.label, SPARE_LABEL, table.label) if len(table.names) > 1 else []
    found = [name for name in own if name not in inputs][:1] or _named(table, free, LABEL_NAMES)
    if found or not options.labelled:
        return found
    used = [name for name, profile in free.items() if profile.filled or profile.vectors]
    if inputs and len(used) == 1:
        return used
    for label, other in (used, used[::-1]) if len(used) == 2 else ():
        is_input = column_key(other) in TEXT_NAMES or free[other].is_prose or free[other].vectors
        if is_input and not free[label].is_prose:
            return [label]
    # Measurements with one column of names at either end, as in the iris file.
    worded = [name for name in used if free[name].others and not free[name].verdict().column.missing]
    y, beside_x = _named(table, used, ["y"]), bool(_named(table, used, ["x"]))
    if y and (y == used[-1:] or worded != used[-1:]) and _holds_classes(free[y[0]], beside_x):
        return y
    if len(used) > 2 and worded in (used[:1], used[-1:]) and not free[worded[0]].is_varied:
        return worded
    raise table.undecided("has no obvious label column", "label_column")


def _holds_classes(y: Profile, beside_x: bool) -> bool:
    """Whether a column called `y` is a label, and not a measurement or a coordinate."""
    if y.others:
        return not y.is_prose and len(y.values) <= max(2, y.filled // 2)
    whole = all(str(value).lstrip("+-").removesuffix(".0").isdecimal() for value in y.values)
    return whole and len(y.values) <= (2 if beside_x else max(2, min(y.filled // 2, 100)))


def _input(table: Table, free: Profiles, roles: Roles, wanted: Input | None, options: ReadOptions) -> Roles:
    """A model that is retrained keeps its input, if the file can give it."""
    memory, traits = options.memory, options.kind and TRAITS[options.kind]
    if MAIL_COLUMN in free and wanted in (None, "mail"):
        return replace(roles, input="mail", whole=MAIL_COLUMN)
    if wanted == "table" or (not wanted and _present(table, *memory.columns)):
        return replace(roles, main=[*_present(table, memory.main_column), None][0])
    main, is_obvious = _text(table, free, wanted is not None)
    lists = [name for name, profile in free.items() if profile.vectors > profile.filled]
    as_before = memory.input == "numbers" and not any(profile.others for profile in free.values())
    if wanted == "numbers" or (not wanted and (as_before or (len(lists) == 1 and not main))):
        return replace(roles, input="numbers", whole=lists[0] if len(lists) == 1 else None)
    only_words = traits and "text" in traits.inputs and not traits.takes_any_column
    alone = wanted or (main and (memory.input == "text" or only_words or len(free) == 1))
    if alone and not (main and is_obvious):
        raise table.undecided("has no single obvious text column", "text_column")
    return replace(roles, input=wanted or "text", whole=main) if alone else replace(roles, main=main)


def _text(table: Table, free: Profiles, wanted: bool) -> tuple[str | None, bool]:
    """The column that would be the text, and whether no other could be."""
    used = [name for name, each in free.items() if each.filled or (not each.vectors and len(free) == 1)]
    words = {n: free[n].mean_words * free[n].filled / len(table.sample) for n in used if free[n].is_prose}
    for name in _named(table, used, TEXT_NAMES):
        likely = column_key(name).endswith("text") or name in words or (wanted and not words)
        if len(used) == 1 or (likely and (free[name].others or wanted)):  # numbers count the word "text"
            return name, True
    if len(used) == 1:
        return used[0] if wanted or free[used[0]].is_varied else None, True
    # A few words among many other columns, such as a name or an address, are no text of their own.
    best = max(words, key=words.__getitem__, default=None)
    return best if best and (wanted or len(used) <= 3 or words[best] >= 5) else None, len(words) == 1


def _could_help(table: Table, column: str, label: str) -> bool:
    """Whether a column beside a text varies, and is not the label under other names."""
    pairs = {(str(row.get(column)), str(row.get(label))) for row in table.sample}
    cells, labels = ({*each} for each in zip(*pairs, strict=True))
    filled = sum(not is_blank(row.get(column)) for row in table.sample) >= min(2, len(table.sample) // 2)
    return filled and len(cells) > 1 and not len(pairs) == len(cells) == len(labels) < len(table.sample)
