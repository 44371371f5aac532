"""Runs a command through the proxy, and judges how it ended: RIGHT, LOUD, or by a failed assertion."""

import contextlib
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import streamnb
from streamnb.consumers.clients.libraries import connect
from streamnb.consumers.connection.client_settings import ClientSettings
from streamnb.consumers.host import Host
from streamnb.consumers.state import repair
from streamnb.consumers.state.group import Group
from tests.kafka.proxied.proxy import Loss, Silence, Tap
from tests.kafka.scene import Scene
from tests.stage.commands import counts, generated, offline

RIGHT, LOUD, UNREACHED = "right", "loud", "not reached"
SIDE_BY_SIDE = 8
RECORDS, EXTRA = generated(120), {"text": "only the new model knows this", "label": "spam"}
EARLY, LATE = RECORDS[:60], RECORDS[60:]
# A short run has heartbeats, and a silence is given up on in seconds.
BRISK = ("-Xheartbeat.interval.ms=100", "-Xrequest.timeout.ms=5000", "-Xmax.poll.interval.ms=20000")


def stored(scene):
    """The group's learner, by way of a client that loses nothing."""
    with contextlib.closing(connect(ClientSettings(scene.brokers, "confluent"))) as client:
        return repair.export(Group(client, scene.group, Host()))


def ending(scene, tap, verb, *arguments):
    command = scene.command(verb, f"-Xclient.id={tap.client_id}", *BRISK, *arguments)
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert "Traceback" not in done.stderr, done.stderr
    if done.returncode == 0:
        return RIGHT
    assert done.returncode == 1, done.stderr
    assert done.stderr.splitlines()[-1].startswith("Error: cannot "), done.stderr
    return LOUD


def fill(scene, records):
    scene.create("in", "out", partitions=2)
    scene.send("in", records)


def run_to_end(scene, tap):
    topics = "--input", scene.name("in"), "--output", scene.name("out")
    ended = ending(scene, tap, "run", *topics, "--algorithm=multinomial", "--batch-size=25", "--exit-at-end")
    if ended == LOUD:
        scene.run()
    outputs = scene.outputs()
    assert sorted(output["id"] for output in outputs) == sorted(record["id"] for record in RECORDS)
    # So the worker's own model never lacked a lesson, nor had one twice.
    assert sorted(output["labels_learned"] for output in outputs) == list(range(len(RECORDS)))
    assert counts(stored(scene).model) == counts(offline(RECORDS))
    return ended


def first_run(scene, tap):
    fill(scene, RECORDS)
    return run_to_end(scene, tap)


def later_run(scene, tap):
    fill(scene, EARLY)
    scene.run("--client=confluent")
    scene.send("in", LATE)
    return run_to_end(scene, tap)


def export(scene, tap):
    fill(scene, RECORDS)
    scene.run("--client=confluent")
    ended = ending(scene, tap, "export", "--model", path := scene.folder / "exported.snb")
    if ended == LOUD:
        assert not path.exists()
    else:
        assert counts(streamnb.load(path)) == counts(offline(RECORDS))
    return ended


def replace(scene, tap):
    """With a model that was exported and taught more, and has the later lessons to catch up on."""
    fill(scene, EARLY)
    worker = scene.start("--client=confluent")
    scene.wait_until_done()
    learner = stored(scene)
    learner.model.learn_one({"text": EXTRA["text"]}, EXTRA["label"])
    (path := scene.folder / "new.snb").write_bytes(learner.to_bytes())
    scene.send("in", LATE)
    scene.wait_until_done()
    worker.kill()
    ended = ending(scene, tap, "replace", "--model", path)
    old, new = counts(offline(RECORDS)), counts(offline([*RECORDS, EXTRA]))
    assert counts(stored(scene).model) in ([old, new] if ended == LOUD else [new])
    return ended


def play(story, tap, proxy, client, folder):
    (folder := folder / tap.client_id).mkdir()
    with Scene(proxy.address, client, folder) as scene:
        return story(scene, proxy.add(tap))


def requests_of(story, *stage):
    """How many of each kind a clean run makes."""
    tap = Tap()
    assert play(story, tap, *stage) == RIGHT
    return tap.seen


def losses(kind, count):
    """Each ListOffsets is asked for another reason. Of other kinds, the first and the last differ most."""
    for number in range(1, count + 1):
        if number in (1, count) or kind == "ListOffsets":
            yield Loss(kind, number, "request")
        if number in (1, count):
            yield Loss(kind, number, "reply")
    yield Loss(kind, (count + 1) // 2, "reply", Silence)


def outcomes(story, taps, *stage):
    """Plays the story once for each loss, and counts the endings. Raises every wrong one together."""

    def outcome(tap):
        try:
            ended = play(story, tap, *stage)
        except Exception as error:
            error.add_note(str(tap))
            return error
        return ended if tap.has_happened else UNREACHED

    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        ended = list(pool.map(outcome, taps))
    if wrong := [each for each in ended if isinstance(each, Exception)]:
        raise ExceptionGroup(f"{len(wrong)} of {len(ended)} ended wrong", wrong)
    return Counter(ended)
