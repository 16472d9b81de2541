"""What one column says of each sampled row, by the counts of all the other rows."""

import numpy as np
import scipy  # its parts load when they are first used

from bayeskeep.arrays.bags import Bags
from bayeskeep.arrays.compiled import F64, I64, F64x2


def edges_of(values: F64, bins: int) -> tuple[float, ...]:
    """Edges at even ranks among the distinct values. They see no label, so they flatter no estimate."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        return ()
    above = np.unique(np.clip(np.arange(1, bins) * len(distinct) // bins, 1, len(distinct) - 1))
    middles = (distinct[above - 1] + distinct[above]) / 2
    return tuple(sorted({float(f"{middle:.15g}") for middle in middles}))  # 37.85, not 37.849999999999994


def binned(values: F64, edges: tuple[float, ...]) -> I64:
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values, "right"))


def others(codes: I64, own: F64x2) -> F64x2:
    """By row and class, the other rows with the same code. `own` marks each row's class; -1 is missing."""
    places = np.unique(codes, return_inverse=True)[1]
    table = np.zeros((places.max() + 1, own.shape[1]))
    np.add.at(table, (places, own.argmax(axis=1)), 1)
    return (table[places] - own) * (codes >= 0)[:, None]


def totals(codes: I64, own: F64x2) -> F64x2:
    """By row and class, the other rows that have the column."""
    having = own * (codes >= 0)[:, None]
    return having.sum(axis=0) - having  # type: ignore[no-any-return]


def categorical(codes: I64, own: F64x2, alpha: float) -> F64x2:
    counts, size = others(codes, own), max(len(np.unique(codes[codes >= 0])), 1)
    scores = np.log((counts + alpha) / (totals(codes, own) + alpha * size))
    return scores * counts.any(axis=1, keepdims=True)


def gaussian(values: F64, own: F64x2) -> F64x2 | None:
    """None unless every class has enough values, with enough spread, for a bell curve."""
    present = ~np.isnan(values)[:, None]
    having = own * present
    if having.sum(axis=0).min() < 3:
        return None
    x = np.nan_to_num(values - np.nanmean(values))[:, None]
    n, first, second = ((having * x**power).sum(axis=0) - having * x**power for power in range(3))
    variance = second / n - (first / n) ** 2
    if variance.min() <= 1e-6 * x.var():
        return None
    return -0.5 * (np.log(2 * np.pi * variance) + (x - first / n) ** 2 / variance) * present  # type: ignore[no-any-return]


def multinomial(bags: Bags, own: F64x2, alpha: float) -> F64x2:
    numbers: dict[str, int] = {}
    codes = np.array([numbers.setdefault(text, len(numbers)) for text in bags.features.texts()], np.int64)
    matrix = scipy.sparse.csr_array((bags.values, codes, bags.bounds), (bags.size, max(len(numbers), 1)))
    table, owners = matrix.T @ own, bags.owners
    known = table.sum(axis=1)[codes] - bags.values > 1e-9
    sizes = np.maximum(len(numbers) - np.bincount(owners, ~known, bags.size), 1)
    left = table.sum(axis=0) - own * matrix.sum(axis=1)[:, None]
    scores = np.zeros(own.shape)
    for slot in range(own.shape[1]):
        counts = np.maximum(table[codes, slot] - own[owners, slot] * bags.values, 0)
        terms = np.log((counts + alpha) / (left[:, slot] + alpha * sizes)[owners])
        scores[:, slot] = np.bincount(owners, terms * bags.values * known, bags.size)
    return scores


def aode(columns: list[I64], own: F64x2, alphas: list[float]) -> list[F64x2]:
    """The likelihoods under each alpha."""
    singles = [others(codes, own) for codes in columns]
    known = [single.any(axis=1, keepdims=True) for single in singles]
    sizes = [max(len(np.unique(codes[codes >= 0])), 1) for codes in columns]
    having = [totals(codes, own) for codes in columns]
    rows = np.maximum(own.sum(axis=0) - own, 1e-300)
    alpha = np.array(alphas)[:, None, None]
    out = np.full((len(alphas), *own.shape), -np.inf)
    for i, parent in enumerate(columns):
        scores = np.log((singles[i] + alpha) / (having[i] + alpha * sizes[i]))
        for j, child in enumerate(columns):
            if i != j:
                together = others((parent + 1) * (child.max() + 2) + child + 1, own)
                scores += known[j] * np.log(
                    (together + alpha) / (singles[i] * having[j] / rows + alpha * sizes[j])
                )
        out = np.logaddexp(out, np.where(known[i], scores, -np.inf))
    parents = np.sum(known, axis=0)
    return list(np.where(parents > 0, out - np.log(np.maximum(parents, 1)), 0))
