"""The spec that tuning a table starts from: each column's type, and the kind that can read them."""

from collections.abc import Mapping, Sequence

from bayeskeep.datasets.source import Hints
from bayeskeep.features import cell_reading, cell_values
from bayeskeep.features.table import TableVectorizer
from bayeskeep.spec import Column, ColumnType, Input, Spec
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.tuning.tables import Row, with_edges
from bayeskeep.traits import TRAITS

_LOOKED_AT = 2000  # rows, to tell a column's type


def starting_spec(
    input: Input, rows: Sequence[Row], numeric: Mapping[str, bool], recipe: Recipe, hints: Hints | None
) -> Spec:
    declared, kept = _declared(input, rows, numeric, recipe, hints), recipe.features_from
    has_text = any(column.type == "text" for column in declared.values())
    kind = recipe.kind or ("stacked" if has_text and input == "table" else "mixed")
    if kept and not recipe.kind:
        kind = kept.kind if kept.traits.takes_any_column or kept.traits.pairs_columns else "mixed"
    if recipe.multilabel:
        kind = recipe.resolved(input, recipe.kind, {}).kind
    if TRAITS[kind].pairs_columns:
        declared |= {name: Column(type="category") for name, each in declared.items() if each.type == "text"}
        declared = with_edges(declared, tidied(recipe.resolved(input, kind, {}), rows, declared))
    spec = as_the_files_were_read(recipe.resolved(input, kind, declared), recipe, hints)
    main = (recipe.before and recipe.before.main_column) or (hints and hints.main_column)
    return spec.replace(main_column=main) if main in declared else spec


def as_the_files_were_read(spec: Spec, recipe: Recipe, hints: Hints | None) -> Spec:
    """A file's cells are trimmed, so a new model of a named kind trims those of requests too."""
    kept = recipe.before and recipe.before.input == "table" and recipe.before.cells == "exact"
    if hints and hints.trimmed and spec.input == "table" and not spec.calibrated and not kept:
        return spec.replace(cells="trimmed/1")
    return spec


def without_text(spec: Spec, rows: Sequence[Row], recipe: Recipe, hints: Hints | None) -> Spec | None:
    """The rival that takes repeated names as categories. None if some text is more than that."""
    texts = [name for name, column in spec.columns.items() if column.type == "text"]
    named = {*recipe.columns, *(hints.columns if hints else ())}
    if recipe.features_from or any(
        name in named or cell_values.infer_type(_values(rows, name)) == "text" for name in texts
    ):
        return None
    columns = spec.columns | dict.fromkeys(texts, Column(type="category"))
    return recipe.resolved(spec.input, "mixed", columns).replace(main_column=spec.main_column)


def tidied(spec: Spec, rows: Sequence[Row], columns: Mapping[str, Column] | None = None) -> list[Row]:
    """The rows as a model of this spec reads them."""
    if spec.cells == "exact":
        return list(rows)
    spec = spec if columns is None else spec.model_copy(update={"columns": columns})
    return TableVectorizer(spec).tidied(rows, {name: column.type for name, column in spec.columns.items()})


def _declared(
    input: Input, rows: Sequence[Row], numeric: Mapping[str, bool], recipe: Recipe, hints: Hints | None
) -> dict[str, Column]:
    """What the user names comes first; then what must be kept, what the files say and the cells show."""
    natural = recipe.resolved(input, recipe.kind, {}).cells == "natural/1"
    declared = {}
    for name, each in recipe.before.columns.items() if recipe.before and not recipe.kind else ():
        if numeric.get(name) == (each.type == "number"):
            declared[name] = Column(type=each.type, unit=each.unit, day_first=each.day_first)
    declared |= hints.columns if hints else {}
    if kept := recipe.features_from:
        for name in kept.columns.keys() & numeric.keys():
            dropped = set() if name in kept.unread_columns else {"weight"}
            declared[name] = Column.parse(kept.columns[name].model_dump(exclude=dropped))
    declared |= {name: Column.parse(each) for name, each in recipe.columns.items()}
    for name, is_number in numeric.items():
        if name not in declared:
            declared[name] = Column(type="number" if is_number else _type_of(rows, name, natural, hints))
    return {name: declared[name] for name in {**numeric, **declared}}


def _type_of(rows: Sequence[Row], name: str, natural: bool, hints: Hints | None) -> ColumnType:
    values = _values(rows, name)
    if not natural:
        return cell_values.infer_type(values)
    values = [each for each in values if not isinstance(each, str) or cell_reading.trimmed(each)] or [""]
    found = cell_values.infer_natural_type(values)
    return "category" if hints and found == "number" else found  # the files' reader has seen every row


def _values(rows: Sequence[Row], name: str) -> list[object]:
    return [row[name] for row in rows[:_LOOKED_AT] if not cell_values.is_missing(row.get(name))] or [""]
