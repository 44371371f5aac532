"""`make demo-kafka`: the demo, through a real broker and a real worker."""

import json
import tempfile
import time
from pathlib import Path

from confluent_kafka import TopicPartition

from streamnb.cli.demo import show
from tests.kafka.broker import NoBroker, any_cluster
from tests.kafka.scene import Scene

MESSAGES = 50_000


def run(scene):
    scene.create("in", "out")
    worker, onlooker = scene.start(algorithm=None, timeouts=()).wait_to_say("Reading"), scene.consumer()
    onlooker.assign([TopicPartition(scene.name("out"), 0, 0)])
    print(f"Running: streamnb {' '.join(worker.args[3:])}\n")

    def answer(records):
        began, outputs = time.perf_counter(), []
        scene.send("in", records)
        while len(outputs) < len(records):
            assert worker.poll() is None, worker.log
            arrived = onlooker.consume(len(records) - len(outputs), 0.1)
            outputs += [json.loads(message.value()) for message in arrived if not message.error()]
        return outputs, time.perf_counter() - began

    show(answer, MESSAGES)
    onlooker.close()
    worker.terminate()
    worker.wait()


if __name__ == "__main__":
    print("Starting a Kafka broker...", flush=True)
    try:
        with any_cluster() as (address, _), tempfile.TemporaryDirectory() as folder:  # noqa: SIM117
            with Scene(address, "kafka-python", Path(folder)) as scene:
                run(scene)
    except NoBroker as reason:
        raise SystemExit(f"There is no Kafka broker: {reason}.") from None
