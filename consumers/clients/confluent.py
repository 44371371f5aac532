"""The client interface on confluent-kafka."""

import base64
import contextlib
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from typing import Any

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec, ResourceType

from streamnb.consumers.clients.client import TIMEOUT, Edge, Offset, Topic, Write
from streamnb.consumers.clients.confluent_records import fetch, produce
from streamnb.consumers.clients.failures import Failures
from streamnb.consumers.clients.watched import Watched
from streamnb.consumers.connection.client_settings import ClientSettings
from streamnb.consumers.errors import Interrupted, KafkaRefusal
from streamnb.consumers.record import Partition, Record

TUNING = {"log_level": 0, "reconnect.backoff.max.ms": 1000, "socket.nagle.disable": True}
CONSUMER_TUNING = {
    "fetch.wait.max.ms": 100,
    "fetch.queue.backoff.ms": 10,
    "queued.max.messages.kbytes": 32768,
}
# Back-to-back transactions sleep for the backoff.
PRODUCER_TUNING = {"retry.backoff.ms": 5, "linger.ms": 20, "queue.buffering.max.messages": 0}
CONSUMING = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
    "allow.auto.create.topics": False,
    "enable.partition.eof": True,  # the event's offset is beyond any closing transaction marker
}
PRODUCING = {"enable.idempotence": True, "allow.auto.create.topics": False}
REFUSALS = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError._AUTHENTICATION,
    KafkaError._INVALID_ARG,
    KafkaError.INVALID_RECORD,
    KafkaError.INVALID_TIMESTAMP,
    KafkaError.TOPIC_EXCEPTION,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INVALID_TRANSACTION_TIMEOUT,
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError.INVALID_REPLICATION_FACTOR,
    KafkaError.POLICY_VIOLATION,
    KafkaError._UNSUPPORTED_FEATURE,
}


@contextlib.contextmanager
def translated(action: str, harmless: int | None = None) -> Iterator[None]:
    try:
        yield
    except KafkaException as exception:
        error = exception.args[0]
        if error.code() != harmless:
            kind = KafkaRefusal if error.code() in REFUSALS else Interrupted
            raise kind(f"cannot {action}: {error.str()}") from exception
    except BufferError as exception:
        raise Interrupted(f"cannot {action}: the producer's queue is full") from exception
    except TimeoutError as exception:
        raise Interrupted(f"cannot {action}: no answer in time") from exception


def _metadata_of(committed: TopicPartition) -> str | None:
    """The library reads metadata as a C string, and so runs past the end of what another client wrote."""
    try:
        return committed.metadata
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")


class ConfluentReader:
    def __init__(self, consumer: Consumer) -> None:
        self._consumer, self._partition = consumer, Partition("", 0)
        self._positions: dict[Partition, int] = {}

    def seek(self, partition: Partition, offset: int) -> None:
        self._partition, self._positions = partition, {partition: offset}
        with translated(f"read {partition.topic}"):
            self._consumer.assign([TopicPartition(*partition, offset)])

    def poll(self, timeout: float) -> list[Record]:
        with translated(f"read {self._partition.topic}"):
            return fetch(self._consumer, 500, timeout, self._positions).get(self._partition, [])

    def position(self) -> int:
        return self._positions[self._partition]


class ConfluentMember:
    def __init__(self, consumer: Consumer, producer: Producer, patience: float) -> None:
        self.assignment: list[Partition] | None = None
        self._consumer, self._producer, self._patience = consumer, producer, patience
        self._positions: dict[Partition, int] = {}
        self._paused: set[Partition] = set()
        self._membership: Any = None
        self._transaction: Any = None
        self._action = ""

    def _revoked(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.assignment = None
        if self._transaction:  # it would be fenced once this worker joined again
            self._transaction.wait()

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.assignment = sorted(Partition(p.topic, p.partition) for p in partitions)
        self._membership = consumer.consumer_group_metadata()
        # Nothing is fetched until `start`: an offset look-up begun here could land after it, and win.
        consumer.assign([])

    def subscribe(self, topics: list[str]) -> None:
        self._consumer.subscribe(topics, self._assigned, self._revoked, self._revoked)

    def poll(self, limit: int, timeout: float) -> dict[Partition, list[Record]]:
        with translated("read the input"):
            return fetch(self._consumer, limit, timeout, self._positions)

    def committed(self, partitions: list[Partition]) -> dict[Partition, Offset]:
        with translated("read the group's offsets"):
            found = self._consumer.committed([TopicPartition(*p) for p in partitions], 2 * TIMEOUT)
            for at in found:
                if at.error:
                    raise KafkaException(at.error)
        return {
            Partition(p.topic, p.partition): Offset.read(p.offset, _metadata_of(p))
            for p in found
            if p.offset >= 0
        }

    def start(self, offsets: dict[Partition, int]) -> None:
        self._positions = dict(offsets)
        partitions = [TopicPartition(*partition, offset) for partition, offset in offsets.items()]
        with translated("read the input"):
            # A pause outlives its assignment.
            self._consumer.resume([TopicPartition(*partition) for partition in self._paused])
            self._paused.clear()
            self._consumer.assign(partitions)

    def position(self, partition: Partition) -> int:
        return self._positions[partition]

    def pause(self, partition: Partition) -> None:
        with translated("read the input"):
            self._consumer.pause([TopicPartition(*partition)])
        self._paused.add(partition)

    def resume(self, partition: Partition) -> None:
        with translated("read the input"):
            self._consumer.resume([TopicPartition(*partition)])
        self._paused.discard(partition)

    def commit(self, writes: list[Write], offsets: dict[Partition, Offset]) -> None:
        producer, membership, patience = self._producer, self._membership, self._patience
        positions = [TopicPartition(*p, at.offset, at.metadata) for p, at in offsets.items()]

        def finish() -> float:
            if producer.flush(patience):
                raise TimeoutError
            producer.send_offsets_to_transaction(positions, membership, patience)
            producer.commit_transaction(patience)
            return time.time()

        topics = ", ".join(dict.fromkeys(write.topic for write in writes if write.records))
        self._action = f"commit a batch to {topics or 'the group'}"
        with translated(self._action):
            producer.begin_transaction()
            for write in writes:
                produce(producer, *write)
        # After a broker restart, sending the offsets can outlast its own timeout for ever.
        self._transaction = Watched(finish, patience + 1)

    def settle(self) -> float:
        with translated(self._action):
            return self._transaction.result()


class ConfluentClient:
    def __init__(self, settings: ClientSettings) -> None:
        self._settings, self._config = settings, settings.for_confluent()
        self._consumers: list[Consumer] = []
        self._producers: list[Producer] = []
        self._appender: Producer | None = None
        failures = self._failures = Failures(settings)
        required = {"allow.auto.create.topics": False, "error_cb": lambda error: failures.note(error.str())}
        self._admin = self._make(AdminClient, {}, required)

    def _make(self, kind: Any, tuning: dict, required: dict) -> Any:
        with translated("use these Kafka properties"):
            return kind(TUNING | tuning | self._config | required)

    def _consumer(self, tuning: dict, required: dict) -> Consumer:
        self._consumers.append(self._make(Consumer, CONSUMER_TUNING | tuning, CONSUMING | required))
        return self._consumers[-1]

    def _producer(self, required: dict) -> Producer:
        self._producers.append(self._make(Producer, PRODUCER_TUNING, PRODUCING | required))
        return self._producers[-1]

    def _answer(self, future: Future) -> Any:
        """The library tells why it cannot connect only to a callback, and then reports a timeout."""
        while wait([future], 0.1).not_done:
            self._admin.poll(0)
            if self._failures.is_refused:
                raise self._failures.error()
        self._admin.poll(0)
        error: Any = future.exception()
        if error and error.args[0].code() in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT):
            raise self._failures.error() from error
        self._failures.clear()
        return future.result()

    def topics(self, names: list[str]) -> dict[str, Topic]:
        found = {}
        for name, future in self._admin.describe_topics(
            TopicCollection(names), request_timeout=TIMEOUT
        ).items():
            action = f"describe the topic {name} at {self._settings.brokers}"
            with translated(action, KafkaError.UNKNOWN_TOPIC_OR_PART):
                topic = self._answer(future)
                id = base64.urlsafe_b64decode(f"{topic.topic_id}==").hex()
                found[name] = Topic(id, len(topic.partitions))
        return found

    def config(self, topic: str) -> dict[str, str]:
        resource = ConfigResource(ResourceType.TOPIC, topic)
        with translated(f"read the settings of {topic}"):
            entries = self._admin.describe_configs([resource], request_timeout=TIMEOUT)[resource].result()
        return {name: entry.value for name, entry in entries.items()}

    def create(self, topic: str, config: dict[str, str]) -> None:
        with translated(f"create {topic}", KafkaError.TOPIC_ALREADY_EXISTS):
            self._admin.create_topics([NewTopic(topic, 1, config=config)], request_timeout=TIMEOUT)[
                topic
            ].result()

    def offsets(self, partitions: list[Partition], edge: Edge) -> dict[Partition, int]:
        spec = OffsetSpec.earliest() if edge == "earliest" else OffsetSpec.latest()
        isolation = IsolationLevel.READ_COMMITTED if edge == "stable" else IsolationLevel.READ_UNCOMMITTED
        wanted = {TopicPartition(*partition): spec for partition in partitions}
        with translated(f"list the offsets of {partitions[0].topic}"):
            futures = self._admin.list_offsets(wanted, isolation_level=isolation, request_timeout=TIMEOUT)
            return {Partition(p.topic, p.partition): future.result().offset for p, future in futures.items()}

    def append(self, partition: Partition, record: Record) -> int:
        producer = self._appender = self._appender or self._producer({"linger.ms": 0})
        reports: list[Any] = []
        with translated(f"write to {partition.topic}"):
            produce(producer, *partition, [record], lambda _, message: reports.append(message))
            if producer.flush(2 * TIMEOUT):
                raise TimeoutError
            if reports[0].error():
                raise KafkaException(reports[0].error())
        return reports[0].offset()

    def trim(self, partition: Partition, before: int) -> None:
        with translated(f"trim {partition.topic}"):
            cut = [TopicPartition(*partition, before)]
            for future in self._admin.delete_records(cut, request_timeout=TIMEOUT).values():
                future.result()

    def reader(self, group: str, fetch_bytes: int) -> ConfluentReader:
        tuning = {"max.partition.fetch.bytes": fetch_bytes, "queued.max.messages.kbytes": fetch_bytes // 1024}
        return ConfluentReader(self._consumer(tuning | {"fetch.wait.max.ms": 20}, {"group.id": group}))

    def member(
        self, group: str, transactional_id: str, batch_bytes: int, record_bytes: int
    ) -> ConfluentMember:
        sizes = {"batch.size": batch_bytes, "message.max.bytes": record_bytes + 1000}
        producer = self._producer(
            {"transactional.id": transactional_id, "delivery.report.only.error": True, **sizes}
        )
        with translated("start a transactional producer"):
            producer.init_transactions(2 * TIMEOUT)
        required = {"group.id": group, "group.protocol": "classic", "partition.assignment.strategy": "range"}
        return ConfluentMember(self._consumer({}, required), producer, self._settings.transaction_seconds)

    def close(self) -> None:
        while self._consumers:
            with contextlib.suppress(KafkaException):
                self._consumers.pop().close()
        while self._producers:
            self._producers.pop().purge(blocking=False)
