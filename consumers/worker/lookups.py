"""Reads the input messages that labels name by `source`."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from streamnb.consumers.decoding.values import Decoder
from streamnb.consumers.logic.batch import NOT_FOUND, Refused
from streamnb.consumers.logic.feedback import source_of
from streamnb.consumers.logic.stored import Progress
from streamnb.consumers.logic.window import SeenMessage
from streamnb.consumers.record import Origin, Partition
from streamnb.consumers.state.archive import Archive
from streamnb.consumers.worker.feed import Feed
from streamnb.errors import BadMessage

MOST_AT_ONCE = 20_000
MAX_BYTES = 64 * 1024 * 1024

type Place = tuple[Origin, int]


class Lookups:
    """A seek is slow, so the messages of the labels that are next in line are read together, in order."""

    def __init__(
        self,
        archive: Archive,
        inputs: dict[Partition, Origin],
        labels: list[Feed],
        decode: Decoder,
        progress: Progress,
    ) -> None:
        self._progress = progress
        self._archive, self._inputs, self._labels, self._decode = archive, inputs, labels, decode
        self._found: dict[Place, SeenMessage | str] = {}  # a message, or why there is none
        self.at_once = MOST_AT_ONCE

    def place_of(self, source: dict[str, Any], id: str | None) -> Place:
        """Where a topic has been recreated, only its id or the message's shows which topic is meant."""
        topic, number, offset = source["topic"], source["partition"], source["offset"]
        if type(topic) is not str or type(number) is not int or type(offset) is not int:
            raise Refused(NOT_FOUND, "its `source` is not a topic, a partition and an offset")
        if (origin := self._inputs.get(Partition(topic, number))) is None:
            raise Refused(NOT_FOUND, "its `source` is not one of the stage's inputs")
        is_in_doubt = id is None and self._progress.is_recreated(topic, origin.topic_id)
        if source.get("topic_id", None if is_in_doubt else origin.topic_id) != origin.topic_id:
            raise Refused(NOT_FOUND, "its `source` is in an earlier topic of that name")
        return origin, offset

    def find(self, place: Place) -> SeenMessage:
        if place not in self._found and not self._read({place, *self._upcoming_places()}):
            self.at_once = max(1, self.at_once // 4)
            self._read({place})
        value = self._found[place]
        if isinstance(value, str):
            del self._found[place]  # it may be there for a later label
            raise Refused(NOT_FOUND, value)
        return value

    def _upcoming_places(self) -> Iterable[Place]:
        """Those of every partition's labels, since the partitions take turns."""
        upcoming = (feed.upcoming(self.at_once // len(self._labels)) for feed in self._labels)
        for label in itertools.chain.from_iterable(upcoming):
            try:
                if source := source_of(self._decode(label.value or b"")):
                    yield self.place_of(source, "any id")
            except BadMessage:
                continue  # refused when its turn comes

    def _read(self, places: set[Place]) -> bool:
        """False if they take too much memory."""
        wanted: defaultdict[Origin, list[int]] = defaultdict(list)
        for origin, offset in places:
            wanted[origin].append(offset)
        partitions, client = sorted(origin.partition for origin in wanted), self._archive.client
        earliest, ends = client.offsets(partitions, "earliest"), client.offsets(partitions, "stable")
        self._found, size = {}, 0
        for origin in sorted(wanted, key=lambda origin: origin.partition):
            partition, offsets = origin.partition, wanted[origin]
            for offset in offsets:
                has_expired = 0 <= offset < earliest[partition]
                why = (
                    "the message at its `source` has expired"
                    if has_expired
                    else "no message is at its `source`"
                )
                self._found[origin, offset] = why
            retained = [offset for offset in offsets if earliest[partition] <= offset < ends[partition]]
            for record in self._archive.at(partition, retained):
                if record.value is not None:
                    self._found[origin, record.offset] = SeenMessage(
                        None, origin, record.offset, record.value, timestamp=record.timestamp
                    )
                    size += len(record.value)
                if size > MAX_BYTES and len(places) > 1:
                    return False
        return True
