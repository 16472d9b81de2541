"""What every kind of model does: turn counts into a log prior and log likelihoods, by class slot."""

from functools import cached_property

import numpy as np

from bayeskeep.arrays.bags import Bags
from bayeskeep.arrays.batch import WIDTH, Batch
from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.bayes.cells import Touched
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.signals import NO_NEARNESS, Nearness
from bayeskeep.bayes.word_sources import Found


class Kind:
    """Nothing here is stored: smoothing and priors are worked out from the counts as they stand.

    A `cached_property` holds something the size of the classes or columns, and every lesson drops it.
    Anything the size of the vocabulary is kept up to date by `refresh`, at the cost of the lesson.
    """

    scores_own_rows = True  # a score needs the table's totals, and no rows but those of the input's features

    def __init__(self, counts: Counts) -> None:
        self.counts, self.cells, self.settings = counts, counts.cells, counts.spec.settings
        kinds = type(self).__mro__
        self._cached = [
            key for kind in kinds for key, it in vars(kind).items() if isinstance(it, cached_property)
        ]

    @staticmethod
    def counted(batch: Batch) -> Batch:
        """What learning these examples adds."""
        return batch

    def lengths(self, batch: Batch, likelihoods: F64x2) -> I64:
        """What calibration takes for each example's length; 0 where it has no evidence."""
        return np.maximum(batch.bags.lengths, 1) * likelihoods.any(axis=1)

    def calibration_focus(self) -> float:
        """From 0 to 1: how far calibration should mind the best class alone, and not its rivals' order."""
        return 0

    def likelihoods(self, batch: Batch) -> F64x2:
        raise NotImplementedError

    def scored(self, batch: Batch) -> tuple[F64x2, Nearness]:
        """The likelihoods, and how near the inputs are to each class in what they have besides features."""
        return self.likelihoods(batch), NO_NEARNESS

    def found(self, batch: Batch) -> Found:
        features, values, bounds = batch.bags
        return Found(
            self.cells.vocabulary.find(features) if batch.rows is None else batch.rows, values, bounds
        )

    def refresh(self, touched: Touched) -> None:
        for name in self._cached:
            self.__dict__.pop(name, None)

    def reweigh(self, touched: Touched) -> None:
        """As `refresh`, where an excerpt has gained rows and no total has changed."""

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        """What each feature or column adds to the likelihoods of a single example."""
        features, values, _ = one.bags
        alone = Bags(features, values, np.concatenate([[0], np.arange(len(values) + 1)]))
        scores = self.likelihoods(Batch(alone))  # the first bag is empty
        return features.texts(), scores[1:] - scores[0]

    def prior_of(self, one: Batch) -> F64:
        """The part of a single example's score that belongs to none of its features."""
        return self.log_prior

    @cached_property
    def taught(self) -> F64:
        """0 for a class with examples. One that is only declared is impossible: minus infinity."""
        return np.where(self.counts.examples, 0.0, -np.inf)

    @cached_property
    def log_prior(self) -> F64:
        return self.prior()

    def prior(self) -> F64:
        if self.settings.class_prior:
            shares = np.zeros(len(self.taught))
            for each in self.settings.class_prior:
                shares[self.counts.slots[each.label]] = each.prior
        else:
            shares = self.counts.class_weights() if self.settings.fit_prior else np.ones(len(self.taught))
        shares[self.taught < 0] = 0
        if not shares.any():
            return self.taught
        with np.errstate(divide="ignore"):
            return np.log(shares / shares[self.counts.order].sum())  # type: ignore[no-any-return]

    @cached_property
    def fixed_columns(self) -> int:
        """For counts in columns, how many columns there are, zero or not. 0 where features come and go."""
        if self.cells.fields is not None or self.counts.spec.input in ("text", "mail"):
            return 0
        return sum(int(name) if type_ == WIDTH else 1 for name, type_ in self.counts.columns.items())

    @cached_property
    def vocabulary_sizes(self) -> I64:
        """By field."""
        return np.array([self.fixed_columns]) if self.fixed_columns else self.cells.sizes.copy()
