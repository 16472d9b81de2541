"""Metrics of what the models answer, which show drift without any label.

A confidence costs as much as a whole short prediction when it is worked out alone. So a prediction only
leaves its scores here, and they are counted together: when enough have gathered, and every second.
"""

import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Counter
from prometheus_client.core import HistogramMetricFamily, Metric

from bayeskeep import limits
from bayeskeep.model.labels import label_text
from bayeskeep.model.scores import Scores
from bayeskeep.spec import Label

OTHER = "(other)"
_CLASSES, _CONFIDENCE = "bayeskeep_predicted", "bayeskeep_confidence"
_EDGES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_BUCKETS = (*map(str, _EDGES), "+Inf")
_GATHERED, _SMALL = 256, 4096  # predictions that wait, and scores in each: at most 8 MB
_SLICE = 1 << 16


class Drift:
    def __init__(self, registry: CollectorRegistry) -> None:
        self._classes = Counter(_CLASSES, "Inputs by predicted class.", ["model", "class"], registry=registry)
        # The library's histogram takes one value at a time, so the buckets are kept as counters.
        self._confidence = Counter(_CONFIDENCE, "", ["model", "part"], registry=registry)
        self._doubts = Counter(
            "bayeskeep_answers",
            "Answers that were sure, or had each doubt.",
            ["model", "doubt"],
            registry=registry,
        )
        self._series: dict[str, dict[str, Any]] = defaultdict(dict)  # by model and class
        self._waiting: deque[tuple[str, Scores, Sequence[str | None]]] = deque()
        self._lock = threading.Lock()

    def note(self, name: str, scores: Scores, doubts: Sequence[str | None]) -> None:
        """Any thread may call it. The models that share a label have no drift in common to show."""
        if name == OTHER:
            return
        if scores.likelihoods.size > _SMALL:
            self._count(name, scores)
            self._count_doubts(name, doubts)
            return
        self._waiting.append((name, scores, doubts))
        if len(self._waiting) >= _GATHERED:
            self.flush()

    def flush(self) -> None:
        alike: dict[tuple[str, int], list[Scores]] = defaultdict(list)
        doubts: dict[str, list[str | None]] = defaultdict(list)
        with self._lock:
            for _ in range(len(self._waiting)):
                name, scores, own = self._waiting.popleft()
                doubts[name] += own
                alike[name, id(scores.info)].append(scores)
        for name, own in doubts.items():
            self._count_doubts(name, own)
        for (name, _), some in alike.items():
            likelihoods = np.concatenate([each.likelihoods for each in some])
            lengths = np.concatenate([each.lengths for each in some])
            self._count(name, Scores(some[0].info, likelihoods, lengths, None))

    @contextmanager
    def flushing(self) -> Iterator[None]:
        """A scrape reaches one worker, so the others must flush by themselves."""
        stopping = threading.Event()

        def run() -> None:
            while not stopping.wait(1):
                self.flush()

        thread = threading.Thread(target=run, name="bayeskeep-drift", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()
            self.flush()

    def _count(self, name: str, scores: Scores) -> None:
        for part in scores.slices(_SLICE) if scores.info.learned else ():
            confidence = np.exp(part.log_probabilities().max(axis=1))
            for bucket, count in _tally(np.searchsorted(_EDGES, confidence)):
                self._confidence.labels(name, _BUCKETS[bucket]).inc(count)
            self._confidence.labels(name, "sum").inc(float(confidence.sum()))
            for winner, count in _tally(
                part.tagged().nonzero()[1] if scores.info.spec.tagging else part.winners()
            ):
                self._series_of(name, label_text(scores.info.classes[winner])).inc(count)

    def _count_doubts(self, name: str, doubts: Sequence[str | None]) -> None:
        for doubt in set(doubts):
            self._doubts.labels(name, doubt or "none").inc(doubts.count(doubt))

    def _series_of(self, name: str, label: str) -> Any:
        series = self._series[name]
        if label not in series:
            label = label if len(series) < limits.METERED_CLASSES else OTHER
            series[label] = self._classes.labels(name, label)
        return series[label]


def shown(family: Metric, labels: Mapping[str, Iterable[Label]]) -> Metric:
    """A family as it is scraped. A class that the shared model lacks, such as a tenant's, is not named."""
    if family.name == _CLASSES:
        classes = {name: {*map(label_text, each)} for name, each in labels.items()}
        totals: dict[tuple[str, str], float] = defaultdict(float)
        for sample in family.samples:
            name, label = sample.labels["model"], sample.labels["class"]
            totals[name, label if label in classes.get(name, ()) else OTHER] += sample.value
        family.samples = []
        for (name, label), total in totals.items():
            family.add_sample(f"{_CLASSES}_total", {"model": name, "class": label}, total)
    if family.name != _CONFIDENCE:
        return family
    parts: dict[str, dict[str, float]] = defaultdict(dict)
    for sample in family.samples:
        parts[sample.labels["model"]][sample.labels["part"]] = sample.value
    histogram = HistogramMetricFamily(_CONFIDENCE, "Probability of the predicted class.", labels=["model"])
    for name, found in sorted(parts.items()):
        counts = np.cumsum([found.get(bucket, 0.0) for bucket in _BUCKETS]).tolist()
        histogram.add_metric([name], list(zip(_BUCKETS, counts, strict=True)), found.get("sum", 0.0))
    return histogram


def _tally(places: Any) -> list[tuple[int, int]]:
    return [(place, count) for place, count in enumerate(np.bincount(places).tolist()) if count]
