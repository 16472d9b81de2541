"""A model's running record: each example is scored before it is learned."""

import heapq
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bayeskeep import tags
from bayeskeep.spec import Frozen, Label

WINDOW = 1000  # the recent examples: enough to know an accuracy to about two points
_STRETCHES = 100  # the history has at most this many, of equal length
_SHOWN_SETS = 200
_NO_MARK = -1

Pair = tuple[Label, Label]


class Outcome(NamedTuple):
    label: Label
    predicted: Label | None  # to take one back, it may be unknown: the mark then finds it among the recent
    mark: int = _NO_MARK


class StoredQuality(Frozen):
    confusion: list[tuple[Label, Label, int]] = []  # noqa: RUF012 (pydantic copies defaults)
    recent: list[Pair] = []  # noqa: RUF012
    marks: list[int] = []  # noqa: RUF012
    history: list[tuple[int, int]] = []  # noqa: RUF012


class Quality:
    def __init__(self, stored: StoredQuality | None = None) -> None:
        stored = stored or StoredQuality()
        self.confusion: Counter[tuple[Label, Any]] = Counter()
        for label, predicted, count in stored.confusion:
            self.confusion[label, predicted] += count
        marks = stored.marks if len(stored.marks) == len(stored.recent) else [_NO_MARK] * len(stored.recent)
        self.recent = deque(
            (Outcome(*pair, mark) for pair, mark in zip(stored.recent, marks, strict=True)), WINDOW
        )
        # Examples scored, and how many were right.
        self.history = [list(stretch) for stretch in stored.history]

    @property
    def memory(self) -> int:
        """About how many bytes it takes."""
        return 150 * (len(self.confusion) + len(self.recent) + len(self.history))

    def record(self, outcomes: Sequence[Outcome]) -> None:
        history = self.history
        for label, predicted, _ in outcomes:
            self.confusion[label, predicted] += 1
            if not history or history[-1][0] >= max([10, *(size for size, _ in history[-3:-1])]):
                if len(history) >= _STRETCHES:
                    history[:] = [
                        [a + c, b + d] for (a, b), (c, d) in zip(history[::2], history[1::2], strict=False)
                    ]
                history.append([0, 0])
            history[-1][0] += 1
            history[-1][1] += label == predicted
        self.recent.extend(outcomes)

    def retract(self, outcomes: Sequence[Outcome]) -> None:
        """Take back the outcomes of examples that were unlearned or relabelled."""
        if not outcomes:
            return
        recent = list(self.recent)
        places: dict[tuple[Label, int], list[int]] = {}
        for place, outcome in enumerate(recent):
            places.setdefault((outcome.label, outcome.mark), []).append(place)
        gone = set()
        for label, predicted, mark in outcomes:
            since = len(recent)  # how many were scored after it, at least
            if found := places.get((label, mark)):
                gone.add(place := found.pop())
                predicted, since = recent[place].predicted, len(recent) - place - 1
            if self.confusion[label, predicted]:
                self.confusion[label, predicted] -= 1
                self._leave_history(since, label == predicted)
        self.confusion = +self.confusion
        self.recent = deque((each for place, each in enumerate(recent) if place not in gone), WINDOW)

    def forget(self, labels: set[Label]) -> None:
        """Drop every mention of classes that have gone."""
        self.confusion = Counter({pair: n for pair, n in self.confusion.items() if labels.isdisjoint(pair)})
        self.recent = deque((outcome for outcome in self.recent if labels.isdisjoint(outcome[:2])), WINDOW)

    def stored(self, names: Mapping[Label, Label] | None = None) -> StoredQuality:
        """The record as plain data, with any classes renamed."""

        def name(label: Any) -> Label:
            return tags.changed(label, lambda tag: names.get(tag, tag)) if names else label

        return StoredQuality(
            confusion=[(name(a), name(b), count) for (a, b), count in self.confusion.items()],
            recent=[(name(a), name(b)) for a, b, _ in self.recent],
            marks=[outcome.mark for outcome in self.recent],
            history=[(scored, right) for scored, right in self.history],
        )

    def report(self) -> dict[str, Any]:
        return {
            "all_time": _report(self.confusion.items()),
            "recent": _report(Counter(outcome[:2] for outcome in self.recent).items()),
            "history": [{"scored": scored, "right": right} for scored, right in self.history],
        }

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


def _report(confusion: Iterable[tuple[tuple[Label, Any], int]]) -> dict[str, Any]:
    cells = sorted(confusion)
    scored = sum(count for _, count in cells)
    right = sum(count for (label, predicted), count in cells if label == predicted)
    if cells and tags.is_packed(cells[0][0][0]):  # there can be as many pairs of sets as examples
        cells = sorted(heapq.nlargest(_SHOWN_SETS, cells, key=lambda cell: cell[1]))
    return {
        "scored": scored,
        "right": right,
        "accuracy": right / scored if scored else None,
        "confusion": [
            {"label": tags.shown(a), "predicted": tags.shown(b), "count": count} for (a, b), count in cells
        ],
    }
