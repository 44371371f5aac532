"""Snapshots, trimming and slow restores."""

import random
import re
import time

import pytest

from streamnb import MultinomialNB
from tests.kafka.broker import wait_for
from tests.kafka.fixtures import one_client
from tests.stage.commands import counts, generated, offline

pytestmark = pytest.mark.broker


@one_client
@pytest.mark.parametrize("megabytes", [3, pytest.param(100, marks=pytest.mark.long)])
def test_a_large_model_is_snapshotted_and_restored_and_what_is_old_is_trimmed(scene, megabytes):
    model, choose, records = MultinomialNB(), random.Random(0), generated(1000)
    for number in range(megabytes * 42):
        model.learn_one(" ".join(choose.randbytes(10).hex() for _ in range(1000)), f"class {number % 2}")
    model.save(seed := scene.folder / "seed.snb")
    assert seed.stat().st_size > megabytes * 1e6
    scene.create("in", "out")
    scene.send("in", records[:500])
    worker = scene.start("--model", seed, "--history", "2s")

    def only_a_snapshot_is_left():
        return scene.edges("snapshots")[0][0] > 0 and not scene.read("lessons")

    scene.wait_until_done()
    wait_for(only_a_snapshot_is_left, "the trim")
    worker.kill()
    assert [record.key() for record in scene.read("snapshots")].count(b"manifest") == 1
    scene.send("in", records[500:])
    print(seed.stat().st_size, "bytes.", re.search("Snapshot.*", worker.log)[0], scene.run())
    model.partial_fit([record["text"] for record in records], [record["label"] for record in records])
    restored, probes = scene.export(), [*choose.sample(model.features_, 1000), records[0]["text"]]
    assert (restored.labels_learned, restored.n_features) == (model.labels_learned, model.n_features)
    assert restored.predict_proba(probes) == pytest.approx(model.predict_proba(probes), abs=1e-12)


def test_a_restore_that_outlasts_the_poll_interval_leaves_the_others_undisturbed(scene):
    records, poll_interval = generated(600), "-Xmax.poll.interval.ms=3000"
    scene.create("in", "out", partitions=2)
    first = scene.start(poll_interval).wait_to_say("Reading")
    # A restore must wait for this transaction.
    blocker = scene.new_producer({"transactional.id": scene.name("blocker")})
    blocker.init_transactions()
    blocker.begin_transaction()
    scene.put("lessons", b"never committed", blocker)
    blocker.flush()
    assignments, second = first.log.count("Reading"), scene.start(poll_interval)
    for part in range(12):
        scene.send("in", records[part::12])
        scene.wait_until_done()
        time.sleep(0.5)  # here it is time itself that must pass
    assert (first.log.count("Reading"), second.log.count("Restored")) == (assignments, 0)
    blocker.abort_transaction()
    second.wait_to_say("Reading")
    assert "afresh" not in first.log
    assert counts(scene.export()) == counts(offline(records))
