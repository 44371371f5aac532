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
    if may_create:
        _create(client, {name: plan.own_topics[name] for name in own if name not in client.topics(own)}, host)
    topics |= existing(client, own)
    configs = {name: _config(client, name, host) for name in [plan.output, *own]}
    for name in own[:2]:
        _check_state_topic(name, topics[name], configs[name])
    output, lessons, _, dead_letters = (record_limit(name, config) for name, config in configs.items())
    needs_key = "compact" in configs[plan.output]["cleanup.policy"]
    origins = {
        Partition(name, number): Origin(name, number, topics[name].id, is_labels=name == plan.labels)
        for name in plan.sources
        for number in range(topics[name].partitions)
    }
    either = configs[plan.output].get("message.timestamp.difference.max.ms", sys.maxsize)
    before, after = (
        int(configs[plan.output].get(f"message.timestamp.{side}.max.ms", either))
        for side in ("before", "after")
    )
    limits = Limits(output, min(lessons, MAX_RECORD_BYTES), dead_letters, needs_key, before, after)
    return Layout(topics, origins, limits)


def record_limit(topic: str, config: dict[str, str]) -> int:
    limit = int(config["max.message.bytes"])
    if limit < SMALLEST_LIMIT:
        raise KafkaRefusal(
            f"{topic} has max.message.bytes={limit}, and the stage needs {SMALLEST_LIMIT} or more"
        )
    return limit


def _create(client: Client, missing: dict[str, dict[str, str]], host: Host) -> None:
    try:
        for name, config in missing.items():
            client.create(name, config)
            log.info("Created the topic %s.", name)
    except KafkaRefusal as refusal:
        commands = [
            f"  kafka-topics.sh --bootstrap-server BROKERS --create --topic {name} --partitions 1"
            + "".join(f" --config {key}={value}" for key, value in config.items())
            for name, config in missing.items()
        ]
        raise KafkaRefusal("\n".join([f"{refusal}. Have these created:", *commands])) from refusal
    for _ in range(100):  # brokers hear of a new topic a moment later
        if not missing or len(client.topics(list(missing))) == len(missing):
            return
        host.sleep(0.1)
    raise Interrupted(f"{', '.join(missing)} did not appear after being created")


def _config(client: Client, topic: str, host: Host) -> dict[str, str]:
    for _ in range(10):
        if config := client.config(topic):
            return config
        host.sleep(0.1)
    raise KafkaRefusal(f"cannot read the settings of {topic}: the stage needs the DescribeConfigs permission")


def _check_state_topic(name: str, topic: Topic, config: dict[str, str]) -> None:
    if topic.partitions != 1:
        raise KafkaRefusal(f"{name} has {topic.partitions} partitions, and must have one")
    for key, value in STATE_CONFIG.items():
        if config[key] != value:
            raise KafkaRefusal(f"{name} has {key}={config[key]}, which would lose labels: set it to {value}")
