"""Records that differ, clocks that are wrong, and offsets and topics that go."""

import time
from datetime import UTC, datetime

import pytest
from confluent_kafka import TopicPartition

from tests.kafka.broker import wait_for
from tests.kafka.fixtures import one_client
from tests.stage.commands import counts, generated, offline, without

pytestmark = pytest.mark.broker
HALF_AN_HOUR = 1_800_000


def two_workers(scene):
    """Each has one partition of the input."""
    scene.create("in", "out", partitions=2)
    workers = [scene.start(algorithm=None) for _ in range(2)]

    def partitions_of(worker):
        return worker.log.rpartition("Reading ")[2].partition("\n")[0].count("[")

    wait_for(lambda: list(map(partitions_of, workers)) == [1, 1], "each worker to have a partition")
    return workers


def ask(scene, records, partition, labels):
    """The predictions of one worker, once it has that many labels."""

    def answers():
        tag = f"ask {time.monotonic()}"
        scene.send("in", [record | {"id": tag} for record in records], partition=partition)
        scene.wait_until_done()
        outputs = [output for output in scene.outputs() if output["id"] == tag]
        return outputs[0]["labels_learned"] == labels and [output["prediction"] for output in outputs]

    return wait_for(answers, "the worker to have every lesson")


@one_client
def test_a_field_that_joins_through_one_workers_lessons_is_used_by_the_other(scene):
    two_workers(scene)
    plain = [{"text": "hello there", "label": label} for label in ("uk", "fr")]
    decided = [record | {"country": record["label"]} for record in plain] * 100
    scene.send("in", plain * 450 + decided, partition=0)
    for partition in 0, 1:
        predictions = ask(scene, [without("label", record) for record in decided], partition, 1100)
        assert predictions == [record["label"] for record in decided]


@one_client
def test_workers_that_meet_different_types_in_a_field_agree(scene):
    workers = two_workers(scene)
    kinds = {"us": 12345, "uk": "SW1A"}
    for _ in range(50):
        for partition, (label, code) in enumerate(kinds.items()):
            scene.put("in", {"text": "hello there", "zip": code, "label": label}, partition=partition)
    scene.flush()
    probes = [{"text": "hello there", "zip": code} for code in kinds.values()]
    assert ask(scene, probes, 0, 100) == ask(scene, probes, 1, 100) == list(kinds)
    assert [worker.poll() for worker in workers] == [None, None]
    assert not scene.dead_letters()


@one_client
def test_a_group_whose_offsets_are_gone_resumes_and_a_reset_still_works(scene):
    records = [without("label", record) for record in generated(300)]
    scene.create("in", "out")
    scene.send("in", records[:200])
    scene.run()
    [deleted] = scene.admin.delete_consumer_groups([scene.group]).values()
    deleted.result()
    scene.send("in", records[200:])
    assert "has expired or was deleted: going on from 200" in scene.run()
    assert [output["id"] for output in scene.outputs()] == [record["id"] for record in records]
    resetter = scene.consumer({"group.id": scene.group})
    resetter.commit(offsets=[TopicPartition(scene.name("in"), 0, 250)], asynchronous=False)
    resetter.close()
    scene.run()
    assert len(scene.outputs()) == 350


@one_client
@pytest.mark.parametrize(
    ("messages", "window"), [(10_000, 4000), pytest.param(250_000, 100_000, marks=pytest.mark.long)]
)
def test_a_label_stamped_ahead_costs_no_other_its_message_and_can_be_corrected_and_forgotten(
    scene, messages, window
):
    records, first = generated(messages), int(time.time() * 1000) - 300_000
    scene.create("in", "labels", "out")
    for number, record in enumerate(records):
        scene.put("in", without("label", record), timestamp=first + number)
        if number % 100 == 0:
            stamp = first + number + 50 + HALF_AN_HOUR * (number in (0, messages - 100))
            scene.put("labels", without("text", record), timestamp=stamp)
    scene.flush()
    options, (*others, last) = ("--labels", scene.name("labels"), "--window", str(window)), records[::100]
    scene.send("labels", [{"id": last["id"], "label": "other"}])
    scene.run(*options)
    assert not scene.dead_letters()
    assert counts(scene.export()) == counts(offline([*others, last | {"label": "other"}]))
    scene.send("labels", [{"id": last["id"], "forget": True}])
    scene.run(*options)
    assert counts(scene.export()) == counts(offline(others))


@one_client
def test_an_output_from_before_the_input_was_recreated_teaches_no_other_message(scene):
    options = "--labels", scene.name("labels")
    scene.create("in", "labels", "out")
    scene.send("in", [{"text": "win cash"}])
    scene.run(*options)
    scene.delete("in")
    scene.create("in")
    scene.producer = scene.new_producer()
    scene.send("in", [{"text": "hi mum"}])
    scene.run(*options)
    old, new = scene.outputs()
    assert old["source"]["offset"] == new["source"]["offset"]
    scene.send("labels", [old | {"label": "spam"}, new | {"label": "ham"}])
    scene.run(*options)
    assert counts(scene.export()) == counts(offline([{"text": "hi mum", "label": "ham"}]))
    [(_, letter)] = scene.dead_letters()
    assert "an earlier topic of that name" in letter["error"]


@one_client
def test_what_was_forgotten_within_a_skipped_period_stays_forgotten(scene):
    records, start = generated(20), int(time.time()) - 600
    secret = {"id": "secret", "text": "hello zanzibar", "label": "spam"}
    scene.create("in", "out")
    scene.send("in", [*records[:10], secret], timestamp=start * 1000)
    scene.send("in", [*records[10:], {"id": "secret", "forget": True}], timestamp=(start + 60) * 1000)
    scene.run()
    period = "..".join(datetime.fromtimestamp(start + seconds, UTC).isoformat() for seconds in (30, 90))
    assert counts(scene.export("--skip", period)) == counts(offline(records[:10]))
    assert b"zanzibar" not in (scene.folder / "exported.snb").read_bytes()
