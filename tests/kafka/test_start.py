"""Starting and stopping, and what is said when something is wrong."""

import contextlib
import signal

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import ConfigResource, NewPartitions

from streamnb.consumers.clients.client import Offset
from streamnb.consumers.clients.libraries import CLIENTS, connect
from streamnb.consumers.connection.client_settings import ClientSettings
from streamnb.consumers.record import Partition
from tests.kafka.broker import free_port, wait_for
from tests.kafka.fixtures import one_client
from tests.stage.commands import counts, generated, offline

pytestmark = pytest.mark.broker


def test_an_unreachable_broker_or_a_misspelt_topic_is_one_line_that_names_it(scene):
    nowhere = f"127.0.0.1:{free_port()}"
    lost = scene.start("--brokers", nowhere)
    scene.create("in", "out")
    assert scene.run(input="inn", status=1) == f"Error: the topic {scene.name('inn')} does not exist\n"
    assert not any(map(scene.partitions, ["inn", "lessons", "snapshots", "dead-letters"]))
    assert lost.wait(60) == 1
    [line] = lost.log.splitlines()
    assert nowhere in line


@one_client
def test_a_group_starts_from_a_seed_and_keeps_its_settings(scene):
    records = generated(300)
    offline(records[:100]).save(seed := scene.folder / "seed.snb")
    scene.create("in", "out")
    scene.send("in", records[100:200])
    scene.run("--model", seed, algorithm=None)
    scene.send("in", records[200:])
    assert "is not read" in scene.run("--model", seed, "--min-confidence", "0.9", algorithm=None)
    assert counts(scene.export()) == counts(offline(records))
    assert "--alpha 1, not 0.5" in scene.run("--alpha", "0.5", status=1)
    assert "--fields may only grow" in scene.run("--fields", "subject", status=1)
    for topic, retention in ("lessons", "-1"), ("snapshots", "-1"), ("dead-letters", str(7 * 86_400_000)):
        [config] = scene.admin.describe_configs([ConfigResource("topic", scene.name(topic))]).values()
        assert config.result()["retention.ms"].value == retention


def test_each_client_reads_the_offsets_and_topic_ids_that_the_other_committed(scene):
    scene.create("in", "out", partitions=6)
    scene.send("in", generated(60))
    scene.run()
    [other] = set(CLIENTS) - {scene.client}
    with contextlib.closing(connect(ClientSettings(scene.brokers, other))) as client:
        partitions = [Partition(scene.name("in"), number) for number in range(6)]
        topic_id = client.topics([scene.name("in")])[scene.name("in")].id
        expected = {
            partition: Offset(end, topic_id) for partition, end in client.offsets(partitions, "high").items()
        }
        assert (
            client.member(scene.group, scene.name("reader"), 10_000, 10_000).committed(partitions) == expected
        )


@one_client
def test_a_state_topic_that_could_lose_labels_is_refused(scene):
    scene.create("in", "out", "lessons")
    assert "retention.ms=604800000, which would lose labels" in scene.run(status=1)


def test_labels_are_not_learned_again_after_an_offset_reset_and_expired_input_is_told(scene):
    records = generated(200)
    scene.create("in", "out")
    scene.send("in", records[:100])
    scene.run()
    resetter = scene.consumer({"group.id": scene.group})
    resetter.commit(offsets=[TopicPartition(scene.name("in"), 0, 0)], asynchronous=False)
    resetter.close()
    scene.send("in", records[100:])
    [cut] = scene.admin.delete_records([TopicPartition(scene.name("in"), 0, 30)]).values()
    cut.result()
    log = scene.run()
    assert f"Offsets 0 to 29 of {scene.name('in')} partition 0 expired" in log
    assert "70 labels were passed before" in log
    assert counts(scene.export()) == counts(offline(records))


def test_a_running_worker_notices_a_recreated_topic_and_new_partitions(scene):
    records = generated(400)
    scene.create("in", "out")
    scene.send("in", records[:100])
    worker = scene.start()
    scene.wait_until_done()
    worker.send_signal(signal.SIGSTOP)
    scene.delete("in")
    scene.create("in")
    scene.producer = scene.new_producer()
    scene.send("in", records[100:300])
    worker.send_signal(signal.SIGCONT)
    worker.wait_to_say(f"{scene.name('in')} partition 0 was recreated")
    scene.admin.create_partitions([NewPartitions(scene.name("in"), 2)])[scene.name("in")].result()
    wait_for(lambda: len(scene.partitions("in")) == 2, "the new partition")
    scene.producer = scene.new_producer()
    scene.send("in", records[300:], partition=1)
    scene.wait_until_done()
    assert counts(scene.export()) == counts(offline(records))


def test_sigterm_ends_a_worker_that_is_busy_or_idle(scene):
    records = generated(40_000)
    scene.create("in", "out", partitions=2)
    scene.send("in", records)
    busy = scene.start("--batch-size", "100")
    wait_for(lambda: (scene.lag() or len(records)) < len(records), "the first commit")
    busy.terminate()
    assert busy.wait(10) == 0
    assert scene.lag() > 0
    idle = scene.start()
    scene.wait_until_done()
    idle.terminate()
    assert idle.wait(10) == 0
    assert "In all:" in busy.log
    assert "In all:" in idle.log
    assert sorted(output["id"] for output in scene.outputs()) == sorted(record["id"] for record in records)
