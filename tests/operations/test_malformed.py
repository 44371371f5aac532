"""A flood of malformed records, among good ones, under a memory cap."""

import sys

import pytest

from tests.kafka.fixtures import one_client
from tests.stage.commands import counts, generated, offline

MALFORMED_PER_GOOD = 10
CAP_MIB = 1024
BROKER_LIMIT = 1_048_588 - 100  # its default, less a batch's own bytes
SMALL = [
    (b'{"text": "caf\xe9 \xff", "label": "spam"}', "unreadable"),
    (b'{"text": "poison", "size": NaN, "label": "spam"', "unreadable"),
    (b'{"text": "poison", "size": 1e999, "label": "spam"}', "unreadable"),
    (b'{"note": "poison", "size": 1e200, "label": "spam"}', "bad_message"),
    (b'{"note": "poison", "size": ' + b"9" * 400 + b', "label": "spam"}', "bad_message"),
    (b'{"size": "poison", "label": "spam"}', "bad_message"),
    (b'{"text": [["poison"]], "label": "spam"}', "bad_message"),
    (b'{"text": "poison", "label": ["spam"]}', "bad_label"),
    (b'["poison", "spam"]', "unreadable"),
    (b'{"text": "poison', "unreadable"),
    (b"", "unreadable"),
]
DEEP = b'{"label": "spam", "text": ' + b"[" * 10_000 + b"]" * 10_000 + b"}", "unreadable"
_OPEN = (b'{"label": "spam", "text": "' + b"poison " * 150_000)[: BROKER_LIMIT - 2]
LARGEST = [(_OPEN + b'"}', "too_large"), (_OPEN + b"\xff\xff", "unreadable")]
# The worker caps itself, runs as usual, and tells its peak.
CAPPED = f"""import atexit, resource
resource.setrlimit(resource.RLIMIT_DATA, ({CAP_MIB} << 20,) * 2)
atexit.register(lambda: print(*(line for line in open("/proc/self/status") if "VmHWM" in line)))
"""

pytestmark = [pytest.mark.broker, pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")]


def malformed(number, deep_every):
    if number % 5000 == 1:
        return LARGEST[number // 5000 % 2]
    return DEEP if number % deep_every == 0 else SMALL[number % 101 % len(SMALL)]


@pytest.mark.parametrize(
    ("count", "deep_every"), [(10_000, 100), pytest.param(100_000, 5, marks=pytest.mark.long)]
)
@one_client
def test_each_is_a_dead_letter_and_the_model_is_that_of_the_good_ones(scene, count, deep_every):
    good, causes = generated(count // MALFORMED_PER_GOOD), []
    scene.create("in", "out")
    for number in range(count):
        if number % MALFORMED_PER_GOOD == 0:
            scene.put("in", good[number // MALFORMED_PER_GOOD])
        value, cause = malformed(number, deep_every)
        scene.put("in", value)
        causes.append(cause)
    scene.flush()
    *python, script = scene.program
    scene.program = [*python, CAPPED + script]
    log = scene.run("--fields", "text:text,size:number", timeouts=())
    letters = [notes for _, notes in scene.dead_letters()]
    assert [notes["cause"] for notes in letters] == causes
    assert len({notes["offset"] for notes in letters}) == count
    assert [output["id"] for output in scene.outputs()] == [record["id"] for record in good]
    assert counts(scene.export()) == counts(offline(good))
    assert "poison" not in log
