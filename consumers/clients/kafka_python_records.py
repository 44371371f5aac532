"""Fetching with kafka-python, so that no record can exhaust memory or block its partition."""

from collections import defaultdict
from typing import Any

from kafka import KafkaConsumer
from kafka.record.default_records import DefaultRecordBatch
from kafka.record.util import decode_varint

from streamnb.consumers.record import Partition, Record

# The library bounds only compressed bytes, so records are unpacked a few at a time.
STEP, MAX_POLL_BYTES = 200, 32 * 1024 * 1024


def fetch(consumer: KafkaConsumer, limit: int, timeout: float) -> dict[Partition, list[Record]]:
    fetched: defaultdict[Partition, list[Record]] = defaultdict(list)
    count = size = 0
    while count < limit and size < MAX_POLL_BYTES:
        wanted, before = min(STEP, limit - count), count
        for partition, messages in consumer.poll(0 if count else timeout * 1000, wanted).items():
            records = [Record(m.value, m.key, m.headers, m.timestamp, m.offset) for m in messages]
            fetched[Partition(*partition)] += records
            count += len(messages)
            size += sum([m.serialized_value_size for m in messages])
        if count - before < wanted:
            break
    return fetched


def _read_leniently(batch: Any, read: Any = DefaultRecordBatch._read_msg) -> Any:
    """Brokers accept a header name that is not UTF-8, and the library cannot get past one.

    Its bad bytes become question marks. Headers end a record, so the name is looked for from the end.
    """
    while True:
        try:
            return read(batch)
        except UnicodeDecodeError as error:
            length, start = decode_varint(batch._buffer, batch._pos)
            name = batch._buffer.rindex(error.object, start, start + length)
            batch._buffer[name + error.start : name + error.end] = b"?" * (error.end - error.start)


DefaultRecordBatch._read_msg = _read_leniently
