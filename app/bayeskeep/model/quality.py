"""A model's record of its own answers: each example is scored before it is learned.

The running accuracy, calibration and `sure` all go by this one record.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from bayeskeep import tags
from bayeskeep.model.calibration import Calibration
from bayeskeep.model.evidence import (
    INPUT,
    READING,
    Origin,
    StoredInputs,
    StoredReadings,
    as_text,
    from_text,
    scaled,
)
from bayeskeep.model.sure import Gauge
from bayeskeep.model.traffic import Noted, Traffic
from bayeskeep.spec import Frozen, Label
from bayeskeep.spec.base import unless

WINDOW = 1000  # the recent examples: enough to know an accuracy to about two points
EVIDENCE = 2000  # the latest readings
_STRETCHES = 100  # the history has at most this many, of equal length
_SHOWN_SETS = 200
_NO_MARK = -1
_UNSETTLED = 64  # the most outcomes that wait for the gauge, which takes as long to fit as several lessons
_CARRIED = 600  # lessons whose readings outlast a tuning
_OUTGROWN = 500  # a tenant with so many readings borrows none
_CONTRADICTED = 0.8  # what stays of the borrowed readings after each mistake

Pair = tuple[Label, Label]


class Outcome(NamedTuple):
    label: Label
    predicted: Label | None  # to take one back, it may be unknown: the mark then finds it among the recent
    mark: int = _NO_MARK
    reading: bytes = b""  # a row of `evidence.READING`

    @property
    def is_counted(self) -> bool:
        """In the running accuracy."""
        return not self.reading or self.reading[0] == Origin.LESSON

    @property
    def is_held_out(self) -> bool:
        """It was scored in bulk, against examples that came after it too."""
        return bool(self.reading) and self.reading[0] >= Origin.TUNING


class StoredQuality(Frozen):
    confusion: list[tuple[Label, Label, int]] = []  # noqa: RUF012 (pydantic copies defaults)
    recent: list[Pair] = []  # noqa: RUF012
    marks: list[int] = []  # noqa: RUF012
    history: list[tuple[int, int]] = []  # noqa: RUF012
    readings: StoredReadings = unless("", "Of the recent outcomes.")
    unread: tuple[int, ...] = unless((), "If there are readings, the places of the outcomes that have none.")
    unsettled: int = unless(0, "How many of the outcomes the gauge has yet to take in.", ge=0)
    since_calibrated: int = unless(0, "How many readings came after the calibration.", ge=0)
    tuned_on: int = unless(0, "Of a tenant: its parent's, when it gave the readings.", ge=0)
    traffic: tuple[StoredInputs, StoredInputs] = unless(("", ""), "The recent inputs, and the usual ones.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        read = len({*range(len(self.recent))}.difference(self.unread)) if self.readings else 0
        if read != len(from_text(self.readings, READING)) or self.unsettled > len(self.recent):
            raise ValueError("the readings do not match the outcomes")
        return self


class Quality:
    def __init__(self, stored: StoredQuality | None = None) -> None:
        stored = stored or StoredQuality()
        self.confusion: Counter[tuple[Label, Any]] = Counter()
        for label, predicted, count in stored.confusion:
            self.confusion[label, predicted] += count
        marks = stored.marks if len(stored.marks) == len(stored.recent) else [_NO_MARK] * len(stored.recent)
        readings, unread = (
            iter(from_text(stored.readings, READING).view(f"V{READING.itemsize}").tolist()),
            {*stored.unread},
        )
        self.recent = [
            Outcome(*pair, mark, b"" if place in unread else next(readings, b""))
            for place, (pair, mark) in enumerate(zip(stored.recent, marks, strict=True))
        ]
        # Examples scored, and how many were right.
        self.history = [list(stretch) for stretch in stored.history]
        self._unsettled, self.since_calibrated = stored.unsettled, stored.since_calibrated
        self._tuned_on = stored.tuned_on
        settled = self.recent[: len(self.recent) - self._unsettled]
        traffic = Traffic(*(from_text(text, INPUT) for text in stored.traffic))
        self.gauge = Gauge([each.reading for each in settled if each.reading], traffic)
        # These three decide no answer by themselves, and are not stored.
        self.noted = Noted()
        self.fit: Calibration | None = None  # to the readings as they stand, if one has been made
        self._borrowed: tuple[Gauge, Gauge, Gauge] | None = None

    @property
    def memory(self) -> int:
        """About how many bytes it takes."""
        traffic = sum(rows.nbytes for rows in self.gauge.traffic)
        outcomes = 150 * (len(self.confusion) + len(self.recent) + len(self.history))
        return outcomes + 200 * len(self.gauge.readings) + traffic

    @property
    def is_taught_only_mistakes(self) -> bool:
        """Whether most of its latest lessons were picked for being answered wrongly."""
        lessons = len(self.gauge.readings) - np.count_nonzero(self.gauge.fair["origin"] >= Origin.TUNING)
        return bool(2 * (len(self.gauge.readings) - len(self.gauge.fair)) > lessons)

    def readings(self) -> list[bytes]:
        return [each.reading for each in self.recent if each.reading]

    def gauge_after(self, parent: Gauge | None, tuned_on: int) -> Gauge:
        """A tenant borrows its parent's readings. They fade as its own grow, and faster after mistakes."""
        own = self.gauge
        if parent and tuned_on != self._tuned_on:  # its own margins are on another scale
            return parent
        if parent is None or len(own.readings) >= _OUTGROWN:
            return own
        if not own.readings and not len(own.traffic.recent):
            return parent
        if not (self._borrowed and self._borrowed[:2] == (parent, own)):
            mistakes = parent.contradictions(own.readings)
            size = int(EVIDENCE * (1 - len(own.readings) / _OUTGROWN) * _CONTRADICTED**mistakes)
            lent = parent.readings[-size:] if size else []
            traffic = Traffic(parent.traffic.plus(own.traffic.recent, False).recent, own.traffic.usual)
            self._borrowed = parent, own, Gauge([*lent, *own.readings], traffic)
        return self._borrowed[2]

    def record(self, outcomes: Sequence[Outcome], traffic: bytes = b"", tuned_on: int = 0) -> None:
        if outcomes and tuned_on != self._tuned_on:
            self._tuned_on, self.gauge = tuned_on, Gauge((), self.gauge.traffic.outdated())
            self._settle([each._replace(reading=b"") for each in self.recent if each.is_counted])
        history = self.history
        for label, predicted, *_ in (each for each in outcomes if each.is_counted):
            self.confusion[label, predicted] += 1
            if not history or history[-1][0] >= max([10, *(size for size, _ in history[-3:-1])]):
                if len(history) >= _STRETCHES:
                    history[:] = [
                        [a + c, b + d] for (a, b), (c, d) in zip(history[::2], history[1::2], strict=False)
                    ]
                history.append([0, 0])
            history[-1][0] += 1
            history[-1][1] += label == predicted
        if traffic:
            inputs = np.frombuffer(traffic, INPUT)
            self.gauge = Gauge(self.gauge.readings, self.gauge.traffic.plus(inputs, bool(outcomes)))
        if outcomes:
            self.recent += outcomes
            self.since_calibrated += sum(bool(each.reading) for each in outcomes)
            self._unsettled, self.fit = self._unsettled + len(outcomes), None
            if self._unsettled >= min(len(self.recent) / 10, _UNSETTLED):
                self._settle(self.recent)

    def retract(self, outcomes: Sequence[Outcome]) -> None:
        """Take back the outcomes of examples that were unlearned or relabelled."""
        if not outcomes:
            return
        wanted = {(outcome.label, outcome.mark) for outcome in outcomes}
        counted = [place for place, outcome in enumerate(self.recent) if outcome.is_counted]
        found: dict[tuple[Label, int], list[int]] = {}
        for at, place in enumerate(counted):
            found.setdefault((self.recent[place].label, self.recent[place].mark), []).append(at)
        gone = set()
        for label, predicted, mark, _ in outcomes:
            since = len(counted)  # how many were scored after it, at least
            if places := found.get((label, mark)):
                gone.add(place := counted[at := places.pop()])
                predicted, since = self.recent[place].predicted, len(counted) - at - 1
            if self.confusion[label, predicted]:
                self.confusion[label, predicted] -= 1
                self._leave_history(since, label == predicted)
        self.confusion = +self.confusion
        kept = [
            each
            for place, each in enumerate(self.recent)
            if (place not in gone if each.is_counted else (each.label, each.mark) not in wanted)
        ]
        if len(kept) < len(self.recent):
            self._settle(kept)

    def forget(self, labels: set[Label]) -> None:
        """Drop every mention of classes that have gone."""

        def stays(*pair: Any) -> bool:
            return all(labels.isdisjoint(tags.unpack(label)) for label in pair)

        self.confusion = Counter({pair: n for pair, n in self.confusion.items() if stays(*pair)})
        self.gauge = Gauge((), self.gauge.traffic.renamed(dict.fromkeys(labels)))
        self._settle([outcome for outcome in self.recent if stays(*outcome[:2])])

    def start_from(self, outcomes: list[Outcome], traffic: Traffic) -> None:
        self.gauge = Gauge((), traffic)
        self._settle(outcomes)

    def succeeded_by(self, tuned: "Quality", scale: float | None) -> StoredQuality:
        """For a model that was tuned again: this running accuracy, with the evidence of that tuning.

        With a `scale`, its margins are about so many times as wide, and otherwise alike. The latest lessons
        then stay as evidence, since they show the traffic as it is now.
        """
        other, traffic = Quality(), self.gauge.traffic.plus(self.noted.inputs(), taught=False)
        other.confusion, other.history = self.confusion, self.history
        traffic = Traffic(*(scaled(rows, scale) for rows in traffic)) if scale else traffic.outdated()
        lessons = [each for each in self.recent if not each.is_held_out]
        cut = max(len(lessons) - _CARRIED, 0) if scale else len(lessons)
        outcomes = [each._replace(reading=b"") for each in lessons[:cut] if each.is_counted]
        outcomes += [each for each in tuned.recent if each.is_held_out]
        for each in lessons[cut:]:
            reading = scaled(np.frombuffer(each.reading, READING), scale or 1)
            outcomes.append(each._replace(reading=reading.tobytes()))
        other.start_from(
            outcomes, traffic if len(traffic.usual) else traffic._replace(usual=tuned.gauge.traffic.usual)
        )
        return other.stored()

    def stored(self, names: Mapping[Label, Label] | None = None) -> StoredQuality:
        """The record as plain data, with any classes renamed."""

        def name(label: Any) -> Label:
            return tags.changed(label, lambda tag: names.get(tag, tag)) if names else label

        readings = self.readings()
        recent, usual = self.gauge.traffic.renamed({**(names or {})})
        return StoredQuality(
            confusion=[(name(a), name(b), count) for (a, b), count in self.confusion.items()],
            recent=[(name(each.label), name(each.predicted)) for each in self.recent],
            marks=[outcome.mark for outcome in self.recent],
            history=[(scored, right) for scored, right in self.history],
            readings=as_text(b"".join(readings)),
            unread=tuple(place for place, each in enumerate(self.recent) if readings and not each.reading),
            unsettled=self._unsettled,
            since_calibrated=self.since_calibrated,
            tuned_on=self._tuned_on,
            traffic=(as_text(recent.tobytes()), as_text(usual.tobytes())),
        )

    def report(self) -> dict[str, Any]:
        recent = [outcome[:2] for outcome in self.recent if outcome.is_counted][-WINDOW:]
        return {
            "all_time": _report(self.confusion.items()),
            "recent": _report(Counter(recent).items()),
            "history": [{"scored": scored, "right": right} for scored, right in self.history],
        }

    def _settle(self, outcomes: list[Outcome]) -> None:
        """Keep the latest readings and the latest counted outcomes, and give the gauge those readings."""
        if len(outcomes) > EVIDENCE and self.is_taught_only_mistakes:
            outcomes = _making_room(outcomes)
        read = [place for place, each in enumerate(outcomes) if each.reading]
        first = read[-EVIDENCE:][0] if read else len(outcomes)
        older = [
            each._replace(reading=b"") if each.reading else each
            for each in outcomes[:first]
            if each.is_counted
        ]
        if older:
            older = older[max(len(older) + sum(each.is_counted for each in outcomes[first:]) - WINDOW, 0) :]
        self.recent, self._unsettled, self.fit = [*older, *outcomes[first:]], 0, None
        self.gauge = Gauge(self.readings(), self.gauge.traffic)

    def _leave_history(self, since: int, right: bool) -> None:
        """From the stretch that holds it, or the nearest older one that has such an outcome."""
        chosen = None
        for place in reversed(range(len(self.history))):
            scored, hits = self.history[place]
            since -= scored
            if hits if right else scored - hits:
                chosen = place
                if since < 0:
                    break
        if chosen is not None:
            self.history[chosen][0] -= 1
            self.history[chosen][1] -= right
            if not self.history[chosen][0]:
                del self.history[chosen]


def _making_room(outcomes: list[Outcome]) -> list[Outcome]:
    """Without the oldest lessons' readings, where those would crowd out the held-out ones."""
    lessons = [place for place, each in enumerate(outcomes) if each.reading and not each.is_held_out]
    surplus = min(sum(bool(each.reading) for each in outcomes) - EVIDENCE, len(lessons) - _CARRIED)
    old = {*lessons[: max(surplus, 0)]}
    return [
        each._replace(reading=b"") if place in old else each
        for place, each in enumerate(outcomes)
        if place not in old or each.is_counted
    ]


def _report(confusion: Iterable[tuple[tuple[Label, Any], int]]) -> dict[str, Any]:
    cells = sorted(confusion)
    scored = sum(count for _, count in cells)
    right = sum(count for (label, predicted), count in cells if label == predicted)
    sizes = Counter[Label]()
    for (label, _), count in cells:
        sizes[label] += count
    if cells and tags.is_packed(cells[0][0][0]):  # there can be as many pairs of sets as examples
        cells = sorted(heapq.nlargest(_SHOWN_SETS, cells, key=lambda cell: cell[1]))
    return {
        "scored": scored,
        "right": right,
        "accuracy": right / scored if scored else None,
        "baseline_accuracy": max(sizes.values()) / scored if scored else None,
        "confusion": [
            {"label": tags.shown(a), "predicted": tags.shown(b), "count": count} for (a, b), count in cells
        ],
    }
