"""Tuning `stacked`: each source scores held-out examples, and then the mix is fitted to them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayeskeep.arrays.compiled import F64, I64, F64x2
from bayeskeep.bayes.kinds.stacked import Stacked
from bayeskeep.model.examples import LabelledBatch
from bayeskeep.spec import Label, Mix, Residual, Spec, TextWeights
from bayeskeep.training.tuning.estimate import Tuned
from bayeskeep.training.tuning.folds import Fold, scored
from bayeskeep.training.tuning.weights import WORTH, Fit, Source, Stack, loss_of

SMOOTHINGS = (0.05, 0.6)  # of lift, besides the general one
_PRIOR = ("prior",)  # its group, which no column's name can be
_LEAST_WEIGHT = 0.001  # of a column that must still be read
_SPARE_WEIGHTS = (0.5, 0.25, 0.1)  # of a column that says only what the others say


class Sample(NamedTuple):
    labels: Sequence[Label]
    truth: I64
    weights: F64  # by label, in all that was counted
    quarters: I64


class Stacking:
    """A spec's sources, mixed. A text model has one text, named "". `others` are other columns' scores."""

    def __init__(
        self,
        spec: Spec,
        sample: Sample,
        texts: Iterable[Fold] | None,
        others: Mapping[str, F64x2],
        fixed: bool,
    ) -> None:
        """With `fixed`, every column goes on being read. A weight that a column was given stays."""
        self.spec, self._sample, self._texts, self._others, self._fixed = spec, sample, texts, others, fixed
        self._named = {n for n, column in spec.columns.items() if "weight" in column.model_fields_set}
        self._words, possible = _sources(spec, texts) if texts else ({}, np.zeros(1))
        self._known = np.zeros((len(sample.truth), 1), bool)
        for words, *_ in self._words.values():
            self._known |= words.any(axis=1, keepdims=True)
        # The prior is that of all the examples. Leaving each out would tell the residuals its class.
        self._shares = shares = np.log(sample.weights / sample.weights.sum())
        offset = shares * ~self._known + possible
        for name in self._named & others.keys():
            offset += spec.columns[name].weight * others[name]
        self._fitted = [name for name in others if name not in self._named]
        sources = [Source(_PRIOR, shares * self._known, scale=1)]
        for name, (words, *lifts) in self._words.items():
            sources += [Source(name, words, _LEAST_WEIGHT), *(Source(name, lift) for lift in lifts)]
        sources += [Source(name, others[name], _LEAST_WEIGHT * fixed) for name in self._fitted]
        self._stack = Stack(sources, offset, sample.truth)
        self.fit = self._stack.fitted()

    @property
    def scores(self) -> F64x2:
        return self._stack.scores(self.fit)

    def prune(self) -> None:
        """One text stays whatever it adds, or nothing taught later could change an answer.

        So does any text that tells the classes apart by itself, since a row may lack the others.
        """
        if not self._fixed:
            strongest = sorted(self._words, key=lambda name: -self._text_weights(self.fit)[name].sum())[:1]
            main = [self.spec.main_column] if self.spec.main_column else strongest
            self.fit = self._stack.pruned(self.fit, {_PRIOR, *main, *self._named, *self._telling_texts()})

    def _telling_texts(self) -> list[str]:
        truth, size = self._sample.truth, len(self._sample.truth)
        by_chance = np.bincount(truth).max() + 1.5 * np.sqrt(size)  # three standard errors, at most
        return [
            name
            for name, (words, *_) in self._words.items()
            if (words.argmax(axis=1) == truth).sum() > by_chance
        ]

    def pruned(self) -> "Stacking":
        """A column that tells the classes apart by itself keeps a weight, if that does no harm.

        The others may say the same today, and later lessons be told apart by it alone.
        """
        self.prune()
        truth, scores, spare = self._sample.truth, self.scores, {}
        most = loss_of(scores, truth) + WORTH
        for name, weight in zip(self._fitted, self.fit.weights[1 + 3 * len(self._words) :], strict=True):
            own = self._others[name]
            gain = loss_of(self._shares + 0 * own, truth) - loss_of(self._shares + own, truth)
            if self._fixed or weight >= _SPARE_WEIGHTS[-1] or gain < 3 * WORTH:
                continue
            if new := next(
                (w for w in _SPARE_WEIGHTS if loss_of(scores + (w - weight) * own, truth) < most), 0
            ):
                scores, spare[name] = (
                    scores + (new - weight) * own,
                    self.spec.columns[name].replace(weight=new),
                )
        if not spare:
            return self
        other = self._like(self.spec.replace(columns=self.spec.columns | spare))
        other.prune()
        return other

    def useful_texts(self) -> list[str]:
        return [name for name, weights in self._text_weights(self.fit).items() if weights.any()]

    def finished(self) -> Tuned:
        lifts = np.zeros((len(self._known), 2 * len(self._sample.labels)))
        for name in self.useful_texts():
            lifts += np.hstack(self._words[name][1:])
        fit, without = self._stack.finished(self.fit, np.hstack([lifts, self._known]), self._sample.quarters)
        return Tuned(self._with(fit), {quarter: self._with(each) for quarter, each in enumerate(without)})

    def _like(self, spec: Spec) -> "Stacking":
        return Stacking(spec, self._sample, self._texts, self._others, self._fixed)

    def _text_weights(self, fit: Fit) -> dict[str, F64]:
        return {name: fit.weights[1 + 3 * at : 4 + 3 * at] for at, name in enumerate(self._words)}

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
        weights = dict(zip(self._fitted, fit.weights[1 + 3 * len(self._words) :].tolist(), strict=True))
        weights |= {name: float(name in texts) for name in self._words}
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
            other = self._like(self.spec.replace(mix=mix.replace(lift_smoothing=smoothing)))
            if other.fit.loss < self.fit.loss:
                return other
        return self


def _sources(spec: Spec, texts: Iterable[Fold]) -> tuple[dict[str, list[F64x2]], F64x2]:
    """Each text's three sources; and minus infinity for a class that is left with no examples."""
    names: list[str] = []

    def of(kind: Stacked, part: LabelledBatch) -> Any:
        names[:] = names or [*kind.counts.columns] or [""]
        sources, nothing = kind.sources(part.batch), np.zeros((len(part.labels), len(kind.taught)))
        listed = [each for name in names for each in sources.get(name, [nothing] * 3)]
        return np.stack([*listed, nothing + kind.taught], axis=1, dtype=np.float32)[:, :, kind.counts.order]

    *sources, possible = scored(texts, spec, of).swapaxes(0, 1)
    return {name: sources[3 * at : 3 * at + 3] for at, name in enumerate(names)}, possible
