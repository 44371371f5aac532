"""Reading stretches of a partition by offset."""

from collections.abc import Iterable, Iterator

from streamnb.consumers.clients.client import Client, Reader
from streamnb.consumers.errors import Interrupted
from streamnb.consumers.host import Host
from streamnb.consumers.record import Partition, Record

# Longer than a dead worker's transaction stays open.
STALL_SECONDS = 60
# Reading this many records costs about as much as one seek.
_NEAR = 1000
FETCH_BYTES = 1024 * 1024


def read_until(reader: Reader, partition: Partition, end: int, host: Host) -> Iterator[Record]:
    """Reads on until the position is `end` or more. Records beyond it that came along are given too."""
    position, moved_at = reader.position(), host.now()
    while position < end:
        host.pulse()
        yield from reader.poll(0.05)
        position, before = reader.position(), position
        if position != before:
            moved_at = host.now()
        elif host.now() - moved_at > STALL_SECONDS:
            raise Interrupted(
                f"{partition} has been stuck at offset {position} for {STALL_SECONDS} s; "
                "if its broker is up, look for a transaction there with `kafka-transactions.sh find-hanging`"
            )


class Archive:
    """Reads records that lie anywhere. It connects when first used."""

    def __init__(self, client: Client, group: str, host: Host) -> None:
        self.client, self._group, self._host = client, group, host
        self._reader: Reader | None = None
        self._companions = [self]

    def companion(self, number: int) -> Archive:
        """One archive reads one stretch at a time. Those of different numbers can read side by side."""
        while len(self._companions) <= number:
            self._companions.append(Archive(self.client, self._group, self._host))
        return self._companions[number]

    def between(self, partition: Partition, start: int, end: int) -> Iterator[Record]:
        if start < end:
            reader = self._reader = self._reader or self.client.reader(self._group, FETCH_BYTES)
            reader.seek(partition, start)
            yield from (
                record for record in read_until(reader, partition, end, self._host) if record.offset < end
            )

    def at(self, partition: Partition, offsets: Iterable[int]) -> Iterator[Record]:
        """The records at those offsets, in order. An offset that holds none is passed over."""
        wanted = set(offsets)
        stretches: list[list[int]] = []
        for offset in sorted(wanted):
            if stretches and offset - stretches[-1][1] < _NEAR:
                stretches[-1][1] = offset + 1
            else:
                stretches.append([offset, offset + 1])
        for start, end in stretches:
            yield from (record for record in self.between(partition, start, end) if record.offset in wanted)

    def tail(self, partition: Partition, end: int, count: int) -> Iterator[Record]:
        """What lies before `end`: at least `count` records, even with a transaction marker after each."""
        earliest = self.client.offsets([partition], "earliest")[partition]
        return self.between(partition, max(earliest, end - 2 * count), end)
