"""A reply that is lost or makes no sense is asked for again, and is never passed on."""

import math

import pytest
from confluent_kafka import TopicPartition
from kafka.protocol.admin import DeleteRecordsResponse, DescribeConfigsResponse
from kafka.protocol.api_key import ApiKey
from kafka.protocol.consumer import ListOffsetsResponse, OffsetFetchResponse
from kafka.protocol.metadata import ApiVersionsResponse, MetadataResponse
from kafka.protocol.producer import ProduceResponse

from streamnb.consumers.clients import checked, confluent, kafka_python
from streamnb.consumers.clients.client import Offset
from streamnb.consumers.errors import Interrupted, KafkaRefusal
from streamnb.consumers.record import Partition, Record
from tests.kafka.proxied.proxy import HangUpOn, Loss, Rewrite

pytestmark = [
    pytest.mark.broker,
    pytest.mark.xdist_group("proxy"),
    # A fault in the proxy would pass for a lost reply.
    pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning"),
]
OFFSET_NOT_AVAILABLE, UNKNOWN_TOPIC = 78, 3
REAL_PAUSES = checked.PAUSES


@pytest.fixture
def partition(scene, monkeypatch):
    """It holds three records."""
    monkeypatch.setattr(checked, "PAUSES", (0.05, 0.2))
    scene.create("in")
    scene.send("in", [b"1", b"2", b"3"])
    return Partition(scene.name("in"), 0)


@pytest.fixture
def real_pauses(partition, monkeypatch):
    """A client may take longer to connect again than the shortened ones allow."""
    monkeypatch.setattr(checked, "PAUSES", REAL_PAUSES)


def with_no_partition(reply):
    reply.topics[0].partitions = []


def with_no_topic(reply):
    reply.topics = []


def with_partition(**fields):
    def change(reply):
        for name, value in fields.items():
            setattr(reply.topics[0].partitions[0], name, value)

    return change


@pytest.mark.parametrize("lost", ["request", "reply"])
@pytest.mark.usefixtures("real_pauses")
def test_a_lost_list_offsets_is_asked_again(partition, connect_through, lost):
    kafka = connect_through(loss := Loss("ListOffsets", 1, lost))
    assert kafka.offsets([partition], "high") == {partition: 3}
    assert loss.has_happened


def test_no_offset_is_given_while_list_offsets_is_always_lost(partition, connect_through):
    with pytest.raises(Interrupted, match="cannot list the offsets"):
        connect_through(HangUpOn("ListOffsets")).offsets([partition], "high")


@pytest.mark.parametrize(
    "change", [with_no_partition, with_partition(offset=-1), with_partition(error_code=OFFSET_NOT_AVAILABLE)]
)
def test_an_offset_that_is_missing_or_negative_is_asked_for_again(partition, connect_through, change):
    kafka = connect_through(tap := Rewrite(ListOffsetsResponse, change))
    with pytest.raises(Interrupted, match="cannot list the offsets"):
        kafka.offsets([partition], "high")
    tap.times = 1
    assert kafka.offsets([partition], "high") == {partition: 3}


@pytest.mark.parametrize("change", [with_no_topic, with_no_partition])
def test_a_topic_that_a_reply_leaves_out_is_not_taken_for_absent(partition, connect_through, change):
    kafka = connect_through(tap := Rewrite(MetadataResponse, change, times=0))
    whole = kafka.topics([partition.topic])
    tap.times = math.inf
    with pytest.raises(Interrupted, match="cannot describe the topic"):
        kafka.topics([partition.topic])
    tap.times = 1
    assert kafka.topics([partition.topic]) == whole != {}


def test_a_topic_never_has_empty_settings(partition, connect_through):
    def with_no_settings(reply):
        reply.results[0].configs = []

    kafka = connect_through(tap := Rewrite(DescribeConfigsResponse, with_no_settings))
    with pytest.raises(KafkaRefusal, match="needs the DescribeConfigs permission"):
        kafka.config(partition.topic)
    with pytest.raises(Interrupted, match="cannot read the settings"):
        kafka.config(f"{partition.topic}-absent")
    tap.times = 1
    assert kafka.config(partition.topic)["cleanup.policy"] == "delete"


def commit(scene, partition, offset):
    committer = scene.consumer({"group.id": scene.group})
    committer.commit(offsets=[TopicPartition(*partition, offset)], asynchronous=False)
    committer.close()


@pytest.mark.parametrize("change", [with_no_topic, with_partition(error_code=UNKNOWN_TOPIC)])
def test_a_group_offset_that_one_reply_leaves_out_is_found(scene, partition, connect_through, change):
    commit(scene, partition, 2)
    tap = Rewrite(OffsetFetchResponse, lambda reply: change(reply.groups[0]), times=1)
    member = connect_through(tap).member(scene.group, scene.group, 9000, 9000)
    assert member.committed([partition]) == {partition: Offset(2, "")}
    assert tap.times == 0


def test_a_group_offset_that_never_comes_is_not_taken_for_none(
    scene, partition, connect_through, monkeypatch
):
    commit(scene, partition, 2)
    member = connect_through(HangUpOn("OffsetFetch")).member(scene.group, scene.group, 9000, 9000)
    monkeypatch.setattr(confluent, "TIMEOUT", 0.2)
    monkeypatch.setattr(kafka_python, "TIMEOUT_MS", 200)
    with pytest.raises(Interrupted, match="cannot read the group's offsets"):
        member.committed([partition])


def test_an_append_with_no_offset_fails_and_is_not_repeated(scene, partition, connect_through):
    def with_no_offset(reply):
        reply.responses[0].partition_responses[0].base_offset = -1

    with pytest.raises(Interrupted, match="cannot write to"):
        connect_through(Rewrite(ProduceResponse, with_no_offset)).append(partition, Record(b"4"))
    assert scene.edges("in") == {0: (0, 4)}


@pytest.mark.usefixtures("real_pauses")
def test_a_trim_is_repeated_until_it_is_confirmed(scene, partition, connect_through):
    with pytest.raises(Interrupted, match="cannot trim"):
        connect_through(Rewrite(DeleteRecordsResponse, with_partition(low_watermark=-1))).trim(partition, 1)
    connect_through(Loss("DeleteRecords", 1)).trim(partition, 2)
    assert scene.edges("in") == {0: (2, 3)}


def test_a_broker_without_topic_ids_is_refused_in_one_line(scene, proxy):
    def as_of_kafka_2_7(reply):
        for api in reply.api_keys:
            newest = {ApiKey.Metadata: 9, ApiKey.Fetch: 12}.get(api.api_key, api.max_version)
            api.max_version = newest

    tap = proxy.add(Rewrite(ApiVersionsResponse, as_of_kafka_2_7))
    scene.create("in", "out")
    assert scene.run(f"-Xclient.id={tap.client_id}", status=1) == (
        f"Error: the brokers give {scene.name('in')} no topic id: the stage needs Kafka 2.8 or later\n"
    )
    assert not scene.partitions("lessons")
