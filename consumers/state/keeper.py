"""Takes the group's snapshots and trims its state topics, in the background of one worker."""

import contextlib
import logging
from collections.abc import Callable

from streamnb.consumers.clients.client import Client
from streamnb.consumers.host import Host, Stopping
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.stored import Manifest, Progress, Snapshot
from streamnb.consumers.state.snapshots import Snapshots
from streamnb.consumers.state.topics import DAY, Plan
from streamnb.errors import StreamNBError

# A snapshot is due once the lessons since the last outweigh it this many times, and are not trifling.
OUTWEIGH, LEAST_LESSON_BYTES = 4, 16 * 1024 * 1024
RETRY_SECONDS = 30

log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, connect: Callable[[], Client], plan: Plan, host: Host) -> None:
        self.connect, self.plan, self.host = connect, plan, host
        self.last: Manifest | None = None
        self.is_busy = False
        self._max_age = min(DAY, plan.history / 7)
        self._next_trim = self._not_before = 0.0

    def tend(self, learner: Learner, settle: Callable[[], None]) -> None:
        """To be called between batches. `settle` waits until all that the model has learned is committed."""
        now = self.host.now()
        if self.is_busy or now < self._not_before:
            return
        snapshot = None
        if self._is_due(learner.progress, now):
            settle()
            snapshot = learner.snapshot()
        if snapshot or now >= self._next_trim:
            self.is_busy, epoch = True, learner.progress.epoch
            self.host.in_background(lambda: self._work(snapshot, epoch))

    def _is_due(self, progress: Progress, now: float) -> bool:
        if self.last is None:
            return False
        new_bytes = progress.lesson_bytes - self.last.lesson_bytes
        if new_bytes > max(OUTWEIGH * self.last.size, LEAST_LESSON_BYTES):
            return True
        has_changed = new_bytes > 0 or progress.epoch > self.last.epoch
        return has_changed and now - self.last.taken_at / 1000 >= self._max_age

    def _work(self, snapshot: Snapshot | None, epoch: int) -> None:
        try:
            with contextlib.closing(self.connect()) as client:
                snapshots = Snapshots(client, self.plan.group, self.host)
                self.last = snapshots.publish(snapshot) if snapshot else snapshots.best()
                if snapshot and self.last:
                    log.info(
                        "Snapshot at lesson offset %d: %s bytes.", self.last.position, f"{self.last.size:,}"
                    )
                if self.host.now() >= self._next_trim:
                    self._next_trim = self.host.now() + min(3600, self._max_age)
                    snapshots.trim(self.plan.history, epoch)
        except StreamNBError as error:
            log.warning("The state topics were not brought up to date: %s.", error)
            self._not_before = self.host.now() + min(RETRY_SECONDS, self._max_age)
        except Stopping:
            pass
        finally:
            self.is_busy = False
