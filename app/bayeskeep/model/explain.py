"""Why a model gave an answer."""

from typing import Any

import numpy as np

from bayeskeep.arrays.bags import FIELD
from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64
from bayeskeep.features.inputs import Inputs, TableReader, TextReader
from bayeskeep.features.table import renamed
from bayeskeep.features.text import readable
from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores

MOST_PLACES = 50  # for one feature


def explain(model: Model, inputs: Inputs, top: int) -> tuple[Scores, list[dict[str, Any] | None]]:
    """For each input, the parts of the winner's margin over the runner-up. None while there is no contest."""
    batches = list(model.reader.batches(inputs, model.counts.columns))
    found: list[dict[str, Any] | None] = []
    with model.lock:
        scores, order = model.scores_of(batches), model.counts.order
        singles = (batch.take(np.array([i])) for batch in batches for i in range(batch.bags.size))
        for one, joint in zip(singles, scores.joint, strict=True):
            ranked = np.argsort(-joint, kind="stable")[:2]
            if len(ranked) < 2 or not np.isfinite(joint[ranked[1]]):
                found.append(None)
                continue
            winner, runner_up = (scores.standing.classes[place] for place in ranked)
            margin = float(joint[ranked[0]] - joint[ranked[1]])
            prior = float(scores.standing.log_prior[ranked[0]] - scores.standing.log_prior[ranked[1]])
            parts = _strongest(model, one, int(order[ranked[0]]), int(order[ranked[1]]), top)
            shown = sum(part["weight"] for side in parts.values() for part in side)
            found.append({
                "winner": winner, "runner_up": runner_up, "margin": margin,
                **parts, "remainder": margin - shown, "prior": prior,
            })  # fmt: skip
    for value, explanation in zip(inputs, found, strict=True):
        if explanation:
            _describe(model, value, explanation["for"] + explanation["against"])
    return scores, found


def _strongest(model: Model, one: Batch, winner: int, runner_up: int, top: int) -> dict[str, list[dict[str, Any]]]:
    names, parts = model.kind.parts(one)
    weights: F64 = parts[:, winner] - parts[:, runner_up]
    ranked = np.argsort(-weights, kind="stable").tolist()
    return {
        "for": [{"feature": names[i], "weight": float(weights[i])} for i in ranked[:top] if weights[i] > 1e-12],
        "against": [
            {"feature": names[i], "weight": float(weights[i])} for i in ranked[::-1][:top] if weights[i] < -1e-12
        ],
    }


def _describe(model: Model, value: Any, parts: list[dict[str, Any]]) -> None:
    """Put each feature as a person would read it, with its column and its places in the text."""
    reader, columns = model.reader, model.counts.columns
    places: dict[str | None, dict[str, list[tuple[int, int]]]] = {}
    if isinstance(reader, TextReader):
        places[None] = reader.vectorizer.places(value)
    elif isinstance(reader, TableReader) and reader.vectorizer.text and isinstance(value, dict):
        for name, cell in renamed([value], columns)[0].items():
            if columns.get(name) == "text" and isinstance(cell, str):
                places[name] = reader.vectorizer.text.places(cell.replace(FIELD, " "))
    for part in parts:
        column, feature = column_and_feature(model, part["feature"])
        spans = places.get(column, {}).get(feature, [])[:MOST_PLACES]
        part.update(feature=readable(feature), column=column, spans=spans)


def column_and_feature(model: Model, name: str) -> tuple[str | None, str]:
    if not isinstance(model.reader, TableReader):
        return None, name
    column, _, value = name.partition(FIELD)
    return column, value or column
