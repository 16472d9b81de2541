"""A model's running record: each example is scored before it is learned."""

from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bayeskeep.spec import Frozen, Label

Outcome = tuple[Label, Label]  # the label taught, and the one predicted

WINDOW = 1000  # the recent examples: enough to know an accuracy to about two points
_STRETCHES = 100  # the history has at most this many, of equal length


class StoredQuality(Frozen):
    confusion: list[tuple[Label, Label, int]] = []  # noqa: RUF012 (pydantic copies defaults)
    recent: list[Outcome] = []  # noqa: RUF012
    history: list[tuple[int, int]] = []  # noqa: RUF012


class Quality:
    def __init__(self, stored: StoredQuality | None = None) -> None:
        stored = stored or StoredQuality()
        self.confusion: Counter[Outcome] = Counter()
        for label, predicted, count in stored.confusion:
            self.confusion[label, predicted] += count
        self.recent = deque(stored.recent, WINDOW)
        # Examples scored, and how many were right.
        self.history = [list(stretch) for stretch in stored.history]

    def record(self, outcomes: Sequence[Outcome]) -> None:
        history = self.history
        for outcome in outcomes:
            self.confusion[outcome] += 1
            if not history or history[-1][0] >= (history[0][0] if len(history) > 1 else 10):
                if len(history) >= _STRETCHES:
                    history[:] = [
                        [a + c, b + d] for (a, b), (c, d) in zip(history[::2], history[1::2], strict=False)
                    ]
                history.append([0, 0])
            history[-1][0] += 1
            history[-1][1] += outcome[0] == outcome[1]
        self.recent.extend(outcomes)

    def forget(self, labels: set[Label]) -> None:
        """Drop every mention of classes that have gone."""
        self.confusion = Counter({pair: n for pair, n in self.confusion.items() if labels.isdisjoint(pair)})
        self.recent = deque((pair for pair in self.recent if labels.isdisjoint(pair)), WINDOW)

    def stored(self, names: Mapping[Label, Label] | None = None) -> StoredQuality:
        """The record as plain data, with any classes renamed."""
        name = (names or {}).get
        return StoredQuality(
            confusion=[(name(a, a), name(b, b), count) for (a, b), count in self.confusion.items()],
            recent=[(name(a, a), name(b, b)) for a, b in self.recent],
            history=[(scored, right) for scored, right in self.history],
        )

    def report(self) -> dict[str, Any]:
        return {
            "all_time": _report(self.confusion.items()),
            "recent": _report(Counter(self.recent).items()),
            "history": [{"scored": scored, "right": right} for scored, right in self.history],
        }


def _report(confusion: Iterable[tuple[Outcome, int]]) -> dict[str, Any]:
    cells = sorted(confusion)
    scored = sum(count for _, count in cells)
    right = sum(count for (label, predicted), count in cells if label == predicted)
    return {
        "scored": scored,
        "right": right,
        "accuracy": right / scored if scored else None,
        "confusion": [{"label": a, "predicted": b, "count": count} for (a, b), count in cells],
    }
