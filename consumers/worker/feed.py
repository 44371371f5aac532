"""A partition's records, between being fetched and being processed."""

from collections.abc import Iterator

from streamnb.consumers.record import Origin, Record


class Feed:
    def __init__(self, origin: Origin, offset: int) -> None:
        self.origin = origin
        self.records: list[Record] = []
        self.head = 0
        self.position = offset  # the next offset to be fetched
        self.end = offset  # the last stable offset, when last asked
        self.is_paused = False

    def __len__(self) -> int:
        return len(self.records) - self.head

    @property
    def offset(self) -> int:
        """The next one to be processed."""
        return self.records[self.head].offset if len(self) else self.position

    @property
    def is_awaited(self) -> bool:
        return self.head == len(self.records) and self.position < self.end

    def timestamp(self) -> int:
        return self.records[self.head].timestamp

    def upcoming(self, count: int) -> Iterator[Record]:
        """The next records, without copying them: a label that waits stops the stage after one."""
        return map(self.records.__getitem__, range(self.head, min(self.head + count, len(self.records))))
