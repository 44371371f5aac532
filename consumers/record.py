"""A record of a stream, and the partition that it came from."""

from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_intdigest

Headers = list[tuple[str, bytes | None]]


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic} partition {self.number}"


class Record(msgspec.Struct, gc=False):
    """`timestamp` is in milliseconds. In a record to be written, 0 means now, and `offset` is ignored."""

    value: bytes | None
    key: bytes | None = None
    headers: Headers | None = None
    timestamp: int = 0
    offset: int = 0

    def size(self) -> int:
        """No less than the bytes that it takes in a batch of its own."""
        headers = sum(len(name.encode()) + len(value or b"") + 10 for name, value in self.headers or ())
        return len(self.value or b"") + len(self.key or b"") + headers + 100


class Source(msgspec.Struct, gc=False):
    """An output's `source`, on Kafka."""

    topic: str
    partition: int
    offset: int


class Line(msgspec.Struct, gc=False):
    """An output's `source`, on stdin."""

    line: int


class Origin:
    """A partition of one topic, told apart from that of an earlier topic of the same name."""

    __slots__ = ("hash", "is_kafka", "is_labels", "name", "number", "partition", "topic", "topic_id")

    def __init__(self, topic: str, number: int, topic_id: str, is_labels: bool = False) -> None:
        self.topic, self.number, self.topic_id, self.is_labels = topic, number, topic_id, is_labels
        self.partition = Partition(topic, number)
        self.is_kafka = bool(topic_id)
        self.name = f"{topic_id}/{number}"
        self.hash = xxh3_64_intdigest(self.name.encode()) >> 2


STDIN = Origin("stdin", 0, "")
