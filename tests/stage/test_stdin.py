"""`streamnb run` on stdin, and `streamnb demo`."""

import base64
import io
import json
import subprocess
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb import MultinomialNB, load
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.options import StageOptions
from streamnb.consumers.monitoring.monitor import Monitor
from streamnb.consumers.stdin import Pipe, lines_of
from streamnb.limits import MAX_MESSAGE_BYTES
from tests.kafka.broker import wait_for
from tests.stage.commands import NOWHERE, STREAMNB, counts, generated, offline

RUN = [*STREAMNB, "run", "--algorithm", "multinomial"]


def as_lines(records):
    return b"".join((r if isinstance(r, bytes) else json.dumps(r).encode()) + b"\n" for r in records)


def run(records, *arguments, status=0):
    done = subprocess.run([*RUN, *arguments], input=as_lines(records), capture_output=True)
    assert done.returncode == status, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr.decode()


@given(st.lists(st.sampled_from([b"a", b"bc", b"\n", b"d\ne", b"\n\n"])))
def test_lines_do_not_depend_on_how_the_input_arrives(chunks):
    arriving = iter([*chunks, b""])
    assert [line for lines in lines_of(lambda size: next(arriving)) for line in lines] == b"".join(
        chunks
    ).splitlines()


def test_an_endless_line_takes_bounded_memory():
    [long, short] = [
        line for lines in lines_of(io.BytesIO(b"x" * 3 * MAX_MESSAGE_BYTES + b"\nok").read) for line in lines
    ]
    assert MAX_MESSAGE_BYTES < len(long) < 1.1 * MAX_MESSAGE_BYTES
    assert short == b"ok"


def test_stopping_and_resuming_equals_the_librarys_one_pass(tmp_path):
    records, path, model = generated(600), tmp_path / "m.snb", MultinomialNB()
    outputs = run(records[:250], "--model", path)[0] + run(records[250:], "--model", path)[0]
    for record, output in zip(records, outputs, strict=True):
        assert output["probabilities"] == model.predict_proba_one(record["text"])
        model.learn_one(record["text"], record["label"])
    assert load(path).predict_proba_one("need a refund") == model.predict_proba_one("need a refund")


def test_a_bad_line_is_set_aside_with_its_place_and_its_bytes(tmp_path):
    good, path = {"text": "hi", "label": "ham"}, tmp_path / "dead.jsonl"
    outputs, log = run([good, b'{"text": "oops', b"\r", b"\xff", good], "--dead-letters", path)
    assert [output["source"] for output in outputs] == [{"line": 1}, {"line": 5}]
    assert "Line 2 is set aside" in log
    assert "oops" not in log
    broken, binary = map(json.loads, path.read_text().splitlines())
    assert (broken["line"], broken["cause"], broken["value"]) == (2, "unreadable", '{"text": "oops')
    assert base64.b64decode(binary["value_base64"]) == b"\xff"


def test_feedback_by_id_and_in_full_across_a_restart(tmp_path):
    message, path = {"id": "m", "text": "hello zanzibar"}, tmp_path / "m.snb"
    outputs, _ = run([message, {"id": "m", "label": "spam"}, {"id": "m", "label": "spam"}], "--model", path)
    assert len(outputs) == 1
    run([message | {"label": "ham"}, {"id": "m", "label": "ham"}], "--model", path)
    assert counts(load(path)) == counts(offline([message | {"label": "ham"}]))
    run([message | {"forget": True}], "--model", path)
    assert b"zanzibar" not in path.read_bytes()


def test_the_ledger_follows_a_rename_and_a_forget_that_finds_nothing_says_so(tmp_path):
    message, path = {"id": "m", "text": "hello"}, tmp_path / "m.snb"
    run([message | {"label": "spam"}], "--model", path)
    model = load(path)
    model.rename_class("spam", "junk")
    model.save(path)
    _, log = run([message | {"label": "junk"}, message | {"id": "n", "forget": True}], "--model", path)
    assert counts(load(path))[0] == {"junk": 1}
    assert "Line 2 forgets nothing" in log


def test_a_dropped_class_is_not_taken_for_renamed_when_another_gains_as_much(tmp_path):
    message, path = {"id": "m", "text": "hello"}, tmp_path / "m.snb"
    run([message | {"label": "spam"}], "--model", path)
    model = load(path)
    model.drop_class("spam")
    model.learn_one("other", "ham")
    model.save(path)
    run([message | {"label": "ham"}], "--model", path)
    assert counts(load(path))[0] == {"ham": 2}


def test_export_overwrites_no_file_but_a_model(tmp_path):
    (path := tmp_path / "data.csv").write_text("text,label\n")
    command = [*STREAMNB, "export", "--brokers", NOWHERE, "--group", "g", "--model", path]
    assert "is not a model" in subprocess.run(command, capture_output=True, text=True).stderr
    assert path.read_text() == "text,label\n"


def test_a_live_pipe_answers_each_line_saves_as_it_goes_and_saves_on_sigterm(tmp_path):
    path, pipes = tmp_path / "m.snb", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    for save_every, labels in ("0.1s", 1), ("1h", 2):
        with subprocess.Popen([*RUN, "--model", path, "--save-every", save_every], **pipes) as stage:
            stage.stdin.write(as_lines([{"text": "hi", "label": "ham"}]))
            assert json.loads(stage.stdout.readline())["labels_learned"] == labels - 1
            wait_for(path.exists, "a save")
            stage.terminate()
            assert stage.wait(10) == 0
        assert load(path).labels_learned == labels


def test_a_stop_answers_every_line_that_was_already_read():
    stop, written, given = threading.Event(), io.BytesIO(), []

    def read(size):
        given.append(b'{"text": "hi"}\n')
        if len(given) == 50:
            stop.set()
        return given[-1]

    Pipe(Learner(MultinomialNB()), StageOptions(), Monitor(), written).run(read, stop)
    assert len(written.getvalue().splitlines()) == len(given) == 50


def test_a_run_without_labels_leaves_the_model_file_alone(tmp_path):
    offline(generated(50)).save(path := tmp_path / "m.snb")
    before = path.stat().st_mtime_ns
    [output], _ = run([{"text": "need a refund"}], "--model", path)
    assert output["prediction"] == "billing"
    assert path.stat().st_mtime_ns == before


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ("--input sms", 2, "--input needs --brokers"),
        (f"--brokers {NOWHERE} --group g", 2, "needs --group, --input and --output"),
        (f"--brokers {NOWHERE} --group g --input a,b --output b", 1, "b is both read and written"),
        ("--model no/such/folder/m.snb", 1, "there is no folder"),
        ("--save-every 5", 2, "not a length of time"),
    ],
)
def test_misuse_is_refused_before_anything_is_read(arguments, status, complaint):
    outputs, log = run([{"text": "hi"}], *arguments.split(), status=status)
    assert complaint in log
    assert not outputs


def test_a_stream_with_no_readable_line_is_an_error():
    assert "`run` takes JSON lines" in run([b"text,label", b"hi,ham"], status=1)[1]


def test_the_demo_says_that_it_is_generated_and_shows_accuracy_rising():
    shown = subprocess.run(
        [*STREAMNB, "demo", "--messages", "20000"], capture_output=True, text=True, check=True
    ).stdout
    accuracies = [float(line.split()[2].rstrip("%")) for line in shown.splitlines() if " #" in line]
    assert "generated" in shown
    assert accuracies[0] + 20 < accuracies[-1] > 90


def test_the_demo_writes_its_stream_but_over_no_file(tmp_path):
    write = [*STREAMNB, "demo", "--messages", "5", "--write", path := tmp_path / "messages.jsonl"]
    assert [subprocess.run(write, capture_output=True).returncode for _ in range(2)] == [0, 1]
    assert list(map(json.loads, path.read_text().splitlines())) == generated(5)
