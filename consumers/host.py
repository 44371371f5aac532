"""The clock, the signals and the threads: all that a worker has besides Kafka."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from streamnb.consumers.monitoring.monitor import Monitor

STOP_SECONDS = 8

log = logging.getLogger(__name__)


class Stopping(Exception):
    """A stop was asked for. Whatever was under way is dropped uncommitted."""


class Host:
    def __init__(self, monitor: Monitor | None = None) -> None:
        self.monitor = monitor or Monitor()
        self.stop = threading.Event()

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        self.stop.wait(seconds)

    def in_background(self, job: Callable[[], None]) -> None:
        threading.Thread(target=job, daemon=True).start()

    def pulse(self) -> None:
        """Called on every turn of any loop that may take long."""
        if self.stop.is_set():
            raise Stopping
        if threading.current_thread() is threading.main_thread():
            self.monitor.statistics.heartbeat = self.now()
            self.monitor.update()

    def stop_on_signals(self, force: bool) -> None:
        """With `force`, the process ends within STOP_SECONDS even if a call is stuck.

        That is safe for a Kafka worker, as any crash is. A handler runs only when the main thread does, so
        the wait begins with the byte that the interpreter writes the moment a signal arrives.
        """

        def ask_to_stop(number: int, frame: Any) -> None:
            self.stop.set()
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C ends it at once

        def enforce() -> None:
            os.read(arrivals, 1)
            time.sleep(STOP_SECONDS)
            log.warning("Kafka did not answer in time: stopping without it. Nothing committed is lost.")
            os._exit(0)

        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, ask_to_stop)
        if os.name == "posix" and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # not under nohup
            signal.signal(signal.SIGHUP, ask_to_stop)
        if force and os.name == "posix":
            arrivals, wakeup = os.pipe()
            os.set_blocking(wakeup, False)
            signal.set_wakeup_fd(wakeup)
            threading.Thread(target=enforce, daemon=True).start()
