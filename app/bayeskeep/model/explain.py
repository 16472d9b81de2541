"""Why a model gave an answer."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from bayeskeep import budget, limits
from bayeskeep.arrays.bags import FIELD
from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64
from bayeskeep.bayes.vectors import MEANING
from bayeskeep.errors import TooLarge
from bayeskeep.features.inputs import Inputs, TableReader, TextReader
from bayeskeep.features.table import POOL
from bayeskeep.features.text import TextVectorizer, readable
from bayeskeep.model import neighbours
from bayeskeep.model.model import Model
from bayeskeep.model.scores import Scores

MOST_PLACES = 50  # for one feature


def explain(
    model: Model, inputs: Inputs, top: int, keep: Callable[[dict[str, Any]], Any] = dict
) -> tuple[Scores, list[Any]]:
    """For each input, the parts of the winner's margin over the runner-up. None while there is no contest.

    `keep` can make each into something smaller, before the next is made.
    """
    batches = list(_within_limits(model, model.batches(inputs)))
    if model.spec.tagging:
        return _explain_tags(model, inputs, batches, top, keep)
    contests: list[tuple[I64, list[str], F64, F64] | None] = []
    leaned_on: list[list[neighbours.Neighbour]] = []
    with model.lock:
        scores, order = model.scores_of(batches), model.counts.order
        singles = (batch.take(np.array([i])) for batch in batches for i in range(batch.bags.size))
        for one, joint in zip(singles, scores.joint, strict=True):
            budget.check()
            ranked = np.argsort(-joint, kind="stable")[:2]
            leaned_on.append(neighbours.in_classes(model.counts, one, order[ranked]))
            if len(ranked) < 2 or not np.isfinite(joint[ranked[1]]):
                contests.append(None)
                continue
            names, parts = model.kind.parts(one)
            first, second = order[ranked]
            prior = model.kind.prior_of(one)
            contests.append((ranked, names, parts[:, first] - parts[:, second], prior[first] - prior[second]))
    found: list[Any] = []
    classes = scores.info.classes
    for value, joint, contest, near in zip(inputs, scores.joint, contests, leaned_on, strict=True):
        budget.check()
        if contest is None:
            found.append(None)
            continue
        (winner, runner_up), names, weights, prior = contest
        margin = float(joint[winner] - joint[runner_up])
        sides = _strongest(model, value, dict(zip(names, weights.tolist(), strict=True)), top)
        found.append(keep({
            "winner": classes[winner], "runner_up": classes[runner_up], "margin": margin, **sides,
            "remainder": margin - sum(part["weight"] for side in sides.values() for part in side),
            "prior": float(prior), **({"neighbours": near} if model.spec.encoder else {}),
        }))  # fmt: skip
    return scores, found


def _explain_tags(
    model: Model, inputs: Inputs, batches: list[Batch], top: int, keep: Callable[[dict[str, Any]], Any]
) -> tuple[Scores, list[Any]]:
    """A tag has no rival: its margin is its log odds. `tags` has each that was given, the likeliest first."""
    with model.lock:
        scores, order = model.scores_of(batches), model.counts.order
        if not scores.info.learned:
            return scores, [None] * len(scores.lengths)
        singles = (batch.take(np.array([i])) for batch in batches for i in range(batch.bags.size))
        given = []
        for one, joint, tagged in zip(singles, scores.joint, scores.tagged(), strict=True):
            budget.check()
            ranked = np.argsort(-joint, kind="stable")[: max(int(tagged.sum()), 1)]
            names, parts = model.kind.parts(one)
            near = neighbours.in_classes(model.counts, one, order[ranked])
            prior = model.kind.prior_of(one)[order]
            given.append((ranked, tagged.any(), names, parts[:, order[ranked]].T, prior, near))
    found = []
    for value, joint, (ranked, any_given, names, parts, prior, near) in zip(
        inputs, scores.joint, given, strict=True
    ):
        budget.check()
        each = []
        for place, weights in zip(ranked.tolist(), parts, strict=True):
            sides = _strongest(model, value, dict(zip(names, weights.tolist(), strict=True)), top)
            margin, shown = float(joint[place]), sum(p["weight"] for side in sides.values() for p in side)
            each.append({
                "winner": scores.info.classes[place], "runner_up": None, "margin": margin, **sides,
                "remainder": margin - shown, "prior": float(prior[place]),
            })  # fmt: skip
        more = {"tags": each if any_given else [], **({"neighbours": near} if model.spec.encoder else {})}
        found.append(keep(each[0] | more))
    return scores, found


def _within_limits(model: Model, batches: Iterable[Batch]) -> Iterator[Batch]:
    """Every feature is kept by name, and those of one input are scored apart for every class."""
    features = longest = 0
    for batch in batches:
        features += batch.bags.features.size + batch.bags.size * len(batch.numbers)
        longest = max(longest, int(batch.bags.lengths.max()) + len(batch.numbers))
        if features > limits.EXPLAINED_FEATURES:
            raise TooLarge(
                f"a request can explain {limits.EXPLAINED_FEATURES:,} features: send less at a time"
            )
        if longest * len(model.counts.labels) > limits.ANSWER_NUMBERS:
            raise TooLarge(
                f"an input's features times classes is over {limits.ANSWER_NUMBERS:,}: explain a part of it"
            )
        yield batch
    budget.reserve(200 * features + 16 * longest * len(model.counts.labels))


def _strongest(
    model: Model, value: Any, weights: dict[str, float], top: int
) -> dict[str, list[dict[str, Any]]]:
    """Each feature as a person reads it, with its column and places. A word includes its fragments."""
    texts = _texts(model, value)
    homes = {column: vectorizer.homes(text) for column, (vectorizer, text) in texts.items()}
    places = {column: vectorizer.places(text) for column, (vectorizer, text) in texts.items()}
    merged: dict[tuple[str | None, str], float] = {}
    for name, weight in weights.items():
        column, feature = column_and_feature(model, name)
        key = column, homes.get(column, {}).get(feature, feature)
        merged[key] = merged.get(key, 0.0) + weight
    ranked = sorted(merged.items(), key=lambda item: -item[1])
    return {
        side: [
            {
                "feature": readable(feature),
                "column": column,
                "weight": weight,
                "spans": places.get(column, {}).get(feature, [])[:MOST_PLACES],
            }
            for (column, feature), weight in ranked[::sign][:top]
            if sign * weight > 1e-12
        ]
        for side, sign in (("for", 1), ("against", -1))
    }


def _texts(model: Model, value: Any) -> dict[str | None, tuple[TextVectorizer, str]]:
    reader, columns = model.reader, model.counts.columns
    if isinstance(reader, TextReader):
        return {None: (reader.vectorizer, value)}
    if not (isinstance(reader, TableReader) and reader.vectorizer.text and model.spec.input == "table"):
        return {}
    return {
        name: (reader.vectorizer.text, cell.replace(FIELD, " "))
        for name, cell in reader.vectorizer.rows([value], columns)[0].items()
        if columns.get(name) == "text" and isinstance(cell, str)
    }


def column_and_feature(model: Model, name: str) -> tuple[str | None, str]:
    if not isinstance(model.reader, TableReader) or name == MEANING:
        return None, name
    column, _, value = name.partition(FIELD)
    return None if column == POOL else column, value or column
