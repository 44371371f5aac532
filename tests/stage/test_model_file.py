"""A model file has one writer, and a label that was answered outlives its process."""

import contextlib
import io
import json
import os
import subprocess
import sys
import threading

import pytest

import streamnb
from streamnb import MultinomialNB, load
from streamnb.consumers import writer as writers
from streamnb.consumers.logic.options import StageOptions
from streamnb.consumers.monitoring.monitor import Monitor
from streamnb.consumers.stdin import Pipe
from streamnb.consumers.writer import Writer
from tests.stage.commands import STREAMNB, counts, generated, offline, without
from tests.stage.test_stdin import RUN, as_lines, run

RECORDS = generated(400)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.snb"


@contextlib.contextmanager
def running(path, records, step=100):
    """A stage that has answered these records, and is killed on leaving."""
    with subprocess.Popen([*RUN, "--model", path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as stage:
        for start in range(0, len(records), step):
            stage.stdin.write(as_lines(records[start : start + step]))
            stage.stdin.flush()
            assert all(stage.stdout.readline() for _ in records[start : start + step])
        try:
            yield stage
        finally:
            stage.kill()


def call(*arguments, records=()):
    return subprocess.run(
        [*STREAMNB, *arguments], input=as_lines(records).decode(), capture_output=True, text=True
    )


def test_answered_labels_survive_kill_9_with_their_ledger(path):
    with running(path, [*RECORDS[:200], *(without("id", record) for record in RECORDS[200:300])]):
        journal = path.with_name("m.snb.journal")
        assert journal.stat().st_mode & 0o777 == 0o600
    with journal.open("ab") as file:
        file.write(b'{"type":"lessons","topic":"std')
    outputs, log = run(RECORDS[150:200], "--model", path)
    assert "Recovered" in log
    assert outputs[0]["labels_learned"] == 300
    assert counts(load(path)) == counts(offline(RECORDS[:300]))
    assert list(path.parent.iterdir()) == [path]


def test_a_label_is_on_the_disk_before_it_is_answered(path, monkeypatch):
    synced, lines = [b""], iter([as_lines([record]) for record in RECORDS[:3]])
    journal, fsync, unsafe = path.with_name("m.snb.journal"), os.fsync, []

    def noting(descriptor):
        fsync(descriptor)
        synced.append(journal.read_bytes())

    class Output(io.BytesIO):
        def write(self, answer):
            number = json.loads(answer)["labels_learned"]
            unsafe.extend([number] * (number > 0 and RECORDS[number]["text"].encode() not in synced[-1]))
            return super().write(answer)

    monkeypatch.setattr(os, "fsync", noting)
    with Writer(path) as writer:
        pipe = Pipe(writer.resume(MultinomialNB), StageOptions(), Monitor(), output := Output(), writer)
        pipe.run(lambda size: next(lines, b""), threading.Event())
    assert (len(output.getvalue().splitlines()), unsafe) == (3, [])


def test_learn_takes_up_the_journal_even_after_python_has_edited_the_file(path):
    with running(path, RECORDS[:300]):
        pass
    load(path).set_params(alpha=0.5).save(path)
    assert call("learn", "-", "--model", path, records=RECORDS[250:]).returncode == 0
    assert counts(load(path)) == counts(offline(RECORDS))


def test_merge_takes_up_the_journal_of_each_model(path, tmp_path):
    with running(path, RECORDS[:300]):
        pass
    run(RECORDS[300:], "--model", other := tmp_path / "other.snb")
    assert call("merge", other, path, "--model", tmp_path / "sum.snb").returncode == 0
    assert counts(load(tmp_path / "sum.snb")) == counts(offline(RECORDS))


def test_a_journal_is_not_replayed_into_a_file_that_has_its_lessons_or_is_another(path, monkeypatch, caplog):
    records = [without("id", record) for record in RECORDS[:300]]
    with running(path, records):
        pass
    replace = writers.replace_atomically
    with monkeypatch.context() as patch, pytest.raises(SystemExit), Writer(path) as writer:
        patch.setattr(writers, "replace_atomically", lambda *arguments: sys.exit(replace(*arguments)))
        writer.resume(lambda: load(path))
    left = path.with_name("m.snb.journal").read_bytes()
    for model, labels in (load(path), 300), (MultinomialNB(), 0):
        path.with_name("m.snb.journal").write_bytes(left)
        with Writer(path) as writer:
            assert writer.resume(lambda model=model: model).model.labels_learned == labels
    assert caplog.text.count("Passing over") == 2


def test_a_second_writer_is_refused_by_name_and_readers_are_not(path, tmp_path):
    offline(RECORDS).save(other := tmp_path / "other.snb")
    (link := tmp_path / "link.snb").symlink_to(path)
    with running(path, RECORDS[:100]) as stage:
        for name, verb in [(path, ["learn", "-"]), (link, ["run"]), (path, ["merge", path, other])]:
            refused = call(*verb, "--model", name, records=RECORDS[100:])
            assert (refused.returncode, refused.stdout) == (1, "")
            assert f"another process is learning into {name}" in refused.stderr
        with pytest.raises(streamnb.ModelInUse):
            load(other).save(path)
        for verb in ["predict", "-"], ["run"]:
            answer = call(*verb, "--model", path, records=[{"text": "need a refund"}])
            assert (answer.returncode, json.loads(answer.stdout)["prediction"]) == (0, "billing")
        mixed = call("run", "--model", path, records=[{"text": "hi"}, {"text": "ho"}, *RECORDS[100:102]])
        assert (mixed.returncode, len(mixed.stdout.splitlines())) == (1, 2)
        stage.stdin.close()
        assert stage.wait(30) == 0
    assert counts(load(path)) == counts(offline(RECORDS[:100]))


OUT_OF_MEMORY = """
import re, resource, sys
from streamnb.cli import run
from streamnb.cli.main import main
used = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_AS, (used + int(sys.argv.pop()) * 2**20,) * 2)
main(prog_name="streamnb")
"""


@pytest.mark.parametrize("megabytes", [250, 400])
def test_running_out_of_memory_in_a_message_leaves_a_file_that_loads_and_loses_no_answered_label(
    path, megabytes
):
    offline(RECORDS[:100]).save(path)
    huge = {"text": " ".join(f"w{number:x}" for number in range(1_500_000)), "label": "spam"}
    command = [sys.executable, "-c", OUT_OF_MEMORY, "run", "--model", path, str(megabytes)]
    done = subprocess.run(command, input=as_lines([*RECORDS[100:], huge]), capture_output=True)
    assert (done.returncode, b"out of memory" in done.stderr) == (1, True), done.stderr
    load(path)
    run([], "--model", path)
    assert counts(load(path)) == counts(offline(RECORDS))


def test_a_model_file_that_is_not_there_is_said_to_be_new(path):
    assert f"{path} does not exist: starting a new model" in run([{"text": "hi"}], "--model", path)[1]
    assert not list(path.parent.iterdir())
