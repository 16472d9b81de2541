"""Tuning `stacked`: each source scores a sample by leave-one-out, and then the mix is fitted to them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayeskeep.arrays.bags import Bags
from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.bayes import word_sources
from bayeskeep.bayes.cells import Cells
from bayeskeep.bayes.tally import UNIT
from bayeskeep.bayes.word_sources import ClassSizes, Found, Own
from bayeskeep.model.calibration import HeldOutScores
from bayeskeep.spec import Label, Mix, Residual, Spec, TextWeights
from bayeskeep.training.tuning.folds import Estimate
from bayeskeep.training.tuning.weights import Fit, Source, Stack

SMOOTHINGS = (0.05, 0.6)  # of lift, besides the general one
_PRIOR = ("prior",)  # its group, which no column's name can be
_LEAST_WEIGHT = 0.001  # of a column that must still be read


class Text(NamedTuple):
    """One text of each sampled example, and the table that has counted it."""

    cells: Cells
    found: Found
    own: Own
    totals: F64x2  # by example and slot, without the example

    @classmethod
    def within(cls, cells: Cells, bags: Bags, slots: I64, copies: F64) -> "Text":
        """Of a table that holds each text this many times."""
        amounts = np.rint(bags.values * UNIT).astype(np.int64) * copies.astype(np.int64)[bags.owners]
        found = Found(cells.vocabulary.find(bags.features), bags.values, bags.bounds)
        return cls(cells, found, Own(slots, amounts), _without(cells, slots, bags.owners, amounts))

    @classmethod
    def pooled(cls, columns: Sequence[Bags], truth: I64) -> list["Text"]:
        """Of a new table that counts these columns together."""
        cells = Cells(fielded=False)
        cells.widen(truth.max() + 1)
        owners = np.concatenate([bags.owners for bags in columns])
        amounts = [np.rint(bags.values * UNIT).astype(np.int64) for bags in columns]
        rows = []
        for bags, added in zip(columns, amounts, strict=True):
            each = np.arange(len(added), dtype=np.uint32)
            rows.append(cells.add(bags.features, each, truth[bags.owners].astype(np.uint16), added).rows)
        totals = _without(cells, truth, owners, np.concatenate(amounts))
        if len(columns) > 1:  # an example may have added to one feature from several columns
            which = np.unique(owners << 32 | np.concatenate(rows), return_inverse=True)[1]
            summed = np.bincount(which, np.concatenate(amounts))[which].astype(np.int64)
            amounts = np.split(summed, np.cumsum([len(each) for each in rows])[:-1])
        return [
            cls(cells, Found(places, bags.values, bags.bounds), Own(truth, own), totals)
            for bags, places, own in zip(columns, rows, amounts, strict=True)
        ]

    def sources(self, spec: Spec) -> list[F64x2]:
        sizes = ClassSizes.of(self.totals, self.totals.shape[1], spec.settings)
        words = word_sources.words_without(self.own, self.cells, self.found, sizes, spec)
        sums = word_sources.lift_sums(self.cells, self.found, sizes.shares, spec, self.own)
        return [words, *map(np.ascontiguousarray, np.hsplit(word_sources.lifts(sums), 2))]


def _without(cells: Cells, slots: I64, owners: I64, amounts: I64) -> F64x2:
    totals = cells.totals().repeat(len(slots), axis=0)
    totals[np.arange(len(slots)), slots] -= np.bincount(owners, amounts / UNIT, len(slots))
    return np.maximum(totals, 0)


class Sample(NamedTuple):
    labels: Sequence[Label]  # by slot
    truth: I64
    examples: F64  # by slot, in all that was counted
    copies: F64


class Stacking:
    """A spec's sources, mixed. A text model has one text, named "". `others` are other columns' scores."""

    def __init__(
        self, spec: Spec, sample: Sample, texts: Mapping[str, Text], others: Mapping[str, F64x2], fixed: bool
    ) -> None:
        """With `fixed`, every column goes on being read. A weight that a column was given stays."""
        self.spec, self._sample, self._texts, self._others, self._fixed = spec, sample, texts, others, fixed
        self._named = {n for n, column in spec.columns.items() if "weight" in column.model_fields_set}
        self._words = {name: text.sources(spec) for name, text in texts.items()}
        size, truth = len(sample.truth), sample.truth
        self._known = np.zeros((size, 1), bool)
        for words, *_ in self._words.values():
            self._known |= words.any(axis=1, keepdims=True)
        # The prior is that of all the examples. Leaving each out would tell the residuals its class.
        shares = np.log(sample.examples / sample.examples.sum())
        offset = shares * ~self._known
        for name in self._named & others.keys():
            offset += spec.columns[name].weight * others[name]
        self._fitted = [name for name in others if name not in self._named]
        alone = np.flatnonzero(sample.examples[truth] <= sample.copies)
        offset[alone, truth[alone]] = -np.inf
        sources = [Source(_PRIOR, shares * self._known)]
        for name, (words, *lifts) in self._words.items():
            sources += [Source(name, words, _LEAST_WEIGHT), *(Source(name, lift) for lift in lifts)]
        sources += [Source(name, others[name], _LEAST_WEIGHT * fixed) for name in self._fitted]
        self._stack = Stack(sources, offset, truth)
        self.fit = self._stack.fitted()

    @property
    def scores(self) -> F64x2:
        return self._stack.scores(self.fit)

    def prune(self) -> None:
        """One text stays whatever it adds, or nothing taught later could change an answer."""
        if not self._fixed:
            strongest = sorted(self._texts, key=lambda name: -self._text_weights(self.fit)[name].sum())[:1]
            main = [self.spec.main_column] if self.spec.main_column else strongest
            self.fit = self._stack.pruned(self.fit, {_PRIOR, *main, *self._named})

    def useful_texts(self) -> list[str]:
        return [name for name, weights in self._text_weights(self.fit).items() if weights.any()]

    def finished(self) -> tuple[Spec, Estimate]:
        """The spec with its mix, and how it does on examples that the weights were not fitted to."""
        truth, useful = self._sample.truth, self.useful_texts()
        lifts = np.zeros((len(truth), 2 * len(self._sample.labels)))
        for name in useful:
            lifts += np.hstack(self._words[name][1:])
        fit, scores, places = self._stack.finished(self.fit, np.hstack([lifts, self._known]))
        counted = sum(np.diff(self._texts[name].found.bounds) for name in useful)
        lengths = counted + np.full(len(truth), np.count_nonzero(fit.weights[1 + 3 * len(self._texts) :]))
        accuracy = float((scores.argmax(axis=1) == truth[places]).mean())
        evidence = HeldOutScores.of(scores, truth[places], lengths[places])
        return self._with(fit), Estimate(accuracy, len(places), evidence)

    def _text_weights(self, fit: Fit) -> dict[str, F64]:
        return {name: fit.weights[1 + 3 * at : 4 + 3 * at] for at, name in enumerate(self._texts)}

    def _with(self, fit: Fit) -> Spec:
        fit = fit._replace(weights=np.minimum(fit.weights, 100).round(4))
        spec, residuals = self.spec, []
        texts = {
            name: TextWeights(**dict(zip(TextWeights.model_fields, weights.tolist(), strict=True)))
            for name, weights in self._text_weights(fit).items()
            if weights.any()
        }
        if fit.residuals is not None:
            terms = zip(self._sample.labels, fit.residuals.T.round(4).tolist(), strict=True)
            size = len(self._sample.labels)
            residuals = [
                Residual(label=label, bias=own[-1], lift=own[:size], keywords=own[size:-1])
                for label, own in terms
            ]
        mix = (spec.mix or Mix()).replace(prior=float(fit.weights[0]), residuals=residuals)
        if spec.input == "text":
            return spec.replace(mix=mix.replace(text=texts[""]))
        weights = dict(zip(self._fitted, fit.weights[1 + 3 * len(self._texts) :].tolist(), strict=True))
        weights |= {name: float(name in texts) for name in self._texts}
        weights |= {name: spec.columns[name].weight for name in self._named}
        columns = {name: each.replace(weight=weights.get(name, 0)) for name, each in spec.columns.items()}
        return spec.replace(mix=mix.replace(columns=texts), columns=columns)

    def smoothed(self) -> "Stacking":
        """This, or the like of it with another smoothing of lift, whichever fits better."""
        mix = self.spec.mix or Mix()
        words, *lifts = sum(self._text_weights(self.fit).values(), np.zeros(3))
        if sum(lifts) < words / 2:  # lift then has next to no say
            return self
        for smoothing in SMOOTHINGS:
            spec = self.spec.replace(mix=mix.replace(lift_smoothing=smoothing))
            other = Stacking(spec, self._sample, self._texts, self._others, self._fixed)
            if other.fit.loss < self.fit.loss:
                return other
        return self
