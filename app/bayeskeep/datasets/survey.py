"""One pass over a whole table, to learn its labels and what its columns hold."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from bayeskeep.datasets.labels import LabelColumn
from bayeskeep.datasets.names import counted, quoted
from bayeskeep.datasets.roles import find_roles
from bayeskeep.datasets.source import ReadOptions, Share
from bayeskeep.datasets.tables import Batch, Places, Table, find_column
from bayeskeep.errors import Invalid
from bayeskeep.features.column_types import Profile, Verdict, first_known, shown_convention
from bayeskeep.spec import Column, column_key
from bayeskeep.traits import TRAITS

_IS_COMMA = {None: None, ".": False, ",": True}


class Survey:
    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.roles, self.rows = table, find_roles(table, options), 0
        self.labels = LabelColumn(table, self.roles.label) if self.roles.label else None
        self.profiles = defaultdict(Profile, {n: Profile() for n in table.names if self.roles.takes(n)})
        self._strays, self._unanswered = Places(), Places()
        narrowed = table.narrowed if self.roles.whole and not table.view else None  # labels are enough
        for batch in narrowed(self.roles.label or "") if narrowed else table.batches(Share(), None):
            self._add(batch)
        # A convention is as the user says, a column shows, the file shows, or the model remembers.
        memory, profiles = options.memory, self.profiles.values()
        given = _IS_COMMA[options.decimal], options.day_first
        shown = shown_convention(profiles, dates=False), shown_convention(profiles, dates=True)
        remembered = _IS_COMMA[memory.decimal], memory.day_first
        self.comma, self.day_first = map(first_known, zip(given, shown, remembered, strict=True))
        earlier = {column_key(n): (_IS_COMMA[c.decimal], c.day_first) for n, c in memory.columns.items()}
        for name, profile in self.profiles.items():
            own = [shown_convention([profile], dates) for dates in (False, True)]
            before, likely = earlier.get(column_key(name), remembered), (_likely_comma(table, profile), None)
            sources = given, own, shown, before, remembered, likely
            profile.settle(first_known(each[profile.holds_dates] for each in sources))

    def _add(self, batch: Batch) -> None:
        view, label, whole = self.table.view, self.roles.label or "", self.roles.whole
        numbers, labels, rows = [], [], []
        for number, given in batch:
            if given is None or (row := view(given) if view else given) is None:
                (self._strays if given is None else self._unanswered).add([number])
                continue
            numbers.append(number)
            labels.append(row.get(label))
            if not whole:
                rows.append(row)
        self.rows += len(numbers)
        if self.labels:
            self.labels.add(numbers, labels)
        columns: defaultdict[str, list[Any]] = defaultdict(list)
        for row in rows:
            for name, cell in row.items():
                columns[name].append(cell)
        for name in filter(self.roles.takes, columns):
            self.profiles[name].add(columns[name])
        self.table.check_width(len(self.profiles))

    def notes(self) -> list[str]:
        """What was read and what was skipped, once the labels are decided."""
        table, roles, unlabelled = self.table, self.roles, self.labels.skipped if self.labels else Places()
        skipped = {
            "as totals, notes or repeated headings": self._strays,
            "as not accepted by an annotator": self._unanswered,
            "for an empty label or a placeholder": unlabelled,
        }
        said = [f"skipped {lines.shown(table.unit)}, {why}" for why, lines in skipped.items() if lines.count]
        input = "text" if roles.main else roles.input
        taken = {input: roles.whole or roles.main, "label": roles.label, "id": roles.id}
        parts = [f"{role}: column {quoted([name])}" for role, name in taken.items() if name]
        if unused := [name for name in table.names if not roles.takes(name) and name not in taken.values()]:
            parts.append(f"left out: {quoted(unused)}")
        said.append("; ".join([f"read {counted(self.rows - unlabelled.count, 'row')}", *parts]))
        return [*table.notes, *(f"{table.file.name}: {each}" for each in said)]


def _likely_comma(table: Table, profile: Profile) -> bool | None:
    """Whether a column has decimal commas, where no cell proves it."""
    if table.point and profile.doubtful_marks == {"."}:
        return False
    return profile.doubtful_marks == {"."} if profile.groups_thousands else None


def given_types(surveys: Sequence[Survey], options: ReadOptions) -> dict[str, str]:
    """By each column's key: the types that the user gives, now or when the model was trained."""
    names, types = {name for each in surveys for name in each.profiles}, dict(options.memory.column_types)
    for name, type_ in options.column_types.items():
        if (found := find_column(names, name)) is None:
            raise Invalid(f"{surveys[0].table.file.name} has no column {quoted([name])} among its inputs")
        types[column_key(found)] = type_
    return types


def column_verdicts(surveys: Sequence[Survey], options: ReadOptions) -> tuple[dict[str, Verdict], list[str]]:
    """What each column is in all the files together, by its key; with notes on those that are left out."""
    profiles, roles = dict[str, Profile](), surveys[0].roles
    for name, profile in (each for survey in surveys for each in survey.profiles.items()):
        key = column_key(name)
        profiles[key] = profiles[key] + profile if key in profiles else profile
    texts = filter(None, (*roles.texts, roles.main))
    types = dict.fromkeys(map(column_key, texts), "text") | given_types(surveys, options)
    unfit = {key for key, each in profiles.items() if not each.filled or each.opaque + each.vectors}
    # A named kind gives the answers that scikit-learn would, so it keeps every column.
    ids = {key for key in profiles.keys() - unfit - {*types} if not options.kind and profiles[key].is_id(key)}
    ids = ids if len(ids) < len(profiles) - len(unfit) else set()
    left_out = {"are empty or hold lists of numbers": unfit, "number or name the rows": ids}
    notes = [f"left out the columns that {why}: {quoted(sorted(x))}" for why, x in left_out.items() if x]
    earlier = {column_key(name): column for name, column in options.memory.columns.items()}
    verdicts = {}
    for key in (key for key in profiles if key not in unfit and key not in ids):
        found = (profile := profiles[key]).verdict(types.get(key))
        if key in types and found.column.type == "number" and not profile.numbers:
            raise Invalid(f"column {quoted([key])} cannot be a {types[key]}: none of its cells holds one")
        before, plain = earlier.get(key), profile.units == {""} and not profile.others
        if key in types:
            pass
        elif before and before.type != "number" and plain:
            found = Verdict(Column(type=before.type), "the model has it so", named=True)
        elif options.kind and TRAITS[options.kind].only_categories and any(profile.units):
            found = Verdict(Column(type="category"), "its kind takes amounts and dates as categories")
        elif found.has_slips and not roles.main:  # refused later. Beside a text, nobody asked for the column
            found = Verdict(profile.as_numbers().replace(missing=()), "it holds numbers")
        if before and found.column.type == "number" and (profile.holds_dates or not options.decimal):
            found = found._replace(column=_as_before(found.column, before, profile))
        verdicts[key] = found
    return verdicts, notes


def _as_before(column: Column, before: Column, profile: Profile) -> Column:
    """Cells such as 2026-03-04 and 11.5, as programs write them, do not change how requests are read."""
    if profile.holds_dates:
        return column.replace(day_first=first_known([column.day_first, before.day_first]))
    has_commas = any("," in str(cell) for cell in profile.values)
    return column if has_commas else column.replace(decimal=column.decimal or before.decimal)
