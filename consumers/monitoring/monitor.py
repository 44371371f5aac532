"""Tells the outside how the stage is doing: in the log, and over HTTP if asked."""

import logging
from typing import TYPE_CHECKING

from streamnb.consumers.monitoring.statistics import Statistics

if TYPE_CHECKING:
    from streamnb.consumers.monitoring.metrics import Metrics

REPORT_SECONDS = 10

log = logging.getLogger(__name__)


class Monitor:
    """Owns the statistics. The stage updates them in place, and calls `update` on every turn of its loop."""

    def __init__(self) -> None:
        self.statistics = Statistics()
        self._metrics: Metrics | None = None
        self._reported_at, self._reported_records = self.statistics.heartbeat, 0

    def serve(self, host: str, port: int) -> None:
        """Until the process ends."""
        from streamnb.consumers.monitoring.endpoint import Endpoint
        from streamnb.consumers.monitoring.metrics import Metrics

        self._metrics = Metrics(self.statistics)
        endpoint = Endpoint(host, port, self._metrics)
        log.info("Serving /metrics, /healthz and /readyz at %s.", endpoint.start())

    def update(self) -> None:
        statistics = self.statistics
        if self._metrics:
            self._metrics.observe_batch()
        seconds = statistics.heartbeat - self._reported_at
        if seconds >= REPORT_SECONDS:
            if records := statistics.records - self._reported_records:
                rate = round(records / seconds, 1)
                figures = self._figures() | {"records_per_second": rate}
                text = f"{rate:,.0f}" if rate >= 10 else rate
                log.info("%s; %s records a second.", statistics.summary(), text, extra={"figures": figures})
            self._reported_at, self._reported_records = statistics.heartbeat, statistics.records

    def close(self) -> None:
        log.info("In all: %s.", self.statistics.summary(), extra={"figures": self._figures()})

    def _figures(self) -> dict[str, float | None]:
        statistics = self.statistics
        return {
            "records": statistics.records,
            "outputs": statistics.outputs,
            "labels": statistics.lessons.total(),
            "dead_letters": statistics.dead_letters.total(),
            "recent_accuracy": statistics.recent_accuracy,
            "lag": sum(statistics.lag.values()),
        }
