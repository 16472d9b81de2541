"""Any kind that reads text, with an encoder's sources mixed in.

    score = words · the kind's score + neighbours · … + centres · … + angles · … + prior · log share

The weights are the spec's `meaning`, and the three sources are in `vector_sources`. An input with no text has
no vector, and gets the kind's score as it is.
"""

from functools import cached_property

import numpy as np

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.bayes import vector_sources
from bayeskeep.bayes.cells import Touched
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.bayes.signals import Nearness
from bayeskeep.bayes.vector_sources import Centres
from bayeskeep.bayes.vectors import MEANING

_NEAR_WEIGHT = 4.0  # in an input's familiarity, its meaning counts for so many texts' words


class WithMeaning(Kind):
    def __init__(self, words: Kind) -> None:
        super().__init__(words.counts)
        assert self.counts.vectors and self.counts.spec.meaning
        self.words, self._table, self._weights = words, self.counts.vectors, self.counts.spec.meaning
        self._centres: Centres | None = None

    def refresh(self, touched: Touched) -> None:
        super().refresh(touched)
        self.words.refresh(touched)

    def prior(self) -> F64:
        return self.words.log_prior

    def calibration_focus(self) -> float:
        return self.words.calibration_focus()

    def likelihoods(self, batch: Batch) -> F64x2:
        return self.scored(batch)[0]

    def scored(self, batch: Batch) -> tuple[F64x2, Nearness]:
        (scores, near), has_vector = self.words.scored(batch), _has_vector(batch)[:, None]
        densities = self._densities(batch)
        mixed = self._weights.words * scores + self._meaning(batch, densities) + self._offsets
        if self._weights.neighbours or self._weights.centres or self._weights.angles:
            near = Nearness(np.where(has_vector, vector_sources.nearest(densities), np.nan), _NEAR_WEIGHT)
        return np.where(has_vector, mixed, scores), near

    def lengths(self, batch: Batch, likelihoods: F64x2) -> I64:
        return np.maximum(self.words.lengths(batch, likelihoods), _has_vector(batch))

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        names, parts = self.words.parts(one)
        if not _has_vector(one):
            return names, parts
        meaning = self._meaning(one, self._densities(one))
        return [*names, MEANING], np.concatenate([self._weights.words * parts, meaning])

    def prior_of(self, one: Batch) -> F64:
        own = self.words.prior_of(one)
        if not _has_vector(one):
            return own
        with np.errstate(invalid="ignore"):
            return self.log_prior + self._weights.words * np.nan_to_num(own - self.log_prior) + self._offsets

    def sources(self, batch: Batch) -> list[F64x2]:
        """What each of the weights multiplies, in their order."""
        words = self.words.likelihoods(batch) + self._own_prior
        neighbours = self._neighbours(self._densities(batch))
        return [words, neighbours, *self._by_centres(batch), self._shares + 0 * words]

    def _meaning(self, batch: Batch, densities: F64x2) -> F64x2:
        scores = self._weights.neighbours * self._neighbours(densities)
        if self._weights.centres or self._weights.angles:
            centres, angles = self._by_centres(batch)
            scores += self._weights.centres * centres + self._weights.angles * angles
        return scores

    def _neighbours(self, densities: F64x2) -> F64x2:
        return densities

    def _densities(self, batch: Batch) -> F64x2:
        assert batch.vectors is not None
        return vector_sources.neighbours(self._table, batch.vectors.values, len(self.taught))

    def _by_centres(self, batch: Batch) -> tuple[F64x2, F64x2]:
        assert batch.vectors is not None
        if self._centres is None or self._centres.sums is not self._table.sums:
            self._centres = Centres.of(self._table.sums)
        return self._centres.scores(batch.vectors.values, len(self.taught))

    @cached_property
    def _own_prior(self) -> F64:
        """The kind's prior is weighted with the rest of its score, unless the user gave it."""
        return np.nan_to_num(self.log_prior, neginf=0) * (not self.settings.class_prior)

    @cached_property
    def _shares(self) -> F64:
        weights = self.counts.class_weights()
        logs = np.log(np.where(weights > 0, weights / max(weights[self.counts.order].sum(), 1e-300), 1))
        return logs * (self.settings.fit_prior and not self.settings.class_prior)

    @cached_property
    def _offsets(self) -> F64:
        return (self._weights.words - 1) * self._own_prior + self._weights.prior * self._shares


def _has_vector(batch: Batch) -> I64:
    assert batch.vectors is not None
    return np.asarray(batch.vectors.values.any(axis=1), np.int64)
