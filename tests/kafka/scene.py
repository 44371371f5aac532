"""A group, its topics and its workers, driven from outside as a user would."""

import json
import subprocess
import uuid

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

import streamnb
from tests.kafka.broker import wait_for
from tests.stage.commands import STREAMNB

# A killed worker holds up the others for less time than under the defaults.
IMPATIENT = ("-Xsession.timeout.ms=3000", "-Xheartbeat.interval.ms=300", "-Xtransaction.timeout.ms=4000")


class WorkerProcess(subprocess.Popen):
    def __init__(self, command, log_path):
        self.log_path = log_path
        with log_path.open("w") as log:
            super().__init__(command, stdout=log, stderr=log)

    @property
    def log(self):
        return self.log_path.read_text()

    def wait_to_say(self, text, times=1):
        def has_said():
            has_ended = self.poll() is not None
            assert self.log.count(text) >= times or not has_ended, self.log
            return self.log.count(text) >= times

        wait_for(has_said, f"a worker to say {text!r}")
        return self


class Scene:
    """Topics are called by short names, such as "in" and "lessons", which get the group's name in front."""

    def __init__(self, brokers, client, folder):
        self.brokers, self.client, self.folder = brokers, client, folder
        self.group, self.workers = f"test-{uuid.uuid4().hex[:8]}", []
        self.program = STREAMNB
        self.config = {"bootstrap.servers": brokers, "log_level": 0, "reconnect.backoff.max.ms": 500}
        self._undelivered = []
        on_failure = {
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: self._undelivered.append(error),
        }
        self.admin, self.producer = AdminClient(self.config), self.new_producer(on_failure)
        self._watcher = self.consumer({"group.id": self.group})

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        self._watcher.close()
        if own := [name for name in self.admin.list_topics(timeout=30).topics if name.startswith(self.group)]:
            for deleted in self.admin.delete_topics(own).values():
                deleted.exception()

    def name(self, topic):
        return f"{self.group}-{topic}"

    def new_producer(self, config=None):
        own = {"partitioner": "murmur2_random", "enable.idempotence": True, "message.max.bytes": 4_000_000}
        return Producer(self.config | own | {"queue.buffering.max.messages": 0} | (config or {}))

    def consumer(self, config=None):
        own = {"group.id": "onlooker", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        return Consumer(self.config | own | {"fetch.queue.backoff.ms": 10} | (config or {}))

    def create(self, *topics, partitions=1, config=None):
        new = [NewTopic(self.name(topic), partitions, config=config or {}) for topic in topics]
        for created in self.admin.create_topics(new).values():
            created.result()
        wait_for(lambda: all(map(self._is_led, topics)), "the topics")

    def _is_led(self, topic):
        """A partition is listed a moment before its leader takes it up. A batch sent then can be lost."""
        try:
            return bool(self.edges(topic))
        except KafkaException, ValueError:
            return False

    def delete(self, topic):
        self.admin.delete_topics([self.name(topic)])[self.name(topic)].result()
        wait_for(lambda: not self.partitions(topic), "the topic to go")

    def partitions(self, topic):
        described = self.admin.list_topics(timeout=30).topics.get(self.name(topic))
        return [
            TopicPartition(described.topic, number) for number in (described.partitions if described else ())
        ]

    def put(self, topic, value, producer=None, **details):
        """A dict is sent as JSON, keyed by its id unless a key is given."""
        if isinstance(value, dict):
            details.setdefault("key", value.get("id"))
            value = json.dumps(value)
        (self.producer if producer is None else producer).produce(self.name(topic), value, **details)

    def send(self, topic, values, **details):
        for value in values:
            self.put(topic, value, **details)
        self.flush()

    def flush(self):
        assert not self.producer.flush(120)
        assert not self._undelivered, self._undelivered[0]

    def edges(self, topic):
        """Each partition's earliest offset and high watermark."""
        partitions = self.partitions(topic)
        first, last = (
            self.admin.list_offsets(dict.fromkeys(partitions, spec), request_timeout=10)
            for spec in (OffsetSpec.earliest(), OffsetSpec.latest())
        )
        return {p.partition: (first[p].result().offset, last[p].result().offset) for p in partitions}

    def read(self, topic):
        """Every committed record so far."""
        consumer, records = self.consumer({"enable.partition.eof": True}), []
        unread = {p.partition for p in self.partitions(topic)}
        consumer.assign([TopicPartition(self.name(topic), number, -2) for number in unread])
        while unread:
            for message in consumer.consume(10_000, 0.02):
                if not message.error():
                    records.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unread.discard(message.partition())
        consumer.close()
        return records

    def outputs(self):
        return [json.loads(message.value()) for message in self.read("out")]

    def dead_letters(self):
        """Each one's value, and its headers as text."""
        return [
            (
                letter.value(),
                {name.removeprefix("streamnb."): value.decode() for name, value in letter.headers()},
            )
            for letter in self.read("dead-letters")
        ]

    def lag(self, *topics):
        """How many offsets the group has yet to commit; None while the broker cannot say."""
        lag = 0
        try:
            for topic in topics or ["in"]:
                edges = self.edges(topic)
                for at in self._watcher.committed(self.partitions(topic), 10):
                    lag += edges[at.partition][1] - max(0, at.offset)
        except KafkaException, KeyError, ValueError:
            return None
        return lag

    def wait_until_done(self, *topics, timeout=240):
        def is_done():
            assert any(worker.poll() is None for worker in self.workers), "no worker is left"
            return self.lag(*topics) == 0

        wait_for(is_done, "the lag to reach 0", timeout)

    def command(self, verb, *arguments):
        return [
            *self.program,
            verb,
            "--brokers",
            self.brokers,
            "--client",
            self.client,
            "--group",
            self.group,
            *arguments,
        ]

    def start(self, *arguments, algorithm="multinomial", timeouts=IMPATIENT, input="in"):
        inputs = ",".join(map(self.name, input.split(",")))
        command = self.command("run", "--input", inputs, "--output", self.name("out"), *timeouts, *arguments)
        command += ["--algorithm", algorithm] if algorithm else []
        self.workers.append(WorkerProcess(command, self.folder / f"worker-{len(self.workers)}.log"))
        return self.workers[-1]

    def run(self, *arguments, status=0, **options):
        """Runs one worker to the end of the backlog, and returns its log."""
        worker = self.start("--exit-at-end", *arguments, **options)
        assert worker.wait(240) == status, worker.log
        return worker.log

    def call(self, verb, *arguments, status=0):
        done = subprocess.run(self.command(verb, *arguments), capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr

    def export(self, *arguments):
        self.call("export", "--model", self.folder / "exported.snb", *arguments)
        return streamnb.load(self.folder / "exported.snb")
