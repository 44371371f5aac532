"""Every use of kafka-python's private parts. Each has a test that fails if the library changes it.

confluent-kafka is used through its public interface alone.
"""

import logging
import traceback
from collections.abc import Callable
from typing import Any

from kafka import KafkaConsumer, KafkaProducer
from kafka.record.default_records import DefaultRecordBatch
from kafka.record.util import decode_varint

CONNECTION_LOG = "kafka.net.manager"


def keep_rejoining(consumer: KafkaConsumer) -> None:
    """A join that new partitions began is otherwise dropped for good if a poll times out during it."""
    consumer._coordinator.request_rejoin()


def first_failure(producer: KafkaProducer) -> Exception | None:
    """Once a transaction has failed, each later call raises a bare KafkaError that hides why."""
    return producer._transaction_manager.last_error


def sender_stopper(producer: KafkaProducer) -> Callable[[], None]:
    """`close` flushes first and raises if it cannot, which would leave the sender retrying for ever."""
    return producer._sender.force_close


def was_logging_in(entry: logging.LogRecord) -> bool:
    """The library drops an answer that arrives together with the hang-up, as a refused login's may."""
    errors = [part for part in entry.args or () if isinstance(part, Exception)]
    frames = [frame for error in errors for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(frame.f_code.co_name == "_sasl_authenticate" for frame in frames)


def _read_leniently(batch: Any, read: Any = DefaultRecordBatch._read_msg) -> Any:
    while True:
        try:
            return read(batch)
        except UnicodeDecodeError as error:
            # Headers end a record, so the name is looked for from the end.
            length, start = decode_varint(batch._buffer, batch._pos)
            name = batch._buffer.rindex(error.object, start, start + length)
            batch._buffer[name + error.start : name + error.end] = b"?" * (error.end - error.start)


def accept_any_header_name() -> None:
    """Brokers accept a name that is not UTF-8, which would block its partition. Its bad bytes become `?`."""
    DefaultRecordBatch._read_msg = _read_leniently
