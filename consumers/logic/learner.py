"""A model, and what makes each label take effect once.

1. A lesson is applied only at or past its partition's mark, which then moves beyond it.
2. Of the labels for one message, the one of highest (rank, origin, offset) stands. So lessons from different
   partitions may come in any order.
3. A label's rank is its time, unless it is known to follow the label that stands. Whoever first reads the label
   settles its rank and its key, and all others take those from its lesson.
"""

import copy
import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import cython
import msgspec
from cython.cimports.streamnb.consumers.logic.ledger import Ledger
from cython.cimports.streamnb.consumers.record import Origin
from cython.cimports.streamnb.records.fields import Fields
from xxhash import xxh3_64_intdigest

from streamnb.classifier import Classifier
from streamnb.consumers.logic.saved import class_counts, put_saved, renames_made, take_saved
from streamnb.consumers.logic.stored import Lesson, Lessons, Progress, Snapshot
from streamnb.consumers.record import STDIN
from streamnb.errors import BadMessage
from streamnb.models import from_bytes

LEARNED, DUPLICATE, CORRECTED = "learned", "duplicate", "corrected"
FORGOTTEN, SUPERSEDED, REPLAYED = "forgotten", "superseded", "replayed"
NOT_REMEMBERED = "not_remembered"  # a forget for a message that the ledger does not have
_TOLD_AS = {
    DUPLICATE: "repeat",
    CORRECTED: "correction",
    FORGOTTEN: "forget",
    NOT_REMEMBERED: "idle forget",
    SUPERSEDED: "outdated label",
    REPLAYED: "replayed label",
}

log = logging.getLogger(__name__)
_decode_lessons = msgspec.json.Decoder(list[Lesson]).decode
_encode = cython.declare(object, msgspec.json.Encoder().encode)
_hash = cython.declare(object, xxh3_64_intdigest)
_encode_sorted = cython.declare(object, msgspec.json.Encoder(order="sorted").encode)


class Draft:
    """A label about to be learned, from `offset` of `origin`. The label None takes a lesson back.

    `key` is its message's name in the ledger, or 0 if it has none, and `body` is then x as JSON.
    """

    def __init__(
        self,
        x: dict,
        label: Any,
        timestamp: cython.longlong,
        origin: cython.longlong,
        offset: cython.longlong,
    ) -> None:
        self.x, self.label, self.origin, self.offset = x, label, origin, offset
        self.timestamp = self.rank = timestamp
        self.key = 0
        self.body: bytes | None = None


class Learner:
    def __init__(self, model: Classifier, snapshot: Snapshot | None = None) -> None:
        self.model, self.fields = model, Fields(model)
        self.progress = snapshot.progress if snapshot else Progress()
        self.ledger = Ledger(snapshot.ledger, snapshot.ledger_labels) if snapshot else Ledger()
        # The class counts and labels of an export, while a class that it had is missing.
        self.exported: tuple[dict[str, float], int] | None = None

    def identify(self, draft: Draft, name: Any) -> cython.Py_ssize_t:
        """Gives the draft its key, from the hash of its message's id or place. Returns its row in the ledger, or -1.

        A message that was learned before some of its fields had joined keeps its key, and the x that it had then.
        """
        x = draft.x
        draft.body = _body_of(x)
        draft.key = _key_of(draft.body, name)
        row = self.ledger.find(draft.key)
        if row < 0 and self.fields.has_earlier_forms(x):
            for earlier in self.fields.earlier_forms(x):
                body = _body_of(earlier)
                row = self.ledger.find(_key_of(body, name))
                if row >= 0:
                    draft.x, draft.body, draft.key = earlier, body, _key_of(body, name)
                    break
        return row

    def outrank(
        self, draft: Draft, row: cython.Py_ssize_t, horizon: cython.longlong, message_place: tuple | None
    ) -> cython.int:
        """No clock is needed to tell that a label follows one of its own partition, or its message's own label.

        Nor is a rank beyond `horizon` believed.
        """
        rank, origin, offset = self.ledger.rank(row)
        if origin == draft.origin or (origin, offset) == message_place or rank > horizon:
            draft.rank = max(draft.rank, rank + ((draft.origin, draft.offset) <= (origin, offset)))
        return 0

    def learn(self, draft: Draft, predicts: cython.bint) -> tuple:
        """Returns the outcome and, if it `predicts` and this is the message's first label, the probabilities."""
        progress, probabilities = self.progress, None
        row = self.ledger.find(draft.key) if draft.key else -1
        if row >= 0:
            outcome = self._reconsider(row, draft)
        else:
            outcome = NOT_REMEMBERED if draft.label is None else LEARNED
            if draft.label is not None:
                if predicts:
                    probabilities = self.model.classify_one(draft.x, draft.label)
                else:
                    self.model.learn_one(draft.x, draft.label)
                progress.clock += 1
            if draft.key:
                self.ledger.add(
                    draft.key, draft.rank, draft.origin, draft.offset, draft.label, progress.clock
                )
        if draft.timestamp > cython.cast(cython.longlong, progress.newest):
            progress.newest = draft.timestamp
        return outcome, probabilities

    def _reconsider(self, row: cython.Py_ssize_t, draft: Draft) -> str:
        ledger, standing, label = self.ledger, self.ledger.label(row), draft.label
        if (draft.rank, draft.origin, draft.offset) < ledger.rank(row):
            return DUPLICATE if label == standing else SUPERSEDED
        if label != standing:
            # Taken back first, so that the model does not meet the message as one that it knows.
            if standing is not None:
                self.model.take_back(draft.x, standing, self.progress.clock - ledger.learned_at(row))
            if label is not None:
                try:
                    self.model.learn_one(draft.x, label)
                except BadMessage:
                    if standing is not None:
                        self.model.learn_one(draft.x, standing)
                    raise
                self.progress.clock += 1
            ledger.set_label(row, label, self.progress.clock)
        ledger.set_rank(row, draft.rank, draft.origin, draft.offset)
        return DUPLICATE if label == standing else FORGOTTEN if label is None else CORRECTED

    def learn_rows(self, xs: list, labels: list, ids: list) -> list:
        """A file's rows follow all that the model has learned. Returns each one's outcome, or its BadMessage."""
        renames: dict = self.progress.renames
        now: cython.longlong = self.progress.newest
        origin: cython.longlong = STDIN.hash
        outcomes = []
        for place in range(len(xs)):
            label, id = labels[place], ids[place]
            draft = Draft(xs[place], renames.get(label, label), now, origin, 0)
            if id is not None and (row := self.identify(draft, name_of(id))) >= 0:
                self.outrank(draft, row, -1, None)
            try:
                outcomes.append(self.learn(draft, False)[0])
            except BadMessage as error:
                outcomes.append(error)
        return outcomes

    def replay(self, record: Lessons, skip: Sequence[tuple[int, int]] = ()) -> int:
        """Applies what the marks allow, but for labels stamped within `skip`, whose number it returns."""
        origin, progress = Origin(record.topic, record.partition, record.topic_id), self.progress
        mark = progress.marks.get(origin.name, 0)
        progress.note_topic(record.topic, record.topic_id)
        if record.last < mark:
            return 0
        skipped = self.apply(record, origin, mark, skip)
        progress.marks[origin.name] = record.last + 1
        return skipped

    def apply(
        self, record: Lessons, origin: Origin, mark: int = 0, skip: Sequence[tuple[int, int]] = ()
    ) -> int:
        if record.version > 1 and not record.fields.keys() <= self.fields.roles.keys():
            self.model.use_main_texts()  # as its writer did
        skipped = 0
        for lesson in _decode_lessons(record.lessons):
            if lesson.offset < mark:
                continue
            if skip and lesson.label is not None and _is_within(lesson.timestamp, skip):
                skipped += 1
                continue
            label = lesson.label and self.progress.renames.get(lesson.label, lesson.label)
            x = self.fields.adopt(lesson.x, record.fields)
            draft = Draft(x, label, lesson.timestamp, origin.hash, lesson.offset)
            draft.key, draft.rank = lesson.key, lesson.timestamp + lesson.lift
            try:
                self.learn(draft, False)
            except BadMessage as error:  # such as by the fixed classes of a new epoch
                log.error(
                    "The lesson from %s, offset %d, is refused: %s", origin.partition, lesson.offset, error
                )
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

    def to_bytes(self) -> bytes:
        """A model file that also holds the progress and the ledger, if there are any."""
        if not (len(self.ledger) or self.progress.epoch or self.progress.journal):
            return self.model.to_bytes()
        counts, learned = self.exported or (class_counts(self.model), self.model.labels_learned)
        with put_saved(self.model, self._snapshot(class_counts=counts, labels_learned=learned)):
            return self.model.to_bytes()

    @classmethod
    def from_model(cls, model: Classifier) -> Learner:
        """Takes over a model, with whatever `to_bytes` left in it."""
        saved = take_saved(model)
        learner: Learner = cls(model, saved)
        learner.ledger.rename(renames_made(saved, model))
        if saved and saved.progress.epoch and not saved.class_counts.keys() <= set(model.labels):
            learner.exported = (
                saved.class_counts,
                saved.labels_learned,
            )  # `replace` must still see what has gone
        return learner


def told(outcomes: Counter[str]) -> list[str]:
    """What became of the labels that were not simply learned, such as "3 repeats"."""
    return [
        f"{outcomes[key]:,} {name}{'s' * (outcomes[key] > 1)}"
        for key, name in _TOLD_AS.items()
        if outcomes[key]
    ]


def name_of(id: str) -> Any:
    return _hash(id.encode())


@cython.cfunc
def _body_of(x: dict) -> bytes:
    return _encode_sorted(x) if len(x) > 1 else _encode(x)


@cython.cfunc
def _key_of(body: bytes, name: Any) -> cython.longlong:
    digest: cython.ulonglong = _hash(body, name)
    return digest >> 1 or 1


def _is_within(timestamp: int, periods: Sequence[tuple[int, int]]) -> bool:
    return any(start <= timestamp <= end for start, end in periods)
