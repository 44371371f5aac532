"""One worker on a real broker, beside the loops that people would write instead.

Parts can be run singly: python -m benchmarks.kafka [confluent|kafka-python|latency|recovery|sources|history]...
"""

import contextlib
import itertools
import json
import random
import re
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from confluent_kafka import TopicPartition

from benchmarks.timing import print_table
from streamnb.consumers.clients.libraries import CLIENTS
from tests.kafka.broker import any_cluster, wait_for
from tests.kafka.scene import Scene, WorkerProcess
from tests.stage.commands import sms, without

PARTITIONS = 6
STAGES = {"multinomial": "multinomial", "default": None}
# Enough messages for each to take a few seconds.
BACKLOGS = {"confluent": 400_000, "kafka-python": 120_000}
SHARES = {"none": 1, "river": 0.1, "vw": 1, "vw, two calls": 0.3, "multinomial": 1, "default": 1}


@contextlib.contextmanager
def scene_on(brokers, client):
    with tempfile.TemporaryDirectory() as folder, Scene(brokers, client, Path(folder)) as scene:
        scene.create("in", "labels", partitions=PARTITIONS)
        scene.create("out", partitions=PARTITIONS, config={"message.timestamp.type": "LogAppendTime"})
        yield scene


def messages(count):
    records = itertools.islice(itertools.cycle(sms()), count)
    return (record | {"id": f"m{number}"} for number, record in enumerate(records))


def start(scene, contender, *arguments):
    if contender in STAGES:
        return scene.start(*arguments, algorithm=STAGES[contender], timeouts=())
    places = [scene.brokers, scene.group, scene.name("in"), scene.name("out")]
    command = [sys.executable, "-m", "benchmarks.kafka_loop", scene.client, contender, *places]
    scene.workers.append(WorkerProcess(command, scene.folder / "loop.log"))
    return scene.workers[-1]


def rate(brokers, client, contender):
    """From the moment it has its partitions to its last output, by the broker's clock."""
    count = max(20_000, int(BACKLOGS[client] * SHARES[contender]))
    with scene_on(brokers, client) as scene:
        scene.send("in", messages(count))
        worker = start(scene, contender)
        while "Reading" not in worker.log and worker.poll() is None:
            time.sleep(0.005)
        began = time.time()
        while scene.lag() != 0 and worker.poll() is None:
            time.sleep(0.5)  # seldom, to leave it the processor
        stamps = [output.timestamp()[1] / 1000 for output in scene.read("out")]
        assert len(stamps) == count
        return count / (max(stamps) - began)


def throughput(brokers, client):
    rate(brokers, "confluent", "none")  # warms the broker up
    rates = {name: max(rate(brokers, client, name) for _ in range(2)) for name in SHARES}
    peers = [name for name in SHARES if name not in STAGES]
    rows = [
        [name, f"{rates[name]:,.0f}", *(f"{rates[name] / rates[peer]:.2f}x" for peer in peers)]
        for name in rates
    ]
    print_table(
        f"A labelled backlog, with {client}", ["model", "messages/s", *(f"against {p}" for p in peers)], rows
    )


def delays(scene, count, meanwhile=lambda number: None):
    """Seconds from send to a read_committed reader, at 100 messages a second."""
    reader, sent, taken = scene.consumer({"fetch.wait.max.ms": 100}), {}, []
    reader.assign([TopicPartition(scene.name("out"), number, 0) for number in range(PARTITIONS)])

    def send():
        producer, began = scene.new_producer({"linger.ms": 0}), time.perf_counter()
        for number, record in enumerate(messages(count)):
            time.sleep(max(0, began + number / 100 - time.perf_counter()))
            meanwhile(number)
            sent[record["id"]] = time.perf_counter()
            scene.put("in", record, producer)
        producer.flush()

    threading.Thread(target=send).start()
    while len(taken) < count:
        if (message := reader.poll(0.1)) is not None and not message.error():
            taken.append(time.perf_counter() - sent[json.loads(message.value())["id"]])
    reader.close()
    return taken


def latency(brokers):
    def median(client, contender):
        with scene_on(brokers, client) as scene:
            start(scene, contender).wait_to_say("Reading")
            return statistics.median(delays(scene, 1000)[200:]) * 1000

    def row(client):
        none, *ours = (median(client, contender) for contender in ["none", *STAGES])
        return [client, f"{none:.1f} ms", *(f"{ms:.1f} ms ({ms / none:.2f}x)" for ms in ours)]

    print_table("Median latency at 100 messages a second", ["client", "no model", *STAGES], map(row, CLIENTS))


def recovery(brokers):
    def row(client):
        with scene_on(brokers, client) as scene:
            victim, survivor = start(scene, "default"), start(scene, "default")
            for worker in victim, survivor:
                wait_for(
                    lambda w=worker: w.log.rpartition("Reading")[2].count("[") == 3, "half the partitions"
                )
            return [
                client,
                f"{max(delays(scene, 600, lambda number: number == 300 and victim.kill())):.1f} s",
            ]

    print_table(
        "The longest wait after `kill -9` of one of two workers", ["client", "wait"], map(row, CLIENTS)
    )


def sources(brokers):
    def row(client, share, count=100_000):
        with scene_on(brokers, client) as scene:
            scene.send("in", (without("label", record) for record in messages(count)))
            start(scene, "multinomial", "--labels", scene.name("labels"), "--window", "1")
            scene.wait_until_done()
            outputs = random.Random(0).sample(scene.outputs(), int(count * share))
            began = time.perf_counter()
            scene.send("labels", (output | {"label": "ham"} for output in outputs), key=None)
            scene.wait_until_done("labels")
            return [
                client,
                f"{len(outputs):,} of {count:,}",
                f"{len(outputs) / (time.perf_counter() - began):,.0f}",
            ]

    rows = itertools.starmap(row, itertools.product(CLIENTS, [0.001, 0.02, 0.2]))
    print_table("Labels by `source`, in random order", ["client", "messages labelled", "labels/s"], rows)


def history(brokers):
    """The same vocabulary and a full ledger, so the model's size stays put while the history grows."""

    def rows(scene):
        sent = 0
        for total in 100_000, 1_200_000, 4_000_000:
            scene.send("in", itertools.islice(messages(total), sent, None))
            worker, sent = start(scene, "multinomial", "--exit-at-end"), total
            peak = 0
            while worker.poll() is None:
                marks = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{worker.pid}/status").read_text())
                peak = max([peak, *(int(mark) / 1024 for mark in marks)])
                time.sleep(0.1)
            logs = [scene.run("--client", client) for client in CLIENTS]
            restores = [re.search(r"labels in (.* s)", log)[1] for log in logs]
            yield [f"{total:,}", f"{peak:,.0f} MB", *restores]

    header = [
        "labels in all",
        "peak memory on the backlog",
        *(f"restore with {client}" for client in CLIENTS),
    ]
    with scene_on(brokers, "confluent") as scene:
        print_table("Memory and start-up as history grows", header, rows(scene))


def main(parts=()):
    others = {"latency": latency, "recovery": recovery, "sources": sources, "history": history}
    with any_cluster() as (brokers, _):
        for part in parts or [*CLIENTS, *others]:
            others[part](brokers) if part in others else throughput(brokers, part)


if __name__ == "__main__":
    main(sys.argv[1:])
