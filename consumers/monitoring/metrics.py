"""The statistics as Prometheus metrics. They are read when scraped, so the stage's loop pays next to nothing."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib.metadata import version

from prometheus_client import CollectorRegistry, Histogram, Info, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamnb.consumers.logic import batch, learner, outputs
from streamnb.consumers.monitoring.statistics import Statistics

MAX_CLASSES, OTHER_CLASSES = 200, "(other)"
# Longer than any run of Kafka calls that time out, so that an outage does not look like a stuck loop.
STUCK_SECONDS = 180
BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600)

# By the names of their statistics.
COUNTERS = {
    "records": "Records processed, of any kind.",
    "outputs": "Messages answered, abstentions included.",
    "tombstones": "Records with no value, which are skipped.",
    "batches": "Batches committed.",
    "restores": "Times that the model was restored after an interruption or a replacement.",
    "expired_offsets": "Offsets that expired before they were read.",
    "recreated_topics": "Times that an input was found deleted and created again.",
    "late_fields": "Values left out because their field came too late to join the model.",
    "unfit_values": "Values left out because they do not fit their field's role.",
    "scored": "Labels whose message's prediction is known.",
    "right": "Scored labels that the prediction matched.",
}
GAUGES = {
    "recent_accuracy": ("recent_accuracy", "Accuracy over about the last 1,000 scored labels, from 0 to 1."),
    "recent_log_loss": ("recent_log_loss", "Mean log loss over about the last 1,000 scored labels."),
    "labels_learned": ("model_labels", "Labels in the model, from all workers."),
    "model_features": ("model_features", "Features in the model."),
    "model_bytes": ("model_bytes", "Memory that the model takes."),
    "is_ready": ("ready", "1 if the model is restored and the input is being read."),
}
# These series start at zero: Prometheus sees no increase in one that first appears at 1.
CAUSES = (
    batch.UNREADABLE,
    batch.BAD_MESSAGE,
    batch.BAD_LABEL,
    batch.UNKNOWN_CLASS,
    batch.TOO_LARGE,
    batch.NOT_FOUND,
    batch.NO_KEY,
)
REASONS = outputs.TOO_FEW_CLASSES, outputs.NO_FIELDS, outputs.LOW_CONFIDENCE
OUTCOMES = (
    learner.LEARNED,
    learner.DUPLICATE,
    learner.CORRECTED,
    learner.FORGOTTEN,
    learner.SUPERSEDED,
    learner.REPLAYED,
)


class Metrics(Collector):
    def __init__(self, statistics: Statistics) -> None:
        self.statistics, self.registry = statistics, CollectorRegistry()
        self._batches = 0
        self._classes: frozenset[str] = frozenset()
        self._latency = self._histogram("latency", "From a batch's oldest answered message to its commit.")
        self._work = self._histogram("batch", "Time to process and commit a batch.")
        Info("streamnb_build", "The release.", registry=self.registry).info({"version": version("streamnb")})
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def _histogram(self, name: str, help: str) -> Histogram:
        return Histogram(f"streamnb_{name}_seconds", help, buckets=BUCKETS, registry=self.registry)

    def observe_batch(self) -> None:
        statistics = self.statistics
        if statistics.batches != self._batches:
            self._batches = statistics.batches
            self._work.observe(statistics.batch_seconds)
            if statistics.latency is not None:
                self._latency.observe(max(0.0, statistics.latency))  # a producer's clock may be ahead
                statistics.latency = None  # the next batch may answer no message

    @property
    def is_alive(self) -> bool:
        return time.time() - self.statistics.heartbeat < STUCK_SECONDS

    def collect(self) -> Iterator[Metric]:
        """Runs beside the stage, so each table is copied, in one step, before it is read."""
        statistics = self.statistics
        for name, help in COUNTERS.items():
            yield CounterMetricFamily(f"streamnb_{name}", help, getattr(statistics, name))
        for statistic, (name, help) in GAUGES.items():
            if (value := getattr(statistics, statistic)) is not None:
                yield GaugeMetricFamily(f"streamnb_{name}", help, float(value))
        if (taken := statistics.snapshot_time) is not None:
            help = "Age of the latest snapshot that this worker knows of; on stdin, of the latest save."
            yield GaugeMetricFamily("streamnb_snapshot_age_seconds", help, max(0.0, time.time() - taken))
        lag = GaugeMetricFamily(
            "streamnb_lag_records", "Offsets yet to be committed.", labels=["topic", "partition"]
        )
        for (topic, number), offsets in dict(statistics.lag).items():
            lag.add_metric([topic, str(number)], offsets)
        yield lag
        yield _counts("dead_letters", "Records set aside.", "cause", statistics.dead_letters, CAUSES)
        yield _counts("abstentions", "Outputs with no prediction.", "reason", statistics.abstentions, REASONS)
        yield _counts("lessons", "Labels read by this worker.", "outcome", statistics.lessons, OUTCOMES)
        predictions, labels = self._bounded(dict(statistics.predictions), dict(statistics.labels))
        yield _counts("predictions", "Predictions made.", "class", predictions)
        yield _counts("labels", "Labels read by this worker.", "class", labels)

    def _bounded(self, *tables: dict[str, int]) -> Iterator[Counter[str]]:
        """Classes come from the data. The first to be seen keep their series, so that no counter falls."""
        seen = sum(map(Counter, tables), Counter[str]())
        new = [name for name, _ in seen.most_common() if name not in self._classes]
        named = self._classes = self._classes.union(new[: MAX_CLASSES - len(self._classes)])
        for table in tables:
            counts = Counter(dict.fromkeys(named, 0))
            for name, count in table.items():
                counts[name if name in named else OTHER_CLASSES] += count
            yield counts


def _counts(
    name: str, help: str, label: str, counts: Mapping[str, int], always: tuple[str, ...] = ()
) -> Metric:
    family = CounterMetricFamily(f"streamnb_{name}", help, labels=[label])
    for value, count in sorted((dict.fromkeys(always, 0) | dict(counts)).items()):
        family.add_metric([value], count)
    return family
