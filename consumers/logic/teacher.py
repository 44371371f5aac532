"""From a label and its message to a lesson: checked, learned, and put in the batch for the other workers."""

from typing import Any

import cython
import msgspec
from cython.cimports.streamnb.consumers.logic.batch import Batch
from cython.cimports.streamnb.consumers.logic.learner import Draft, Learner, name_of
from cython.cimports.streamnb.consumers.logic.lesson_records import LessonRecords
from cython.cimports.streamnb.consumers.record import Origin, Record
from cython.cimports.streamnb.records.selector import Selection, Selector

from streamnb.consumers.logic.batch import BAD_LABEL, UNKNOWN_CLASS, Refused, check_size
from streamnb.consumers.logic.learner import REPLAYED
from streamnb.consumers.logic.stored import Lesson
from streamnb.errors import BadMessage

# A label stamped further ahead than this counts as stamped when it is read.
_CLOCKS_AGREE_MS = cython.declare(cython.longlong, 1000)
_Raw = cython.declare(object, msgspec.Raw)


class Teacher:
    """`prepare` may refuse a label, and changes no model. `teach` learns the draft that it returns."""

    def __init__(self, learner: Learner, selector: Selector, options: Any, limits: Any) -> None:
        self._learner, self._selector = learner, selector
        self._marks, self._renames = learner.progress.marks, learner.progress.renames
        self._classes = frozenset([self._renames.get(name, name) for name in options.classes])
        self._limit, self._surely_fits = limits.lessons, limits.surely_fits(limits.lessons)
        self._keeps_lessons = options.keeps_lessons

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
        self,
        origin: Origin,
        record: Record,
        selection: Selection,
        label: Any,
        id: Any,
        found: Any,
        now: cython.longlong,
    ) -> Draft:
        """A message with no id is known by its place in Kafka: `found`'s, or the record's."""
        learner = self._learner
        horizon = now + _CLOCKS_AGREE_MS
        timestamp = record.timestamp if record.timestamp <= horizon else now
        draft = Draft(selection.x, label, timestamp, origin.hash, record.offset)
        if id is not None:
            name = name_of(id)
        elif origin.is_kafka:
            name = origin.hash + record.offset if found is None else found.origin.hash + found.offset
        else:
            return draft
        row = learner.identify(draft, name)
        if row >= 0:
            learner.outrank(draft, row, horizon, None if found is None else (found.origin.hash, found.offset))
        if len(draft.body) > self._surely_fits:
            alone = LessonRecords(origin)
            alone.add(_lesson_of(draft))
            roles = learner.fields.roles | (selection.new or {})
            check_size("lesson", alone.fitted(roles, self._limit)[0], self._limit)
        return draft

    def follow_own_label(
        self, draft: Draft, message: dict, timestamp: cython.longlong, now: cython.longlong
    ) -> cython.int:
        """A label outranks any that its message came with, even if it is stamped earlier and is read first."""
        if timestamp <= now + _CLOCKS_AGREE_MS and message.get(self._selector.label) is not None:
            draft.rank = timestamp + 1
        return 0

    def teach(self, origin: Origin, draft: Draft, new: dict | None, batch: Batch) -> tuple:
        """Returns the outcome and, if this is the message's first label, the probabilities from just before."""
        if new is not None:
            self._learner.fields.join({path: role for path, role in new.items() if path in draft.x})
        result = self._learner.learn(draft, True)
        batch.outcomes.append(result[0])
        if draft.label is not None:
            batch.labels.append(draft.label)
        if origin.is_kafka:
            self._marks[origin.name] = draft.offset + 1
        if self._keeps_lessons:
            batch.add_lesson(origin, _lesson_of(draft))
        return result


@cython.cfunc
def _lesson_of(draft: Draft) -> Any:
    x = draft.x if draft.body is None else _Raw(draft.body)
    return Lesson(draft.offset, draft.timestamp, draft.label, draft.key, x, draft.rank - draft.timestamp)
