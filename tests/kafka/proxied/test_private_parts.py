"""Each private part of a library that is used, shown by the fault that it mends."""

import contextlib
import threading

import pytest
from confluent_kafka.admin import NewPartitions
from kafka import KafkaProducer

from streamnb.consumers.clients import kafka_python
from streamnb.consumers.clients.client import Write
from streamnb.consumers.errors import Interrupted
from streamnb.consumers.record import Partition, Record
from tests.kafka.broker import wait_for
from tests.kafka.proxied.proxy import HangUpOn, Tap

pytestmark = [pytest.mark.broker, pytest.mark.xdist_group("proxy")]


@pytest.fixture
def client():
    return "kafka-python"


class Gate(Tap):
    """Holds back the end of a join while it is shut."""

    def __init__(self):
        super().__init__()
        self.is_holding, self.open = False, threading.Event()
        self.open.set()

    def on_reply(self, request, reply):
        if request.kind == "SyncGroup":
            self.is_holding = not self.open.is_set()
            self.open.wait(120)
        return reply


def test_a_join_that_new_partitions_began_outlives_a_poll(scene, connect_through, monkeypatch):
    def poll_until(condition, what):
        wait_for(lambda: member.poll(1, 0.05) is not None and condition(), what, 30)

    monkeypatch.setattr(kafka_python, "JOIN_SECONDS", 0.2)
    scene.create("in")
    tap, topic = Gate(), scene.name("in")
    member = connect_through(tap, {"metadata.max.age.ms": "200"}).member(scene.group, scene.group, 9000, 9000)
    member.subscribe([topic])
    poll_until(lambda: member.assignment, "the first join")
    tap.open.clear()
    scene.admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
    poll_until(lambda: tap.is_holding, "the second join")
    assert member.assignment is None
    tap.open.set()
    poll_until(lambda: member.assignment, "the second join to end")
    assert member.assignment == [Partition(topic, 0), Partition(topic, 1)]


def test_a_failed_transaction_keeps_its_first_cause(scene, connect_through):
    scene.create("out")
    kafka = connect_through(Tap())
    fenced, _ = (kafka.member(scene.group, scene.group, 9000, 9000) for _ in range(2))
    for _ in range(2):  # the library has only a bare error for the second
        with pytest.raises(Interrupted, match=r"^cannot commit a batch: \[Error 90\] ProducerFenced"):
            fenced.commit([Write(scene.name("out"), 0, [Record(b"1")])], {})


def test_closing_stops_a_sender_that_is_still_retrying(scene, connect_through):
    def has_sender():
        return any(thread.name == f"{tap.client_id}-network-thread" for thread in threading.enumerate())

    scene.create("out")
    tap = HangUpOn("Produce")
    kafka = connect_through(tap, {"transaction.timeout.ms": "500"})
    member = kafka.member(scene.group, scene.group, 9000, 9000)
    with pytest.raises(Interrupted):
        member.commit([Write(scene.name("out"), 0, [Record(b"1")])], {})
    assert has_sender()
    kafka.close()
    wait_for(lambda: not has_sender(), "the sender to stop", 30)


def test_a_hang_up_during_the_login_is_told_from_any_other(connect_through):
    login = {"sasl.mechanism": "PLAIN", "sasl.username": "someone", "sasl.password": "something"}
    with pytest.raises(Interrupted, match="it hung up on the login"):
        connect_through(HangUpOn("SaslHandshake"), {"security.protocol": "SASL_PLAINTEXT"} | login)


def test_a_null_header_value_and_an_empty_one_are_written_as_they_are(scene, connect_through):
    scene.create("out")
    headers = [("null", None), ("empty", b""), ("full", b"1")]
    connect_through(Tap()).append(Partition(scene.name("out"), 0), Record(b"1", None, headers))
    assert [record.headers() for record in scene.read("out")] == [headers]


@pytest.mark.parametrize(("client", "mended"), [("kafka-python", "a??b"), ("confluent", "?")])
def test_a_header_name_that_is_not_utf8_costs_no_header(scene, connect_through, mended):
    class NotUTF8(str):
        def encode(self, *arguments):
            return b"a\xff\xfeb"

    scene.create("in")
    headers = [("first", b"1"), (NotUTF8("abcd"), b"2"), ("é", b""), (NotUTF8("abcd"), b"4")]
    with contextlib.closing(KafkaProducer(bootstrap_servers=scene.brokers)) as producer:
        producer.send(scene.name("in"), b"a\xff\xfeb", headers=headers).get(60)
    reader = connect_through(Tap()).reader(scene.group, 100_000)
    reader.seek(Partition(scene.name("in"), 0), 0)
    [record] = wait_for(lambda: reader.poll(0.1), "the record")
    assert record.value == b"a\xff\xfeb"
    assert record.headers == [("first", b"1"), (mended, b"2"), ("é", b""), (mended, b"4")]
