"""On the proxy's broker, which looks for expired records twice a second."""

import time

import pytest

from tests.kafka.broker import wait_for
from tests.stage.commands import generated

pytestmark = [pytest.mark.broker, pytest.mark.xdist_group("proxy")]
DAY_MS = 86_400_000


@pytest.mark.parametrize("client", ["confluent"])
def test_the_outputs_of_old_input_outlive_the_brokers_check(scene):
    now = int(time.time() * 1000)
    scene.create("in", config={"retention.ms": "-1"}, partitions=2)
    scene.create("out", "canary", partitions=2)
    scene.send("in", generated(300), timestamp=now - 30 * DAY_MS, partition=0, key=None)
    scene.send("in", generated(1), timestamp=now - DAY_MS, partition=1, key=None)
    scene.run()
    for check in 1, 2:  # the first may have passed the outputs already
        scene.send("canary", [b"old"], timestamp=now - 30 * DAY_MS, partition=0)
        wait_for(lambda check=check: scene.edges("canary")[0] == (check, check), "the broker's check")
    *old, recent = sorted(scene.read("out"), key=lambda output: output.partition())
    assert len(old) == 300
    assert min(output.timestamp()[1] for output in old) >= now
    assert recent.timestamp()[1] == now - DAY_MS
