"""The command as a process: terminals, pipes and signals."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from streamnb.cli.main import VERBS
from streamnb.models import DEFAULT_ALGORITHM

STREAMNB = Path(sys.executable).with_name("streamnb")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.mark.parametrize("verb", VERBS)
def test_every_help_has_an_example(cli, verb):
    assert f"  streamnb {verb}" in cli(verb, "--help").stdout.partition("Example")[2]


def test_help_shows_the_live_defaults(cli):
    assert f"default: ({DEFAULT_ALGORITHM})" in " ".join(cli("learn", "--help").stdout.split())


def test_no_help_imports_a_heavy_library():
    script = (
        "import sys; from streamnb.cli.main import main, VERBS\n"
        "for verb in VERBS: main([verb, '--help'], standalone_mode=False)\n"
        "heavy = {'scipy', 'pandas', 'pyarrow', 'matplotlib', 'river', 'sklearn', 'kafka', 'chardet'}\n"
        "assert not heavy & set(sys.modules), heavy & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_learn_is_quiet_and_leaves_the_model_as_it_was(cli, write, texts, number):
    cli("learn", write("a.csv", texts), "--model", "m")
    before = Path("m").read_bytes()
    process = subprocess.Popen([STREAMNB, "learn", "-", "--model", "m"], **PIPES)
    process.stdin.write(b"text,label\n" + b"win cash,spam\n" * 200_000)  # returns once most has been read
    process.send_signal(number)
    assert process.communicate() == (b"", b"Using 'text' as text.\n")
    assert process.returncode == (130 if number == signal.SIGINT else -9)
    assert Path("m").read_bytes() == before
    if number == signal.SIGKILL:  # it cannot remove its lock's file, so the next writer does
        cli("learn", "a.csv", "--model", "m")
    assert sorted(os.listdir()) == ["a.csv", "m"]


def test_a_closed_pipe_ends_quietly_and_a_pipe_gets_no_bar(cli, write, texts):
    cli("learn", write("a.csv", texts * 50), "--model", "m")
    with subprocess.Popen([STREAMNB, "predict", "a.csv", "--model", "m"], **PIPES) as process:
        assert process.stdout.readline().startswith(b'{"id"')
        process.stdout.close()
        assert process.stderr.read() == b"Using 'text' as text.\n"


def test_a_terminal_gets_a_bar(cli, write, texts):
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run([STREAMNB, "learn", write("a.csv", texts), "--model", "m"], stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert b"0%|" in shown and b"Using 'text'" in shown


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("learn absent.csv --model m", 2, "'absent.csv' does not exist"),
        ("learn . --model m", 2, "is a directory"),
        ("learn a.csv --model m --encoding klingon", 2, "not an encoding"),
        ("learn a.csv --model m --encoding utf-16", 1, "utf-16"),
        ("learn a.csv --model m --half-life soon", 2, "not a number of labels"),
        ("learn a.csv --model m --fields txet", 1, "Its fields are: 'text', 'label'"),
        ("learn a.csv --model m --algorithm gaussian", 1, "cannot use text"),
        ("evaluate a.csv --plot p.doc", 1, "must end in .png"),
        ("evaluate a.csv --input-format arff", 1, "no @data line"),
        ("evaluate a.csv --input-format jsonl", 1, "none of its rows can be read"),
        ("inspect a.csv", 1, "a.csv is not"),
        ("predict a.csv", 2, "Missing option '--model'"),
    ],
)
def test_a_mistake_gets_its_cause_and_no_traceback(cli, write, texts, arguments, status, cause):
    write("a.csv", texts)
    assert cause in cli(*arguments.split(), status=status).stderr
