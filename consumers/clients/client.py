"""All that the stage needs of Kafka. `checked` provides it on either library, and so does a simulation."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from streamnb.consumers.record import Partition, Record

TIMEOUT = 10.0  # seconds, for any one request
MAX_POLL_BYTES = 32 * 1024 * 1024  # of values, once unpacked

# `stable` ends at the first open transaction; `high` does not.
type Edge = Literal["earliest", "stable", "high"]


@dataclass(frozen=True)
class Topic:
    """`replicas` is the fewest that a partition has. A topic is still the same when they change."""

    id: str
    partitions: int
    replicas: int = field(compare=False)


class Offset(NamedTuple):
    """A group's offset. It is committed with its topic's id, so that a recreated topic is noticed.

    For a partition of labels, `lead` counts the messages that were taken ahead of them.
    """

    offset: int
    topic_id: str
    lead: int = 0

    @property
    def metadata(self) -> str:
        return f"{self.topic_id}+{self.lead}" if self.lead else self.topic_id

    @classmethod
    def read(cls, offset: int, metadata: str | None) -> Offset:
        """An offset that a tool has reset carries nothing, or a note of the tool's own."""
        ours = re.match(r"([0-9a-f]{32})(?:\+([0-9]{1,18}))?", metadata or "")
        return cls(offset, ours[1], int(ours[2] or 0)) if ours else cls(offset, "")


class Write(NamedTuple):
    topic: str
    partition: int
    records: list[Record]


class Reader(Protocol):
    """Reads the committed records of one partition at a time, outside any group."""

    def seek(self, partition: Partition, offset: int) -> None: ...

    def poll(self, timeout: float) -> list[Record]: ...

    def position(self) -> int:
        """The next offset to read. It passes transaction markers and aborted records."""


class Member(Protocol):
    """A consumer in the group, and its transactional producer. After any error, it is only closed."""

    @property
    def assignment(self) -> list[Partition] | None:
        """A new list at every rebalance, and None during one. Only `poll` changes it."""

    def subscribe(self, topics: list[str]) -> None: ...

    def poll(self, limit: int, timeout: float) -> dict[Partition, list[Record]]:
        """Committed records. They are to be ignored until the present assignment has been started."""

    def committed(self, partitions: list[Partition]) -> dict[Partition, Offset]:
        """Waits for any transaction that holds offsets of these partitions."""

    def start(self, offsets: dict[Partition, int]) -> None:
        """Reads the assignment from here. Commits are fenced once the group moves beyond it."""

    def position(self, partition: Partition) -> int: ...

    def pause(self, partition: Partition) -> None: ...

    def resume(self, partition: Partition) -> None: ...

    def commit(self, writes: list[Write], offsets: dict[Partition, Offset]) -> None:
        """Starts one transaction. Every write has reached its broker before the offsets are sent."""

    def settle(self) -> float:
        """Waits until the transaction has committed, and returns when it did. Only then may another start."""


class Client(Protocol):
    """Any call, here or on what it gives out, gives a valid answer or raises Interrupted or KafkaRefusal."""

    def topics(self, names: list[str]) -> dict[str, Topic]:
        """Those that exist."""

    def config(self, topic: str) -> dict[str, str]:
        """It has at least `max.message.bytes` and `cleanup.policy`."""

    def create(self, topic: str, config: dict[str, str], replicas: int | None) -> None:
        """One partition. Without `replicas`, the cluster chooses. It is no error if the topic exists."""

    def offsets(self, partitions: list[Partition], edge: Edge) -> dict[Partition, int]: ...

    def append(self, partition: Partition, record: Record) -> int:
        """Writes outside any transaction, and returns the offset."""

    def trim(self, partition: Partition, before: int) -> None: ...

    def reader(self, group: str, fetch_bytes: int) -> Reader:
        """It never joins `group`, but may have to name one that the user has the right to use."""

    def member(self, group: str, transactional_id: str, batch_bytes: int, record_bytes: int) -> Member:
        """Aborts whatever this transactional id left open. The group is joined only at `subscribe`."""

    def close(self) -> None:
        """Also closes the readers and members."""


def edge_of(client: Client, partition: Partition, edge: Edge) -> int:
    return client.offsets([partition], edge)[partition]
