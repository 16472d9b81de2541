"""The default for mail: each class against the rest, learning harder from mistakes.

With a feature's counts brought to classes of equal size, and `a` and `b` those of a class and of the rest:

    evidence = log(a / b) · |a - b| / (a + b)

The second factor mutes what both sides share. The sum is divided by the root of the number of features,
so a long message does not saturate the score. The prior plays no part. While little good mail
has been seen beside the spam, ordinary words look like spam's own, and the score is drawn towards zero.
"""

from functools import cached_property

import numpy as np

from bayeskeep.arrays.bags import Bags
from bayeskeep.arrays.batch import Batch
from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.kind import Kind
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


def _evidence(own: F64x2, rest: F64x2, weights: F64, rest_weights: F64, alpha: float) -> F64x2:
    contested = (weights > 0) & (rest_weights > 0)
    balance = np.sqrt(np.where(contested, rest_weights, 1) / np.where(contested, weights, 1))
    a, b = own * balance + alpha, rest / balance + alpha
    return np.log(a / b) * abs(a - b) / (a + b) * contested


def _size(features: I64 | int, known: I64 | int) -> F64:
    return np.sqrt(known + _UNKNOWN * (features - known) + 10)


def _ham_and_rest(counts: Counts) -> tuple[int, int]:
    ham = counts.examples[counts.slots["ham"]] if "ham" in counts.slots else 0
    return ham, counts.total_examples - ham


def _trust(ham: float, rest: float) -> float:
    return float((_LOPSIDED * ham / rest) ** _CAUTION) if 0 < _LOPSIDED * ham < rest else 1.0


class Filter(Kind):
    adaptive = True

    def likelihoods(self, batch: Batch) -> F64x2:
        parts, owners = self._parts(batch.bags), batch.bags.owners
        return np.stack([np.bincount(owners, column, batch.bags.size) for column in parts.T], axis=1).astype(
            float
        )

    def parts(self, one: Batch) -> tuple[list[str], F64x2]:
        return one.bags.features.texts(), self._parts(one.bags)

    def lengths(self, batch: Batch, likelihoods: F64x2) -> I64:
        return np.ones(batch.bags.size, np.int64)  # the score has allowed for length already

    @cached_property
    def log_prior(self) -> F64:
        return self.taught

    def _parts(self, bags: Bags) -> F64x2:
        counts, weights = (
            self.cells.dense(self.cells.vocabulary.find(bags.features)),
            self.counts.class_weights(),
        )
        totals = counts.sum(axis=1, keepdims=True)
        evidence = _evidence(counts, totals - counts, weights, weights.sum() - weights, self.settings.alpha)
        sizes = _size(bags.lengths, np.bincount(bags.owners, totals[:, 0] > 0, bags.size))
        slope = SLOPE * _trust(*_ham_and_rest(self.counts))
        return evidence * (slope / 2 / sizes).repeat(bags.lengths)[:, None]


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
        own, rest = table[:, :1] + added, table[:, 1:]
        known = int(np.count_nonzero(own[:-1] + rest[:-1]))
        return float(
            _evidence(own[:-1], rest[:-1], own[-1], rest[-1], alpha).sum() / _size(len(own) - 1, known)
        )

    weight = 1 + round(_BOOST / (1 + float(np.exp(min(score(0) - _MARGIN, 50)))))
    goal = -HAM_AT / _trust(ham + 1, others) if label == "ham" else SPAM_AT / _trust(ham, others + 1)
    while weight < _HARDEST and score(weight) <= goal:
        weight = min(2 * weight, _HARDEST)
    return weight
