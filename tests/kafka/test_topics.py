"""What the stage asks of the topics that it creates, and how it stamps its outputs."""

import sys
from random import Random

import pytest
from confluent_kafka.admin import NewTopic

from streamnb.consumers.clients.libraries import CLIENTS
from streamnb.consumers.errors import KafkaRefusal
from streamnb.consumers.state.topics import Plan, prepare, timestamp_bounds
from tests.kafka.broker import local_cluster, wait_for
from tests.kafka.scene import Scene
from tests.stage.fake_kafka import Cluster, Process, Scheduler

PLAN = Plan("g", ("in",), "out", "labels")
NEVER = sys.maxsize


class Topics:
    """A cluster's topics, with no clock."""

    def __init__(self, **replicas):
        self.cluster = Cluster(Scheduler(Random(0)))
        for name in "in", "out", "labels":
            self.cluster.create(name, replicas=replicas.get(name, 1))
        self.process = Process(self.cluster)
        self.process.call = lambda: None
        self.client = self.process.connect()

    def prepare(self):
        layout = prepare(self.client, PLAN, self.process, may_create=True)
        return [layout.topics[name].replicas for name in PLAN.own_topics]


@pytest.mark.parametrize("source", ["in", "labels"])
def test_the_groups_topics_have_as_many_replicas_as_what_it_reads(source):
    assert Topics(**{source: 3}).prepare() == [3, 3, 3]


@pytest.mark.parametrize(("replicas", "commands"), [(3, 3), (1, 0)])
def test_the_printed_commands_ask_for_replicas_unless_any_default_is_enough(replicas, commands):
    def refuse(*arguments):
        raise KafkaRefusal("not allowed")

    topics = Topics(**{"in": replicas})
    topics.client.create = refuse
    with pytest.raises(KafkaRefusal, match="Have these created") as refusal:
        topics.prepare()
    assert str(refusal.value).count(f" --replication-factor {replicas} ") == commands


def test_a_topic_that_exists_with_fewer_replicas_is_named(caplog):
    topics = Topics(**{"in": 3})
    topics.cluster.create("g-lessons", config=PLAN.own_topics["g-lessons"])
    assert topics.prepare() == [1, 3, 3]
    assert "3 replicas, but there are fewer of g-lessons:" in caplog.text


@pytest.mark.parametrize(
    ("config", "bounds"),
    [
        ({"retention.ms": "1000"}, (500, NEVER)),
        ({"retention.ms": "-1"}, (NEVER, NEVER)),
        ({"retention.ms": "1000", "cleanup.policy": "compact"}, (NEVER, NEVER)),
        ({"retention.ms": "1000", "cleanup.policy": "compact,delete"}, (500, NEVER)),
        ({"retention.ms": "1000", "message.timestamp.before.max.ms": "300"}, (300, NEVER)),
        ({"retention.ms": "1000", "message.timestamp.difference.max.ms": "700"}, (500, 700)),
    ],
)
def test_an_output_has_half_of_its_topics_retention_left(config, bounds):
    assert timestamp_bounds({"cleanup.policy": "delete"} | config) == bounds


@pytest.mark.long
@pytest.mark.broker
def test_three_brokers_keep_three_copies_though_their_default_is_one(tmp_path):
    with local_cluster(3, {"default.replication.factor": 1}) as (brokers, _):
        for client in CLIENTS:
            with Scene(brokers, client, tmp_path) as scene:
                scene.admin.create_topics([NewTopic(scene.name("in"), 2, 3)])[scene.name("in")].result()
                scene.create("out", config={"min.insync.replicas": "1"})
                wait_for(lambda: scene.partitions("in"), "the input")
                scene.run()
                topics = scene.admin.list_topics(timeout=30).topics
                own = [topics[scene.name(name)] for name in ("lessons", "snapshots", "dead-letters")]
                assert [len(topic.partitions[0].replicas) for topic in own] == [3, 3, 3]
