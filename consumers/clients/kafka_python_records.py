"""Fetching with kafka-python, so that no record can exhaust memory."""

from collections import defaultdict

from kafka import KafkaConsumer

from streamnb.consumers.clients.client import MAX_POLL_BYTES
from streamnb.consumers.record import Partition, Record

# The library bounds only compressed bytes, so records are unpacked a few at a time.
STEP = 200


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
