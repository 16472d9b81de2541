"""The spec that tuning a table starts from: each column's type, and the kind that can read them."""

from collections.abc import Mapping, Sequence

from bayeskeep.datasets.source import Hints
from bayeskeep.features.column_types import Profile, shown_convention
from bayeskeep.features.table import TableVectorizer
from bayeskeep.spec import Column, Input, Spec
from bayeskeep.training.recipe import Recipe
from bayeskeep.training.tuning.tables import Row, with_edges
from bayeskeep.traits import TRAITS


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
    main = hints and hints.main_column
    return spec.replace(main_column=main) if main in declared else spec


def as_the_files_were_read(spec: Spec, recipe: Recipe, hints: Hints | None) -> Spec:
    """A named kind that is trained from files reads the cells of requests as theirs were read."""
    if spec.input == "table" and hints and hints.trimmed and not spec.calibrated:
        numbers = hints.columns.items() if spec.traits.only_numbers else ()
        written = {name: column for name, column in numbers if column.is_written}
        spec = spec.replace(cells="trimmed/1", columns=written | spec.columns)
    kept = recipe.features_from
    return spec.replace(cells=kept.cells) if kept and kept.input == spec.input else spec


def without_text(spec: Spec, rows: Sequence[Row], recipe: Recipe, hints: Hints | None) -> Spec | None:
    """The rival that takes repeated names as categories. None if some text is more than that."""
    texts = [name for name, column in spec.columns.items() if column.type == "text"]
    named = {*recipe.columns, *(hints.columns if hints else ())}
    if recipe.features_from or any(name in named or _profile(rows, name).is_free_text for name in texts):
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
    natural = recipe.resolved(input, recipe.kind, {}).natural_version
    declared = dict(hints.columns if hints else {})
    if kept := recipe.features_from:
        for name in kept.columns.keys() & numeric.keys():
            dropped = set() if name in kept.unread_columns else {"weight"}
            declared[name] = Column.parse(kept.columns[name].model_dump(exclude=dropped))
    for name, given in recipe.columns.items():
        column, found = Column.parse(given), declared.get(name)
        if natural and column.type == "number" and not column.is_written:
            found = found if found and found.type == "number" else _profile(rows, name).as_numbers()
            column = found.replace(edges=column.edges, weight=column.weight)
        declared[name] = column
    for name in numeric.keys() - declared.keys():
        declared[name] = Column(type="number") if numeric[name] else _shown(rows, name, natural, hints)
    return {name: declared[name] for name in {**numeric, **declared}}


def _shown(rows: Sequence[Row], name: str, natural: int, hints: Hints | None) -> Column:
    """A column that does not hold plain numbers. With hints, all its cells were seen not to be numbers."""
    profile = _profile(rows, name)
    if natural and not hints and (column := profile.verdict().column).unit:
        return column
    return Column(type="text" if (profile.is_text if natural else profile.is_free_text) else "category")


def _profile(rows: Sequence[Row], name: str) -> Profile:
    profile = Profile.of([row.get(name) for row in rows])
    shown = shown_convention([profile], profile.holds_dates)
    profile.settle(shown if profile.holds_dates else bool(shown))
    return profile
