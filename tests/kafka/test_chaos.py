"""Kills, freezes, rebalances and outages lose no label and double none."""

import contextlib
import random
import signal
import time
from collections import Counter

import pytest

from streamnb.consumers.clients.libraries import CLIENTS
from tests.kafka.broker import local_cluster, wait_for
from tests.kafka.fixtures import one_client
from tests.kafka.scene import Scene
from tests.stage.commands import counts, generated, offline, sms

pytestmark = pytest.mark.broker
SMALL_BATCHES = ("--batch-size", "200")


def assert_exactly_once(scene, records):
    """Probes ask the workers themselves, through every partition, what they have learned."""
    scene.wait_until_done()
    expected = offline(records)
    assert counts(scene.export()) == counts(expected)
    texts = [record["text"] for record in records[:: len(records) // 50]]

    def workers_agree():
        before = sum(end for _, end in scene.edges("in").values())
        for partition in scene.partitions("in"):
            scene.send(
                "in",
                [{"id": f"probe {before} {text}", "text": text} for text in texts],
                partition=partition.partition,
            )
        scene.wait_until_done()
        probes = [output for output in scene.outputs() if output["id"].startswith(f"probe {before} ")]
        assert max(probe["labels_learned"] for probe in probes) <= len(records)
        return all(probe["labels_learned"] == len(records) for probe in probes) and probes

    for probe in wait_for(workers_agree, "every worker to have every lesson"):
        wanted = expected.predict_proba_one(probe["id"].split(" ", 2)[2])
        assert probe["probabilities"] == pytest.approx(wanted, abs=1e-9)
    answered = Counter(output["id"] for output in scene.outputs() if not output["id"].startswith("probe"))
    assert answered == Counter(record["id"] for record in records)


def wait_for_progress(scene):
    """Returns while a backlog is being worked on, so that a fault meets a transaction."""
    [backlog] = wait_for(lambda: (lag := scene.lag()) is not None and [lag], "the broker")
    wait_for(lambda: (lag := scene.lag()) is not None and (lag < backlog or lag == 0), "a commit")


@one_client
def test_a_model_is_rebuilt_exactly_after_a_kill(scene):
    records = sms()
    scene.create("in", "out")
    scene.send("in", records)
    first = scene.start("--batch-size", "20")
    wait_for_progress(scene)
    first.kill()
    assert 0 < scene.lag() < len(records)
    scene.run()
    assert [output["id"] for output in scene.outputs()] == [record["id"] for record in records]
    assert counts(scene.export())[0] == {"ham": 4827, "spam": 747}


def storm(scene, messages, kills, break_broker=None):
    """Three workers on six partitions. Each fault comes while a fresh part of the stream is under way."""
    choose, records = random.Random(0), generated(messages)
    scene.create("in", "out", partitions=6)
    options = (*SMALL_BATCHES, "--history", "70s")  # a snapshot every 10 s, and trims
    workers = [scene.start(*options) for _ in range(3)]
    faults = ["kill"] * kills + ["freeze"] + ["broker"] * bool(break_broker)
    choose.shuffle(faults)
    for number, fault in enumerate(faults):
        victim = choose.randrange(3)
        worker = workers[victim].wait_to_say("Reading")
        scene.send("in", records[number :: len(faults)])
        wait_for_progress(scene)
        if fault == "kill":
            worker.kill()
            workers[victim] = scene.start(*options)
        elif fault == "freeze":
            worker.send_signal(signal.SIGSTOP)
            scene.wait_until_done()  # which the others can do only once it is put out of the group
            worker.send_signal(signal.SIGCONT)
        else:
            break_broker()
    assert_exactly_once(scene, records)
    assert all(worker.poll() is None for worker in workers)


def restart(node, workers, meanwhile=lambda: None):
    """The workers are held still, wherever they are in their transactions, while the broker shuts down.

    Kafka 4.3 drops the markers of a transaction that ends while its partitions have no leader. That
    transaction then blocks every read_committed reader for ever, whatever the clients do.
    """
    running = [worker for worker in workers if worker.poll() is None]
    for worker in running:
        worker.send_signal(signal.SIGSTOP)
    time.sleep(0.5)  # for markers already on their way
    node.stop()
    try:
        for worker in running:
            worker.send_signal(signal.SIGCONT)
        meanwhile()
    finally:
        node.start()
        node.wait_until_up()


def test_kills_and_a_freeze(scene):
    storm(scene, 15_000, 2)


@pytest.mark.long
def test_kills_a_freeze_and_a_broker_restart(scene, own_cluster):
    storm(scene, 200_000, 20, lambda: [restart(node, scene.workers) for node in own_cluster[1]])


@pytest.mark.long
def test_the_same_on_three_brokers_with_a_leader_killed(client, tmp_path):
    with local_cluster(brokers=3) as (address, nodes), Scene(address, client, tmp_path) as scene:

        def kill_the_leader_of_the_lessons():
            [partition] = (
                scene.admin.list_topics(timeout=30).topics[scene.name("lessons")].partitions.values()
            )
            assert len(partition.replicas) == 3
            nodes[partition.leader].kill()

        storm(scene, 200_000, 20, kill_the_leader_of_the_lessons)


@pytest.mark.parametrize("rebalances", [4, pytest.param(10, marks=pytest.mark.long)])
def test_one_then_three_then_one_workers(scene, rebalances):
    records = generated(1200 * rebalances)
    scene.create("in", "out", partitions=6)
    stayer, guests = scene.start(*SMALL_BATCHES).wait_to_say("Reading"), []
    for step, joins in enumerate(
        [True, True, False, False, True, False, True, True, False, False][:rebalances]
    ):
        assignments = stayer.log.count("Reading")
        if joins:
            guests.append(scene.start(*SMALL_BATCHES).wait_to_say("Restored"))
        scene.send("in", records[step::rebalances])
        if not joins:
            guests.pop().wait_to_say("Reading").terminate()
        stayer.wait_to_say("Reading", assignments + 1)
    assert_exactly_once(scene, records)


def test_workers_outlast_a_broker_restart_and_sigterm_ends_others_during_it(cluster, nodes, tmp_path):
    """A group that stays and one that leaves for each client, all on one broker, as it is slow to start."""
    records = generated(8000)
    with contextlib.ExitStack() as stack:

        def start_group(client, role):
            (folder := tmp_path / f"{client}-{role}").mkdir()
            scene = stack.enter_context(Scene(cluster[0], client, folder))
            scene.create("in", "out", partitions=2)
            scene.start(*SMALL_BATCHES)
            return scene

        staying = [start_group(client, "stays") for client in CLIENTS]
        stayers = [scene.workers[0] for scene in staying]
        leavers = [start_group(client, "leaves").workers[0] for client in CLIENTS]
        for worker in stayers + leavers:
            worker.wait_to_say("Reading")
        for scene in staying:
            scene.send("in", records[:6000])
            wait_for_progress(scene)

        def terminate():
            for worker in leavers:
                worker.terminate()
            assert [worker.wait(10) for worker in leavers] == [0, 0]

        restart(nodes[0], stayers + leavers, terminate)
        for scene in staying:
            scene.send("in", records[6000:])
            assert_exactly_once(scene, records)
