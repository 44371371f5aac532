"""From a label and its message to a lesson: checked, learned, and put in the batch for the other workers."""

from typing import Any

import cython
import msgspec
from cython.cimports.streamnb.consumers.logic.batch import Batch
from cython.cimports.streamnb.consumers.logic.learner import Learner
from cython.cimports.streamnb.consumers.logic.lesson_records import LessonRecords
from cython.cimports.streamnb.consumers.record import Origin, Record
from cython.cimports.streamnb.records.selector import Selector
from xxhash import xxh3_64_intdigest

from streamnb.consumers.logic.batch import BAD_LABEL, UNKNOWN_CLASS, Refused, check_size
from streamnb.consumers.logic.learner import REPLAYED
from streamnb.consumers.logic.stored import Lesson
from streamnb.errors import BadMessage

_encode = cython.declare(object, msgspec.json.Encoder().encode)
_encode_sorted = cython.declare(object, msgspec.json.Encoder(order="sorted").encode)
_Raw = cython.declare(object, msgspec.Raw)


class Teacher:
    """`prepare` may refuse a label, and changes no model. `teach` follows it."""

    def __init__(self, learner: Learner, selector: Selector, classes: tuple, limits: Any) -> None:
        self._learner, self._selector = learner, selector
        self._marks, self._renames = learner.progress.marks, learner.progress.renames
        self._classes = frozenset([self._renames.get(name, name) for name in classes])
        self._limit, self._surely_fits = limits.lessons, limits.surely_fits(limits.lessons)
        self._body = b""
        self.key = 0  # the prepared message's name in the ledger, or 0 if it has none

    def label_of(self, fields: dict) -> Any:
        try:
            label = self._selector.label_of(fields)
        except BadMessage as error:
            raise Refused(BAD_LABEL, error) from None
        if label is None:
            return None
        if self._renames:
            label = self._renames.get(label, label)
        if self._classes and label not in self._classes:
            raise Refused(UNKNOWN_CLASS, "the label is not one of --classes")
        return label

    def is_replayed(self, origin: Origin, record: Record, batch: Batch) -> cython.bint:
        """Whether this record's label was learned before, as after an offset reset."""
        mark: cython.longlong = self._marks.get(origin.name, 0) if origin.is_kafka else 0
        if record.offset < mark:
            batch.outcomes.append(REPLAYED)
            return True
        return False

    def prepare(
        self, origin: Origin, record: Record, x: dict, new: Any, label: Any, id: Any, found: Any
    ) -> cython.int:
        """A message with no id is known by its place in Kafka: `found`'s, or the record's."""
        if id is not None:
            name = xxh3_64_intdigest(cython.cast(str, id).encode())
        elif origin.is_kafka:
            name = origin.hash + record.offset if found is None else found.origin.hash + found.offset
        else:
            self.key = 0
            return 0
        self._body = _encode_sorted(x) if len(x) > 1 else _encode(x)
        digest: cython.ulonglong = xxh3_64_intdigest(self._body, name)
        self.key = digest >> 1 or 1
        if len(self._body) > self._surely_fits:
            alone = LessonRecords(origin)
            alone.add(self._lesson(record, label))
            roles = self._learner.model.fields | (new or {})
            check_size("lesson", alone.fitted(roles, self._limit)[0], self._limit)
        return 0

    def teach(
        self, origin: Origin, record: Record, x: dict, new: Any, label: Any, batch: Batch
    ) -> dict | None:
        """If this is the message's first label, returns the probabilities from just before."""
        if new:
            self._selector.join(new)
        probabilities = self._learner.learn(x, label, self.key, record.timestamp, origin.hash, record.offset)
        batch.outcomes.append(self._learner.outcome)
        if label is not None:
            batch.labels.append(label)
        if origin.is_kafka:
            self._marks[origin.name] = record.offset + 1
            batch.add_lesson(origin, self._lesson(record, label))
        return probabilities

    def _lesson(self, record: Record, label: Any) -> Any:
        return Lesson(record.offset, record.timestamp, label, self.key, _Raw(self._body))
