"""Recent messages by id, for the labels that come later."""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any

import cython
from cython.cimports.streamnb.consumers.record import Origin, Record

from streamnb.consumers.logic.batch import NOT_FOUND, Refused

WINDOW = 100_000
MAX_WINDOW_BYTES = 512 * 1024 * 1024
_ENTRY_OVERHEAD = cython.declare(cython.Py_ssize_t, 300)


class SeenMessage:
    """A message as it came, and the output that it got, if this worker gave it.

    It has a `timestamp` only if it was read by its offset, and so may be yet to be processed.
    """

    def __init__(
        self,
        id: str | None,
        origin: Origin,
        offset: cython.longlong,
        value: bytes,
        output: bytes = b"",
        timestamp: cython.longlong = 0,
    ) -> None:
        self.id, self.origin, self.offset, self.value, self.output = id, origin, offset, value, output
        self.timestamp = timestamp

    def size(self) -> cython.Py_ssize_t:
        return len(self.value) + len(self.output) + _ENTRY_OVERHEAD


class Window:
    """The last `capacity` messages, or what fits in `max_bytes`. Of two with one id, the later counts.

    Ids are indexed only when one is asked for, which in many streams is never.
    """

    def __init__(self, capacity: int, max_bytes: int = MAX_WINDOW_BYTES) -> None:
        self.capacity, self.max_bytes = capacity, max_bytes
        self._indexed: deque[SeenMessage] = deque()
        self._newer: deque[SeenMessage] = deque()
        self._by_id: dict[str | None, SeenMessage] = {}
        self.size = self._bytes = 0

    def __iter__(self) -> Iterator[SeenMessage]:
        return itertools.chain(self._indexed, self._newer)

    def get(self, id: str | None) -> SeenMessage | None:
        while self._newer:
            message: SeenMessage = self._newer.popleft()
            self._indexed.append(message)
            self._by_id[message.id] = message
        return self._by_id.get(id)

    def add(self, message: SeenMessage) -> cython.int:
        self._newer.append(message)
        self.size += 1
        self._bytes += message.size()
        while self.size > self.capacity or self._bytes > self.max_bytes:
            oldest: SeenMessage = (self._indexed or self._newer).popleft()
            self.size -= 1
            self._bytes -= oldest.size()
            if self._by_id and self._by_id.get(oldest.id) is oldest:
                del self._by_id[oldest.id]
        return 0

    def is_full(self, more: int) -> bool:
        """Whether so many more messages of the usual size would push one out."""
        return (
            self.size + more > self.capacity or self._bytes * (1 + more / max(self.size, 1)) > self.max_bytes
        )

    def next_to_go(self) -> dict[SeenMessage, int]:
        """Any that a quarter as many messages again could push out, each with how many more it will outlast."""
        oldest = enumerate(itertools.islice(self, self.size // 3 + 1))
        if 4 * self._bytes >= 3 * self.max_bytes:  # those to come may be larger
            return {message: place // 2 for place, message in oldest}
        room = self.capacity - self.size
        return {message: room + place for place, message in oldest} if 4 * room <= self.capacity else {}


class Finder:
    """Finds the message that a label names. This one has only its window; a Kafka worker's can do more."""

    def __init__(self, window: Window | None) -> None:
        self.window = window

    def by_source(self, source: dict[str, Any], id: str | None) -> SeenMessage:
        raise Refused(NOT_FOUND, "only a Kafka topic can be read by `source`")

    def by_id(self, id: str, origin: Origin, label: Record) -> SeenMessage | None:
        return self.window.get(id) if self.window else None
