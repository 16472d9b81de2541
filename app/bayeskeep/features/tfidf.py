"""scikit-learn's TF-IDF, under the document frequencies that a pipeline had when it was imported.

They never change, so a text's values depend on the text alone and unlearning stays exact.
"""

import numpy as np

from bayeskeep.arrays.bags import Bags
from bayeskeep.arrays.compiled import F64
from bayeskeep.arrays.strings import Strings
from bayeskeep.arrays.vocabulary import Vocabulary
from bayeskeep.spec import TfIdf


class TfIdfWeigher:
    def __init__(self, options: TfIdf) -> None:
        self._options, self._terms = options, Vocabulary()
        groups = [(idf, self._terms.intern(Strings.of(terms.split(",")))) for idf, terms in options.idf]
        self._idf = np.full(self._terms.size + 1, options.new_idf)  # a new term's row is -1
        for idf, rows in groups:
            self._idf[rows] = idf

    def __call__(self, bags: Bags) -> Bags:
        rows = self._terms.find(bags.features)
        values = (1 + np.log(bags.values) if self._options.sublinear_tf else bags.values) * self._idf[rows]
        if self._options.norm:
            # scikit-learn does not see new terms, so they are no part of the length that scales its own.
            # They are scaled by the whole text's length, which keeps them from outweighing the rest.
            known = rows >= 0
            values /= np.where(known, self._lengths(bags, values * known), self._lengths(bags, values))
        return bags._replace(values=values)

    def _lengths(self, bags: Bags, values: F64) -> F64:
        """For each feature, the length of its text."""
        power = 2 if self._options.norm == "l2" else 1
        sums = np.bincount(bags.owners, values**power, bags.size).astype(np.float64)
        return (np.sqrt(sums) if power == 2 else sums).repeat(bags.lengths)
