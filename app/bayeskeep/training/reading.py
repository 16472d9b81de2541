"""How a model's files are read, and what it remembers of that."""

from dataclasses import replace
from typing import Any

from bayeskeep.datasets import ReadOptions
from bayeskeep.model.model import Model
from bayeskeep.spec import Column, column_key
from bayeskeep.training.recipe import Recipe
from bayeskeep.traits import TRAITS


def options_for(model: Model, options: ReadOptions) -> ReadOptions:
    """Read a file into the model's own columns, and as its training files were read."""
    spec = model.spec
    return replace(
        options,
        input=spec.input,
        multilabel=spec.traits.multilabel,
        kind=None if spec.natural_version or spec.traits.multilabel else spec.kind,
        main_column=spec.main_column,
        remembered=_memory(model),
    )


def options_to_train(options: ReadOptions, recipe: Recipe, before: Model | None) -> ReadOptions:
    """What a model that is retrained remembers holds wherever the user and the file say nothing else."""
    before = None if before is None or before.demonstration else before
    memory = _memory(before) if before else {}
    named = {**((before and before.named) or {}).get("columns", {}), **recipe.columns}
    types = {column_key(name): Column.parse(column).type for name, column in named.items()}
    memory |= {"column_types": {**memory.get("column_types", {}), **types}, "retraining": True}
    for_tags = bool(recipe.kind and TRAITS[recipe.kind].multilabel)
    if for_tags or (before and before.spec.traits.multilabel):
        options = replace(options, multilabel=True)
    return replace(options, kind=None if for_tags else recipe.kind, remembered=memory)


def _memory(model: Model) -> dict[str, Any]:
    spec = model.spec
    with model.lock:
        types, classes = (
            dict(model.counts.columns) if spec.input == "table" else {},
            list(model.counts.labels),
        )
    columns = {
        name: spec.columns[name].as_read.model_dump() if name in spec.columns else type_
        for name, type_ in types.items()
    }
    own = {"input": spec.input, "columns": columns, "main_column": spec.main_column, "classes": classes}
    return own | (model.headings.model_dump(mode="json") if model.headings else {})
