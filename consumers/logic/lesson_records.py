"""Fits a partition's lessons into records of the lessons topic."""

import bisect

import cython
import msgspec
from cython.cimports.streamnb.consumers.record import Origin, Record

from streamnb.consumers.logic.stored import Lesson, Lessons

_FEW_FIELDS = 64
_encode_into = cython.declare(object, msgspec.json.Encoder().encode_into)


class LessonRecords:
    """A lesson is encoded as it comes, while it is in the cache, and followed by a comma."""

    def __init__(self, origin: Origin) -> None:
        self._origin, self._text, self._starts = origin, bytearray(), [0]

    def add(self, lesson: object) -> cython.int:
        _encode_into(lesson, self._text, -1)
        self._text.append(ord(","))
        self._starts.append(len(self._text))
        return 0

    def first_offset(self) -> int:
        return self._lessons(0, 1)[0].offset

    def fitted(self, roles: dict, limit: int) -> list[Record]:
        """A record is over the limit only if it holds a single lesson."""
        records, first, starts = [], 0, self._starts
        while first + 1 < len(starts):
            end = max(first + 1, bisect.bisect(starts, starts[first] + 0.9 * limit) - 1)
            record = self._record(first, end, roles, limit)
            while record.size() > limit and end > first + 1:
                end = (first + end) // 2
                record = self._record(first, end, roles, limit)
            records.append(record)
            first = end
        return records

    def _json(self, first: int, end: int) -> bytes:
        return b"".join([b"[", self._text[self._starts[first] : self._starts[end] - 1], b"]"])

    def _lessons(self, first: int, end: int) -> list[Lesson]:
        return msgspec.json.decode(self._json(first, end), type=list[Lesson])

    def _record(self, first: int, end: int, roles: dict, limit: int) -> Record:
        """Where the model has many fields, or room is short, only those that these lessons use are listed."""
        origin, last = self._origin, self._lessons(end - 1, end)[0].offset
        encoded = msgspec.Raw(self._json(first, end))
        stored = Lessons(origin.topic, origin.topic_id, origin.number, last, roles, encoded)
        if len(roles) <= _FEW_FIELDS:
            record = Record(msgspec.json.encode(stored))
            if record.size() <= limit:
                return record
        used = set().union(*[lesson.x for lesson in self._lessons(first, end)])
        stored.fields = {path: role for path, role in roles.items() if path in used}
        return Record(msgspec.json.encode(stored))
