"""Where a lane finds the message that a label names: in its window, or else in the input itself."""

import heapq
import operator
from collections.abc import Iterator
from typing import Any

from streamnb.consumers.logic.stage import Stage
from streamnb.consumers.logic.window import Finder, SeenMessage, Window
from streamnb.consumers.record import Origin, Record
from streamnb.consumers.state.archive import Archive
from streamnb.consumers.worker.feed import Feed
from streamnb.consumers.worker.lookups import Lookups
from streamnb.consumers.worker.recall import recall


class InputFinder(Finder):
    """Its window is rebuilt from the input's tail when it first lacks an id."""

    def __init__(
        self,
        feeds: list[Feed],
        stage: Stage,
        archive: Archive,
        lookups: Lookups,
        capacity: int,
        max_bytes: int,
    ) -> None:
        self._inputs = [feed for feed in feeds if not feed.origin.is_labels]
        self._stage, self._archive, self._lookups = stage, archive, lookups
        self.capacity, self._max_bytes = capacity, max_bytes
        self._has_labels = len(self._inputs) < len(feeds)
        # Without a labels topic, no window is kept until a label by id turns up in the input.
        super().__init__(Window(capacity, max_bytes) if self._has_labels else None)
        self._is_whole = False

    def take_over(self, old: InputFinder) -> None:
        if old.window:
            self.window, self._is_whole = old.window, old._is_whole
            self.window.max_bytes = self._max_bytes

    def by_source(self, source: dict[str, Any], id: str | None) -> SeenMessage:
        origin, offset = self._lookups.place_of(source, id)
        recent = self.window.get(id) if self.window else None
        if recent and recent.origin is origin and recent.offset == offset:
            return recent
        return self._lookups.find((origin, offset))

    def by_id(self, id: str, origin: Origin, label: Record) -> SeenMessage | None:
        found = super().by_id(id, origin, label)
        if found is None and not self._is_whole:
            self._rebuild(origin, label)
            found = super().by_id(id, origin, label)
            if found is None and not self._has_labels and not self._stage.selector.fields.roles:
                # Only the first labelled message, which nothing could yet tell from a label.
                self.window, self._is_whole = None, False
        return found

    def _rebuild(self, origin: Origin, label: Record) -> None:
        """What this worker answered itself is kept, for the sake of its outputs."""
        own = {(message.origin, message.offset): message for message in self.window or ()}
        window = Window(self.capacity, self._max_bytes)
        tails: list[Iterator[tuple[int, SeenMessage]]] = []
        for feed in self._inputs:
            end = label.offset if feed.origin is origin else feed.offset
            records = self._archive.companion(len(tails)).tail(feed.origin.partition, end, self.capacity)
            tails.append(recall(self._stage, feed.origin, records))
        for _, message in heapq.merge(*tails, key=operator.itemgetter(0)):
            window.add(own.get((message.origin, message.offset), message))
        self.window, self._is_whole = window, True
