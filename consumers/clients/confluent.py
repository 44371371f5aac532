"""The stage's calls on confluent-kafka. `checked` judges the answers."""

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
    "message.max.bytes": 1000,  # to a consumer, only the least that fetch.max.bytes may be
    "enable.partition.eof": True,  # the event's offset is beyond any closing transaction marker
}
# The library unpacks a whole fetch at once, and zstd can shrink a record 10,000 times, so only a small fetch
# bounds memory. A larger batch still comes, whole. A member shares its bytes among the brokers.
MEMBER_FETCH_BYTES, LEAST_FETCH_BYTES = 48 * 1024, 16 * 1024
PRODUCING = {"enable.idempotence": True, "allow.auto.create.topics": False}
UNCONNECTED = {KafkaError._TIMED_OUT, KafkaError._TRANSPORT}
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


def _topic(described: Any) -> Topic:
    replicas = [len(partition.replicas) for partition in described.partitions]
    return Topic(base64.b64decode(f"{described.topic_id}==").hex(), len(replicas), min(replicas, default=0))


def _result(future: Future) -> Any:
    """Of an admin call. A reply that lacks an item raises a bare error, or leaves its future waiting."""
    error = future.exception(2 * TIMEOUT)
    if error and not isinstance(error, KafkaException):
        raise KafkaException(KafkaError(KafkaError._BAD_MSG, "the answer was incomplete")) from error
    return future.result()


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
        with translated("join the group"):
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

    def _consumer(self, tuning: dict, required: dict, fetch_bytes: int) -> Consumer:
        if "max.partition.fetch.bytes" not in self._config:  # or else the user has chosen a size
            tuning = tuning | {"fetch.max.bytes": max(fetch_bytes, LEAST_FETCH_BYTES)}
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
        error = future.exception()
        if isinstance(error, KafkaException) and error.args[0].code() in UNCONNECTED:
            raise self._failures.error() from error
        self._failures.clear()
        return _result(future)

    def topics(self, names: list[str]) -> dict[str, Topic | None]:
        found: dict[str, Topic | None] = dict.fromkeys(names)
        futures = self._admin.describe_topics(TopicCollection(names), request_timeout=TIMEOUT)
        for name, future in futures.items():
            action = f"describe the topic {name} at {self._settings.brokers}"
            with translated(action, KafkaError.UNKNOWN_TOPIC_OR_PART):
                found[name] = _topic(self._answer(future))
        return found

    def config(self, topic: str) -> dict[str, str | None]:
        resource = ConfigResource(ResourceType.TOPIC, topic)
        with translated(f"read the settings of {topic}"):
            entries = _result(self._admin.describe_configs([resource], request_timeout=TIMEOUT)[resource])
        return {name: entry.value for name, entry in entries.items()}

    def create(self, topic: str, config: dict[str, str], replicas: int | None) -> None:
        new = NewTopic(topic, 1, replicas or -1, config=config)
        with translated(f"create {topic}", KafkaError.TOPIC_ALREADY_EXISTS):
            _result(self._admin.create_topics([new], request_timeout=TIMEOUT)[topic])

    def offsets(self, partitions: list[Partition], edge: Edge) -> dict[Partition, int]:
        spec = OffsetSpec.earliest() if edge == "earliest" else OffsetSpec.latest()
        isolation = IsolationLevel.READ_COMMITTED if edge == "stable" else IsolationLevel.READ_UNCOMMITTED
        wanted = {TopicPartition(*partition): spec for partition in partitions}
        with translated(f"list the offsets of {partitions[0].topic}"):
            futures = self._admin.list_offsets(wanted, isolation_level=isolation, request_timeout=TIMEOUT)
            return {Partition(p.topic, p.partition): _result(future).offset for p, future in futures.items()}

    def append(self, partition: Partition, record: Record) -> int:
        producer = self._appender = self._appender or self._producer({"linger.ms": 0})
        reports: list[Any] = []
        with translated(f"write to {partition.topic}"):
            produce(producer, *partition, [record], lambda _, message: reports.append(message))
            if producer.flush(2 * TIMEOUT) or not reports:
                raise TimeoutError
            if reports[0].error():
                raise KafkaException(reports[0].error())
        return reports[0].offset()

    def trim(self, partition: Partition, before: int) -> int:
        """Returns where the partition now starts."""
        with translated(f"trim {partition.topic}"):
            cut = TopicPartition(*partition, before)
            [future] = self._admin.delete_records([cut], request_timeout=TIMEOUT).values()
            return _result(future).low_watermark

    def reader(self, group: str, fetch_bytes: int) -> ConfluentReader:
        tuning = {"max.partition.fetch.bytes": fetch_bytes, "queued.max.messages.kbytes": fetch_bytes // 1024}
        return ConfluentReader(
            self._consumer(tuning | {"fetch.wait.max.ms": 20}, {"group.id": group}, LEAST_FETCH_BYTES)
        )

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
        with translated("describe the cluster"):
            brokers = len(_result(self._admin.describe_cluster(request_timeout=TIMEOUT)).nodes)
        consumer = self._consumer({}, required, MEMBER_FETCH_BYTES // max(1, brokers))
        return ConfluentMember(consumer, producer, self._settings.transaction_seconds)

    def close(self) -> None:
        while self._consumers:
            with contextlib.suppress(KafkaException):
                self._consumers.pop().close()
        while self._producers:
            self._producers.pop().purge(blocking=False)
        # Left to the interpreter's exit, this would wait for ever on an unanswered request's callback.
        self._admin.__exit__(None, None, None)
