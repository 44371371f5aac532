"""The partitions of one number, from each input and from the labels topic, and the order of their records.

1. With a labels topic, records are taken in timestamp order, so a lane waits for a partition that has
   records not yet fetched.
2. A label whose message is not in the window waits while the input goes ahead, to the end that it had then.
3. The input is never more than half a window ahead of the labels, however many of them wait in turn, and
   however often the lane changes hands. The window holds that half on top of its stated size.
"""

import heapq
import itertools
import operator
from collections import deque
from collections.abc import Iterator
from typing import Any

from streamnb.consumers.logic.stage import Stage
from streamnb.consumers.logic.window import Finder, SeenMessage, Window
from streamnb.consumers.record import Origin, Partition, Record
from streamnb.consumers.state.archive import Archive
from streamnb.consumers.worker.feed import Feed
from streamnb.consumers.worker.lookups import Lookups
from streamnb.consumers.worker.recall import recall

STEP_AHEAD = 16


class Lane(Finder):
    def __init__(
        self,
        feeds: list[Feed],
        stage: Stage,
        archive: Archive,
        lookups: Lookups,
        window: int,
        window_bytes: int,
    ) -> None:
        self.feeds, self.stage, self.archive, self.lookups = feeds, stage, archive, lookups
        self.inputs = [feed for feed in feeds if not feed.origin.is_labels]
        self.labels = next((feed for feed in feeds if feed.origin.is_labels), None)
        self.half, self.window_size, self.window_bytes = max(1, window // 2), window, window_bytes
        # Without a labels topic, no window is kept until a label by id turns up in the input.
        super().__init__(self._new_window() if self.labels is not None else None)
        self.is_window_whole = False
        self._lead: deque[tuple[int, Origin, int]] = deque()  # input taken ahead of a waiting label
        self.inherited_lead = 0  # what was taken ahead before this lane began, until the window is rebuilt
        self._ends: dict[Partition, int] = {}
        self._ends_serve_before = 0  # labels fetched before the ends were asked for

    def take_over(self, old: Lane) -> None:
        """Keeps the window of a lane from before a rebalance, if this one goes on from just where it was."""
        places = [[(feed.origin, feed.offset) for feed in lane.feeds] for lane in (self, old)]
        if places[0] == places[1] and old.window:
            self.window, self.is_window_whole, self._lead = old.window, old.is_window_whole, old._lead
            self.inherited_lead, old.window.max_bytes = old.inherited_lead, self.window_bytes

    @property
    def lead(self) -> int:
        return self.inherited_lead + len(self._lead)

    def advance(self, limit: int) -> int:
        """Processes up to `limit` records, and returns how many."""
        done = 0
        while done < limit and (step := self._step(limit - done)):
            done += step
        return done

    def _step(self, limit: int) -> int:
        labels = self.labels
        ready = [feed for feed in self.feeds if feed.head < len(feed.records)]
        if not ready or (labels is not None and any(feed.is_awaited for feed in self.feeds)):
            return 0
        first, *others = sorted(ready, key=Feed.rank)
        if others and labels is not None:
            timestamp = others[0].rank()[0] - (first is labels)
            limit = sum(
                1 for _ in itertools.takewhile(lambda r: r.timestamp <= timestamp, first.upcoming(limit))
            )
        if first is not labels:
            self._lead.clear()
            self.inherited_lead = 0
        done = self._process(first, limit)
        if done or not others:
            return done
        ahead = others[0]
        step = min(STEP_AHEAD, self.half - len(self._lead))
        self._lead.extend((record.timestamp, ahead.origin, record.offset) for record in ahead.upcoming(step))
        return self._process(ahead, step)

    def _process(self, feed: Feed, count: int) -> int:
        done = self.stage.process(feed.origin, feed.upcoming(count), self)
        feed.head += done
        return done

    def by_source(self, source: dict[str, Any], id: str | None) -> SeenMessage:
        origin, offset = self.lookups.place_of(source)
        recent = self.window.get(id) if self.window else None
        if recent and recent.origin is origin and recent.offset == offset:
            return recent
        return self.lookups.find((origin, offset))

    def by_id(self, id: str, origin: Origin, label: Record) -> SeenMessage | None:
        found = super().by_id(id, origin, label)
        if found is None and not self.is_window_whole:
            self._rebuild_window(origin, label)
            found = super().by_id(id, origin, label)
            if found is None and self.labels is None and not self.stage.model.fields:
                # Only the first labelled message, which nothing could yet tell from a label.
                self.window, self.is_window_whole = None, False
        lead, self.inherited_lead = self._lead, 0
        while found and lead and lead[0][1] is found.origin and lead[0][2] <= found.offset:
            lead.popleft()
        return found

    def may_yet_come(self, label: Record) -> bool:
        while self._lead and self._lead[0][0] <= label.timestamp:
            self._lead.popleft()
        if self.labels is None or not self.inputs or len(self._lead) >= self.half:
            return False
        if label.offset >= self._ends_serve_before:
            self._ends = self.archive.client.offsets([feed.origin.partition for feed in self.inputs], "high")
            self._ends_serve_before = self.labels.position
        return any(feed.offset < self._ends[feed.origin.partition] for feed in self.inputs)

    def _new_window(self) -> Window:
        return Window(self.window_size + self.half, self.window_bytes)

    def _rebuild_window(self, origin: Origin, label: Record) -> None:
        """From the input's tail. What this worker answered itself is kept, for the sake of its outputs."""
        own = {(message.origin, message.offset): message for message in self.window or ()}
        window = self._new_window()
        tails: list[Iterator[tuple[int, SeenMessage]]] = []
        for feed in self.inputs:
            end = label.offset if feed.origin is origin else feed.offset
            archive = self.archive.companion(len(tails))
            tails.append(
                recall(self.stage, feed.origin, archive.tail(feed.origin.partition, end, window.capacity))
            )
        lead: deque[tuple[int, Origin, int]] = deque(maxlen=min(self.inherited_lead, self.half))
        for timestamp, message in heapq.merge(*tails, key=operator.itemgetter(0)):
            window.add(own.get((message.origin, message.offset), message))
            lead.append((timestamp, message.origin, message.offset))
        self._lead.extend(lead)
        self.window, self.is_window_whole = window, True
