"""A group's topics: which there are, and the settings that the guarantee needs of them."""

import logging
import sys
from dataclasses import dataclass

from streamnb.consumers.clients.client import Client, Topic
from streamnb.consumers.errors import Interrupted, KafkaRefusal
from streamnb.consumers.host import Host
from streamnb.consumers.logic.options import Limits
from streamnb.consumers.logic.stored import MAX_RECORD_BYTES
from streamnb.consumers.record import Origin, Partition
from streamnb.errors import BadSetting

DAY = 24 * 3600.0
STATE_CONFIG = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
SMALLEST_LIMIT = 4096

log = logging.getLogger(__name__)


class MissingTopic(KafkaRefusal):
    pass


def lessons_of(group: str) -> Partition:
    return Partition(f"{group}-lessons", 0)


def snapshots_of(group: str) -> Partition:
    return Partition(f"{group}-snapshots", 0)


@dataclass(frozen=True)
class Plan:
    """Where a group reads and writes. `history` is in seconds."""

    group: str
    inputs: tuple[str, ...]
    output: str
    labels: str | None = None
    history: float = 7 * DAY

    def __post_init__(self) -> None:
        names = [*self.sources, self.output, *self.own_topics]
        if self.output in self.sources:
            raise BadSetting(
                f"{self.output} is both read and written, so each output would come back as input"
            )
        for name in names:
            if names.count(name) > 1:
                raise BadSetting(f"the topic {name} is given two jobs")

    @property
    def sources(self) -> list[str]:
        return [*sorted(self.inputs), *([self.labels] if self.labels else [])]

    @property
    def dead_letters(self) -> str:
        return f"{self.group}-dead-letters"

    @property
    def own_topics(self) -> dict[str, dict[str, str]]:
        """Those that the stage creates. A broker deletes whole segments, so they are rolled often enough."""
        rolling = {"segment.ms": str(int(max(min(DAY, self.history / 7), 600) * 1000))}
        return {
            lessons_of(self.group).topic: STATE_CONFIG | rolling,
            snapshots_of(self.group).topic: STATE_CONFIG | rolling,
            self.dead_letters: {"cleanup.policy": "delete", "retention.ms": str(int(self.history * 1000))}
            | rolling,
        }


@dataclass(frozen=True)
class Layout:
    """A plan's topics, as the cluster has them."""

    topics: dict[str, Topic]
    origins: dict[Partition, Origin]
    limits: Limits


def existing(client: Client, names: list[str]) -> dict[str, Topic]:
    topics = client.topics(names)
    for name in names:
        if name not in topics:
            raise MissingTopic(f"the topic {name} does not exist")
    return topics


def prepare(client: Client, plan: Plan, host: Host, may_create: bool) -> Layout:
    """Checks the user's topics, and only then creates the group's own."""
    topics = existing(client, [*plan.sources, plan.output])
    own = list(plan.own_topics)
    replicas = max(topics[name].replicas for name in plan.sources)
    if may_create:
        present = client.topics(own)
        _warn_of_fewer(replicas, present)
        _create(client, {name: plan.own_topics[name] for name in own if name not in present}, replicas, host)
    topics |= existing(client, own)
    configs = {name: client.config(name) for name in [plan.output, *own]}
    for name in own[:2]:
        _check_state_topic(name, topics[name], configs[name])
    output, lessons, _, dead_letters = (record_limit(name, config) for name, config in configs.items())
    needs_key = "compact" in configs[plan.output]["cleanup.policy"]
    origins = {
        Partition(name, number): Origin(name, number, topics[name].id, is_labels=name == plan.labels)
        for name in plan.sources
        for number in range(topics[name].partitions)
    }
    before, after = timestamp_bounds(configs[plan.output])
    limits = Limits(output, min(lessons, MAX_RECORD_BYTES), dead_letters, needs_key, before, after)
    return Layout(topics, origins, limits)


def timestamp_bounds(config: dict[str, str]) -> tuple[int, int]:
    """How many milliseconds before and after the present an output may be stamped.

    Retention runs from the stamp, so an output must have half of it left, for its readers.
    """
    either = config.get("message.timestamp.difference.max.ms", sys.maxsize)
    before, after = (
        int(config.get(f"message.timestamp.{side}.max.ms", either)) for side in ("before", "after")
    )
    retention = int(config.get("retention.ms", -1))
    expires = retention >= 0 and "delete" in config["cleanup.policy"]
    return min(before, retention // 2) if expires else before, after


def record_limit(topic: str, config: dict[str, str]) -> int:
    limit = int(config["max.message.bytes"])
    if limit < SMALLEST_LIMIT:
        raise KafkaRefusal(
            f"{topic} has max.message.bytes={limit}, and the stage needs {SMALLEST_LIMIT} or more"
        )
    return limit


def _warn_of_fewer(replicas: int, topics: dict[str, Topic]) -> None:
    if names := [name for name, topic in topics.items() if topic.replicas < replicas]:
        log.warning(
            "The input has %d replicas, but there are fewer of %s: add some with kafka-reassign-partitions.sh.",
            replicas,
            ", ".join(names),
        )


def _create(client: Client, missing: dict[str, dict[str, str]], replicas: int, host: Host) -> None:
    asked = replicas if replicas > 1 else None  # the cluster's default is no fewer, and may be safer
    try:
        for name, config in missing.items():
            client.create(name, config, asked)
            log.info("Created the topic %s.", name)
    except KafkaRefusal as refusal:
        commands = [
            f"  kafka-topics.sh --bootstrap-server BROKERS --create --topic {name} --partitions 1"
            + (f" --replication-factor {asked}" if asked else "")
            + "".join(f" --config {key}={value}" for key, value in config.items())
            for name, config in missing.items()
        ]
        raise KafkaRefusal("\n".join([f"{refusal}. Have these created:", *commands])) from refusal
    for _ in range(100):  # brokers hear of a new topic a moment later
        if not missing or len(client.topics(list(missing))) == len(missing):
            return
        host.sleep(0.1)
    raise Interrupted(f"{', '.join(missing)} did not appear after being created")


def _check_state_topic(name: str, topic: Topic, config: dict[str, str]) -> None:
    if topic.partitions != 1:
        raise KafkaRefusal(f"{name} has {topic.partitions} partitions, and must have one")
    for key, value in STATE_CONFIG.items():
        if (found := config.get(key)) != value:
            raise KafkaRefusal(f"{name} has {key}={found}, which would lose labels: set it to {value}")
