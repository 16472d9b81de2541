"""How a model's files are read, and what it remembers of that."""

from dataclasses import replace

from bayeskeep import limits
from bayeskeep.arrays.batch import WIDTH
from bayeskeep.datasets import ReadOptions, Source
from bayeskeep.datasets.rows import Rows
from bayeskeep.model.model import Model
from bayeskeep.spec.reading import Headings
from bayeskeep.training.recipe import Recipe
from bayeskeep.traits import TRAITS


def options_for(model: Model, options: ReadOptions) -> ReadOptions:
    """Read a file as the model's training files were read."""
    columns = {name: type_ == "number" for name, type_ in model.counts.columns.items() if type_ != WIDTH}
    return replace(
        options,
        input=model.spec.input,
        known_columns=columns if model.spec.input == "table" and columns else None,
        main_column=model.spec.main_column,
        multilabel=model.spec.traits.multilabel,
        plain=model.spec.cells != "natural/1",
    )


def options_to_train(options: ReadOptions, recipe: Recipe, before: Model | None) -> ReadOptions:
    """A named kind reads files plainly. A model that is retrained keeps its input, and its way of reading."""
    if (recipe.kind and TRAITS[recipe.kind].multilabel) or (before and before.spec.traits.multilabel):
        options = replace(options, multilabel=True)
    if before is None or before.demonstration:
        return replace(options, plain=recipe.kind is not None)
    natural = before.spec.cells == "natural/1" and recipe.kind is None
    earlier = [*before.counts.columns] if natural else []
    return replace(options, plain=not natural, earlier_columns=earlier)


def headings_of(source: Source) -> Headings | None:
    """Of the first file. A table's columns have their names in the model already."""
    if not (source.pieces and isinstance(part := source.pieces[0][0], Rows)):
        return None
    inputs = [part.roles.whole] if part.roles.whole and source.input != "numbers" else []
    if source.input == "numbers" and len(part.features) <= limits.COLUMNS:
        inputs = [f.column for f in part.features if f.column and f.column not in part.table.unnamed]
    if source.input == "numbers" and len(inputs) < len(part.features):
        inputs = []
    return Headings(label=part.roles.label, inputs=tuple(inputs))
