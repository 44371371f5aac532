"""What a batch of records gives, and the records that it refuses."""

from dataclasses import dataclass
from typing import Any

import cython
from cython.cimports.libc.math import log
from cython.cimports.streamnb.consumers.logic.lesson_records import LessonRecords
from cython.cimports.streamnb.consumers.record import Origin, Record

from streamnb.consumers.record import Headers
from streamnb.errors import BadMessage

# The causes of dead letters.
UNREADABLE, BAD_MESSAGE, BAD_LABEL = "unreadable", "bad_message", "bad_label"
UNKNOWN_CLASS, TOO_LARGE, NOT_FOUND, NO_KEY = "unknown_class", "too_large", "message_not_found", "no_key"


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


class Batch:
    """Each list of names has an item for each event, to be counted once the batch is committed."""

    def __init__(self) -> None:
        self.outputs: dict[Origin, list[Record]] = {}
        self.lessons: dict[Origin, LessonRecords] = {}
        self.dead_letters: list[DeadLetter] = []
        self.unforgotten: list[tuple[Origin, int]] = []  # the forgets that found no lesson to take back
        self.unfit: list[tuple[Origin, int, BadMessage]] = []  # the values that were passed over
        self.predictions: list[str] = []
        self.abstentions: list[str] = []
        self.labels: list[str] = []
        self.outcomes: list[str] = []
        self.records = self.tombstones = self.late_fields = self.scored = self.right = 0
        self.loss = 0.0

    def add_output(self, origin: Origin, output: Record) -> cython.int:
        outputs: list | None = self.outputs.get(origin)
        if outputs is None:
            outputs = self.outputs[origin] = []
        outputs.append(output)
        return 0

    def add_lesson(self, origin: Origin, lesson: object) -> cython.int:
        lessons: LessonRecords = self.lessons.get(origin)
        if lessons is None:
            lessons = self.lessons[origin] = LessonRecords(origin)
        return lessons.add(lesson)

    def score(self, label: Any, prediction: Any, probabilities: dict) -> cython.int:
        """Judges a prediction. A label outside the top five is given the most that it can have had."""
        given = probabilities.get(label)
        if given is None:
            given = min(1 - sum(probabilities.values()), min(probabilities.values(), default=0))
        chance: float = given
        self.scored += 1
        self.right += bool(prediction == label)
        self.loss -= log(max(1e-15, min(1.0, chance)))
        return 0

    def lesson_records(self, roles: dict, limit: int) -> list[Record]:
        return [record for lessons in self.lessons.values() for record in lessons.fitted(roles, limit)]


def check_size(kind: str, record: Record, limit: int) -> None:
    if (size := record.size()) > limit:
        raise Refused(TOO_LARGE, f"its {kind} would take {size:,} bytes, and the limit is {limit:,}")
