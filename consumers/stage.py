"""The stage's logic: records in; outputs, dead letters and lessons out. It does no I/O of its own.

1. A message gives one output or one dead letter. A label for an earlier message gives one lesson or one dead
   letter. A tombstone gives nothing.
2. A labelled message is predicted first, then learned, so the very next record sees it.
3. Whatever can refuse a record, sizes included, does so before the model changes.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest

from streamnb.consumers import batch as causes
from streamnb.consumers.answers import Answerer, Output, OutputOptions
from streamnb.consumers.batch import Batch, DeadLetter, Refused, lesson_record
from streamnb.consumers.feedback import Resolver, id_text, is_output, prediction_made, says_forget
from streamnb.consumers.formats import Lesson
from streamnb.consumers.learner import LEARNED, REPLAYED, Learner
from streamnb.consumers.record import Origin, Record
from streamnb.consumers.values import Decoder, decode_json
from streamnb.consumers.window import WINDOW, Finder, Message
from streamnb.errors import BadMessage
from streamnb.records import Selector

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
# Six labels of 256 characters, each escaped as six bytes, and the rest of an output record.
_OUTPUT_OVERHEAD = 10_000
# How much longer a value can get as it is decoded and encoded again, with its fields' roles.
_GROWTH = 16


@dataclass(frozen=True)
class StageOptions:
    label: str = "label"
    id: str = "id"
    fields: tuple[str, ...] | None = None
    classes: tuple[str, ...] = ()
    window: int = WINDOW
    output: OutputOptions = OutputOptions()  # noqa: RUF009 (it is frozen)
    decode: Decoder = decode_json

    def selector(self, model: Any) -> Selector:
        return Selector(model, self.label, self.id, self.fields, reserved=("forget",))


@dataclass(frozen=True)
class Limits:
    """What the topics take: the largest record of each, and whether outputs need a key."""

    output: int = sys.maxsize
    lessons: int = sys.maxsize
    dead_letters: int = sys.maxsize
    needs_key: bool = False


class Source(msgspec.Struct, gc=False):
    topic: str
    partition: int
    offset: int


class Line(msgspec.Struct, gc=False):
    line: int


class Stage:
    def __init__(self, learner: Learner, options: StageOptions, limits: Limits | None = None) -> None:
        self.learner, self.model, self.progress = learner, learner.model, learner.progress
        self.limits = limits or Limits()
        self.selector = options.selector(self.model)
        self.answerer = Answerer(self.selector, options.output)
        self.decode, self.classes = options.decode, frozenset(options.classes)
        self.resolver = Resolver(self.selector, options.decode)
        self.batch = Batch()
        self._known_fields, self._late_fields = len(self.model.fields), 0
        # The output of a record below this size is sure to fit, so it need not be made before learning.
        self._surely_fits = (
            -1 if options.output.explain else (self.limits.output - _OUTPUT_OVERHEAD) // _GROWTH
        )

    def take_batch(self) -> Batch:
        batch, self.batch = self.batch, Batch()
        batch.late_fields = self.selector.late_fields - self._late_fields
        self._late_fields += batch.late_fields
        return batch

    def notice_fields(self) -> None:
        """To be called when other workers' lessons may have added fields to the model."""
        if len(self.model.fields) != self._known_fields:
            self._known_fields = len(self.model.fields)
            self.selector.join({})

    def process(self, origin: Origin, records: Iterable[Record], finder: Finder) -> int:
        """Adds records of one partition to the batch. Returns how many: a label that must wait stops it."""
        batch, done = self.batch, 0
        for record in records:
            try:
                if record.value is None:
                    batch.tombstones += 1
                elif not self._process(origin, record, record.value, finder):
                    break
            except BadMessage as error:
                cause = error.cause if isinstance(error, Refused) else causes.BAD_MESSAGE
                batch.dead_letters.append(DeadLetter(origin, record, cause, str(error)))
            done += 1
        batch.records += done
        return done

    def _process(self, origin: Origin, record: Record, value: bytes, finder: Finder) -> bool:
        try:
            fields = self.decode(value)
        except BadMessage as error:
            raise Refused(causes.UNREADABLE, error) from None
        label = self._label_of(fields)
        if "forget" in fields and says_forget(fields):
            return self._feedback(origin, record, fields, None, finder)
        if origin.is_labels:
            if label is None:
                raise Refused(causes.BAD_LABEL, f"the record has no {self.selector.label!r}, and no 'forget'")
            return self._feedback(origin, record, fields, label, finder)
        if label is None:
            x, new = self.selector.select(fields), None
        elif "labels_learned" in fields and is_output(fields):
            return self._feedback(origin, record, fields, label, finder)
        else:
            x, new = self.selector.select_for_learning(fields)
            if not x or (new and len(new) == len(x) and self._is_note(fields, x, finder)):
                return self._feedback(origin, record, fields, label, finder)
        self._message(origin, record, value, fields, x, new, label, finder)
        return True

    def _label_of(self, fields: dict) -> str | None:
        try:
            label = self.selector.label_of(fields)
        except BadMessage as error:
            raise Refused(causes.BAD_LABEL, error) from None
        if label is None:
            return None
        if self.progress.renames:
            label = self.progress.renames.get(label, label)
        if self.classes and label not in self.classes:
            raise Refused(causes.UNKNOWN_CLASS, "the label is not one of --classes")
        return label

    def _is_note(self, fields: dict, x: dict, finder: Finder) -> bool:
        """Whether a labelled record, whose fields are all new, only comments on a message of that id."""
        id = id_text(self.selector.id_of(fields))
        if finder.window is None or not (found := finder.window.get(id)):
            return False
        return x.keys().isdisjoint(self.selector.select_for_learning(self.decode(found.value))[0])

    def _message(
        self,
        origin: Origin,
        record: Record,
        value: bytes,
        fields: dict,
        x: dict,
        new: dict | None,
        label: str | None,
        finder: Finder,
    ) -> None:
        answerer, batch, offset = self.answerer, self.batch, record.offset
        source = Source(origin.topic, origin.number, offset) if origin.is_kafka else Line(offset)
        id = id_text(self.selector.id_of(fields))
        if record.key is None and self.limits.needs_key:
            raise Refused(causes.NO_KEY, "the record has no key, and the output topic is compacted")
        size = record.size() if record.headers or record.key else len(value)
        output = self._checked_output(record, fields, x, new, source) if size > self._surely_fits else None
        labels_learned, probabilities = self.model.labels_learned, None
        if label is None:
            probabilities = self.model.classify_one(x, observe=True) if x else {}
        elif lesson := self._lesson(origin, record, x, new, label, id, origin, offset):
            if lesson.key and output is None and self.learner.ledger.find(lesson.key) >= 0:
                output = answerer.answer(fields, x, source)
            probabilities = self._learn(origin, lesson, x, new)
        if output is None:
            if probabilities is None:
                output = self._checked_output(record, fields, x, new, source)
            else:
                output = answerer.compose(fields, probabilities, labels_learned, source)
        if output.prediction is None:
            batch.abstentions.append(output.reason or "")
        else:
            batch.predictions.append(output.prediction)
            if label is not None and probabilities is not None:
                batch.score(label, output.prediction, probabilities)
        encoded = _encode(output)
        batch.outputs[origin].append(Record(encoded, record.key, record.headers, record.timestamp))
        if id is not None and finder.window is not None:
            finder.window.add(Message(id, origin, offset, value, encoded))

    def _checked_output(self, record: Record, fields: dict, x: dict, new: dict | None, source: Any) -> Output:
        known = {path: value for path, value in x.items() if path not in new} if new else x
        output = self.answerer.answer(fields, known, source)
        _check_size("output", Record(_encode(output), record.key, record.headers), self.limits.output)
        return output

    def _feedback(
        self, origin: Origin, record: Record, fields: dict, label: str | None, finder: Finder
    ) -> bool:
        if self._is_replayed(origin, record):
            return True
        subject = self.resolver.resolve(fields, origin, record, finder)
        if subject is None:
            return False
        found = subject.found
        if label is None and subject.id is None and found is None:
            raise Refused(causes.NOT_FOUND, "only a message with an id or a `source` can be forgotten")
        x, new = self.selector.select_for_learning(subject.fields)
        if not x:
            raise BadMessage("the label's message has none of the model's fields")
        place = (found.origin, found.offset) if found else (origin, record.offset)
        if lesson := self._lesson(origin, record, x, new, label, subject.id, *place):
            self._learn(origin, lesson, x, new)
            if label is not None and self.learner.outcome is LEARNED:
                made = prediction_made(fields, found)
                if made.prediction is not None:
                    self.batch.score(label, made.prediction, made.probabilities)
        return True

    def _is_replayed(self, origin: Origin, record: Record) -> bool:
        if origin.is_kafka and record.offset < self.progress.marks.get(origin.name, 0):
            self.batch.outcomes.append(REPLAYED)
            return True
        return False

    def _lesson(
        self,
        origin: Origin,
        record: Record,
        x: dict,
        new: dict | None,
        label: str | None,
        id: str | None,
        message_origin: Origin,
        message_offset: int,
    ) -> Lesson | None:
        """None if this label was learned before. A message without an id is known by its place in Kafka."""
        if self._is_replayed(origin, record):
            return None
        if id is None and not origin.is_kafka:
            return Lesson(record.offset, record.timestamp, label, 0, None)
        body = _encode_sorted(x) if len(x) > 1 else _encode(x)
        name = message_origin.hash + message_offset if id is None else xxh3_64_intdigest(id.encode())
        key = xxh3_64_intdigest(body, name) >> 1 or 1
        lesson = Lesson(record.offset, record.timestamp, label, key, msgspec.Raw(body))
        if len(body) * _GROWTH + _OUTPUT_OVERHEAD > self.limits.lessons:
            alone = lesson_record(origin, [(lesson, x)], self.model.fields | (new or {}))
            _check_size("lesson", alone, self.limits.lessons)
        return lesson

    def _learn(self, origin: Origin, lesson: Lesson, x: dict, new: dict | None) -> dict | None:
        if new:
            self.selector.join(new)
        learner, batch = self.learner, self.batch
        probabilities = learner.learn(
            x, lesson.label, lesson.key, (lesson.timestamp, origin.hash, lesson.offset)
        )
        batch.outcomes.append(learner.outcome)
        if lesson.label is not None:
            batch.labels.append(lesson.label)
        if origin.is_kafka:
            self.progress.marks[origin.name] = lesson.offset + 1
            batch.lessons[origin].append((lesson, x))
        return probabilities


def _check_size(kind: str, record: Record, limit: int) -> None:
    if (size := record.size()) > limit:
        raise Refused(causes.TOO_LARGE, f"its {kind} would take {size:,} bytes, and the limit is {limit:,}")
