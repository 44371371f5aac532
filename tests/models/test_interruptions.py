"""Real signals, and a real lack of memory."""

import itertools
import random
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import streamnb
from streamnb.models import from_bytes
from tests.models.samples import every_model, lessons, taught, trained


@pytest.fixture
def press_ctrl_c():
    """Ctrl-C's handler, on a timer of the process's own processor time, which a busy machine does not stretch."""
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    yield lambda seconds: signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.signal(signal.SIGPROF, previous)


def ever_new(count):
    """Messages that keep a young model's tables growing."""
    return [({f"w{row}.{index}": 1 + index for index in range(9)}, f"c{row % 40}") for row in range(count)]


@every_model
@pytest.mark.parametrize("way", ["learn_one", "partial_fit"])
@pytest.mark.parametrize("rounds", [3, pytest.param(100, marks=pytest.mark.long)])
def test_ctrl_c_leaves_a_model_of_the_messages_before_it(model_class, way, rounds, press_ctrl_c):
    stream, rng = ever_new(500), random.Random(0)
    X, y = zip(*stream, strict=True)
    for _ in range(rounds):
        model = model_class()
        with pytest.raises(KeyboardInterrupt):
            press_ctrl_c(rng.uniform(1e-4, 5e-3))
            while True:
                taught(model, stream) if way == "learn_one" else model.partial_fit(X, y)
        done = itertools.islice(itertools.cycle(stream), model.labels_learned)
        expected = taught(model_class(), done)
        assert from_bytes(model.to_bytes()).to_bytes() == expected.to_bytes()
        assert taught(model, stream[:50]).to_bytes() == taught(expected, stream[:50]).to_bytes()


@every_model
@pytest.mark.parametrize("form", ["list", "matrix"])
def test_a_long_batch_runs_signal_handlers_as_it_goes(model_class, form):
    """Forgetting makes a matrix be learned row by row. The tables grow beforehand, since that runs Python code."""
    model, seen = model_class(half_life=1e9), []
    rows = [lessons(model_class, 1)[0][0]] * 5000 if form == "list" else np.ones((5000, 60))
    labels = ["a"] * len(rows)
    model.partial_fit(rows[:2], labels[:2])

    previous = signal.signal(signal.SIGPROF, lambda *_: seen.append((model.labels_learned - 2) % len(rows)))
    signal.setitimer(signal.ITIMER_PROF, 1e-3, 1e-3)
    try:
        while len(seen) < 100 and not any(seen):
            model.partial_fit(rows, labels)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert any(seen), "no handler ran between two rows"


def test_ctrl_c_while_waiting_for_another_thread_leaves_the_lock_free():
    model, inside, leave = trained(streamnb.MultinomialNB), threading.Event(), threading.Event()

    class Slow(dict):
        def items(self):
            inside.set()
            leave.wait(30)
            return [("word", 1)]

    other = threading.Thread(target=model.learn_one, args=(Slow(), "c0"))
    other.start()
    inside.wait(30)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.02, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        model.to_bytes()
    assert model.labels_learned == 150, "it went on waiting"
    leave.set(), other.join()
    assert from_bytes(model.to_bytes()).labels_learned == 151


SHORT_OF_MEMORY = """
import resource, sys, streamnb

path, words = sys.argv[1], [f"w{number:x}" for number in range(1_400_000)]
message = " ".join(words) if sys.argv[2] == "text" else dict.fromkeys(words, 1)
good, failures, unlimited = streamnb.load(path).to_bytes(), 0, resource.getrlimit(resource.RLIMIT_AS)
for spare in range(8, 2000, int(sys.argv[3])):
    model = streamnb.load(path)
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), unlimited[1]))
    try:
        model.learn_one(message, "new")
        break
    except MemoryError:
        failures += 1
    finally:
        resource.setrlimit(resource.RLIMIT_AS, unlimited)
    model.save(path + ".after")
    after = streamnb.load(path + ".after")
    assert after.to_bytes() == good or (after.labels_learned, after.labels[-1]) == (151, "new")
    del after, model
print(failures)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it caps the address space, and reads /proc")
@pytest.mark.parametrize(
    ("model_class", "megabytes_a_step"),
    [(streamnb.MessageClassifier, 150)]
    + [pytest.param(each, 16, marks=pytest.mark.long) for each in streamnb.models.ALGORITHMS.values()],
)
def test_a_model_that_ran_out_of_memory_in_a_huge_message_saves_and_loads(
    model_class, megabytes_a_step, tmp_path
):
    trained(model_class).save(path := tmp_path / "model.snb")
    form = "text" if "text" in model_class.roles else "dict"
    command = [sys.executable, "-c", SHORT_OF_MEMORY, path, form, str(megabytes_a_step)]
    assert int(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout) >= 3
