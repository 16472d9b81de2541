"""Several sources of evidence, mixed by a few weights that are frozen in the spec (Wolpert, 1992).

    score = log prior + Σ weight · log P(value | class)            for each category and number
          + Σ weight · source                                      for each text, and each of `word_sources`
          + (prior weight - 1) · log share + bias + lifts · map    if any word is known

Words bring some of the prior with them, so the last line corrects for it. Its bias and its map are residuals:
what is left for single classes to say once the shared weights have spoken. They are zero for a new class.

Until weights are fitted, general ones follow the counts. `words` is best alone while the classes are even,
but otherwise gives a large class's inputs away to small ones. With s the classes' shares:

    imbalance = 1 - log Σ s² / Σ s · log s
    lopsided  = 1.5 · (imbalance - 0.05) / 0.2, held between 0 and 1.5
    words = 1,   lift = 0,   keywords = lopsided,   prior term = lopsided · log(s + 0.75 / classes)

The imbalance compares two entropies, so that one large class raises it and one small class hardly does. With
the floor under the share, that lets a new class win from its first example. The constants come from splits
of nine training sets, at 100 to 10,000 examples.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from bayeskeep.arrays.bags import FIELD, Bags
from bayeskeep.arrays.batch import CATEGORIES, Batch
from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.bayes import word_sources
from bayeskeep.bayes.cells import FIELD_OF, Touched
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.gaussian import Gaussian
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.kinds.weighted import Weighted
from bayeskeep.bayes.signals import Nearness
from bayeskeep.bayes.word_sources import Found
from bayeskeep.spec import TextWeights

_EVEN, _LOPSIDED, _MOST_WEIGHT, _SHARE_FLOOR, _MOST_FOCUS = 0.05, 0.25, 1.5, 0.75, 0.95


class Stacked(Kind):
    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        assert counts.spec.mix is not None
        self.mix, self.words, self.gaussian = counts.spec.mix, Weighted(counts), Gaussian(counts)

    def refresh(self, touched: Touched) -> None:
        super().refresh(touched)
        self.words.refresh(touched)
        self.gaussian.refresh(touched)

    def reweigh(self, touched: Touched) -> None:
        self.words.reweigh(touched)

    def calibration_focus(self) -> float:
        """General weights pick the best of lopsided classes well, but space the others badly."""
        return 0 if self.mix.text else _MOST_FOCUS * self._lopsided / _MOST_WEIGHT

    def likelihoods(self, batch: Batch) -> F64x2:
        return self.scored(batch)[0]

    def scored(self, batch: Batch) -> tuple[F64x2, Nearness]:
        scores, known = np.zeros((batch.bags.size, len(self.taught))), np.zeros(batch.bags.size, bool)
        for column, found in self._texts(batch):
            words = self.words.summed(*found)
            known |= words.any(axis=1)
            scores += self._mixed(column, found, words, word_sources.lifts)
        np.add(scores, self._correction, out=scores, where=known[:, None])
        if (categories := batch.apart.get(CATEGORIES)) and (some := categories.lengths > 0).any():
            scores[some] += np.add.reduceat(self._categories(categories), categories.bounds[:-1][some])
        return self.gaussian.added_to(scores, batch)

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        names, first = self.gaussian.parts(one)
        parts = [first]
        for column, found in self._texts(one):
            alone = found._replace(bounds=np.arange(len(found.values) + 1))
            parts.append(self._mixed(column, alone, self.words.summed(*alone), word_sources.lift_parts))
            if column is None:
                names += one.bags.features.texts()
            else:
                names += [column + name[name.index(FIELD) :] for name in one.apart[column].features.texts()]
        if categories := one.apart.get(CATEGORIES):
            names += categories.features.texts()
            parts.append(self._categories(categories))
        return names, np.concatenate(parts)

    def prior_of(self, one: Batch) -> F64:
        known = any(self.words.summed(*found).any() for _, found in self._texts(one))
        return self.log_prior + self._correction * known

    def sources(self, batch: Batch) -> dict[str, list[F64x2]]:
        """For each text, what its three weights multiply. A text model's one text is named ""."""
        return {
            column or "": [
                self.words.summed(*found),
                *np.hsplit(word_sources.lifts(self._lift_sums(found)), 2),
            ]
            for column, found in self._texts(batch)
        }

    def _texts(self, batch: Batch) -> Iterator[tuple[str | None, Found]]:
        if self.cells.fields is None:
            yield None, self.found(batch)
        for column, bags in batch.apart.items():
            if column != CATEGORIES:
                yield column, Found(self.cells.vocabulary.find(bags.features), bags.values, bags.bounds)

    def _mixed(
        self, column: str | None, found: Found, words: F64x2, lifts_of: Callable[[F64x2], F64x2]
    ) -> F64x2:
        weights = self.mix.columns.get(column or "") or self.mix.text or self._general
        scores, classes = weights.words * words, len(self.taught)
        if (weights.lift or weights.keywords or self.mix.residuals) and words.any():
            lifts = lifts_of(self._lift_sums(found))
            scores += weights.lift * lifts[:, :classes] + weights.keywords * lifts[:, classes:]
            if self.mix.residuals:
                slots, _, terms = self._residuals
                scores[:, slots] += lifts[:, np.concatenate([slots, classes + slots])] @ terms
        return scores if column is None else scores * self._weight_of(column)

    def _lift_sums(self, found: Found) -> F64x2:
        row = found.rows.max(initial=-1)  # one text is in one field
        shares = self.words.sizes.shares[self.cells.heads[row, FIELD_OF] if row >= 0 else 0]
        return word_sources.lift_sums(self.cells, found, shares, self.counts.spec)

    def _categories(self, bags: Bags) -> F64x2:
        """By feature and slot. A value never seen is left out."""
        rows, alpha = self.cells.vocabulary.find(bags.features), self.settings.alpha
        scores = np.zeros((len(rows), len(self.taught)))
        if len(known := np.flatnonzero(self.cells.row_totals(rows))):
            fields = self.cells.heads[rows[known], FIELD_OF]
            smoothed = self._totals[fields] + alpha * self.vocabulary_sizes[fields, None]
            logs = np.log((self.cells.dense(rows[known]) + alpha) / smoothed)
            scores[known] = logs * self._field_weights[fields, None]
        return scores

    def _weight_of(self, column: str) -> float:
        declared = self.counts.spec.columns
        return declared[column].weight if column in declared else 1.0

    @cached_property
    def _field_weights(self) -> F64:
        return np.array([self._weight_of(name) for name in self.cells.field_names()])

    @cached_property
    def _totals(self) -> F64x2:
        return self.cells.totals()

    @cached_property
    def _shares(self) -> F64:
        """Of the examples' weight, by slot; 1 for a class that has none."""
        weights = self.counts.class_weights()
        return np.where(weights > 0, weights / max(math.fsum(weights), 1e-300), 1)

    @cached_property
    def _lopsided(self) -> float:
        shares = self._shares[self._shares < 1]
        if len(shares) < 2 or not self._learns_prior:
            return 0
        imbalance = 1 - math.log(math.fsum(shares * shares)) / math.fsum(shares * np.log(shares))
        return _MOST_WEIGHT * min(max((imbalance - _EVEN) / (_LOPSIDED - _EVEN), 0), 1)

    @property
    def _learns_prior(self) -> bool:
        return self.settings.fit_prior and not self.settings.class_prior

    @cached_property
    def _general(self) -> TextWeights:
        return TextWeights(words=1, lift=0, keywords=self._lopsided)

    @cached_property
    def _correction(self) -> F64:
        logs, weight = np.log(self._shares), self.mix.prior
        if weight is None and self._learns_prior:
            floor = _SHARE_FLOOR / max(int(np.count_nonzero(self.counts.examples)), 1)
            correction: F64 = self._lopsided * np.log(self._shares + floor) - logs
        else:
            correction = (0 if weight is None else weight - 1) * logs
        if self.mix.residuals:
            slots, biases, _ = self._residuals
            correction[slots] += biases
        return correction

    @cached_property
    def _residuals(self) -> tuple[I64, F64, F64x2]:
        """The slots of the classes that have residuals, their biases, and the map between them."""
        residuals, slots = self.mix.residuals, self.counts.slots
        kept = [place for place, each in enumerate(residuals) if each.label in slots]
        size = len(residuals)
        terms = np.array([(each.lift, each.keywords) for each in residuals]).reshape(size, 2, size)
        among = terms[kept][:, :, kept].reshape(len(kept), 2 * len(kept))
        biases = np.array([residuals[place].bias for place in kept])
        return np.array([slots[residuals[place].label] for place in kept], np.int64), biases, among.T
