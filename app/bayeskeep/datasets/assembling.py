"""Making one source of some tables: the same input, labels and columns for all of them."""

from collections.abc import Sequence
from dataclasses import replace

from bayeskeep import limits
from bayeskeep.datasets.labels import decide_labels
from bayeskeep.datasets.names import counted, quoted
from bayeskeep.datasets.rows import Field, Rows
from bayeskeep.datasets.source import Hints, Origin, ReadOptions, Share, Source
from bayeskeep.datasets.survey import Survey, column_verdicts, given_types
from bayeskeep.datasets.tables import Table
from bayeskeep.errors import Invalid, TooLarge
from bayeskeep.features.column_types import Verdict
from bayeskeep.spec import Column, column_key
from bayeskeep.spec.reading import Headings
from bayeskeep.traits import TRAITS

Verdicts = dict[str, Verdict]  # by the model's names for the columns


def table_source(tables: Sequence[Table], options: ReadOptions) -> Source:
    first = Survey(tables[0], options)
    alike = options if first.roles.main else replace(options, input=first.roles.input)
    surveys = [first, *(Survey(table, alike) for table in tables[1:])]
    main = column_key(first.roles.main or "")
    if main and any(column_key(each.roles.main or "") != main for each in surveys):
        return table_source(tables, replace(options, input="text"))  # each has its own name for the text
    if any((each.roles.whole is None) != (first.roles.whole is None) for each in surveys):
        raise Invalid("some files hold their numbers in lists and others in columns: save them alike")
    verdicts, notes = ({}, []) if first.roles.whole else _verdicts(surveys, options)
    numeric = {key: each.column.type == "number" for key, each in verdicts.items()}
    if main and len(verdicts) <= 1 and not options.memory.columns:
        verdicts, numeric, main = {}, {}, ""
        for each in surveys:
            each.roles = replace(each.roles, input="text", whole=each.roles.main, main=None)
    elif first.roles.input == "table" and len(verdicts) > limits.COLUMNS:
        if options.input is None and all(numeric.values()):
            return table_source(tables, replace(options, input="numbers"))
        fault = f"{tables[0].file.name} has {len(verdicts):,} columns, and a table takes {limits.COLUMNS:,}"
        raise TooLarge(f"{fault}: only numbers can be more", options={"input": "numbers"})
    elif verdicts:
        count, odd = sum(numeric.values()), {key: each for key, each in verdicts.items() if each.surprising}
        notes += [f"column {quoted([key])} is a {each.column.type}: {each.why}" for key, each in odd.items()]
        notes.append(f"{first.roles.input}: {count} numeric and {len(verdicts) - count} other columns")
    elif not first.roles.whole:
        raise Invalid(f"{tables[0].file.name} has nothing to learn from: {'; '.join(notes)}")
    separator, said = decide_labels([each.labels for each in surveys if each.labels], options)
    pieces: list[tuple[Origin, Share]] = []
    for each in surveys:
        fields, labels = _fields(each, verdicts, options, notes), each.labels.labels if each.labels else None
        needs_ids = options.labelled or options.id_column is not None
        pieces.append((Rows(replace(each.table, start=()), each.roles, fields, labels, needs_ids), Share()))
    declared = {key: each.column for key, each in verdicts.items() if each.named or each.column.is_written}
    input, headings = first.roles.input, _headings(surveys, verdicts, separator, options)
    hints = Hints(declared, main or None, decimal="," if first.comma and input == "numbers" else None)
    columns = list(dict.fromkeys(name for table in tables for name in table.columns))
    notes = list(dict.fromkeys([*(note for each in surveys for note in each.notes()), *said, *notes]))
    return Source(input, columns, notes, pieces, numeric, hints, headings)


def _verdicts(surveys: list[Survey], options: ReadOptions) -> tuple[Verdicts, list[str]]:
    memory, first = options.memory, surveys[0]
    if first.roles.input == "numbers":
        own, earlier = [*map(column_key, first.profiles)], [*map(column_key, memory.inputs)]
        as_before = earlier and ({*earlier} == {*own} if memory.retraining else {*earlier} <= {*own})
        return dict.fromkeys(earlier if as_before else own, Verdict(Column(type="number"), "all are")), []
    if not memory.has_fixed_columns:
        return column_verdicts(surveys, options)
    verdicts = {name: Verdict(column, "the model has it so") for name, column in memory.columns.items()}
    if options.kind and TRAITS[options.kind].only_categories:  # it was taught 1.50 as the number 1.5
        afresh = replace(options, remembered={"column_types": memory.column_types})
        found, _ = column_verdicts(surveys, afresh)
        verdicts |= {name: found[name] for name in verdicts.keys() & found.keys()}
    return verdicts, []


def _fields(survey: Survey, verdicts: Verdicts, options: ReadOptions, notes: list[str]) -> list[Field]:
    """Each part of the input, tied to the file's own column for it."""
    file, fixed, own = survey.table.file.name, options.memory.has_fixed_columns, dict[str, str]()
    for spelled in survey.profiles:
        if (other := own.setdefault(column_key(spelled), spelled)) != spelled:
            raise Invalid(f"{file} has both {quoted([other, spelled])} as keys: spell them alike")
    columns = {name: own.get(column_key(name), "") for name in verdicts}
    absent = [name for name, column in columns.items() if not column]
    if len(absent) == len(columns) == len(own) and survey.roles.input == "numbers":
        columns = dict(zip(verdicts, own.values(), strict=True))
    elif absent and len(absent) == len(columns):
        raise Invalid(f"{file} has none of the columns {quoted(absent)}: its own are {quoted(own.values())}")
    elif absent:
        notes.append(f"{file} lacks the columns {quoted(absent)}, which count as missing values")
    if fixed and verdicts and (unused := {*own.values()} - {*columns.values()}):
        notes.append(f"{file}: the model does not use the columns {quoted(sorted(unused))}")
    fields = []
    for name, column in columns.items():
        profile, verdict = survey.profiles[column], verdicts[name]
        has_gaps = name in options.memory.column_types or profile.has_placeholders
        lenient = verdict.named or (fixed and has_gaps)
        fields.append(Field(name, column, verdict, profile.convention, lenient))
        if verdict.column.type == "number" and profile.others and (lenient or verdict.column.missing):
            cells = counted(profile.others, "cell")
            notes.append(f"{file}: took the words in {cells} of {quoted([name])} as missing")
    if survey.comma and any(each.column.type == "number" for each in verdicts.values()):
        notes.append(f"{file}: numbers have decimal commas")
    return fields


def _headings(
    surveys: list[Survey], verdicts: Verdicts, separator: str | None, options: ReadOptions
) -> Headings:
    """Of the first file. A table's columns have their names and conventions in the model's spec."""
    survey, roles = surveys[0], surveys[0].roles
    inputs = [roles.whole] if roles.whole and roles.input != "numbers" else []
    if roles.input == "numbers" and len(verdicts) <= limits.COLUMNS:
        inputs = [*map({column_key(name): name for name in survey.profiles}.__getitem__, verdicts)]
    return Headings(
        label=roles.label,
        inputs=tuple(inputs),
        id=roles.id or options.memory.id,
        texts=roles.texts,
        ignored=tuple(options.ignore_columns) or options.memory.ignored,
        column_types=given_types(surveys, options) if verdicts else {},
        label_separator=separator,
        exact_labels=options.given_or_remembered("exact_labels"),
        skip_unlabelled=options.given_or_remembered("skip_unlabelled"),
        decimal=None if survey.comma is None else "," if survey.comma else ".",
        day_first=survey.day_first,
        sheet=survey.table.sheets[0] if survey.table.sheets[1:] else None,
    )
