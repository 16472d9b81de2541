"""Several sources of evidence, mixed by a few weights that are frozen in the spec (Wolpert, 1992).

    score = log prior + Σ weight · log P(value | class)            for each category and number
          + Σ weight · source                                      for each text, and each of `word_sources`
          + (prior weight - 1) · log share + bias + lifts · map    if any word is known

Words bring some of the prior with them, so the last line corrects for it. Its bias and its map are residuals:
what is left for single classes to say once the shared weights have spoken. They are zero for a new class.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bayeskeep.arrays.bags import FIELD, Bags
from bayeskeep.arrays.batch import CATEGORIES, Batch
from bayeskeep.arrays.compiled import F64, F64x2
from bayeskeep.bayes import word_sources
from bayeskeep.bayes.cells import FIELD_OF, Touched
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.gaussian import Gaussian
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.word_sources import ClassSizes, Found


class Stacked(Kind):
    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        assert counts.spec.mix is not None
        self.mix, self.gaussian = counts.spec.mix, Gaussian(counts)

    def refresh(self, touched: Touched) -> None:
        super().refresh(touched)
        self.gaussian.refresh(touched)

    def likelihoods(self, batch: Batch) -> F64x2:
        scores, known = np.zeros((batch.bags.size, len(self.taught))), np.zeros(batch.bags.size, bool)
        for column, bags in self._texts(batch):
            sources = word_sources.scores(self._sums(bags))
            scores += self._mixed(column, sources)
            known |= sources[0].any(axis=1)
        scores[known] += self._correction
        if (categories := batch.apart.get(CATEGORIES)) and (some := categories.lengths > 0).any():
            scores[some] += np.add.reduceat(self._categories(categories), categories.bounds[:-1][some])
        return scores + self.gaussian.likelihoods(batch) if batch.numbers else scores

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        names, first = self.gaussian.parts(one)
        parts = [first]
        for column, bags in self._texts(one):
            alone = bags._replace(bounds=np.arange(len(bags.values) + 1))
            parts.append(self._mixed(column, word_sources.parts(self._sums(alone))))
            features = bags.features.texts()
            names += features if column is None else [column + name[name.index(FIELD) :] for name in features]
        if categories := one.apart.get(CATEGORIES):
            names += categories.features.texts()
            parts.append(self._categories(categories))
        return names, np.concatenate(parts)

    def prior_of(self, one: Batch) -> F64:
        known = any(self._sums(bags)[0].any() for _, bags in self._texts(one))
        return self.log_prior + self._correction * known

    def _texts(self, batch: Batch) -> Iterator[tuple[str | None, Bags]]:
        if self.cells.fields is None:
            yield None, batch.bags
        yield from ((name, bags) for name, bags in batch.apart.items() if name != CATEGORIES)

    def _sums(self, bags: Bags) -> list[F64x2]:
        rows = self.cells.vocabulary.find(bags.features)
        known = rows[rows >= 0]
        field = int(self.cells.heads[known[0], FIELD_OF]) if len(known) else 0  # one text is in one field
        if field not in self._sizes:
            classes = int(np.count_nonzero(self.counts.examples))
            self._sizes[field] = ClassSizes.of(self._totals[field : field + 1], classes, self.settings)
        found = Found(rows, bags.values, bags.bounds)
        return word_sources.sums(self.cells, found, self._sizes[field], self.counts.spec)

    def _mixed(self, column: str | None, sources: list[F64x2]) -> F64x2:
        weights = self.mix.columns.get(column or "", self.mix.text)
        words, lift, keywords = sources
        scores = weights.words * words + weights.lift * lift + weights.keywords * keywords
        if self.mix.residuals:
            slots, _, terms = self._residuals
            scores[:, slots] += np.hstack([lift[:, slots], keywords[:, slots]]) @ terms
        return scores * self._weight_of(column or "")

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
    def _sizes(self) -> dict[int, ClassSizes]:
        """By field, as they are needed."""
        return {}

    @cached_property
    def _correction(self) -> F64:
        weights = self.counts.class_weights()
        shares = np.where(weights > 0, weights / max(weights[self.counts.order].sum(), 1e-300), 1)
        correction = (self.mix.prior - 1) * np.log(shares)
        slots, biases, _ = self._residuals
        correction[slots] += biases
        return correction

    @cached_property
    def _residuals(self) -> tuple[list[int], F64, F64x2]:
        """The slots of the classes that have residuals, their biases, and the map between them."""
        residuals, slots = self.mix.residuals, self.counts.slots
        kept = [place for place, each in enumerate(residuals) if each.label in slots]
        size = len(residuals)
        terms = np.array([(each.lift, each.keywords) for each in residuals]).reshape(size, 2, size)
        among = terms[kept][:, :, kept].reshape(len(kept), 2 * len(kept))
        biases = np.array([residuals[place].bias for place in kept])
        return [slots[residuals[place].label] for place in kept], biases, among.T
