"""The client interface on either library, trusting neither: each call gives a valid answer or raises.

Both libraries can pass off a failed request as an answer: an offset below zero, a topic with no settings,
a partition left out. Such an answer counts as a failure, and a call that is safe to repeat is tried again.
"""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from streamnb.consumers.clients.client import TIMEOUT, Edge, Offset, Topic, Write
from streamnb.consumers.errors import Interrupted, KafkaRefusal
from streamnb.consumers.record import Partition, Record

if TYPE_CHECKING:
    from streamnb.consumers.clients.confluent import ConfluentClient, ConfluentMember, ConfluentReader
    from streamnb.consumers.clients.kafka_python import PythonClient, PythonMember, PythonReader

PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8)
ALWAYS_SET = {"max.message.bytes", "cleanup.policy"}


class NoSettings(Interrupted):
    pass


def retried[T](ask: Callable[[], T], patience: float = 1.5 * TIMEOUT) -> T:
    """No try begins after `patience` seconds, which by default outlasts one timeout."""
    deadline = time.monotonic() + patience
    for pause in PAUSES:
        try:
            return ask()
        except Interrupted:
            if time.monotonic() > deadline:
                raise
        time.sleep(pause)
    return ask()


def _at_least(least: int, offset: int | None, action: str, partition: Partition) -> int:
    if offset is None or offset < least:
        raise Interrupted(f"cannot {action} {partition}: the answer had no valid offset")
    return offset


class Cursor:
    """Where a partition is being read. It only moves forward."""

    def __init__(self, partition: Partition, offset: int) -> None:
        self.partition, self.offset = partition, offset

    def pass_over(self, records: list[Record]) -> None:
        if records:
            self.move_to(records[0].offset)
            self.move_to(records[-1].offset + 1)

    def move_to(self, offset: int | None) -> int:
        self.offset = _at_least(self.offset, offset, "read", self.partition)
        return self.offset


class CheckedReader:
    def __init__(self, reader: ConfluentReader | PythonReader) -> None:
        self._reader, self._cursor = reader, Cursor(Partition("", 0), 0)

    def seek(self, partition: Partition, offset: int) -> None:
        self._cursor = Cursor(partition, offset)
        self._reader.seek(partition, offset)

    def poll(self, timeout: float) -> list[Record]:
        self._cursor.pass_over(records := self._reader.poll(timeout))
        return records

    def position(self) -> int:
        return self._cursor.move_to(self._reader.position())


class CheckedMember:
    def __init__(self, member: ConfluentMember | PythonMember) -> None:
        self._member = member
        self._started: list[Partition] | None = None
        self._cursors: dict[Partition, Cursor] = {}

    @property
    def assignment(self) -> list[Partition] | None:
        return self._member.assignment

    def subscribe(self, topics: list[str]) -> None:
        self._member.subscribe(topics)

    def poll(self, limit: int, timeout: float) -> dict[Partition, list[Record]]:
        fetched = self._member.poll(limit, timeout)
        if self.assignment is self._started:
            for partition, cursor in self._cursors.items():
                cursor.pass_over(fetched.get(partition, []))
        return fetched

    def committed(self, partitions: list[Partition]) -> dict[Partition, Offset]:
        """A partition that a reply leaves out looks like one with no offset, so that must be said twice."""
        found = retried(lambda: self._member.committed(partitions))
        if absent := [partition for partition in partitions if partition not in found]:
            found |= retried(lambda: self._member.committed(absent))
        return found

    def start(self, offsets: dict[Partition, int]) -> None:
        self._started = self.assignment
        self._cursors = {partition: Cursor(partition, offset) for partition, offset in offsets.items()}
        self._member.start(offsets)

    def position(self, partition: Partition) -> int:
        return self._cursors[partition].move_to(self._member.position(partition))

    def pause(self, partition: Partition) -> None:
        self._member.pause(partition)

    def resume(self, partition: Partition) -> None:
        self._member.resume(partition)

    def commit(self, writes: list[Write], offsets: dict[Partition, Offset]) -> None:
        self._member.commit(writes, offsets)

    def settle(self) -> float:
        return self._member.settle()


class CheckedClient:
    def __init__(self, client: ConfluentClient | PythonClient) -> None:
        self._client = client

    def topics(self, names: list[str]) -> dict[str, Topic]:
        def ask() -> dict[str, Topic]:
            described = self._client.topics(names)
            for name in names:
                if name not in described or ((topic := described[name]) and not topic.replicas):
                    raise Interrupted(f"cannot describe the topic {name}: the answer was incomplete")
            return {name: topic for name in names if (topic := described[name])}

        # This call is what finds that no broker answers, so a timeout is not waited out twice.
        topics = retried(ask, TIMEOUT / 2)
        for name, topic in topics.items():
            if not topic.id.strip("0"):
                raise KafkaRefusal(f"the brokers give {name} no topic id: the stage needs Kafka 2.8 or later")
        return topics

    def config(self, topic: str) -> dict[str, str]:
        def ask() -> dict[str, str]:
            config = {name: value for name, value in self._client.config(topic).items() if value is not None}
            if not config.keys() >= ALWAYS_SET:
                raise NoSettings(f"cannot read the settings of {topic}")
            return config

        try:
            return retried(ask)
        except NoSettings as error:  # kafka-python drops the reason
            if self.topics([topic]):
                raise KafkaRefusal(f"{error}: the stage needs the DescribeConfigs permission") from None
            raise

    def create(self, topic: str, config: dict[str, str], replicas: int | None) -> None:
        retried(lambda: self._client.create(topic, config, replicas))

    def offsets(self, partitions: list[Partition], edge: Edge) -> dict[Partition, int]:
        def ask() -> dict[Partition, int]:
            found = self._client.offsets(partitions, edge)
            return {p: _at_least(0, found.get(p), "list the offsets of", p) for p in partitions}

        return retried(ask) if partitions else {}

    def append(self, partition: Partition, record: Record) -> int:
        return _at_least(0, self._client.append(partition, record), "write to", partition)

    def trim(self, partition: Partition, before: int) -> None:
        retried(lambda: _at_least(before, self._client.trim(partition, before), "trim", partition))

    def reader(self, group: str, fetch_bytes: int) -> CheckedReader:
        return CheckedReader(self._client.reader(group, fetch_bytes))

    def member(self, group: str, transactional_id: str, batch_bytes: int, record_bytes: int) -> CheckedMember:
        return CheckedMember(self._client.member(group, transactional_id, batch_bytes, record_bytes))

    def close(self) -> None:
        self._client.close()
