"""What a worker holds for one assignment: where each partition starts, and the records fetched from it."""

import logging
from collections import deque
from collections.abc import Callable

from streamnb.consumers.clients.client import Client, Member, Offset
from streamnb.consumers.logic.stored import Progress
from streamnb.consumers.monitoring.statistics import Statistics
from streamnb.consumers.record import Origin, Partition, Record
from streamnb.consumers.worker.feed import Feed
from streamnb.consumers.worker.lane import Lane

MAX_WAITING_BYTES = 64 * 1024 * 1024
SLICE = 500

log = logging.getLogger(__name__)


def starting_offsets(
    client: Client,
    origins: list[Origin],
    committed: dict[Partition, Offset],
    progress: Progress,
    unread: dict[Partition, int],
    statistics: Statistics,
) -> dict[Partition, int]:
    """Where to read from: `unread` may say, for a partition never read. Lost input is told and counted."""
    partitions = [origin.partition for origin in origins]
    earliest, ends = client.offsets(partitions, "earliest"), client.offsets(partitions, "high")
    starts = {}
    for origin in origins:
        partition, first, end = origin.partition, earliest[origin.partition], ends[origin.partition]
        offset, topic_id, _ = committed.get(partition) or (None, progress.topic_ids.get(origin.topic, ""), 0)
        if offset is None and (offset := progress.read.get(origin.name)) is not None:
            topic_id = origin.topic_id
            log.warning(
                "The group's offset for %s has expired or was deleted: going on from %d.", partition, offset
            )
        if topic_id and topic_id != origin.topic_id:
            log.error(
                "%s was recreated: what was unread of the old topic is lost. Reading the new.", partition
            )
            statistics.recreated_topics += 1
            offset = first
        elif offset is None and partition in unread and origin.name in progress.marks:
            offset = progress.marks[origin.name]
            log.warning(
                "The group has no offset for %s: going on from its last label, at %d.", partition, offset
            )
        elif offset is None:
            offset = unread.get(partition, first)
        elif offset < first:
            log.error("Offsets %d to %d of %s expired before they were read.", offset, first - 1, partition)
            statistics.expired_offsets += first - offset
        elif offset > end:
            log.error(
                "%s ends at offset %d, before the group's %d: it has lost records.", partition, end, offset
            )
        starts[partition] = min(max(offset, first), end)
    return starts


class Inbox:
    def __init__(self, member: Member, lanes: list[Lane], committed: dict[Partition, Offset]) -> None:
        self.member, self.lanes, self.committed = member, deque(lanes), committed
        self.feeds: dict[Partition, Feed] = {
            feed.origin.partition: feed for lane in lanes for feed in lane.feeds
        }

    def add(self, fetched: dict[Partition, list[Record]]) -> None:
        for partition, feed in self.feeds.items():
            if records := fetched.get(partition):
                feed.records += records
                feed.position = records[-1].offset + 1
            elif feed.position < feed.end and not feed.is_paused:  # perhaps only transaction markers are left
                feed.position = max(feed.position, self.member.position(partition))

    def drain(self, limit: int, now: int, is_late: Callable[[], bool]) -> int:
        """Has the lanes take turns, until `limit` records are done or time is up. Returns how many."""
        done = idle = 0
        while done < limit and idle < len(self.lanes) and not (done and is_late()):
            step = self.lanes[0].advance(min(SLICE, limit - done), now)
            self.lanes.rotate(-1)
            done, idle = done + step, 0 if step else idle + 1
        return done

    def throttle(self, limit: int) -> None:
        """Drops what is done, and stops fetching a partition while too much of it waits."""
        for partition, feed in self.feeds.items():
            del feed.records[: feed.head]
            feed.head = 0
            size = sum(len(record.value or b"") for record in feed.records) * len(self.feeds)
            fullness = max(len(feed) / (4 * limit), size / MAX_WAITING_BYTES)
            if fullness >= 1 and not feed.is_paused:
                self.member.pause(partition)
                feed.is_paused = True
            elif fullness < 0.5 and feed.is_paused:
                self.member.resume(partition)
                feed.is_paused = False

    def uncommitted(self) -> dict[Partition, Offset]:
        offsets = {
            feed.origin.partition: Offset(
                feed.offset, feed.origin.topic_id, lane.lead * (feed is lane.labels)
            )
            for lane in self.lanes
            for feed in lane.feeds
        }
        return {partition: at for partition, at in offsets.items() if at != self.committed.get(partition)}

    def lag(self) -> dict[Partition, int]:
        return {partition: max(0, feed.end - feed.offset) for partition, feed in self.feeds.items()}
