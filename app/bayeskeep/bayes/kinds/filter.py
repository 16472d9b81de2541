"""The default for mail: each class against the rest, learning harder from mistakes.

With a feature's counts brought to classes of equal size, and `a` and `b` those of a class and of the rest:

    evidence = log(a / b) · |a - b| / (a + b)

The second factor mutes what both sides share. The sum is divided by the root of the number of features,
so a long message does not saturate the score. The prior plays no part. While little good mail
has been seen beside the spam, ordinary words look like spam's own, and the score is drawn towards zero.
"""

import math
from functools import cached_property

import numpy as np

from bayeskeep.arrays.bags import Bags
from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64, F64x2, inline, kernel
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kinds.kind import Kind
from bayeskeep.spec import Label

# These were chosen by cross-validation on English and Chinese mail.
SLOPE = 1.5  # from a score to log odds
# The scores behind the default verdicts. At 3, under one good message in 10,000 was flagged.
SPAM_AT, HAM_AT = 3.0, -1.0
_UNKNOWN = 0.25  # of a known feature, in a message's size: padding with nonsense dilutes little
_MARGIN, _BOOST = 2.0, 50  # a message scored below the margin is learned up to this many times over
_HARDEST = 1024
_ALONE = 5  # the weight while there is no other class: about the mean of mixed teaching
_LOPSIDED, _CAUTION = 4, 0.3  # past this many spam to a ham, the score shrinks by this power of the excess


@inline
def _sum(values: F64) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@kernel
def _weigh(counts: F64x2, bounds: I64, weights: F64, alpha: float, parts: F64x2, scores: F64x2) -> None:
    whole = _sum(weights)
    for message in range(len(bounds) - 1):
        first, stop, known = bounds[message], bounds[message + 1], 0
        for row in range(first, stop):
            known += _sum(counts[row]) > 0
        size = math.sqrt(known + _UNKNOWN * (stop - first - known) + 10)
        for row in range(first, stop):
            total = _sum(counts[row])
            for slot in range(len(weights)):
                if total > 0 and 0 < weights[slot] < whole:
                    own, balance = counts[row, slot], math.sqrt((whole - weights[slot]) / weights[slot])
                    a, b = own * balance + alpha, (total - own) / balance + alpha
                    parts[row, slot] = math.log(a / b) * abs(a - b) / (a + b) / size
                    scores[message, slot] += parts[row, slot]


def _weighed(counts: F64x2, bounds: I64, weights: F64, alpha: float) -> tuple[F64x2, F64x2]:
    """From features' counts by class: each one's part in a score, and each message's score."""
    parts, scores = np.zeros(counts.shape), np.zeros((len(bounds) - 1, len(weights)))
    _weigh(counts, bounds, weights, alpha, parts, scores)
    return parts, scores


def _ham_and_rest(counts: Counts) -> tuple[int, int]:
    ham = counts.examples[counts.slots["ham"]] if "ham" in counts.slots else 0
    return ham, counts.total_examples - ham


def _trust(ham: float, rest: float) -> float:
    return float((_LOPSIDED * ham / rest) ** _CAUTION) if 0 < _LOPSIDED * ham < rest else 1.0


class Filter(Kind):
    def likelihoods(self, batch: Batch) -> F64x2:
        return self._weighed(batch.bags)[1] * self._slope

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        return one.bags.features.texts(), self._weighed(one.bags)[0] * self._slope

    def lengths(self, batch: Batch, likelihoods: F64x2) -> I64:
        return np.ones(batch.bags.size, np.int64)  # the score has allowed for length already

    @cached_property
    def log_prior(self) -> F64:
        return self.taught

    @property
    def _slope(self) -> float:
        return SLOPE / 2 * _trust(*_ham_and_rest(self.counts))  # the odds get a half from each side

    def _weighed(self, bags: Bags) -> tuple[F64x2, F64x2]:
        counts = self.cells.dense(self.cells.vocabulary.find(bags.features))
        return _weighed(counts, bags.bounds, self.counts.class_weights(), self.settings.alpha)


def sides(counts: Counts, bag: Bags, label: Label) -> F64x2:
    """For a class and for the rest: the counts of one example's features, then the weight of the side.

    The last row is the number of examples of ham, and of other classes.
    """
    table = np.vstack(
        [counts.cells.dense(counts.cells.vocabulary.find(bag.features)), counts.class_weights()]
    )
    own = table[:, counts.slots[label]] if label in counts.slots else np.zeros(len(table))
    return np.vstack([np.stack([own, table.sum(axis=1) - own], axis=1), _ham_and_rest(counts)])


def effort(table: F64x2, label: Label, alpha: float) -> int:
    """How many times over to learn an example: more the worse it scores, and enough for the right verdict."""
    table, (ham, others) = np.maximum(table[:-1], 0), table[-1]
    if table[-1, 1] <= 0:
        return _ALONE

    def score(added: int) -> float:
        after = table + np.array([added, 0.0])
        return float(_weighed(after[:-1], np.array([0, len(after) - 1]), after[-1], alpha)[1][0, 0])

    weight = 1 + round(_BOOST / (1 + float(np.exp(min(score(0) - _MARGIN, 50)))))
    goal = -HAM_AT / _trust(ham + 1, others) if label == "ham" else SPAM_AT / _trust(ham, others + 1)
    while weight < _HARDEST and score(weight) <= goal:
        weight = min(2 * weight, _HARDEST)
    return weight
