"""Bernoulli Naive Bayes: P(f | c) = (n_fc + alpha) / (n_c + 2 · alpha), and absent features count too.

The score starts from every feature being absent and corrects for those present. That start is a sum
over the vocabulary, but a class has only hundreds of distinct counts, so it is kept by distinct count.
"""

import math
from collections import Counter, defaultdict
from functools import cached_property

import numpy as np

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64, U16, F64x2, U32x2, kernel
from bayeskeep.arrays.strings import Strings
from bayeskeep.arrays.vocabulary import Vocabulary
from bayeskeep.bayes.cells import Touched, span
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.moments import WHOLE_WEIGHT
from bayeskeep.bayes.tally import UNIT


class Bernoulli(Kind):
    scores_own_rows = False

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        self._histograms: dict[int, Counter[int]] = defaultdict(Counter)  # slot → count → features with it
        self._absent: dict[int, tuple[float, float]] = {}  # slot → its weight, and the sum at that weight
        rows = self.cells.live_rows()
        _, slots, amounts = self.cells.listed(rows)
        self.refresh(Touched(rows, slots, np.zeros_like(amounts), amounts))

    @staticmethod
    def counted(batch: Batch) -> Batch:
        return batch._replace(bags=batch.bags._replace(values=np.ones_like(batch.bags.values)))

    def refresh(self, touched: Touched) -> None:
        super().refresh(touched)
        for slot in np.unique(touched.slots).tolist():
            before, histogram = touched.before[touched.slots == slot], self._histograms[slot]
            for values, sign in ((before + touched.amounts[touched.slots == slot], 1), (before, -1)):
                for value, times in zip(
                    *(a.tolist() for a in np.unique(values, return_counts=True)), strict=True
                ):
                    histogram[value] += sign * times
                    if not value or not histogram[value]:
                        del histogram[value]
            self._absent.pop(slot, None)

    def likelihoods(self, batch: Batch) -> F64x2:
        features, _, bounds = batch.bags
        scores = np.tile(self._all_absent, (batch.bags.size, 1))
        rows, table = (
            self.cells.vocabulary.find(features),
            (self.cells.heads, self.cells.slots, self.cells.counts),
        )
        known = np.zeros(len(scores))
        _present(
            rows, bounds, *table, self._weights, self.settings.alpha, self.fixed_columns > 0, scores, known
        )
        scores -= known[:, None] * np.log1p(self._weights / self.settings.alpha)
        for name in sorted(batch.numbers.keys() | self.counts.moments.keys()):
            self._leave_out_missing(name, batch, scores)
        return scores

    @cached_property
    def _weights(self) -> F64:
        return self.counts.class_weights()

    @cached_property
    def _all_absent(self) -> F64:
        alpha, sums = self.settings.alpha, []
        for slot, weight in enumerate(self._weights.tolist()):
            if self._absent.get(slot, (None,))[0] != weight:
                values, times = np.array(sorted(self._histograms[slot].items()), float).reshape(-1, 2).T
                ratios = (np.maximum(weight - values / UNIT, 0) + alpha) / (weight + alpha)
                self._absent[slot] = weight, float((times * np.log(ratios)).sum())
            sums.append(self._absent[slot][1])
        return np.array(sums) - self.vocabulary_sizes[0] * np.log1p(alpha / (self._weights + alpha))  # type: ignore[no-any-return]

    def _leave_out_missing(self, name: str, batch: Batch, scores: F64x2) -> None:
        """A column's term counts only the rows that had it, and is left out if this row lacks it."""
        column, alpha = Strings.of([name]), self.settings.alpha
        ones = self.cells.dense(self.cells.vocabulary.find(column))[0]
        seen = self._weights.copy()
        for slot, gaps in self.counts.moments.get(name, {}).items():
            seen[slot] = (self.counts.weights[slot] - gaps.weighted.weight) / WHOLE_WEIGHT
        present = np.zeros((len(scores), 1), bool)
        only = Vocabulary()
        only.intern(column)
        present[batch.bags.owners[only.find(batch.bags.features) == 0]] = True

        def term(weights: F64) -> F64x2:
            matching = np.where(present, ones, np.maximum(weights - ones, 0))
            return np.log((matching + alpha) / (np.maximum(weights, 0) + 2 * alpha))  # type: ignore[no-any-return]

        given = np.isnan(batch.numbers[name])[:, None] if name in batch.numbers else True
        scores += given * term(seen) - term(self._weights)


@kernel
def _present(
    rows: I64, bounds: I64, heads: U32x2, slots: U16, counts: I64, weights: F64,
    alpha: float, all_known: bool,
    scores: F64x2, known: F64,
) -> None:  # fmt: skip
    for example in range(len(bounds) - 1):
        for row in rows[bounds[example] : bounds[example + 1]]:
            start, end = span(heads, row) if row >= 0 else (0, 0)
            known[example] += all_known or start < end
            for cell in range(start, end):
                count, weight = counts[cell] / UNIT, weights[slots[cell]]
                odds = (count + alpha) / (max(weight - count, 0.0) + alpha)
                scores[example, slots[cell]] += math.log(odds * (weight + alpha) / alpha)
