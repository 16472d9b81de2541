"""Tuning a text model: a sample is scored against the counts of all the other examples."""

from collections.abc import Collection, Sequence

import numpy as np
import scipy  # its parts load when they are first used

from bayeskeep.arrays.bags import bounds_of
from bayeskeep.arrays.compiled import F64, F64x2
from bayeskeep.bayes.cells import SIZE
from bayeskeep.bayes.counts import Counts
from bayeskeep.bayes.tally import UNIT
from bayeskeep.features.inputs import reader_for
from bayeskeep.spec import Label, Mix, Settings, Spec
from bayeskeep.training.tuning.stacking import Sample, Stacking, Text
from bayeskeep.training.tuning.trial import Trial

_CELLS = 10_000_000
_MIXED_SCORES = 500_000  # examples · classes
_TEXTBOOK = {"multinomial": (0.003, 0.03), "complement": (0.03, 0.3)}  # with the alphas that are tried
SAMPLE = 4000  # texts. Only a mix's residuals gain from more
_GAIN = 0.0005
_MOVES = (  # each multiplies settings, and is repeated while it helps
    {"concentration": 1.4},
    {"concentration": 0.7},
    {"alpha": 1 / 2.5},
    {"alpha": 2.5},
    {"size_penalty": 0.625, "size_floor": 0.2},
)


class LeftOut:
    """For each feature of each sampled text, its counts once every copy of that example is unlearned."""

    def __init__(
        self, counts: Counts, texts: Sequence[str], labels: Sequence[Label], copies: Sequence[int]
    ) -> None:
        cells, classes = counts.cells, len(counts.examples)
        bags = reader_for(counts.spec).read(texts, {}).bags
        rows = cells.vocabulary.find(bags.features)
        cost = np.bincount(bags.owners, cells.heads[rows, SIZE], bags.size) + classes
        size = max(int(cost.cumsum().searchsorted(_CELLS)), 1)
        bags = bags.take(np.arange(size))
        self.truth = np.array([counts.slots[label] for label in labels[:size]])
        self.lengths, self._values, self._bounds, self._owners = (
            bags.lengths,
            bags.values,
            bags.bounds,
            bags.owners,
        )
        times = np.array(copies[:size])
        own = np.eye(classes)[self.truth] * times[:, None]
        taken = np.bincount(self._owners, bags.values, size)[:, None] * own
        self._totals = np.maximum(cells.totals()[0] - taken, 0)
        self._examples = np.array(counts.examples) - own
        which, slots, amounts = cells.listed(rows[: len(bags.values)])
        owners = self._owners[which]
        left = amounts / UNIT - (slots == self.truth[owners]) * bags.values[which] * times[owners]
        kept = left > 1e-6
        which, self._slots, self._left = which[kept], slots[kept], left[kept]
        self._spread = np.bincount(which, minlength=len(bags.values))
        self._sums = np.maximum(np.bincount(which, self._left, len(bags.values)), 1e-9)
        self._shares = np.bincount(which, self._left**2, len(bags.values)) / self._sums**2
        self._vocabulary = cells.features - self._by_example(1.0 * (self._spread == 0))
        self._logs = 0.0, np.empty(0)  # for the last trial's alpha, which the next often shares

    def trial(self, spec: Spec) -> Trial:
        prior = np.log(np.maximum(self._examples, 1e-9))
        if spec.kind == "weighted":
            scores = self._weighted(spec.settings)
            blank = ~scores.any(axis=1)
            scores[blank] = prior[blank]
        elif spec.kind == "complement":
            scores = self._complement(spec.settings.alpha)
        else:
            scores = self._multinomial(spec.settings.alpha) + prior * spec.settings.fit_prior
        return Trial(spec, np.where(self._examples > 0, scores, -np.inf), self.truth)

    def _weighted(self, settings: Settings) -> F64x2:
        trusted = self._values * self._shares**settings.concentration * self._sums**0.1 * (self._spread > 0)
        classes = np.maximum((self._examples > 0).sum(axis=1, keepdims=True), 1)
        floor = settings.size_floor * self._totals.sum(axis=1, keepdims=True) / classes
        penalty = settings.size_penalty / np.sqrt(classes) * np.log(np.maximum(self._totals + floor, 1e-9))
        mass = self._by_example(trusted * np.sqrt(self._spread))
        return self._evidence(trusted, settings.alpha) - mass * penalty  # type: ignore[no-any-return]

    def _multinomial(self, alpha: float) -> F64x2:
        penalty = np.log(self._totals / alpha + np.maximum(self._vocabulary, 1))
        mass = self._by_example(self._values * (self._spread > 0))
        return self._evidence(self._values, alpha) - mass * penalty  # type: ignore[no-any-return]

    def _complement(self, alpha: float) -> F64x2:
        sums = self._sums.repeat(self._spread) + alpha
        terms = np.log(sums / np.maximum(sums - self._left, alpha)) * self._values.repeat(self._spread)
        others = self._totals.sum(axis=1, keepdims=True) - self._totals
        mass = self._by_example(self._values * (self._spread > 0))
        return self._by_class(terms) + mass * np.log(others + alpha * np.maximum(self._vocabulary, 1))  # type: ignore[no-any-return]

    def _evidence(self, values: F64, alpha: float) -> F64x2:
        if alpha != self._logs[0]:
            self._logs = alpha, np.log(self._left / alpha + 1)
        return self._by_class(self._logs[1] * values.repeat(self._spread))

    def _by_class(self, terms: F64) -> F64x2:
        bounds = bounds_of(self._spread)[self._bounds]
        return scipy.sparse.csr_array((terms, self._slots, bounds), self._totals.shape).toarray()  # type: ignore[no-any-return]

    def _by_example(self, values: F64) -> F64x2:
        return np.bincount(self._owners, values, len(self.truth))[:, None].astype(float)


def search(left_out: LeftOut, spec: Spec, given: Collection[str]) -> Trial:
    """The best settings of `weighted`. Those named in `given` stay as they are."""
    best = left_out.trial(spec)
    for move in _MOVES:
        for _ in range(0 if move.keys() & set(given) else 2):
            settings = best.spec.settings
            moved = settings.replace(
                **{name: round(getattr(settings, name) * by, 5) for name, by in move.items()}
            )
            trial = left_out.trial(spec.replace(settings=moved))
            if trial.merit < best.merit + _GAIN:
                break
            best = trial
    return best


def against_textbook(left_out: LeftOut, best: Trial, spec: Spec, given: Collection[str]) -> Trial:
    for kind, alphas in _TEXTBOOK.items():
        for alpha in [spec.settings.alpha] if "alpha" in given else alphas:
            trial = left_out.trial(spec.replace(kind=kind, settings=spec.settings.replace(alpha=alpha)))
            if trial.merit > best.merit + 4 * _GAIN:
                best = trial
    return best


def mixed(
    counts: Counts,
    texts: Sequence[str],
    labels: Sequence[Label],
    copies: Sequence[int],
    start: Spec,
    rival: Trial,
) -> Stacking | None:
    """The mix, if it is clearly better than the rival: it is slower. The rival has scored the first texts."""
    mix = Mix(word_alpha=start.settings.alpha)
    spec, by_slot = start.replace(kind="stacked", mix=mix), sorted(counts.slots, key=counts.slots.__getitem__)

    def of_the_first(size: int) -> Stacking:
        truth, times = (
            np.array([counts.slots[label] for label in labels[:size]]),
            np.array(copies[:size], float),
        )
        text = Text.within(counts.cells, reader_for(spec).read(texts[:size], {}).bags, truth, times)
        return Stacking(
            spec, Sample(by_slot, truth, np.array(counts.examples, float), times), {"": text}, {}, True
        )

    size = len(rival.truth)
    best = of_the_first(size)
    if Trial(spec, best.scores, rival.truth).accuracy <= rival.accuracy:
        return None
    best = best.smoothed()
    if not Trial(spec, best.scores, rival.truth).clearly_beats(rival):
        return None
    spec, most = best.spec, min(len(texts), _MIXED_SCORES // len(by_slot))
    return of_the_first(most) if most > size else best
