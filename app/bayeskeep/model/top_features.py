"""The features that most set each class apart from the rest."""

from typing import Any

import numpy as np

from bayeskeep import tags
from bayeskeep.arrays.bags import FIELD
from bayeskeep.bayes.moments import NO_MOMENTS, Moments
from bayeskeep.bayes.tally import UNIT, Tally
from bayeskeep.features import fragments
from bayeskeep.features.text import readable
from bayeskeep.model.explain import column_and_feature
from bayeskeep.model.model import Model


def top_features(model: Model, top: int) -> list[dict[str, Any]]:
    """Each is weighted by its term in the divergence of the class from the other classes."""
    tally = model.snapshot().tally
    first = tally.features.data[tally.features.starts[tally.rows]]
    if model.spec.by_column:  # a value's first byte follows its column's name
        values = tally.features.data[tally.features.up_to(ord(FIELD)).ends[tally.rows] + 1]
        first = np.where(values == fragments.MARK, values, first)
    # Neither a pair of columns nor a piece of a word.
    plain = (first != ord(FIELD)) & (first != fragments.MARK)
    counts = tally.amounts / UNIT
    # With tags, one class has every example, and the others overlap.
    whole = np.array([not model.spec.tagging or label == tags.EVERY for label in tally.labels], bool)
    everywhere = np.bincount(tally.rows, counts * whole[tally.classes])[tally.rows]
    if model.counts.cells.fields:
        sizes = np.array(tally.weights, float) / 2.0**64
    else:
        sizes = np.bincount(tally.classes, counts, len(tally.labels)).astype(float)
    own, others = sizes[tally.classes], np.maximum(sizes[whole].sum() - sizes[tally.classes], 1e-9)
    # The others' share is drawn towards the overall one, so a word seen once is not infinitely telling.
    elsewhere = (everywhere - counts + 0.05 * everywhere * others / sizes[whole].sum()) / (1.05 * others)
    weights = counts / own * np.log(counts / own / elsewhere)
    by_class = np.argsort(tally.classes, kind="stable")
    bounds = tally.classes[by_class].searchsorted(np.arange(len(tally.labels) + 1))
    answer = []
    for owner, label in enumerate(tally.labels):
        if label in tags.HIDDEN:
            continue
        cells = by_class[bounds[owner] : bounds[owner + 1]]
        cells = cells[plain[cells]]
        best = cells[np.argsort(-weights[cells], kind="stable")[:top]]
        found = (
            _telling_numbers(tally, owner) if model.spec.traits.sums_values and not model.spec.tagging else []
        )
        for name, weight in zip(
            tally.features.take(tally.rows[best]).texts(), weights[best].tolist(), strict=True
        ):
            column, feature = column_and_feature(model, name)
            found.append({"feature": readable(feature), "column": column, "weight": weight})
        ranked = sorted((each for each in found if each["weight"] > 1e-12), key=lambda each: -each["weight"])
        answer.append({"label": label, "features": ranked[:top]})
    return answer


def _telling_numbers(tally: Tally, owner: int) -> list[dict[str, Any]]:
    pooled: dict[str, Moments] = {}
    for (name, _), sums in tally.moments.items():
        pooled[name] = pooled.get(name, NO_MOMENTS).plus(sums)
    found = []
    for name, everyone in pooled.items():
        own = tally.moments.get((name, owner), NO_MOMENTS).weighted
        others = everyone.weighted.plus(own, -1)
        if own.weight and others.weight and everyone.weighted.variance:
            distance = (own.mean - others.mean) ** 2 / (2 * everyone.weighted.variance)
            side = "high" if own.mean > others.mean else "low"
            found.append({"feature": f"{side}, around {own.mean:.4g}", "column": name, "weight": distance})
    return found
