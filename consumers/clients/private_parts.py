"""Every use of a library's private parts. Each has a test that fails if the library changes it.

Neither library is imported here until it is used.
"""

import functools
import gc
import logging
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from streamnb.consumers.record import Headers

if TYPE_CHECKING:
    from kafka import KafkaConsumer, KafkaProducer

# kafka-python

CONNECTION_LOG = "kafka.net.manager"


class _Null(bytes):
    pass


NULL_HEADER = _Null()  # `send` refuses None as a header's value, though the batch that it builds takes one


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


@functools.cache
def accept_any_header() -> None:
    """NULL_HEADER is written as null. A name that is not UTF-8, which brokers accept and which would block
    its partition, is read with `?` for its bad bytes.
    """
    from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
    from kafka.record.util import decode_varint

    read, append = DefaultRecordBatch._read_msg, DefaultRecordBatchBuilder.append

    def read_leniently(batch: Any) -> Any:
        while True:
            try:
                return read(batch)
            except UnicodeDecodeError as error:
                # Headers end a record, so the name is looked for from the end.
                length, start = decode_varint(batch._buffer, batch._pos)
                name = batch._buffer.rindex(error.object, start, start + length)
                batch._buffer[name + error.start : name + error.end] = b"?" * (error.end - error.start)

    def append_with_nulls(
        builder: Any, offset: int, timestamp: Any, key: Any, value: Any, headers: list
    ) -> Any:
        if headers:
            headers = [(name, None if given is NULL_HEADER else given) for name, given in headers]
        return append(builder, offset, timestamp, key, value, headers)

    DefaultRecordBatch._read_msg, DefaultRecordBatchBuilder.append = read_leniently, append_with_nulls


# confluent-kafka


def headers_after_failure(message: Any) -> Headers | None:
    """Once `headers()` has failed on a name that is not UTF-8, it gives pairs with a hole for each such name.

    To touch a hole is to crash, so the pairs are opened as the garbage collector does. The name becomes `?`.
    """
    try:
        pairs = message.headers()
    except UnicodeError:  # a release that builds no such pairs
        return None
    # The parts come last first.
    return [(name[0] if name else "?", value) for value, *name in map(gc.get_referents, pairs)]
