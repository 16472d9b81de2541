"""Scoring a lesson before it is learned: for quality, calibration, `sure` and the spam threshold."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from bayeskeep.arrays.batch import CATEGORIES, Batch
from bayeskeep.bayes.signals import WIDEST
from bayeskeep.model import learning
from bayeskeep.model.calibration import Calibration, default_calibration, gaps_of
from bayeskeep.model.change import Change
from bayeskeep.model.evidence import READING, Origin, Rows, held_out_scores, is_fair, rows_of
from bayeskeep.model.examples import LabelledBatch, only
from bayeskeep.model.ham_scores import HamScore
from bayeskeep.model.identity import input_hashes, mark_of
from bayeskeep.model.quality import EVIDENCE, Outcome
from bayeskeep.model.scores import Scores
from bayeskeep.model.verdicts import HAM, SPAM
from bayeskeep.spec import Label, Spec

if TYPE_CHECKING:
    from bayeskeep.model.model import Model

YOUNG = 10  # examples a class
_LARGE_LESSON = 100
_FEWEST = 30  # readings, before a calibration is fitted again
_FAIR = 0.5  # of the right answers that the model expects, a fair sample has at least this share
_FAIR_UNFITTED = 0.1  # the same while its probabilities are only a guess
_MANY_CLASSES, _MISTAKES = 8, 600  # for calibrating by mistakes alone: the fewest classes, the most mistakes
_RIDERS = 25  # noted inputs, before they ride on a lesson


class Scored(NamedTuple):
    place: int  # in the lesson
    label: Label
    answer: Label
    reading: bytes


@dataclass
class Assessment:
    predicted: dict[int, Label] = field(default_factory=dict)  # by place, if the running accuracy counts it
    scored: list[Scored] = field(default_factory=list)
    ham: list[tuple[int, float, int]] = field(default_factory=list)  # place, log odds, spam known by then

    def add(self, part: LabelledBatch, scores: Scores, origins: Sequence[Origin]) -> None:
        """`scores` are from a model that has not learned the part."""
        info = scores.info
        if not info.learned:
            return
        answers, readings = cast(list[Label], scores.predictions()), [b""] * len(part.labels)
        if info.spec.calibrated and info.has_choice:
            data, size = _readings(scores, part.labels, answers, origins).tobytes(), READING.itemsize
            readings = [data[at : at + size] for at in range(0, len(data), size)]
        scored = zip(part.places, part.labels, answers, readings, origins, strict=True)
        for place, label, answer, reading, origin in scored:
            if origin == Origin.LESSON:
                self.predicted[place] = answer
            if origin == Origin.LESSON or reading:
                self.scored.append(Scored(place, label, answer, reading))
        if scores.spam_odds is not None and SPAM in info.classes and Origin.CORRECTION not in origins:
            spam = info.examples[info.classes.index(SPAM)]
            odds = zip(part.places, part.labels, scores.spam_odds.tolist(), strict=True)
            self.ham += [(place, each, spam) for place, label, each in odds if label == HAM]

    def recorded_in(self, change: Change, model: "Model", contents: Mapping[int, int]) -> Change:
        """The change that learns these examples, with all that scoring them has shown.

        `contents` has the examples' hashes, by place. Call it once, when the change is certain to be made.
        """
        noted = model.quality.noted
        return replace(
            change,
            outcomes=self.outcomes(contents),
            ham_scores=self.ham_scores(contents),
            calibration=None if model.parent_gauge else self._calibration(model),  # a tenant has its parent's
            traffic=change.traffic + (noted.inputs(take=True).tobytes() if len(noted) >= _RIDERS else b""),
            tuned_on=model.tuned_on if model.parent_gauge else 0,
        )

    def outcomes(self, contents: Mapping[int, int]) -> list[Outcome]:
        """Only the last have their readings, since a model keeps no more."""
        old = len(self.scored) - EVIDENCE
        return [
            Outcome(label, answer, mark_of(contents[place]), reading if at >= old else b"")
            for at, (place, label, answer, reading) in enumerate(self.scored)
            if at >= old or place in self.predicted
        ]

    def ham_scores(self, contents: Mapping[int, int]) -> list[HamScore]:
        return [HamScore.of(odds, mark_of(contents[place]), spam) for place, odds, spam in self.ham]

    def _calibration(self, model: "Model") -> Calibration | None:
        """New numbers whenever the model has grown by a seventh, from scores since it was half its size."""
        quality, counts = model.quality, model.counts
        # Small lessons are planned many at a time. They leave out their own readings, and so share one fit.
        own = (
            [each.reading for each in self.scored[-EVIDENCE:] if each.reading]
            if len(self.scored) >= _FEWEST
            else []
        )
        examples, fresh = counts.total_examples + len(own), quality.since_calibrated + len(own)
        if model.calibration is None or fresh < min(max(examples / 7, _FEWEST), 1000):
            return None
        most = max(examples // 2, _FEWEST)
        if (
            counts.spec.encoder
        ):  # each of a class's first examples teaches so much that earlier scores mislead
            classes = max(len(counts.labels), len({each.label for each in self.scored}))
            if (most := min(most, examples - YOUNG * classes)) < _FEWEST:
                return None
            most = max(most, len(own) // 2)
        if quality.fit and not own:
            return quality.fit
        readings = np.frombuffer(b"".join([*quality.readings(), *own]), READING)
        fair, fit = is_fair(readings), model.calibration
        if 2 * fair[-fresh:].sum() < len(fair[-fresh:]) and len(counts.labels) >= _MANY_CLASSES:
            scores = held_out_scores(readings[~fair][-min(most, _MISTAKES) :]).among_rivals()
            if len(scores.gaps) >= _FEWEST:
                fit = default_calibration(model.spec).fitted(scores)
        elif fair[-fresh:].sum() >= _FEWEST / 2:
            scores = held_out_scores(readings[fair][-most:])
            if len(scores.gaps):
                fit = default_calibration(model.spec).fitted(scores, model.kind.calibration_focus())
        quality.fit = None if own else fit
        return fit


def assess(model: "Model", parts: Sequence[LabelledBatch], correct: bool = False) -> Assessment:
    """With `correct`, the examples are corrections: evidence, but no part of the running accuracy."""
    found, origin = Assessment(), Origin.CORRECTION if correct else Origin.LESSON
    size = sum(len(part.labels) for part in parts)
    if correct and not model.spec.calibrated:
        return found
    if correct or not model.spec.calibrated or size < max(_LARGE_LESSON, model.counts.total_examples):
        for part in parts:
            found.add(part, model.scores_of([part.batch]), [origin] * len(part.labels))
        return found
    # The lesson outweighs the model, whose scores would say little of what it is about to become.
    # So a copy learns it in rounds, each a fair sample of it, and scores each round first.
    copy, rounds, learned = model.bare_copy(), 8, set[int]()
    turns = random.Random(0).choices(range(rounds), k=parts[-1].places[-1] + 1)
    for turn in range(rounds):
        pieces = only(parts, {place for place, own in enumerate(turns) if own == turn})
        texts = [[*_text_hashes(model.spec, piece.batch)] for piece in pieces]
        for piece, own in zip(pieces, texts, strict=True):
            origins = [Origin.REPEAT if text in learned else origin for text in own]
            found.add(piece, copy.scores_of([piece.batch]), origins)
        if turn < rounds - 1:
            copy.apply(Change(learning.addition(copy, pieces).tally))
            learned.update(text for own in texts for text in own if text)
    return found


def contents_of(spec: Spec, inputs: Any) -> list[int]:
    """`input_hashes`, also for the arrays, sparse matrices and dates that a program in Python may give."""
    if hasattr(inputs, "tocsr"):
        rows = inputs.tocsr()
        inputs = [row.tobytes() for row in np.split(rows.indices + 1j * rows.data, rows.indptr[1:-1])]
    elif isinstance(inputs, np.ndarray):
        inputs = inputs.astype(float).tolist()
    elif spec.input == "table":
        inputs = [{k: _plain(v) for k, v in row.items()} if isinstance(row, dict) else row for row in inputs]
    return input_hashes(spec, inputs)


def _plain(cell: Any) -> Any:
    return cell if cell is None or isinstance(cell, str | int | float) else str(cell)


def _readings(
    scores: Scores, labels: Sequence[Label], answers: Sequence[Label], origins: Sequence[Origin]
) -> Rows:
    info = scores.info
    rows = rows_of(READING, scores.signals, scores.lengths)
    rows["origin"], rows["right"] = origins, [a == b for a, b in zip(labels, answers, strict=True)]
    if info.calibration is None:  # tags have no gaps, and only their margins tell what to expect
        rows["gaps"][:, 1:], rows["expected"] = np.inf, _FAIR_UNFITTED * -np.expm1(-rows["margin"])
        return rows
    gaps = gaps_of(scores.joint, [info.places.get(label, -1) for label in labels])
    rows["gaps"] = np.minimum(gaps, WIDEST, where=gaps < np.inf, out=gaps)
    odds = np.exp(info.calibration.logits(gaps, scores.lengths)).sum(axis=1)
    rows["expected"] = (_FAIR if info.calibration.examples else _FAIR_UNFITTED) / np.maximum(odds, 1)
    return rows


def _text_hashes(spec: Spec, batch: Batch) -> Iterator[int]:
    """Of each example's features; in a table, of those of its longest text. 0 where it has no text."""
    columns = [bags for name, bags in batch.apart.items() if name != CATEGORIES]
    if spec.input == "text":
        columns = [batch.bags]
    texts = [(bags.features.packed(), bags.bounds.tolist()) for bags in columns]
    for at in range(batch.bags.size):
        own = (
            features.data[features.starts[bounds[at]] : features.ends[bounds[at + 1] - 1]].tobytes()
            for features, bounds in texts
            if bounds[at] < bounds[at + 1]
        )
        yield hash(max(own, key=len, default=b""))
