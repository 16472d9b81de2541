"""Scoring labelled examples without learning them."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeskeep import limits, tags
from bayeskeep.datasets import Example
from bayeskeep.errors import Conflict, Invalid, TooLarge
from bayeskeep.features import mail
from bayeskeep.model.labels import label_text, taught_as
from bayeskeep.model.model import Model
from bayeskeep.spec import Label
from bayeskeep.training import tag_evaluation
from bayeskeep.training.stream import chunks, labels_of, placed

BINS = 15
MISTAKES = 20
_EXCERPT = 300


def evaluate(models: Sequence[Model], examples: Iterable[Example]) -> list[dict[str, Any]]:
    """A report for each model, from one pass over the examples."""
    if not all(model.counts.total_examples for model in models):
        raise Conflict(
            "the model has learned nothing yet, so there is nothing to evaluate", "nothing_learned"
        )
    evaluations = [_Evaluation(model) for model in models]
    # Without the file's own rows, whose other columns may be of any size.
    for chunk in chunks(Example(each.input, each.label, each.id, each.where) for each in examples):
        for evaluation in evaluations:
            evaluation.add(chunk)
    if not evaluations[0].confusion:
        raise Invalid("there are no examples to evaluate on")
    first, *others = evaluations
    return [first.report(), *(each.report() | {"difference": _difference(each, first)} for each in others)]


def _difference(one: "_Evaluation", other: "_Evaluation") -> dict[str, float]:
    """In accuracy, with its 95% interval. Only the examples on which the two differ count.

    Adding half a case to each side keeps it honest for few examples (Agresti and Min, 2005).
    """
    mine, theirs = np.concatenate(one.right), np.concatenate(other.right)
    won, lost, size = np.sum(mine & ~theirs) + 0.5, np.sum(~mine & theirs) + 0.5, len(mine) + 2
    middle, margin = (won - lost) / size, 1.96 * np.sqrt(won + lost - (won - lost) ** 2 / size) / size
    return {
        "accuracy": float(won - lost) / len(mine),
        "low": float(middle - margin),
        "high": float(middle + margin),
    }


class _Evaluation:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.confusion: Counter[tuple[Label, Any]] = Counter()
        self._bins = np.zeros((3, BINS))  # examples, their confidence, and how many were right
        self._labels: Counter[Label] = Counter()
        self.right: list[NDArray[np.bool_]] = []
        self._mistakes: list[dict[str, Any]] = []

    def add(self, chunk: Sequence[Example]) -> None:
        labels = taught_as(self._model.spec, labels_of(chunk, self._model.counts.labels))
        self._labels.update(labels)
        if len(self._labels) > limits.BATCH:
            raise TooLarge(f"there are over {limits.BATCH:,} different labels: check the label column")
        with placed(chunk):
            scores = self._model.score([example.input for example in chunk])
        predictions, confidence = scores.predictions(), scores.probabilities().max(axis=1)
        self.confusion.update(zip(labels, predictions, strict=True))
        right = np.array([label == predicted for label, predicted in zip(labels, predictions, strict=True)])
        self.right.append(right)
        said, true = (
            tag_evaluation.reliability(scores, labels) if self._model.spec.tagging else (confidence, right)
        )
        bins = np.minimum((said * BINS).astype(int), BINS - 1)
        self._bins += [np.bincount(bins, weights, BINS) for weights in (None, said, true)]
        wrong = [
            {
                "where": chunk[i].where,
                "id": chunk[i].id,
                "input": chunk[i].input,
                "label": tags.shown(labels[i]),
                "predicted": tags.shown(predictions[i]),
                "confidence": float(confidence[i]),
            }
            for i in np.flatnonzero(~right).tolist()
        ]
        self._mistakes = heapq.nlargest(
            MISTAKES, self._mistakes + wrong, key=lambda mistake: mistake["confidence"]
        )
        for mistake in self._mistakes:
            mistake["input"] = excerpt(mistake["input"])

    def report(self) -> dict[str, Any]:
        examples = self.confusion.total()
        right = sum(count for (label, guess), count in self.confusion.items() if label == guess)
        support, predicted, found = tag_evaluation.by_class(self.confusion)
        per_class = {}
        for label in sorted(support.keys() | predicted.keys()):
            hits = found[label]
            per_class[label_text(label)] = {
                "precision": hits / max(predicted[label], 1),
                "recall": hits / max(support[label], 1),
                "f1": 2 * hits / (predicted[label] + support[label]),
                "support": support[label],
            }
        return {
            "accuracy": right / examples,
            "baseline_accuracy": max(self._labels.values()) / examples,
            "examples": examples,
            "right": right,
            "macro_f1": sum(each["f1"] for each in per_class.values()) / max(len(per_class), 1),
            "micro_f1": 2 * found.total() / max(support.total() + predicted.total(), 1),
            "calibration_error": float(
                abs(self._bins[1] - self._bins[2]).sum() / max(self._bins[0].sum(), 1)
            ),
            "per_class": per_class,
            "confusion": [
                {"label": tags.shown(a), "predicted": tags.shown(b), "count": n}
                for (a, b), n in sorted(self.confusion.items())
            ],
            "reliability": [
                {"examples": int(count), "confidence": confidence / count, "accuracy": hits / count}
                for count, confidence, hits in self._bins.T.tolist()
                if count
            ],
            "mistakes": self._mistakes,
        }


def excerpt(input: Any) -> str:
    """The start of an input, for a person to read."""
    if isinstance(input, bytes):
        message = mail.read(input)
        input = f"{message.subject}\n{message.text}"
    elif isinstance(input, dict):
        input = ", ".join(f"{name}: {value}" for name, value in input.items())
    text = str(input).encode("utf-8", "replace").decode()
    return text if len(text) <= _EXCERPT else text[:_EXCERPT] + "…"
