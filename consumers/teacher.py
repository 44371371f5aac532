"""From a label and its message to a lesson: checked, learned, and put in the batch for the other workers."""

from typing import Any

import cython
import msgspec
from xxhash import xxh3_64_intdigest

from streamnb.consumers.batch import BAD_LABEL, UNKNOWN_CLASS, Refused, check_size, lesson_record
from streamnb.consumers.formats import Lesson
from streamnb.consumers.learner import REPLAYED
from streamnb.errors import BadMessage

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_Raw = msgspec.Raw


@cython.cclass
class Teacher:
    _learner: Any
    _progress: Any
    _selector: Any
    _classes: frozenset
    _limit: cython.Py_ssize_t
    _surely_fits: cython.Py_ssize_t

    def __init__(self, learner: Any, selector: Any, classes: tuple, limits: Any) -> None:
        self._learner, self._progress, self._selector = learner, learner.progress, selector
        self._classes = frozenset([self._progress.renames.get(name, name) for name in classes])
        self._limit, self._surely_fits = limits.lessons, limits.surely_fits(limits.lessons)

    def label_of(self, fields: dict) -> str | None:
        try:
            label = self._selector.label_of(fields)
        except BadMessage as error:
            raise Refused(BAD_LABEL, error) from None
        if label is None:
            return None
        if self._progress.renames:
            label = self._progress.renames.get(label, label)
        if self._classes and label not in self._classes:
            raise Refused(UNKNOWN_CLASS, "the label is not one of --classes")
        return label

    def is_replayed(self, origin: Any, record: Any, batch: Any) -> bool:
        """Whether this record's label was learned before, as after an offset reset."""
        if origin.is_kafka and record.offset < self._progress.marks.get(origin.name, 0):
            batch.outcomes.append(REPLAYED)
            return True
        return False

    def lesson(
        self, origin: Any, record: Any, x: dict, new: Any, label: str | None, id: str | None, found: Any
    ) -> Any:
        """Changes nothing. A message with no id is known by its place in Kafka: `found`'s, or the record's."""
        if id is not None:
            name = xxh3_64_intdigest(id.encode())
        elif origin.is_kafka:
            name = origin.hash + record.offset if found is None else found.origin.hash + found.offset
        else:
            return Lesson(record.offset, record.timestamp, label, 0, None)
        body: bytes = _encode_sorted(x) if len(x) > 1 else _encode(x)
        key: cython.ulonglong = xxh3_64_intdigest(body, name)
        lesson = Lesson(record.offset, record.timestamp, label, key >> 1 or 1, _Raw(body))
        if len(body) > self._surely_fits:
            roles = self._learner.model.fields | (new or {})
            check_size("lesson", lesson_record(origin, [lesson], roles, self._limit), self._limit)
        return lesson

    def teach(self, origin: Any, lesson: Any, x: dict, new: Any, batch: Any) -> dict | None:
        """If this is the message's first label, returns the probabilities from just before."""
        if new:
            self._selector.join(new)
        label, offset = lesson.label, lesson.offset
        probabilities = self._learner.learn(x, label, lesson.key, (lesson.timestamp, origin.hash, offset))
        batch.outcomes.append(self._learner.outcome)
        if label is not None:
            batch.labels.append(label)
        if origin.is_kafka:
            self._progress.marks[origin.name] = offset + 1
            batch.lessons[origin].append(lesson)
        return probabilities
