"""Prometheus metrics. Workers that share PROMETHEUS_MULTIPROC_DIR report their sum."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

from bayeskeep import limits
from bayeskeep.api import drift
from bayeskeep.service.models import describing
from bayeskeep.service.predicting.prediction import Prediction
from bayeskeep.service.records import is_name
from bayeskeep.service.service import Service

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10)


class Metrics:
    def __init__(self, service: Service) -> None:
        self._service, self._own = service, CollectorRegistry()
        self._seconds = Histogram(
            "bayeskeep_request_seconds",
            "Time to answer.",
            ["route", "status"],
            buckets=_BUCKETS,
            registry=self._own,
        )
        self._counters = {
            what: Counter(f"bayeskeep_{what}", about, ["model"], registry=self._own)
            for what, about in (
                ("predictions", "Inputs scored."),
                ("lessons", "Lessons accepted."),
                ("mail_flagged", "Messages that mail clients were told are spam."),
                ("mail_passed", "The other messages checked for mail clients."),
            )
        }
        self._metered: set[str] = set()  # the models that have series of their own
        self.drift = drift.Drift(self._own)
        self._series: dict[tuple[str, int | str], Any] = {}  # finding a series by its labels is slow

    def observe(self, route: str, status: int, seconds: float) -> None:
        if (series := self._series.get((route, status))) is None:
            series = self._series[route, status] = self._seconds.labels(route, status)
        series.observe(seconds)

    def count(self, what: str, model: str, amount: int = 1) -> None:
        model = self._label_of(model)
        if (series := self._series.get((what, model))) is None:
            series = self._series[what, model] = self._counters[what].labels(model)
        series.inc(amount)

    def note(self, prediction: Prediction, doubts: Sequence[str | None] = ()) -> None:
        """Any thread may call it."""
        self.count("predictions", prediction.target.name, len(prediction.labels))
        self.drift.note(self._label_of(prediction.target.name), prediction.scores, doubts)

    def exposition(self) -> bytes:
        return generate_latest(self)

    def counted(self) -> list[Metric]:
        """The counters and histograms, of every worker."""
        self.drift.flush()
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        return list((MultiProcessCollector(None) if shared else self._own).collect())  # type: ignore[no-untyped-call]

    def collect(self) -> Iterator[Metric]:
        service, families = self._service, self.counted()
        names = {
            sample.labels["model"]
            for family in families
            for sample in family.samples
            if "model" in sample.labels
        }
        classes, models = describing.overview(service.registry, names - {drift.OTHER}, service.health.answers)
        for family in families:
            family.samples = [
                sample
                for sample in family.samples
                if not sample.name.endswith("_created")
                and sample.labels.get("model") in (None, drift.OTHER, *classes)
            ]
            yield drift.shown(family, classes)
        yield GaugeMetricFamily("bayeskeep_store_up", "Whether lessons can be stored.", service.health.up)
        yield GaugeMetricFamily("bayeskeep_models", "Models in the store.", service.models_in_store)
        yield GaugeMetricFamily(
            "bayeskeep_model_memory_bytes", "What this worker's models take.", service.registry.memory.used
        )
        damaged = GaugeMetricFamily("bayeskeep_model_damaged", "1 if it is out of service.", labels=["model"])
        broken = sorted(name for name in service.registry.damaged.copy() if is_name(name))[
            : limits.METERED_MODELS
        ]
        for name in sorted({*broken, *(model["name"] for model in models)}):
            damaged.add_metric([name], name in broken)
        yield damaged
        for field in ("revision", "examples", "features", "evicted_features"):
            gauge = GaugeMetricFamily(
                f"bayeskeep_model_{field}", f"The live model's {field}.", labels=["model"]
            )
            for model in models:
                gauge.add_metric([model["name"]], model[field])
            yield gauge
        for field, about in (("accuracy", "Share predicted right"), ("scored", "Examples scored")):
            gauge = GaugeMetricFamily(
                f"bayeskeep_model_{field}", f"{about} before learning.", labels=["model", "window"]
            )
            for model in models:
                for window in ("all_time", "recent"):
                    if model["quality"][window]["scored"]:
                        gauge.add_metric([model["name"], window], model["quality"][window][field])
            yield gauge
        yield from _sureness(models)
        yield _confusion(models)

    def _label_of(self, model: str) -> str:
        if model not in self._metered:
            if len(self._metered) >= limits.METERED_MODELS and model != self._service.config.mail_model:
                return drift.OTHER
            self._metered.add(model)
        return model


def _sureness(models: list[dict[str, Any]]) -> Iterator[Metric]:
    figures = {model["name"]: sure for model in models if (sure := model["quality"]["sure"])}
    for name, field, about in (
        ("target_accuracy", "target", "The share of the sure answers that must be right."),
        ("sure_share", "share", "The share of the traffic that is expected to be sure."),
        ("sure_accuracy", "accuracy", "The share of the sure answers that is expected to be right."),
        ("drift", "drift", "1 while the traffic has drifted."),
    ):
        gauge = GaugeMetricFamily(f"bayeskeep_model_{name}", about, labels=["model"])
        for model, sure in figures.items():
            if sure[field] is not None:
                gauge.add_metric([model], bool(sure[field]) if field == "drift" else sure[field])
        yield gauge


def _confusion(models: list[dict[str, Any]]) -> Metric:
    """Only of models with few classes: 77 classes would make thousands of series."""
    labels = ["model", "window", "label", "predicted"]
    gauge = GaugeMetricFamily("bayeskeep_model_confusion", "Examples by label and prediction.", labels=labels)
    for model in models:
        for window in ("all_time", "recent") if len(model["classes"]) <= 20 else ():
            for cell in model["quality"][window]["confusion"]:
                gauge.add_metric(
                    [model["name"], window, str(cell["label"]), str(cell["predicted"])], cell["count"]
                )
    return gauge
