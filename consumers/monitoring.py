"""Tells the outside how the stage is doing."""

import logging

from streamnb.consumers.statistics import Statistics

REPORT_SECONDS = 10

log = logging.getLogger(__name__)


class Monitor:
    """Owns the statistics. The stage updates them in place, and calls `update` on every turn of its loop."""

    def __init__(self) -> None:
        self.statistics = Statistics()
        self._reported_at, self._reported_records = self.statistics.heartbeat, 0

    def update(self) -> None:
        statistics = self.statistics
        seconds, records = (
            statistics.heartbeat - self._reported_at,
            statistics.records - self._reported_records,
        )
        if seconds >= REPORT_SECONDS:
            if records:
                log.info("%s; %s records a second.", statistics.summary(), f"{records / seconds:,.0f}")
            self._reported_at, self._reported_records = statistics.heartbeat, statistics.records

    def close(self) -> None:
        log.info("In all: %s.", self.statistics.summary())
