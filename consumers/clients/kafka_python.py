"""The stage's calls on kafka-python, with a guard for each of its known faults. `checked` judges the answers."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.structs import OffsetAndMetadata, TopicPartition

from streamnb.consumers.clients import private_parts
from streamnb.consumers.clients.client import TIMEOUT, Edge, Offset, Topic, Write
from streamnb.consumers.clients.failures import Failures
from streamnb.consumers.clients.kafka_python_records import fetch
from streamnb.consumers.clients.watched import Watched
from streamnb.consumers.connection.client_settings import ClientSettings
from streamnb.consumers.errors import Interrupted, KafkaRefusal
from streamnb.consumers.record import Partition, Record

TIMEOUT_MS = int(TIMEOUT * 1000)
JOIN_SECONDS = 3.0
TUNING = {
    "bootstrap_timeout_ms": TIMEOUT_MS,
    "reconnect_backoff_max_ms": 1000,
    "max_block_ms": TIMEOUT_MS,
    "fetch_max_wait_ms": 100,
    "fetch_max_bytes": 16 * 1024 * 1024,
    "metrics_enabled": False,
}
CONSUMING = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
}
PRODUCING = {"enable_idempotence": True, "acks": -1, "allow_auto_create_topics": False}
UNCONNECTED = (
    errors.KafkaTimeoutError,
    errors.KafkaConnectionError,
    errors.NodeNotReadyError,
    errors.SaslAuthenticationFailedError,
    TimeoutError,
)
REFUSALS = (
    errors.AuthorizationError,
    errors.SaslAuthenticationFailedError,
    errors.KafkaConfigurationError,
    errors.InvalidRecordError,
    errors.InvalidTimestampError,
    errors.InvalidTopicError,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTransactionTimeoutError,
    errors.InconsistentGroupProtocolError,
    errors.InvalidReplicationFactorError,
    errors.PolicyViolationError,
    errors.UnsupportedCodecError,
    errors.UnsupportedVersionError,
)


@contextlib.contextmanager
def translated(action: str) -> Iterator[None]:
    try:
        yield
    except REFUSALS as error:
        raise KafkaRefusal(f"cannot {action}: {error}") from error
    except (errors.KafkaError, OSError) as error:
        raise Interrupted(f"cannot {action}: {str(error) or 'no answer in time'}") from error


def watched(job: Callable[[], Any], seconds: float = 2 * TIMEOUT) -> Any:
    """Runs a call that has no timeout of its own."""
    return Watched(job, seconds).result()


def _send(producer: KafkaProducer, topic: str, partition: int, record: Record) -> Any:
    headers = record.headers and [
        (name, private_parts.NULL_HEADER if value is None else value) for name, value in record.headers
    ]
    timestamp = record.timestamp if record.timestamp > 0 else None
    return producer.send(topic, record.value, record.key, headers, partition, timestamp)


def _topic(described: dict[str, Any]) -> Topic | None:
    error = errors.for_code(described["error_code"])
    if error is errors.UnknownTopicOrPartitionError:
        return None
    if error is not errors.NoError:
        with translated(f"describe the topic {described['name']}"):
            raise error()
    id, replicas = described.get("topic_id"), [len(each["replica_nodes"]) for each in described["partitions"]]
    return Topic(str(id or "").replace("-", ""), len(replicas), min(replicas, default=0))


class FailureLog(logging.Handler):
    def __init__(self, seen: Failures) -> None:
        super().__init__()
        self.seen = seen

    def emit(self, record: logging.LogRecord) -> None:
        self.seen.note(record.getMessage() + (" in login" if private_parts.was_logging_in(record) else ""))


class PythonReader:
    def __init__(self, consumer: KafkaConsumer) -> None:
        self._consumer, self._partition = consumer, TopicPartition("", 0)

    def seek(self, partition: Partition, offset: int) -> None:
        if partition != self._partition:
            self._partition = TopicPartition(*partition)
            self._consumer.assign([self._partition])
        self._consumer.seek(self._partition, offset)

    def poll(self, timeout: float) -> list[Record]:
        with translated(f"read {self._partition.topic}"):
            return fetch(self._consumer, 500, timeout).get(Partition(*self._partition), [])

    def position(self) -> int | None:
        with translated(f"read {self._partition.topic}"):
            return self._consumer.position(self._partition, TIMEOUT_MS)


class PythonMember(ConsumerRebalanceListener):
    def __init__(self, consumer: KafkaConsumer, producer: KafkaProducer, patience: float) -> None:
        self.assignment: list[Partition] | None = None
        self._consumer, self._producer, self._patience = consumer, producer, patience
        self._membership: Any = None
        self._committed_at = 0.0

    # These two run on the I/O thread, so they only set flags.
    def on_partitions_revoked(self, revoked: Any) -> None:
        self.assignment = self._membership = None
        private_parts.keep_rejoining(self._consumer)

    def on_partitions_assigned(self, assigned: Any) -> None:
        self.assignment, self._membership = sorted(Partition(*partition) for partition in assigned), None

    def subscribe(self, topics: list[str]) -> None:
        self._consumer.subscribe(topics, listener=self)

    def poll(self, limit: int, timeout: float) -> dict[Partition, list[Record]]:
        with translated("read the input"):
            try:
                fetched = fetch(self._consumer, limit, timeout)
                # A join that ends between two polls is started again, so these follow each other at once.
                deadline = time.monotonic() + JOIN_SECONDS
                while self.assignment is None and time.monotonic() < deadline:
                    self._consumer.poll(100, 1)
            except errors.NoOffsetForPartitionError, errors.OffsetOutOfRangeError:
                if self._membership is not None:
                    raise
                return {}  # `start` is about to say where to read from
        return fetched

    def committed(self, partitions: list[Partition]) -> dict[Partition, Offset]:
        with translated("read the group's offsets"):
            found = {
                p: self._consumer.committed(TopicPartition(*p), True, 2 * TIMEOUT_MS) for p in partitions
            }
        return {p: Offset.read(at.offset, at.metadata) for p, at in found.items() if at and at.offset >= 0}

    def start(self, offsets: dict[Partition, int]) -> None:
        # Once evicted, a consumer reports generation -1, which brokers do not fence.
        self._membership = self._consumer.group_metadata()
        if self._membership.generation_id < 0:
            raise Interrupted("this worker was put out of the group")
        for partition, offset in offsets.items():
            self._consumer.seek(TopicPartition(*partition), offset)
            self.resume(partition)

    def position(self, partition: Partition) -> int | None:
        with translated("read the input"):
            return self._consumer.position(TopicPartition(*partition), TIMEOUT_MS)

    def pause(self, partition: Partition) -> None:
        self._consumer.pause(TopicPartition(*partition))

    def resume(self, partition: Partition) -> None:
        self._consumer.resume(TopicPartition(*partition))

    @contextlib.contextmanager
    def _first_failure(self) -> Iterator[None]:
        try:
            yield
        except errors.KafkaError as error:
            raise private_parts.first_failure(self._producer) or error from None

    def commit(self, writes: list[Write], offsets: dict[Partition, Offset]) -> None:
        producer, membership = self._producer, self._membership
        # With the NUL that confluent-kafka looks for, should it take the group over.
        positions = {
            TopicPartition(*p): OffsetAndMetadata(at.offset, f"{at.metadata}\0", -1)
            for p, at in offsets.items()
        }

        def finish() -> None:
            producer.send_offsets_to_transaction(positions, membership)
            producer.commit_transaction()

        with translated("commit a batch"), self._first_failure():
            producer.begin_transaction()
            sent = [
                _send(producer, topic, number, record)
                for topic, number, records in writes
                for record in records
            ]
            # The commit can return normally after a record has failed, so each is checked.
            producer.flush(self._patience)
            for future in sent:
                if not future.succeeded():
                    future.get(self._patience)
            watched(finish, self._patience)
        self._committed_at = time.time()

    def settle(self) -> float:
        """`commit` has waited already: this library's listener could not hold up a rebalance until it ends."""
        return self._committed_at


class PythonClient:
    def __init__(self, settings: ClientSettings) -> None:
        private_parts.accept_any_header()
        self._settings, self._config = settings, settings.for_kafka_python()
        self._closers: list[Callable[[], Any]] = []
        self._appender: KafkaProducer | None = None
        self._admin = self._make(KafkaAdminClient, {"request_timeout_ms": TIMEOUT_MS}, {})
        self._closers.append(self._admin.close)

    def _make(self, kind: Any, tuning: dict, required: dict) -> Any:
        config = TUNING | tuning | self._config
        with translated(f"reach {self._settings.brokers}"), self._explained():
            return kind(**{key: config[key] for key in config if key in kind.DEFAULT_CONFIG} | required)

    @contextlib.contextmanager
    def _explained(self, is_advertised: bool = False) -> Iterator[None]:
        """The library tells why it cannot connect only to its log, and then raises a timeout."""
        failures = FailureLog(Failures(self._settings, is_advertised))
        log = logging.getLogger(private_parts.CONNECTION_LOG)
        log.setLevel(logging.WARNING)
        log.addHandler(failures)
        try:
            yield
        except UNCONNECTED as error:
            failures.seen.note(str(error))
            raise failures.seen.error() from error
        finally:
            log.removeHandler(failures)

    def _consumer(self, tuning: dict, required: dict) -> KafkaConsumer:
        consumer = self._make(KafkaConsumer, {"retry_backoff_ms": 20} | tuning, CONSUMING | required)
        self._closers.append(lambda: consumer.close(autocommit=False, timeout_ms=2000))
        return consumer

    def _producer(self, required: dict) -> KafkaProducer:
        # Back-to-back transactions sleep for the backoff.
        producer = self._make(KafkaProducer, {"retry_backoff_ms": 5, "linger_ms": 50}, PRODUCING | required)
        self._closers += [lambda: producer.close(timeout=0), private_parts.sender_stopper(producer)]
        return producer

    def topics(self, names: list[str]) -> dict[str, Topic | None]:
        with translated(f"reach {self._settings.brokers}"), self._explained(is_advertised=True):
            described = watched(lambda: self._admin.describe_topics(names))
        return {topic["name"]: _topic(topic) for topic in described}

    def config(self, topic: str) -> dict[str, str | None]:
        resource = ConfigResource(ConfigResourceType.TOPIC, topic)
        with translated(f"read the settings of {topic}"):
            described = watched(lambda: self._admin.describe_configs([resource], config_filter="all"))
        return {name: entry["value"] for name, entry in described.get("topic", {}).get(topic, {}).items()}

    def create(self, topic: str, config: dict[str, str], replicas: int | None) -> None:
        new = {"num_partitions": 1, "replication_factor": replicas or -1, "configs": config}
        with translated(f"create {topic}"), contextlib.suppress(errors.TopicAlreadyExistsError):
            watched(lambda: self._admin.create_topics({topic: new}))

    def offsets(self, partitions: list[Partition], edge: Edge) -> dict[Partition, int]:
        spec = OffsetSpec.EARLIEST if edge == "earliest" else OffsetSpec.LATEST
        wanted = {TopicPartition(*partition): spec for partition in partitions}
        isolation = "read_committed" if edge == "stable" else "read_uncommitted"
        with translated(f"list the offsets of {partitions[0].topic}"):
            found = watched(lambda: self._admin.list_partition_offsets(wanted, isolation))
        return {Partition(*partition): at.offset for partition, at in found.items()}

    def append(self, partition: Partition, record: Record) -> int:
        producer = self._appender = self._appender or self._producer({"linger_ms": 0})
        with translated(f"write to {partition.topic}"):
            return _send(producer, *partition, record).get(2 * TIMEOUT).offset

    def trim(self, partition: Partition, before: int) -> int | None:
        """Returns where the partition now starts."""
        place = TopicPartition(*partition)
        with translated(f"trim {partition.topic}"):
            trimmed = watched(lambda: self._admin.delete_records({place: before}))
        return trimmed.get(place, {}).get("low_watermark")

    def reader(self, group: str, fetch_bytes: int) -> PythonReader:
        return PythonReader(self._consumer({"max_partition_fetch_bytes": fetch_bytes}, {"group_id": None}))

    def member(self, group: str, transactional_id: str, batch_bytes: int, record_bytes: int) -> PythonMember:
        sizes = {"batch_size": batch_bytes, "max_request_size": record_bytes + 1000}
        producer = self._producer({"transactional_id": transactional_id, **sizes})
        with translated("start a transactional producer"):
            producer.init_transactions()
        required = {"group_id": group, "partition_assignment_strategy": (RangePartitionAssignor,)}
        return PythonMember(self._consumer({}, required), producer, self._settings.transaction_seconds)

    def close(self) -> None:
        while self._closers:
            with contextlib.suppress(errors.KafkaError, OSError):
                watched(self._closers.pop(), 3)
