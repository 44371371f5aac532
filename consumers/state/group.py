"""A group's model as Kafka holds it: a snapshot, and the lessons since.

1. Every epoch starts from a seed. An epoch record counts if its number is one more than the present epoch's.
2. Lessons belong to no epoch: a seed has a position, and all lessons from there on are applied to it.
3. A restore ends at the high watermark. A transaction that is open below it may yet commit its lessons.
"""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from streamnb.consumers.clients.client import Client, Offset, edge_of
from streamnb.consumers.errors import Interrupted
from streamnb.consumers.host import Host
from streamnb.consumers.logic import stored
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.stored import BadState, Epoch, Lessons, Manifest, Positions
from streamnb.consumers.record import Partition, Record
from streamnb.consumers.state.archive import read_until
from streamnb.consumers.state.snapshots import Snapshots
from streamnb.consumers.state.topics import MissingTopic, lessons_of

FETCH_BYTES = 8 * 1024 * 1024
POSITIONS_A_RECORD = 100  # so many fit the smallest record that the stage accepts


class NewEpoch(Exception):
    def __init__(self, epoch: Epoch) -> None:
        self.epoch = epoch


class Group:
    def __init__(self, client: Client, name: str, host: Host) -> None:
        self.client, self.name, self.host = client, name, host
        self.lessons, self.snapshots = lessons_of(name), Snapshots(client, name, host)
        if not (topics := client.topics([self.lessons.topic])):
            raise MissingTopic(f"there is no group {name}: the topic {self.lessons.topic} does not exist")
        self.topic_id = topics[self.lessons.topic].id
        self.restored_from: Manifest | None = None
        self._reader = client.reader(name, FETCH_BYTES)

    def restore(self) -> Learner | None:
        """The group's model, up to date; None if the group has not begun."""
        learner = self._latest_snapshot() or self._first_seed()
        while learner:
            try:
                self._reader.seek(self.lessons, learner.progress.position)
                self.catch_up(learner)
                break
            except NewEpoch as news:
                learner = self._seed(news.epoch)
        return learner

    def catch_up(self, learner: Learner) -> None:
        self.follow(learner, edge_of(self.client, self.lessons, "high"))

    def follow(self, learner: Learner, end: int = 0) -> None:
        """Applies the lessons before `end`, and any more that have arrived. Raises NewEpoch at one."""
        arrived = self._reader.poll(0)
        for record in itertools.chain(arrived, read_until(self._reader, self.lessons, end, self.host)):
            entry = self._read(record)
            if not isinstance(entry, Epoch):
                _apply(entry, learner)
                learner.progress.lesson_bytes += len(record.value or b"")
            elif entry.number == learner.progress.epoch + 1:
                raise NewEpoch(entry)
        learner.progress.position = self._reader.position()

    def replay(self, learner: Learner, end: int, skip: Sequence[tuple[int, int]] = ()) -> int:
        """Takes a model of any epoch from its position to `end`. Returns how many lessons it skipped."""
        skipped = 0
        for record in self._between(learner.progress.position, end):
            if not isinstance(entry := self._read(record), Epoch):
                skipped += _apply(entry, learner, skip)
        learner.progress.position = end
        return skipped

    def propose(self, learner: Learner) -> int:
        """Offers a model as the seed of the epoch that its progress names. Returns the seed's offset."""
        model, learner.progress.lessons_topic_id = learner.model, self.topic_id
        seed, _ = self.snapshots.upload(learner.snapshot(), is_seed=True)
        settings = json.loads(json.dumps({"algorithm": model.algorithm, **model.get_params()}, default=repr))
        epoch = Epoch(number=learner.progress.epoch, seed=seed, settings=settings)
        self.client.append(self.lessons, Record(msgspec.json.encode(epoch)))
        return seed

    def seed_of(self, number: int, start: int) -> int | None:
        """The seed of the epoch of that number, whose record cannot lie before `start`."""
        return next((epoch.seed for epoch in self._epochs(start) if epoch.number == number), None)

    def load(self, manifest: Manifest) -> Learner:
        if manifest.lessons_topic_id != self.topic_id:
            raise BadState(
                f"{self.lessons.topic} was recreated, so the lessons since the group's last snapshot are lost: "
                f"use another --group, or delete {self.snapshots.partition.topic} too"
            )
        return Learner.from_snapshot(self.snapshots.download(manifest))

    def _latest_snapshot(self) -> Learner | None:
        # Read first: a trim between the two must not look like a loss.
        earliest = edge_of(self.client, self.lessons, "earliest")
        best = self.restored_from = self.snapshots.best()
        if best is None or best.is_seed:
            if best and best.lessons_topic_id != self.topic_id:
                self.load(best)
            if earliest > 0:
                raise BadState(f"{self.lessons.topic} starts at offset {earliest}, and there is no snapshot")
            return None
        if best.position < earliest:
            raise BadState(f"offsets {best.position} to {earliest - 1} of {self.lessons.topic} were deleted")
        return self.load(best)

    def _first_seed(self) -> Learner | None:
        epoch = next(self._epochs(0), None)
        return self._seed(epoch) if epoch else None

    def _epochs(self, start: int) -> Iterator[Epoch]:
        records = self._between(start, edge_of(self.client, self.lessons, "high"))
        return (entry for entry in map(self._read, records) if isinstance(entry, Epoch))

    def _seed(self, epoch: Epoch) -> Learner:
        topic = self.snapshots.partition
        is_there = edge_of(self.client, topic, "earliest") <= epoch.seed < edge_of(self.client, topic, "high")
        manifest = self.snapshots.manifest_at(epoch.seed) if is_there else None
        if manifest is None or not manifest.is_seed or manifest.epoch != epoch.number:
            best = self.snapshots.best()
            if best and not best.is_seed and best.epoch >= epoch.number:
                raise Interrupted("the state topics were trimmed during the restore")
            raise BadState(f"the model that starts epoch {epoch.number} is no longer in {topic.topic}")
        learner = self.load(manifest)
        learner.progress.seeds.append(epoch.seed)
        self.restored_from = self.restored_from or manifest
        return learner

    def _between(self, start: int, end: int) -> Iterable[Record]:
        self._reader.seek(self.lessons, start)
        return (
            record for record in read_until(self._reader, self.lessons, end, self.host) if record.offset < end
        )

    def _read(self, record: Record) -> Lessons | Positions | Epoch:
        return stored.read(
            record.value, Lessons | Positions | Epoch, f"offset {record.offset} of {self.lessons.topic}"
        )


def position_records(offsets: dict[Partition, Offset]) -> list[Record]:
    """For the lessons topic, in the transaction that commits these offsets."""
    by_topic: dict[tuple[str, str], list[tuple[int, int]]] = {}
    for partition, at in offsets.items():
        by_topic.setdefault((partition.topic, at.topic_id), []).append((partition.number, at.offset))
    return [
        Record(msgspec.json.encode(Positions(topic, topic_id, dict(part))))
        for (topic, topic_id), places in by_topic.items()
        for part in itertools.batched(places, POSITIONS_A_RECORD, strict=False)
    ]


def _apply(entry: Lessons | Positions, learner: Learner, skip: Sequence[tuple[int, int]] = ()) -> int:
    if isinstance(entry, Lessons):
        return learner.replay(entry, skip)
    learner.progress.note_positions(entry)
    return 0
