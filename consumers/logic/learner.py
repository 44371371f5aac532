"""A model, and what makes each label take effect once.

1. A lesson is applied only at or past its partition's mark, which then moves beyond it.
2. Of the labels for one message, the one of highest rank, (timestamp, origin, offset), stands. So lessons
   from different partitions may come in any order.
"""

import base64
import copy
import logging
import math
import zlib
from collections.abc import Sequence
from typing import Any, Self

import cython
import msgspec
from cython.cimports.streamnb.consumers.logic.ledger import Ledger
from cython.cimports.streamnb.consumers.record import Origin
from cython.cimports.streamnb.records.selector import Selector

from streamnb.classifier import Classifier
from streamnb.consumers.logic import stored
from streamnb.consumers.logic.stored import BadState, Lesson, Lessons, Progress, Snapshot
from streamnb.errors import BadMessage
from streamnb.models import from_bytes

LEARNED, DUPLICATE, CORRECTED = "learned", "duplicate", "corrected"
FORGOTTEN, SUPERSEDED, REPLAYED = "forgotten", "superseded", "replayed"
NOT_REMEMBERED = "not_remembered"  # a forget for a message that the ledger does not have
METADATA_KEY = "stage"
# Too long to be a field's name: stored lessons have no label or id among their fields.
_NO_FIELD = "_" * 1000

log = logging.getLogger(__name__)
_decode_lessons = msgspec.json.Decoder(list[Lesson]).decode


class Learner:
    def __init__(self, model: Classifier, snapshot: Snapshot | None = None) -> None:
        self.model = model
        self.progress = snapshot.progress if snapshot else Progress()
        self.ledger = Ledger(snapshot.ledger, snapshot.ledger_labels) if snapshot else Ledger()
        self.outcome = LEARNED  # of the latest `learn`
        self._selector = None

    def learn(
        self,
        x: dict,
        label: Any,
        key: cython.longlong,
        timestamp: cython.longlong,
        origin: cython.longlong,
        offset: cython.longlong,
    ) -> dict | None:
        """Applies one label. If it is the message's first, returns the probabilities from just before."""
        progress, probabilities = self.progress, None
        row = self.ledger.find(key) if key else -1
        if row >= 0:
            self.outcome = self._reconsider(row, x, label, (timestamp, origin, offset))
        else:
            if label is None:
                self.outcome = NOT_REMEMBERED
            else:
                probabilities = self.model.classify_one(x, label)
                progress.clock += 1
                self.outcome = LEARNED
            if key:
                row = self.ledger.add(key)
                self.ledger.set_rank(row, timestamp, origin, offset)
                self.ledger.set_label(row, label, progress.clock)
        if timestamp > cython.cast(cython.longlong, progress.newest):
            progress.newest = timestamp
        return probabilities

    def _reconsider(self, row: int, x: dict, label: str | None, rank: tuple) -> str:
        ledger, standing = self.ledger, self.ledger.label(row)
        if rank < ledger.rank(row):
            return DUPLICATE if label == standing else SUPERSEDED
        if label != standing:
            # Taken back first, so that the model does not meet the message as one that it knows.
            if standing is not None:
                self.model.take_back(x, standing, self.progress.clock - ledger.learned_at(row))
            if label is not None:
                try:
                    self.model.learn_one(x, label)
                except BadMessage:
                    if standing is not None:
                        self.model.learn_one(x, standing)
                    raise
                self.progress.clock += 1
            ledger.set_label(row, label, self.progress.clock)
        ledger.set_rank(row, rank[0], rank[1], rank[2])
        return DUPLICATE if label == standing else FORGOTTEN if label is None else CORRECTED

    def replay(self, record: Lessons, skip: Sequence[tuple[int, int]] = ()) -> int:
        """Applies what the marks allow, but for lessons stamped within `skip`, whose number it returns."""
        origin, progress = Origin(record.topic, record.partition, record.topic_id), self.progress
        mark = progress.marks.get(origin.name, 0)
        progress.topic_ids[record.topic] = record.topic_id
        if record.last < mark:
            return 0
        selector = self._selector = self._selector or Selector(self.model, label=_NO_FIELD, id=_NO_FIELD)
        skipped = 0
        for lesson in _decode_lessons(record.lessons):
            if lesson.offset < mark:
                continue
            if skip and _is_within(lesson.timestamp, skip):
                skipped += 1
                continue
            label = lesson.label and progress.renames.get(lesson.label, lesson.label)
            try:
                x = selector.adopt(lesson.x, record.fields)
                self.learn(x, label, lesson.key, lesson.timestamp, origin.hash, lesson.offset)
            except BadMessage as error:  # such as by the other algorithm of a new epoch
                log.error(
                    "The lesson from %s, offset %d, is refused: %s", origin.partition, lesson.offset, error
                )
        progress.marks[origin.name] = record.last + 1
        return skipped

    def _snapshot(self, **parts: Any) -> Snapshot:
        progress, labels = copy.deepcopy(self.progress), list(self.ledger.labels)
        return Snapshot(progress=progress, ledger=self.ledger.to_bytes(), ledger_labels=labels, **parts)

    def snapshot(self) -> Snapshot:
        """A copy that later learning leaves alone."""
        return self._snapshot(model=self.model.to_bytes())

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> Self:
        return cls(from_bytes(snapshot.model), snapshot)

    def save(self, path: Any) -> None:
        """Writes a model file that also holds the progress and the ledger, if there are any."""
        if len(self.ledger) or self.progress.epoch:
            counts, learned = class_counts(self.model), self.model.labels_learned
            packed = pack(self._snapshot(class_counts=counts, labels_learned=learned))
            self.model.metadata[METADATA_KEY] = base64.b64encode(packed).decode()
        try:
            self.model.save(path)
        finally:
            self.model.metadata.pop(METADATA_KEY, None)

    @classmethod
    def from_model(cls, model: Classifier) -> Self:
        """Takes over a model, with whatever `save` left in it."""
        learner = cls(model, saved := take_saved(model))
        learner.ledger.rename(renames_made(saved, model))
        return learner


def _is_within(timestamp: int, periods: Sequence[tuple[int, int]]) -> bool:
    return any(start <= timestamp <= end for start, end in periods)


def class_counts(model: Classifier) -> dict[str, float]:
    return dict(zip(model.labels, map(float, model.class_count_), strict=True)) if model.labels else {}


def renames_made(snapshot: Snapshot | None, model: Classifier) -> dict[str, str]:
    """Renames made in a file since `save`: a class has gone, and one other has gained its count, with no lesson."""
    if snapshot is None or snapshot.labels_learned != model.labels_learned:
        return {}
    saved, counts, renames = snapshot.class_counts, class_counts(model), {}
    for label in sorted(saved.keys() - counts.keys()):
        heirs = [heir for heir in counts if math.isclose(counts[heir], saved.get(heir, 0) + saved[label])]
        if len(heirs) == 1:
            renames[label] = heirs[0]
    return renames


def take_saved(model: Classifier) -> Snapshot | None:
    """Removes from a model's metadata what `Learner.save` left there, and returns it."""
    saved, what = model.metadata.pop(METADATA_KEY, None), "the model file's ledger"
    try:
        return saved and unpack(base64.b64decode(saved), what)
    except (ValueError, TypeError):
        raise BadState(f"{what} is damaged") from None


def pack(snapshot: Snapshot) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(snapshot), 1)


def unpack(data: bytes, what: str) -> Snapshot:
    try:
        return stored.read(zlib.decompress(data), Snapshot, what, msgspec.msgpack)
    except zlib.error:
        raise BadState(f"{what} is damaged") from None
