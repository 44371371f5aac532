"""Watches the labels that wait in a lane, for any whose message the window is about to drop."""

from collections import deque
from typing import NamedTuple

from streamnb.consumers.logic.stage import Stage
from streamnb.consumers.logic.window import SeenMessage
from streamnb.consumers.record import Record
from streamnb.consumers.worker.feed import Feed
from streamnb.consumers.worker.finder import InputFinder

SIGHT = 2000  # labels


class Outlook(NamedTuple):
    """`urgent` is the last label whose message will soon go. After `room` messages, another look is due.

    `gain` is how many labels have their messages, less how many before them do not.
    """

    urgent: Record | None
    room: int
    gain: int = 0


class Lookout:
    def __init__(self, labels: Feed, finder: InputFinder, stage: Stage) -> None:
        self._labels, self._finder, self._stage = labels, finder, stage
        self._by_id: deque[tuple[Record, str]] = deque()
        self._read_before = 0

    @property
    def is_ready(self) -> bool:
        """False while labels that it should see are still on their way."""
        labels = self._labels
        return len(labels) >= SIGHT or labels.is_paused or labels.position >= labels.end

    @property
    def sees_all(self) -> bool:
        return len(self._labels) <= SIGHT and self._labels.position >= self._labels.end

    def sees_any_before(self, timestamp: int) -> bool:
        """It goes by the first and the last."""
        labels = self._labels
        last = labels.head + min(len(labels), SIGHT) - 1
        return min(labels.timestamp(), labels.records[last].timestamp) <= timestamp

    def look(self) -> Outlook:
        self._read_ids()
        finder, origin = self._finder, self._labels.origin
        most = max(1, finder.capacity // 4)
        if not self._by_id:
            return Outlook(None, min(most, SIGHT))
        named = [(label, finder.by_id(id, origin, label)) for label, id in self._by_id]
        window = finder.window
        assert window
        leaving, urgent, room = window.next_to_go(), None, min(most, max(16, window.size // 4))
        for label, message in named:
            if message in leaving:
                urgent, room = label, min(room, leaving[message])
        found = [place for place, (_, message) in enumerate(named, 1) if message]
        return Outlook(urgent, room, 2 * len(found) - found[-1] if found else 0)

    def message_of(self, label: Record) -> SeenMessage | None:
        id = self._stage.id_named_by(label)
        return None if id is None else self._finder.by_id(id, self._labels.origin, label)

    def _read_ids(self) -> None:
        while self._by_id and self._by_id[0][0].offset < self._labels.offset:
            self._by_id.popleft()
        for label in self._labels.upcoming(SIGHT):
            if label.offset >= self._read_before:
                self._read_before = label.offset + 1
                if (id := self._stage.id_named_by(label)) is not None:
                    self._by_id.append((label, id))
