"""Recent messages by id, for the labels that come later."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import cython
import msgspec

from streamnb.consumers.batch import NOT_FOUND, Refused
from streamnb.consumers.record import Origin, Record

WINDOW = 100_000
MAX_WINDOW_BYTES = 512 * 1024 * 1024
_ENTRY_OVERHEAD = cython.declare(cython.Py_ssize_t, 300)


class Message(msgspec.Struct, gc=False):
    """A message as it came, and the output that it got, if this worker gave it."""

    id: str | None
    origin: Origin
    offset: int
    value: bytes
    output: bytes = b""


@cython.cclass
class Window:
    """The last `capacity` messages, or what fits in `max_bytes`. Of two with one id, the later counts."""

    capacity = cython.declare(cython.Py_ssize_t, visibility="public")
    max_bytes = cython.declare(cython.Py_ssize_t, visibility="public")
    _order: Any
    _by_id: dict
    _bytes: cython.Py_ssize_t

    def __init__(self, capacity: int, max_bytes: int = MAX_WINDOW_BYTES) -> None:
        self.capacity, self.max_bytes = capacity, max_bytes
        self._order = deque()
        self._by_id = {}
        self._bytes = 0

    def __iter__(self) -> Iterator[Message]:
        return iter(self._order)

    def get(self, id: str | None) -> Message | None:
        return self._by_id.get(id)

    def add(self, message: Message) -> None:
        order = self._order
        order.append(message)
        self._by_id[message.id] = message
        self._bytes += len(message.value) + len(message.output) + _ENTRY_OVERHEAD
        while len(order) > self.capacity or self._bytes > self.max_bytes:
            oldest = order.popleft()
            self._bytes -= len(oldest.value) + len(oldest.output) + _ENTRY_OVERHEAD
            if self._by_id[oldest.id] is oldest:
                del self._by_id[oldest.id]


class Finder:
    """Finds the message that a label names. This one has only its window; a Kafka worker's can do more."""

    def __init__(self, window: Window | None) -> None:
        self.window = window

    def by_source(self, source: dict[str, Any], id: str | None) -> Message:
        raise Refused(NOT_FOUND, "only a Kafka topic can be read by `source`")

    def by_id(self, id: str, origin: Origin, label: Record) -> Message | None:
        return self.window.get(id) if self.window else None

    def may_yet_come(self, label: Record) -> bool:
        """Whether a label should wait while more input is read."""
        return False
