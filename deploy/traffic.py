"""Generated traffic for the Compose stack: messages, labels that follow some of them, and a rare broken record."""

import collections
import contextlib
import json
import time

import click
from kafka import KafkaAdminClient, KafkaProducer
from kafka.errors import TopicAlreadyExistsError

from streamnb.cli.traffic import generate

TOPICS, PARTITIONS = ("messages", "labels", "predictions"), 4
LABEL_EVERY, LABELS_BEHIND, BREAK_EVERY = 3, 50, 1000


def create(brokers: str) -> None:
    with contextlib.closing(KafkaAdminClient(bootstrap_servers=brokers)) as admin:
        for topic in TOPICS:
            with contextlib.suppress(TopicAlreadyExistsError):
                admin.create_topics({topic: {"num_partitions": PARTITIONS}})


def send(brokers: str, rate: float) -> None:
    producer = KafkaProducer(bootstrap_servers=brokers, linger_ms=20)
    waiting: collections.deque[dict] = collections.deque()

    def put(topic: str, record: dict) -> None:
        # One key for a message and its label, so that they reach the same worker.
        producer.send(topic, json.dumps(record).encode(), record["id"].encode())

    run, began = time.time_ns(), time.monotonic()
    for number, record in enumerate(generate(run)):
        id = f"{run:x}-{number}"
        put("messages", {"id": id, "text": record["text"]})
        if number % LABEL_EVERY == 0:
            waiting.append({"id": id, "label": record["label"]})
        if len(waiting) > LABELS_BEHIND:
            put("labels", waiting.popleft())
        if number % BREAK_EVERY == 0:
            producer.send("messages", b'{"text": "cut sho')
        time.sleep(max(0.0, began + number / rate - time.monotonic()))


@click.command(help=__doc__)
@click.option("--brokers", required=True)
@click.option("--rate", type=click.FloatRange(min=0, min_open=True), default=200, help="Messages a second.")
@click.option("--create-topics", is_flag=True, help="Only create the topics.")
def main(brokers: str, rate: float, create_topics: bool) -> None:
    if create_topics:
        create(brokers)
    else:
        send(brokers, rate)


if __name__ == "__main__":
    main()
