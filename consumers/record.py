"""A record of a stream, and the partition that it came from."""

from typing import NamedTuple

import cython
import msgspec
from xxhash import xxh3_64_intdigest

Headers = list[tuple[str, bytes | None]]


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic} partition {self.number}"


class Record:
    """`timestamp` is in milliseconds. In a record to be written, 0 means now, and `offset` is ignored."""

    def __init__(
        self,
        value: bytes | None,
        key: bytes | None = None,
        headers: list | None = None,
        timestamp: cython.longlong = 0,
        offset: cython.longlong = 0,
    ) -> None:
        self.value, self.key, self.headers = value, key, headers
        self.timestamp, self.offset = timestamp, offset

    def size(self) -> cython.Py_ssize_t:
        """No less than the bytes that it takes in a batch of its own."""
        size = len(self.value or b"") + len(self.key or b"") + 100
        for name, value in self.headers or ():
            size += len(name.encode()) + len(value or b"") + 10
        return size


class KafkaSource(msgspec.Struct, omit_defaults=True, gc=False):
    """An output's `source`, on Kafka. It has a `topic_id` only if the topic's name has meant another."""

    topic: str
    partition: int
    offset: int
    topic_id: str | None = None


class LineSource(msgspec.Struct, gc=False):
    """An output's `source`, on stdin."""

    line: int


class Origin:
    """A partition of one topic, told apart from that of an earlier topic of the same name."""

    def __init__(self, topic: str, number: int, topic_id: str, is_labels: bool = False) -> None:
        self.topic, self.number, self.topic_id, self.is_labels = topic, number, topic_id, is_labels
        self.partition = Partition(topic, number)
        self.is_kafka = bool(topic_id)
        self.name = f"{topic_id}/{number}"
        self.hash = xxh3_64_intdigest(self.name.encode()) >> 2


STDIN = Origin("stdin", 0, "")
