"""Between confluent-kafka's messages and the stage's records. These loops run once for every record."""

import operator
from typing import Any

import cython
from confluent_kafka import KafkaError, KafkaException
from cython.cimports.streamnb.consumers.record import Record, new_record

from streamnb.consumers.clients.client import MAX_POLL_BYTES
from streamnb.consumers.clients.private_parts import headers_after_failure
from streamnb.consumers.record import Partition

_STEP = 100  # so many messages stay in the cache if small, and fit in memory if large
# Called directly, a failing `headers()` returns normally and leaves its error for some later call.
_headers_of = cython.declare(object, operator.methodcaller("headers"))


def produce(producer: Any, topic: str, partition: int, records: list, report: Any = None) -> None:
    send = producer.produce
    record: Record
    for record in records:
        send(
            topic, record.value, record.key, partition, report, None, max(record.timestamp, 0), record.headers
        )


def fetch(consumer: Any, limit: int, timeout: float, positions: dict) -> dict:
    """Records by partition. Also moves `positions` on."""
    first = consumer.poll(timeout)  # `consume` would wait out the whole timeout for a part batch
    fetched: dict = {}
    messages = [] if first is None else [first]
    room = MAX_POLL_BYTES
    while messages:
        room -= _add(messages, fetched, positions)
        limit -= len(messages)
        messages = consumer.consume(min(_STEP, limit), 0) if limit > 0 and room > 0 else []
    for partition, records in fetched.items():
        positions[partition] = max(positions.get(partition, 0), records[len(records) - 1].offset + 1)
    return fetched


def _add(messages: list, fetched: dict, positions: dict) -> int:
    """Returns the size of their values."""
    records: list = []
    size: cython.Py_ssize_t = 0
    topic = number = None
    for message in messages:
        if (error := message.error()) is not None:
            if error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            positions[message.topic(), message.partition()] = message.offset()
            continue
        if message.partition() != number or message.topic() != topic:
            topic, number = message.topic(), message.partition()
            records = fetched.setdefault(Partition(topic, number), [])
        try:
            headers = _headers_of(message)
        except (UnicodeError, SystemError):
            headers = headers_after_failure(message)
        value: bytes | None = message.value()
        if value is not None:
            size += len(value)
        records.append(new_record(value, message.key(), headers, message.timestamp()[1], message.offset()))
    return size
