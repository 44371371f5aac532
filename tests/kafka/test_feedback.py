"""Labels that come late, twice, corrected, or wrong."""

import itertools
import random
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from streamnb import load
from streamnb.models import ALGORITHMS, DEFAULT_ALGORITHM
from tests.kafka.fixtures import one_client
from tests.kafka.test_chaos import wait_for_progress
from tests.stage.commands import counts, offline, sms, without

pytestmark = pytest.mark.broker


def with_labels(scene):
    scene.create("in", "labels", "out", partitions=3)
    return "--labels", scene.name("labels")


def send_with_late_labels(scene, records, start, end, mistyped=False):
    """Each label, by id, comes 500 messages after its own."""
    first = int(time.time() * 1000) - 60_000
    for step in range(start, end):
        if step < len(records):
            scene.put("in", without("label", records[step]), timestamp=first + step)
        if step == 500 and mistyped:
            scene.put("labels", {"id": "typo", "label": "ham"}, timestamp=first + step)
        if step >= 500:
            scene.put("labels", without("text", records[step - 500]), timestamp=first + step)
    scene.flush()


@one_client
def test_labels_by_id_through_kills_and_rebalances(scene):
    records, options = sms(), (*with_labels(scene), "--batch-size", "50")
    workers = [scene.start(*options) for _ in range(2)]
    for part, (start, end) in enumerate([(0, 2000), (2000, 4000), (4000, len(records) + 500)]):
        workers[part].wait_to_say("Reading")
        send_with_late_labels(scene, records, start, end)
        wait_for_progress(scene)
        if part < 2:
            workers[part].kill() if part == 0 else workers[part].terminate()
            workers.append(scene.start(*options))
    scene.wait_until_done("in", "labels")
    assert counts(scene.export()) == counts(offline(records))
    assert sorted(output["id"] for output in scene.outputs()) == sorted(record["id"] for record in records)
    assert not scene.dead_letters()


@one_client
def test_a_backlog_ten_times_the_window_whose_first_label_is_mistyped(scene):
    records = sms()
    scene.create("in", "labels", "out")
    send_with_late_labels(scene, records, 0, len(records) + 500, mistyped=True)
    log = scene.run("--labels", scene.name("labels"), "--window", str(len(records) // 10))
    assert counts(scene.export()) == counts(offline(records))
    [(value, letter)] = scene.dead_letters()
    assert b"typo" in value
    assert letter["cause"] == "message_not_found"
    assert "accuracy" in log


def test_outputs_sent_back_in_any_order_long_after_the_window(scene):
    records, options = sms(), (*with_labels(scene), "--window", "10")
    scene.send("in", [without("label", record) for record in records])
    for _ in range(2):
        scene.start(*options)
    scene.wait_until_done()
    outputs, truth = scene.outputs(), {record["id"]: record["label"] for record in records}
    random.Random(0).shuffle(outputs)
    labels = [output | {"label": truth[output["id"]]} for output in outputs]
    source = labels[0]["source"]
    strays = [
        {"id": "another"},
        {"source": source | {"topic": scene.name("out")}},
        {"source": source | {"offset": 10**6}},
    ]
    scene.send(
        "labels", [*labels, *labels[:500], *(labels[0] | {"id": "x"} | stray for stray in strays)], key=None
    )
    scene.wait_until_done("labels")
    assert counts(scene.export()) == counts(offline(records))
    errors = " ".join(letter["error"] for _, letter in scene.dead_letters())
    for why in "has another id", "not one of the stage's inputs", "no message is at":
        assert errors.count(why) == 1


@one_client
def test_repeats_corrections_and_forgetting_across_a_restart(scene):
    options = (*with_labels(scene), "--classes", "ham,spam")
    others = [{"id": "a", "text": "win cash", "label": "spam"}, {"id": "b", "text": "hi mum", "label": "ham"}]
    message = {"id": "m", "text": "hi zanzibar"}
    scene.send("in", [*others, message])
    for labels in ["spam", "spam"], ["ham", "ham", "hma"]:
        scene.send("labels", [{"id": "m", "label": label} for label in labels])
        scene.run(*options)
    assert counts(scene.export()) == counts(offline([*others, message | {"label": "ham"}]))
    assert [letter["cause"] for _, letter in scene.dead_letters()] == ["unknown_class"]
    assert b"zanzibar" in (scene.folder / "exported.snb").read_bytes()
    scene.send("labels", [{"id": "m", "forget": True}])
    scene.run(*options)
    assert counts(scene.export()) == counts(offline(others))
    assert b"zanzibar" not in (scene.folder / "exported.snb").read_bytes()


def error_rate(model, records):
    return sum(model.predict_one(record["text"]) != record["label"] for record in records) / len(records)


@one_client
def test_a_stretch_of_flipped_labels_is_undone_and_a_class_renamed_with_no_worker_stopped(scene):
    records, path, now = sms(), scene.folder / "exported.snb", int(time.time()) - 600
    early, bad, late, since, held_out = (
        records[a:b] for a, b in itertools.pairwise([0, 1500, 2300, 3300, 4000, None])
    )
    scene.create("in", "out", partitions=4)
    workers = [scene.start(algorithm=None) for _ in range(2)]
    flipped = [record | {"label": "ham" if record["label"] == "spam" else "spam"} for record in bad]
    for minute, part in enumerate([early, flipped, late]):
        scene.send("in", part, timestamp=(now + 60 * minute) * 1000)
        scene.wait_until_done()
    period = "..".join(datetime.fromtimestamp(now + seconds, UTC).isoformat() for seconds in (30, 90))
    assert scene.export("--skip", period).labels_learned == len(early + late)
    scene.send("in", since[:300])
    scene.wait_until_done()
    scene.send("in", since[300:])
    scene.call("replace", "--model", path)
    scene.wait_until_done()
    repaired, never_misled = scene.export(), ALGORITHMS[DEFAULT_ALGORITHM]()
    for record in early + late + since:
        never_misled.learn_one(record["text"], record["label"])
    assert list(repaired.class_count_) == list(never_misled.class_count_)
    print("held-out error:", error_rate(repaired, held_out), "against", error_rate(never_misled, held_out))
    assert error_rate(repaired, held_out) <= error_rate(never_misled, held_out) + 0.01

    renamed = load(path)
    renamed.rename_class("spam", "junk")
    renamed.save(path)
    scene.send("in", held_out[:500])
    scene.wait_until_done()
    scene.call("replace", "--model", path)
    for worker in workers:
        worker.wait_to_say("restoring epoch 3")
    scene.send("in", held_out[500:])
    scene.wait_until_done()
    final, outputs = scene.export(), {output["id"]: output for output in scene.outputs()}
    good = Counter(record["label"] for record in early + late + since + held_out)
    assert dict(zip(final.labels, final.class_count_, strict=True)) == {
        "ham": good["ham"],
        "junk": good["spam"],
    }
    assert {outputs[record["id"]]["prediction"] for record in held_out[500:]} == {"ham", "junk"}
    assert len(scene.outputs()) == len(outputs) == len(records)
    assert all(worker.poll() is None for worker in workers)


@one_client
def test_one_sided_labels_flag_few_good_messages_even_just_after_a_restart(scene):
    records, options = sms(), with_labels(scene)
    traffic, after_restart = records[:5000], records[5000:]
    reported = [record for record in traffic[:3000] if record["label"] == "spam"][:300]
    confirmed = [record for record in traffic[:3000] if record["label"] == "ham"][::80][:30]
    labelled = {record["id"] for record in reported + confirmed}
    for record in traffic:
        scene.put(
            "in",
            without("label", record),
            timestamp=(stamp := int(time.time() * 1000) - 60_000 + int(record["id"][1:])),
        )
        if record["id"] in labelled:
            scene.put("labels", without("text", record), timestamp=stamp)
    scene.flush()
    scene.run(*options, algorithm=None)
    scene.send("in", [without("label", record) for record in after_restart])
    scene.run(*options, algorithm=None)
    predictions = {output["id"]: output["prediction"] for output in scene.outputs()}
    for part in traffic[3000:], after_restart:
        flagged = [predictions[record["id"]] == "spam" for record in part if record["label"] == "ham"]
        print("flagged:", sum(flagged), "of", len(flagged))
        assert sum(flagged) <= 0.03 * len(flagged)
    assert scene.export().labels_learned == 330
