"""`tagger`, with an encoder's sources mixed into each tag's log odds.

    log odds = words · the tagger's + neighbours · … + centres · … + angles · … + prior · logit p_t + bias

A tag has no rival, so the sources of `vector_sources` are put on a scale of their own. With D_t the density
of a tag's examples around the input, D that of all examples, and p_t the tag's share of them:

    neighbours = (D_t + 30 p_t) / (D + 30) - p_t
    centres    = the tag's distance below the best tag
"""

from functools import cached_property

import numpy as np

from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, F64x2
from bayeskeep.bayes.kinds.meaning import WithMeaning
from bayeskeep.bayes.kinds.tagger import tag_shares
from bayeskeep.spec import TagMeaning
from bayeskeep.tags import EVERY

_IMAGINED = 30  # the density of one example at a cosine of 0.4: any that are further say little


class TagsWithMeaning(WithMeaning):
    def sources(self, batch: Batch) -> list[F64x2]:
        sources = super().sources(batch)
        return [*sources, np.ones_like(sources[0])]

    def _neighbours(self, densities: F64x2) -> F64x2:
        densities, shares = np.expm1(densities), tag_shares(self.counts)
        every = densities[:, [self.counts.slots[EVERY]]]
        return (densities + _IMAGINED * shares) / (every + _IMAGINED) - shares

    def _by_centres(self, batch: Batch) -> tuple[F64x2, F64x2]:
        (centres, angles), order = super()._by_centres(batch), self.counts.order
        best = centres[:, order].max(axis=1, keepdims=True, where=self.taught[order] == 0, initial=-1e3)
        return centres - best, angles

    @cached_property
    def _shares(self) -> F64:
        shares = tag_shares(self.counts)
        return np.log(shares / (1 - shares))

    @cached_property
    def _offsets(self) -> F64:
        assert isinstance(self._weights, TagMeaning)
        return self._weights.prior * self._shares + self._weights.bias
