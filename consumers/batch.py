"""What a batch of records gives, and how it is fitted into Kafka's records."""

from collections import defaultdict
from dataclasses import dataclass
from math import log
from typing import Any

import cython
import msgspec

from streamnb.consumers.formats import Lesson, Lessons
from streamnb.consumers.record import Headers, Origin, Record
from streamnb.errors import BadMessage

# The causes of dead letters.
UNREADABLE, BAD_MESSAGE, BAD_LABEL = "unreadable", "bad_message", "bad_label"
UNKNOWN_CLASS, TOO_LARGE, NOT_FOUND, NO_KEY = "unknown_class", "too_large", "message_not_found", "no_key"
_LESSON_OVERHEAD = 80
_FEW_FIELDS = 64


class Refused(BadMessage):
    def __init__(self, cause: str, explanation: object) -> None:
        super().__init__(str(explanation))
        self.cause = cause


@dataclass
class DeadLetter:
    origin: Origin
    record: Record
    cause: str
    error: str

    def fitted(self, limit: int) -> Record:
        """The original, with headers that give the cause and the place, cut to `limit` bytes."""
        original = self.record
        notes = {
            "cause": self.cause,
            "error": self.error[:300],
            "topic": self.origin.topic,
            "partition": self.origin.number,
            "offset": original.offset,
            "timestamp": original.timestamp,
        }
        headers: Headers = [(f"streamnb.{name}", str(note).encode()) for name, note in notes.items()]
        letter = Record(original.value, original.key, [*(original.headers or ()), *headers])
        if letter.size() > limit:
            headers.append(("streamnb.cut", f"the value had {len(original.value or b'')} bytes".encode()))
            letter = Record(b"", original.key, [*(original.headers or ()), *headers])
            if letter.size() > limit // 2:
                letter = Record(b"", original.key and original.key[: limit // 8], headers)
            letter.value = (original.value or b"")[: max(0, limit - letter.size())]
        return letter


@cython.cclass
class Batch:
    """Each list of names has an item for each event, to be counted once the batch is committed."""

    outputs = cython.declare(object, visibility="readonly")
    lessons = cython.declare(object, visibility="readonly")
    dead_letters = cython.declare(list, visibility="readonly")
    unforgotten = cython.declare(list, visibility="readonly")
    predictions = cython.declare(list, visibility="readonly")
    abstentions = cython.declare(list, visibility="readonly")
    labels = cython.declare(list, visibility="readonly")
    outcomes = cython.declare(list, visibility="readonly")
    records = cython.declare(cython.Py_ssize_t, visibility="public")
    tombstones = cython.declare(cython.Py_ssize_t, visibility="public")
    late_fields = cython.declare(cython.Py_ssize_t, visibility="public")
    scored = cython.declare(cython.Py_ssize_t, visibility="readonly")
    right = cython.declare(cython.Py_ssize_t, visibility="readonly")
    loss = cython.declare(cython.double, visibility="readonly")

    def __init__(self) -> None:
        self.outputs, self.lessons = defaultdict(list), defaultdict(list)  # by origin
        self.unforgotten = []  # the origin and offset of each forget that found no lesson to take back
        self.dead_letters, self.predictions, self.abstentions, self.labels, self.outcomes = [], [], [], [], []

    def score(self, label: Any, prediction: Any, probabilities: dict) -> None:
        """Judges a prediction. A label outside the top five is given the most that it can have had."""
        chance = probabilities.get(label)
        if chance is None:
            chance = min(1 - sum(probabilities.values()), min(probabilities.values(), default=0))
        self.scored += 1
        self.right += prediction == label
        self.loss -= log(max(1e-15, min(1.0, chance)))

    def lesson_records(self, roles: dict, limit: int) -> list[Record]:
        records: list[Record] = []
        room: cython.double = 0.8 * limit
        for origin, lessons in self.lessons.items():
            start, size = 0, 0
            for end, lesson in enumerate(lessons, 1):
                size += len(lesson.x) + _LESSON_OVERHEAD
                if size > room or end == len(lessons):
                    records += _halved_to_fit(origin, lessons[start:end], roles, limit)
                    start, size = end, 0
        return records


def lesson_record(origin: Origin, lessons: list[Lesson], roles: dict[str, str], limit: int) -> Record:
    """Where the model has many fields, or room is short, only those that these lessons use are listed."""

    def listing(fields: dict[str, str]) -> Record:
        stored = Lessons(origin.topic, origin.topic_id, origin.number, last, fields, encoded)
        return Record(msgspec.json.encode(stored))

    encoded, last = msgspec.Raw(msgspec.json.encode(lessons)), lessons[len(lessons) - 1].offset
    if len(roles) <= _FEW_FIELDS and (record := listing(roles)).size() <= limit:
        return record
    used = set().union(*[msgspec.json.decode(lesson.x) for lesson in lessons])
    return listing({path: role for path, role in roles.items() if path in used})


def _halved_to_fit(origin: Origin, lessons: list, roles: dict, limit: int) -> list[Record]:
    record, half = lesson_record(origin, lessons, roles, limit), len(lessons) // 2
    if record.size() <= limit or not half:
        return [record]
    first, second = lessons[:half], lessons[half:]
    return _halved_to_fit(origin, first, roles, limit) + _halved_to_fit(origin, second, roles, limit)


def check_size(kind: str, record: Record, limit: int) -> None:
    if (size := record.size()) > limit:
        raise Refused(TOO_LARGE, f"its {kind} would take {size:,} bytes, and the limit is {limit:,}")
