"""The stage's logic: records in; outputs, dead letters and lessons out. It does no I/O of its own.

1. A message gives one output or one dead letter. A label gives one lesson or one dead letter. A tombstone
   gives nothing.
2. A labelled message is predicted first, then learned, so the very next record sees it.
3. Whatever can refuse a record, sizes included, does so before the model changes.
"""

from collections.abc import Iterable
from typing import Any

import cython
import msgspec
from cython.cimports.streamnb.consumers.logic.batch import Batch
from cython.cimports.streamnb.consumers.logic.learner import Draft, Learner
from cython.cimports.streamnb.consumers.logic.outputs import Answerer
from cython.cimports.streamnb.consumers.logic.teacher import Teacher
from cython.cimports.streamnb.consumers.logic.window import SeenMessage, Window
from cython.cimports.streamnb.consumers.record import Origin, Record, new_record
from cython.cimports.streamnb.records.selector import Selection, Selector

from streamnb.consumers.decoding.values import labels_decoder, messages_decoder
from streamnb.consumers.logic import batch as causes
from streamnb.consumers.logic.batch import DeadLetter, Refused, check_size
from streamnb.consumers.logic.feedback import Resolver, is_output, prediction_made, says_forget
from streamnb.consumers.logic.learner import LEARNED, NOT_REMEMBERED, SUPERSEDED
from streamnb.consumers.logic.options import Limits, StageOptions
from streamnb.consumers.logic.window import Finder
from streamnb.consumers.record import KafkaSource, LineSource
from streamnb.errors import BadMessage
from streamnb.records import id_text

_encode_into = cython.declare(object, msgspec.json.Encoder().encode_into)


@cython.final
@cython.cclass
class Turn:
    """What holds for a run of records from one partition."""

    origin: Origin
    finder: Any
    now: cython.longlong
    is_patient: cython.bint
    topic_id: Any  # for outputs' `source`, where the topic's name alone would not tell it


@cython.final
@cython.cclass
class Stage:
    learner = cython.declare(Learner, visibility="readonly")
    model = cython.declare(object, visibility="readonly")
    selector = cython.declare(Selector, visibility="readonly")
    decode = cython.declare(object, visibility="readonly")
    limits = cython.declare(object, visibility="readonly")
    _decode_label: Any
    _answerer: Answerer
    _teacher: Teacher
    _resolver: Any
    _batch: Batch
    _scratch: bytearray
    _surely_fits: cython.Py_ssize_t
    _needs_key: cython.bint

    def __init__(self, learner: Learner, options: StageOptions, limits: Limits | None = None) -> None:
        self.learner, self.model, self.limits = learner, learner.model, limits or Limits()
        self.selector = options.selector(learner.fields)
        self.decode = messages_decoder(options.decode, self.selector)
        self._decode_label = labels_decoder(options.decode)
        self._answerer = Answerer(self.selector, options.output)
        self._teacher = Teacher(learner, self.selector, options, self.limits)
        self._resolver = Resolver(self.selector, self.decode)
        self._batch = Batch()
        self._scratch, self._needs_key = bytearray(), self.limits.needs_key
        # Evidence, too, has to be gathered before the label is learned.
        self._surely_fits = -1 if options.output.explain else Limits.surely_fits(self.limits.output)

    def take_batch(self) -> Batch:
        batch, self._batch = self._batch, Batch()
        return batch

    def id_named_by(self, label: Record) -> str | None:
        """The id that a record of the labels topic needs to find in the window, if any."""
        try:
            fields = self._decode_label(label.value or b"")
        except BadMessage:
            return None
        return self._resolver.id_relied_on(fields)

    def process(
        self, origin: Origin, records: Iterable[Record], finder: Finder, now: int, is_patient: bool = False
    ) -> int:
        """Adds records of one partition to the batch, at the time `now`, and returns how many.

        If it `is_patient`, it stops at a label whose message may be still to come.
        """
        turn: Turn = Turn.__new__(Turn)
        turn.origin, turn.finder, turn.now, turn.is_patient = origin, finder, now, is_patient
        turn.topic_id = (
            origin.topic_id if self.learner.progress.is_recreated(origin.topic, origin.topic_id) else None
        )
        done: cython.Py_ssize_t = 0
        record: Record
        for record in records:
            try:
                if record.value is None:
                    self._batch.tombstones += 1
                elif not self._process(turn, record):
                    break
            except BadMessage as error:
                cause = error.cause if isinstance(error, Refused) else causes.BAD_MESSAGE
                self._batch.dead_letters.append(DeadLetter(origin, record, cause, str(error)))
            done += 1
        self._batch.records += done
        return done

    @cython.cfunc
    def _process(self, turn: Turn, record: Record) -> cython.bint:
        origin = turn.origin
        try:
            fields: dict = (self._decode_label if origin.is_labels else self.decode)(record.value)
        except BadMessage as error:
            raise Refused(causes.UNREADABLE, error) from None
        label = self._teacher.label_of(fields)
        if "forget" in fields and says_forget(fields):
            return self._feedback(turn, record, fields, None)
        if label is None and origin.is_labels:
            raise Refused(causes.BAD_LABEL, f"the record has no {self.selector.label!r}, and no 'forget'")
        if label is not None and (origin.is_labels or ("labels_learned" in fields and is_output(fields))):
            return self._feedback(turn, record, fields, label)
        selection = self.selector.read(fields, label is not None)
        if label is not None and not self.selector.fields.is_whole(selection.x):
            if self._resolver.is_label(fields, selection.x, origin, record, turn.finder):
                return self._feedback(turn, record, fields, label)
            if not selection.x:
                self._message(turn, record, fields, selection, None)
                raise BadMessage("it was answered, but its label cannot be learned: it has no field in use")
        self._message(turn, record, fields, selection, label)
        return True

    @cython.cfunc
    def _message(self, turn: Turn, record: Record, fields: dict, selection: Selection, label: Any) -> None:
        batch, teacher, origin, x = self._batch, self._teacher, turn.origin, selection.x
        if origin.is_kafka:
            source: Any = KafkaSource(origin.topic, origin.number, record.offset, turn.topic_id)
        else:
            source = LineSource(record.offset)
        id = self.selector.id_of(fields)
        if id is not None and not (type(id) is str and id):
            id = id_text(id)
        if record.key is None and self._needs_key:
            raise Refused(causes.NO_KEY, "the record has no key, and the output topic is compacted")
        is_large: cython.bint = record.size() > self._surely_fits
        output = self._measured_output(record, fields, source) if is_large else None
        labels_learned, probabilities = self.model.labels_learned, None
        if label is None:
            probabilities = self.model.classify_one(x, None, 5, True) if x else {}
        elif not teacher.is_replayed(origin, record, batch):
            draft = teacher.prepare(origin, record, selection, label, id, None, turn.now)
            if output is None and self.learner.ledger.find(draft.key) >= 0:
                output = self._answerer.predict(fields, source)
            probabilities = teacher.teach(origin, draft, selection.new, batch)[1]
        if output is None and probabilities is None:
            output = self._measured_output(record, fields, source)
        elif output is None:
            output = self._answerer.compose(fields, probabilities, labels_learned, source)
        if (prediction := output.prediction) is None:
            batch.abstentions.append(output.reason)
        else:
            batch.predictions.append(prediction)
            if label is not None and probabilities is not None:
                batch.score(label, prediction, probabilities)
        encoded = self._encode(output)
        batch.add_output(
            origin, new_record(encoded, record.key, record.headers, record.timestamp, record.offset)
        )
        self._count_left_out(origin, record, selection)
        window: Window | None = turn.finder.window
        if id is not None and window is not None:
            window.add(SeenMessage(id, origin, record.offset, record.value, encoded))

    @cython.cfunc
    def _encode(self, output: Any) -> bytes:
        """Quicker than a buffer of its own that grows step by step, and it keeps no spare room."""
        _encode_into(output, self._scratch)
        return bytes(self._scratch)

    @cython.cfunc
    def _count_left_out(self, origin: Origin, record: Record, selection: Selection) -> None:
        self._batch.late_fields += selection.late
        for error in selection.unfit or ():
            self._batch.unfit.append((origin, record.offset, error))

    def _measured_output(self, record: Record, fields: dict, source: Any) -> Any:
        output = self._answerer.predict(fields, source)
        check_size("output", Record(self._encode(output), record.key, record.headers), self.limits.output)
        return output

    def _feedback(self, turn: Turn, record: Record, fields: dict, label: Any) -> bool:
        origin = turn.origin
        if self._teacher.is_replayed(origin, record, self._batch):
            return True
        subject = self._resolver.resolve(fields, origin, record, turn.finder, turn.is_patient)
        if subject is None:
            return False
        if label is None and subject.id is None and subject.found is None:
            raise Refused(causes.NOT_FOUND, "only a message with an id or a `source` can be forgotten")
        selection = self.selector.read(subject.fields, True)
        if not selection.x:
            raise BadMessage("the label's message has none of the model's fields")
        draft: Draft = self._teacher.prepare(
            origin, record, selection, label, subject.id, subject.found, turn.now
        )
        if subject.found is not None and subject.found.timestamp >= draft.rank:
            self._teacher.follow_own_label(draft, subject.fields, subject.found.timestamp, turn.now)
        outcome = self._teacher.teach(origin, draft, selection.new, self._batch)[0]
        if subject.found is None:
            self._count_left_out(origin, record, selection)
        if label is None and outcome in (NOT_REMEMBERED, SUPERSEDED):
            self._batch.unforgotten.append((origin, record.offset))
        elif outcome == LEARNED:
            made = prediction_made(fields, subject.found)
            if made.prediction is not None:
                self._batch.score(label, made.prediction, made.probabilities)
        return True
