import os

import pytest

from streamnb.consumers.clients.libraries import CLIENTS
from tests.kafka.broker import NoBroker, any_cluster
from tests.kafka.scene import Scene


@pytest.fixture(scope="session")
def cluster():
    try:
        with any_cluster() as running:
            yield running
    except NoBroker as reason:
        stop = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
        stop(f"NO KAFKA BROKER, so the Kafka stage is untested: {reason}")


@pytest.fixture
def nodes(cluster):
    """The brokers' processes, for a test that kills one."""
    return cluster[1] or pytest.skip("only a broker that the tests run from its jars can be restarted")


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture
def scene(cluster, client, tmp_path):
    with Scene(cluster[0], client, tmp_path) as scene:
        yield scene
    for worker in scene.workers:  # shown if the test failed
        print(f"--- {worker.log_path.name}\n{worker.log[-3000:]}")
