"""What a batch of records gives, and how it is fitted into Kafka's records."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import log

import msgspec

from streamnb.consumers.formats import Lesson, Lessons
from streamnb.consumers.record import Headers, Origin, Record
from streamnb.errors import BadMessage

# The causes of dead letters.
UNREADABLE, BAD_MESSAGE, BAD_LABEL = "unreadable", "bad_message", "bad_label"
UNKNOWN_CLASS, TOO_LARGE, NOT_FOUND, NO_KEY = "unknown_class", "too_large", "message_not_found", "no_key"
_LESSON_OVERHEAD = 80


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


@dataclass
class Batch:
    """`lessons` pairs each lesson, whose x is encoded already, with x itself."""

    outputs: defaultdict[Origin, list[Record]] = field(default_factory=lambda: defaultdict(list))
    lessons: defaultdict[Origin, list[tuple[Lesson, dict]]] = field(default_factory=lambda: defaultdict(list))
    dead_letters: list[DeadLetter] = field(default_factory=list)
    records: int = 0
    tombstones: int = 0
    late_fields: int = 0
    # One item for each event, to be counted once the batch is committed.
    predictions: list[str] = field(default_factory=list)
    abstentions: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)
    scored: int = 0
    right: int = 0
    loss: float = 0.0

    def score(self, label: str, prediction: str, probabilities: dict[str, float]) -> None:
        """Judges a prediction. A label outside the top five is given the most that it can have had."""
        chance = probabilities.get(label)
        if chance is None:
            chance = min([1 - sum(probabilities.values()), *probabilities.values()])
        self.scored += 1
        self.right += prediction == label
        self.loss -= log(chance if chance > 1e-15 else 1e-15)

    def lesson_records(self, roles: dict[str, str], limit: int) -> Iterator[Record]:
        for origin, lessons in self.lessons.items():
            start = size = 0
            for end, (lesson, _) in enumerate(lessons, 1):
                size += len(lesson.x) + _LESSON_OVERHEAD
                if size > limit * 0.8 or end == len(lessons):
                    yield from _halved_to_fit(origin, lessons[start:end], roles, limit)
                    start, size = end, 0


def lesson_record(origin: Origin, lessons: list[tuple[Lesson, dict]], roles: dict[str, str]) -> Record:
    stored, messages = zip(*lessons, strict=True)
    used = set().union(*messages)
    record = Lessons(
        topic=origin.topic,
        topic_id=origin.topic_id,
        partition=origin.number,
        last=stored[-1].offset,
        fields={path: role for path, role in roles.items() if path in used},
        lessons=msgspec.Raw(msgspec.json.encode(stored)),
    )
    return Record(msgspec.json.encode(record))


def _halved_to_fit(origin: Origin, lessons: list, roles: dict[str, str], limit: int) -> Iterator[Record]:
    record = lesson_record(origin, lessons, roles)
    if record.size() <= limit or len(lessons) == 1:
        yield record
    else:
        half = len(lessons) // 2
        yield from _halved_to_fit(origin, lessons[:half], roles, limit)
        yield from _halved_to_fit(origin, lessons[half:], roles, limit)
