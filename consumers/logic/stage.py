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
from cython.cimports.streamnb.consumers.logic.learner import Learner
from cython.cimports.streamnb.consumers.logic.outputs import Answerer
from cython.cimports.streamnb.consumers.logic.teacher import Teacher
from cython.cimports.streamnb.consumers.logic.window import SeenMessage, Window
from cython.cimports.streamnb.consumers.record import Origin, Record, new_record
from cython.cimports.streamnb.records.selector import Selector

from streamnb.consumers.decoding.values import follow_model, labels_decoder
from streamnb.consumers.logic import batch as causes
from streamnb.consumers.logic.batch import DeadLetter, Refused, check_size
from streamnb.consumers.logic.feedback import Resolver, id_text, is_output, prediction_made, says_forget
from streamnb.consumers.logic.learner import LEARNED, NOT_REMEMBERED, SUPERSEDED
from streamnb.consumers.logic.options import Limits, StageOptions
from streamnb.consumers.logic.window import Finder
from streamnb.consumers.record import KafkaSource, LineSource
from streamnb.errors import BadMessage

_encode_into = cython.declare(object, msgspec.json.Encoder().encode_into)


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
    _known_fields: cython.Py_ssize_t
    _late_fields: cython.Py_ssize_t
    _surely_fits: cython.Py_ssize_t
    _needs_key: cython.bint

    def __init__(self, learner: Learner, options: StageOptions, limits: Limits | None = None) -> None:
        self.learner, self.model, self.limits = learner, learner.model, limits or Limits()
        self.selector, self.decode = options.selector(self.model), options.decode
        self._decode_label = labels_decoder(options.decode)
        follow_model(options.decode, self.model)
        self._answerer = Answerer(self.selector, options.output)
        self._teacher = Teacher(learner, self.selector, options.classes, self.limits)
        self._resolver = Resolver(self.selector, options.decode)
        self._batch, self._known_fields, self._late_fields = Batch(), len(self.model.fields), 0
        self._scratch, self._needs_key = bytearray(), self.limits.needs_key
        # Evidence, too, has to be gathered before the label is learned.
        self._surely_fits = -1 if options.output.explain else Limits.surely_fits(self.limits.output)

    def take_batch(self) -> Batch:
        batch, self._batch = self._batch, Batch()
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
        done: cython.Py_ssize_t = 0
        record: Record
        for record in records:
            try:
                if record.value is None:
                    self._batch.tombstones += 1
                elif not self._process(origin, record, finder):
                    break
            except BadMessage as error:
                cause = error.cause if isinstance(error, Refused) else causes.BAD_MESSAGE
                self._batch.dead_letters.append(DeadLetter(origin, record, cause, str(error)))
            done += 1
        self._batch.records += done
        return done

    @cython.cfunc
    def _process(self, origin: Origin, record: Record, finder: Any) -> cython.bint:
        try:
            fields: dict = (self._decode_label if origin.is_labels else self.decode)(record.value)
        except BadMessage as error:
            raise Refused(causes.UNREADABLE, error) from None
        label = self._teacher.label_of(fields)
        if "forget" in fields and says_forget(fields):
            return self._feedback(origin, record, fields, None, finder)
        if label is None:
            if origin.is_labels:
                raise Refused(causes.BAD_LABEL, f"the record has no {self.selector.label!r}, and no 'forget'")
            x, new = self.selector.select(fields), None
        elif origin.is_labels or ("labels_learned" in fields and is_output(fields)):
            return self._feedback(origin, record, fields, label, finder)
        else:
            x, new = self.selector.select_for_learning(fields)
            if self._resolver.main_field not in x and self._resolver.is_label(
                fields, x, origin, record, finder
            ):
                return self._feedback(origin, record, fields, label, finder)
            if not x:
                self._message(origin, record, fields, x, None, None, finder)
                raise BadMessage("it was answered, but its label cannot be learned: it has no field in use")
        self._message(origin, record, fields, x, new, label, finder)
        return True

    @cython.cfunc
    def _message(
        self, origin: Origin, record: Record, fields: dict, x: dict, new: Any, label: Any, finder: Any
    ) -> None:
        batch, teacher = self._batch, self._teacher
        source = (
            KafkaSource(origin.topic, origin.number, record.offset)
            if origin.is_kafka
            else LineSource(record.offset)
        )
        id = self.selector.id_of(fields)
        if id is not None and not (type(id) is str and id):
            id = id_text(id)
        if record.key is None and self._needs_key:
            raise Refused(causes.NO_KEY, "the record has no key, and the output topic is compacted")
        is_large: cython.bint = record.size() > self._surely_fits
        output = self._measured_output(record, fields, x, new, source) if is_large else None
        labels_learned, probabilities = self.model.labels_learned, None
        if label is None:
            probabilities = self.model.classify_one(x, None, 5, True) if x else {}
        elif not teacher.is_replayed(origin, record, batch):
            teacher.prepare(origin, record, x, new, label, id, None)
            if output is None and self.learner.ledger.find(teacher.key) >= 0:
                output = self._answerer.answer(fields, x, source)
            probabilities = teacher.teach(origin, record, x, new, label, batch)
        if output is None and probabilities is None:
            output = self._measured_output(record, fields, x, new, source)
        elif output is None:
            output = self._answerer.compose(fields, probabilities, labels_learned, source)
        if (prediction := output.prediction) is None:
            batch.abstentions.append(output.reason)
        else:
            batch.predictions.append(prediction)
            if label is not None and probabilities is not None:
                batch.score(label, prediction, probabilities)
        encoded = self._encode(output)
        batch.add_output(origin, new_record(encoded, record.key, record.headers, record.timestamp, 0))
        window: Window | None = finder.window
        if id is not None and window is not None:
            window.add(SeenMessage(id, origin, record.offset, record.value, encoded))

    @cython.cfunc
    def _encode(self, output: Any) -> bytes:
        """Quicker than a buffer of its own that grows step by step, and it keeps no spare room."""
        _encode_into(output, self._scratch)
        return bytes(self._scratch)

    def _measured_output(self, record: Record, fields: dict, x: dict, new: Any, source: Any) -> Any:
        known = {path: value for path, value in x.items() if path not in new} if new else x
        output = self._answerer.answer(fields, known, source)
        check_size("output", Record(self._encode(output), record.key, record.headers), self.limits.output)
        return output

    def _feedback(self, origin: Origin, record: Record, fields: dict, label: Any, finder: Finder) -> bool:
        if self._teacher.is_replayed(origin, record, self._batch):
            return True
        subject = self._resolver.resolve(fields, origin, record, finder)
        if subject is None:
            return False
        if label is None and subject.id is None and subject.found is None:
            raise Refused(causes.NOT_FOUND, "only a message with an id or a `source` can be forgotten")
        x, new = self.selector.select_for_learning(subject.fields)
        if not x:
            raise BadMessage("the label's message has none of the model's fields")
        self._teacher.prepare(origin, record, x, new, label, subject.id, subject.found)
        self._teacher.teach(origin, record, x, new, label, self._batch)
        if label is None and self.learner.outcome in (NOT_REMEMBERED, SUPERSEDED):
            self._batch.unforgotten.append((origin, record.offset))
        elif self.learner.outcome == LEARNED:
            made = prediction_made(fields, subject.found)
            if made.prediction is not None:
                self._batch.score(label, made.prediction, made.probabilities)
        return True
