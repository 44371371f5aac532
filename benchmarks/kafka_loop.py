"""The transactional loop that one would write instead of the stage, tuned as the stage's clients are.

Run as: python -m benchmarks.kafka_loop CLIENT MODEL BROKERS GROUP INPUT OUTPUT
"""

import gc
import sys

import msgspec

from benchmarks import peers
from streamnb.consumers.clients import confluent, kafka_python
from streamnb.consumers.worker.job import BATCH_RECORDS

CLASSES = ["ham", "spam"]


def vowpal_wabbit_in_two_calls():
    """`predict(line)`, then `learn(line)`, as its tutorial has it. The peer in peers.py parses only once."""
    workspace = peers.VowpalWabbit(CLASSES).workspace

    def predict_then_learn(text, label):
        line = "| " + text.lower().replace(":", " ").replace("|", " ").replace("\n", " ")
        prediction = workspace.predict(line)
        workspace.learn(f"{CLASSES.index(label) + 1} {line}")
        return CLASSES[prediction - 1]

    return predict_then_learn


def answerer(name):
    predict_then_learn = {
        "none": lambda: lambda text, label: label,
        "river": lambda: peers.RiverText().predict_then_learn,
        "vw": lambda: peers.VowpalWabbit(CLASSES).predict_then_learn,
        "vw, two calls": vowpal_wabbit_in_two_calls,
    }[name]()
    decode, encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode

    def answer(value):
        record = decode(value)
        return encode({"id": record["id"], "prediction": predict_then_learn(record["text"], record["label"])})

    return answer


def with_confluent(answer, brokers, group, input, output):
    from confluent_kafka import Consumer, Producer

    common = confluent.TUNING | {"bootstrap.servers": brokers}
    reading = {"group.id": group, "enable.auto.commit": False, "auto.offset.reset": "earliest"}
    consumer = Consumer(common | confluent.CONSUMER_TUNING | reading)
    producer = Producer(
        common | confluent.PRODUCER_TUNING | {"transactional.id": group, "delivery.report.only.error": True}
    )
    producer.init_transactions()
    consumer.subscribe([input], on_assign=lambda *_: print("Reading", flush=True))
    while True:
        if (first := consumer.poll(0.1)) is not None:
            producer.begin_transaction()
            for message in first, *consumer.consume(BATCH_RECORDS - 1, 0):
                producer.produce(output, answer(message.value()), message.key())
            offsets = consumer.position(consumer.assignment())
            producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata())
            producer.commit_transaction()


def with_kafka_python(answer, brokers, group, input, output):
    from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata

    common = {"bootstrap_servers": brokers, "metrics_enabled": False}
    reading = kafka_python.CONSUMING | {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 100}
    consumer = KafkaConsumer(input, group_id=group, **common, **reading)
    producer = KafkaProducer(
        transactional_id=group, retry_backoff_ms=5, linger_ms=50, batch_size=256_000, **common
    )
    producer.init_transactions()
    while True:
        was_reading, fetched = consumer.assignment(), consumer.poll(1000, BATCH_RECORDS)
        if consumer.assignment() and not was_reading:
            print("Reading", flush=True)
        if fetched:
            producer.begin_transaction()
            for messages in fetched.values():
                for message in messages:
                    producer.send(output, answer(message.value), message.key)
            producer.flush()
            offsets = {
                p: OffsetAndMetadata(messages[-1].offset + 1, "", -1) for p, messages in fetched.items()
            }
            producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
            producer.commit_transaction()


if __name__ == "__main__":
    gc.set_threshold(200_000)
    client, model, *places = sys.argv[1:]
    (with_confluent if client == "confluent" else with_kafka_python)(answerer(model), *places)
