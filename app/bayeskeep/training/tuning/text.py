"""Tuning a model of words or counts: its kind and settings, which all score the same table."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bayeskeep.arrays.compiled import I64
from bayeskeep.bayes.counts import Counts
from bayeskeep.datasets import Example
from bayeskeep.spec import Kind, Mix, Spec
from bayeskeep.training.stream import labels_of
from bayeskeep.training.tuning.estimate import ENOUGH, Tuned
from bayeskeep.training.tuning.folds import QUARTERS, Fold, HeldOut, folds
from bayeskeep.training.tuning.sampling import Group, by_text, firsts
from bayeskeep.training.tuning.stacking import Sample, Stacking
from bayeskeep.training.tuning.trial import Trial
from bayeskeep.traits import TRAITS

_SCORES, _CHEAP_SCORES = 750_000, 120_000  # examples · classes
_MIXED_SCORES = 500_000
_TEXTBOOK: Mapping[Kind, Sequence[float]] = {
    "multinomial": (0.003, 0.03),
    "complement": (0.03, 0.3),
}  # alphas
_FOR_COUNTS = dict.fromkeys(_TEXTBOOK, (1.0, 0.3, 0.1, 0.03, 0.01, 0.003))
_GAIN = 0.0005
_MOVES = (  # each multiplies settings, and is repeated while it helps
    {"concentration": 1.4},
    {"concentration": 0.7},
    {"alpha": 1 / 2.5},
    {"alpha": 2.5},
    {"size_penalty": 0.625, "size_floor": 0.2},
)


def most_examples(counts: Counts) -> int:
    """That a search scores. More make it steadier, and are cheap where the classes are few."""
    classes = len(counts.labels)
    return min(2 * ENOUGH, max(_CHEAP_SCORES // classes, min(ENOUGH, _SCORES // classes)))


def tune(counts: Counts, sample: Sequence[Group], held_out: HeldOut, given: Collection[str]) -> Tuned:
    """`held_out` has the start of the sample. The settings named in `given` stay as they are."""
    start = counts.spec.replace(kind="weighted", mix=None)
    weighted = _search(held_out, start, given)
    best = _against(held_out, weighted, start, _TEXTBOOK, given)
    mix = start.settings.fit_prior and _mixed(counts, sample, held_out, weighted.spec, best)
    return mix.finished() if mix else Tuned(best.spec)


def first_word_accuracy(examples: Sequence[Example]) -> float:
    """Of giving each text the label that has been most common so far after its first word."""
    seen, right = defaultdict[str, Counter[Any]](Counter), 0
    for example in examples:
        labels = seen[by_text(example.input).partition(" ")[0]]
        right += bool(labels) and labels.most_common(1)[0][0] == example.label
        labels[example.label] += 1
    return right / len(examples)


def tune_counts(spec: Spec, held_out: HeldOut, given: Collection[str]) -> Tuned:
    kinds = {
        kind: each
        for kind, each in _FOR_COUNTS.items()
        if TRAITS[kind].uses_prior or not spec.settings.class_prior
    }
    return Tuned(_against(held_out, _trial(held_out, spec), spec, kinds, given).spec)


def _trial(held_out: HeldOut, spec: Spec) -> Trial:
    return Trial(spec, held_out.joint(spec), held_out.truth)


def _search(held_out: HeldOut, spec: Spec, given: Collection[str]) -> Trial:
    """The best settings of `weighted`."""
    best = _trial(held_out, spec)
    for move in _MOVES:
        for _ in range(0 if move.keys() & set(given) else 2):
            settings = best.spec.settings
            moved = settings.replace(
                **{name: round(getattr(settings, name) * by, 5) for name, by in move.items()}
            )
            trial = _trial(held_out, spec.replace(settings=moved))
            if trial.merit < best.merit + _GAIN:
                break
            best = trial
    return best


def _against(
    held_out: HeldOut, best: Trial, spec: Spec, kinds: Mapping[Kind, Sequence[float]], given: Collection[str]
) -> Trial:
    for kind, alphas in kinds.items():
        for alpha in [spec.settings.alpha] if "alpha" in given else alphas:
            trial = _trial(held_out, spec.replace(kind=kind, settings=spec.settings.replace(alpha=alpha)))
            if trial.merit > best.merit + 4 * _GAIN:
                best = trial
    return best


def _mixed(
    counts: Counts, sample: Sequence[Group], held_out: HeldOut, start: Spec, rival: Trial
) -> Stacking | None:
    """The mix, if it is clearly better than the rival: it is slower."""
    spec = start.replace(kind="stacked", mix=Mix(word_alpha=start.settings.alpha))
    weights = counts.class_weights()[counts.order]

    def of(some: Iterable[Fold], truth: I64, spec: Spec) -> Stacking:
        examples = Sample(counts.labels, truth, weights, np.arange(len(truth)) % QUARTERS)
        return Stacking(spec, examples, some, {}, fixed=True)

    best = of(held_out.folds, rival.truth, spec)
    if Trial(spec, best.scores, rival.truth).accuracy <= rival.accuracy:
        return None
    best = best.smoothed()
    baseline = np.bincount(rival.truth).max() / len(rival.truth)
    if not (Trial(spec, best.scores, rival.truth).clearly_beats(rival) or rival.accuracy < baseline):
        return None
    larger = sample[: _MIXED_SCORES // len(counts.labels)]
    if len(larger) <= len(rival.truth):
        return best
    truth = np.array([counts.places[label] for label in labels_of(firsts(larger), counts.labels)])
    return of(folds(counts, larger), truth, best.spec)  # its folds are scored once, so none need be kept
