"""What Prometheus reads."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Info,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from eyecatch.scoring.answers import Unknown
from eyecatch.serving.bundle import About

SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 5, 30)
KINDS = ("user", "item", "history", "context")


class Meters:
    """One server's counts. No label holds a caller's text, so there is a fixed number of them."""

    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        how: dict[str, Any] = {"namespace": "eyecatch", "registry": own}
        self._requests = Counter("requests", "Answers.", ["path", "status"], **how)
        self._seconds = Histogram(
            "request_seconds", "Time to answer.", ["path"], buckets=SECONDS, **how
        )
        self._added = Counter("added", "Items and events that were added.", ["kind"], **how)
        self._model = Info("model", "What is answering.", **how)
        self._totals = {kind: [0, 0] for kind in KINDS}
        own.register(self)

    def answered(self, path: str, status: int, seconds: float) -> None:
        self._requests.labels(path, status).inc()
        self._seconds.labels(path).observe(seconds)

    def added(self, kind: str, count: int) -> None:
        self._added.labels(kind).inc(count)

    def asked(
        self, unknown: Unknown, *, user: int = 0, item: int = 0, history: int = 0, context: int = 0
    ) -> None:
        """Count a request's distinct ids of each kind, and those that were unknown."""
        lacking = unknown.user, len(unknown.items), len(unknown.history), len(unknown.context)
        for kind, ids, lacked in zip(KINDS, (user, item, history, context), lacking, strict=True):
            self._totals[kind][0] += ids
            self._totals[kind][1] += lacked

    def text(self, about: About) -> bytes:
        self._model.info({"run": about.run, "model": about.model, "dataset": about.dataset})
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        ids = CounterMetricFamily(
            "eyecatch_ids", "Ids and categories asked about.", labels=["kind"]
        )
        unknown = CounterMetricFamily(
            "eyecatch_unknown_ids", "Those that the model lacked.", labels=["kind"]
        )
        rates = GaugeMetricFamily(
            "eyecatch_unknown_rate", "Their share since the start.", labels=["kind"]
        )
        for kind, (asked, lacked) in self._totals.items():
            for family, value in ((ids, asked), (unknown, lacked), (rates, lacked / max(asked, 1))):
                family.add_metric([kind], value)
        yield from (ids, unknown, rates)
