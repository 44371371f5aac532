"""Brokers and scenes. Tests run side by side on one broker; a test that asks for `nodes` gets its own."""

import contextlib

import pytest

from streamnb.consumers.clients.libraries import CLIENTS
from tests.kafka.broker import NoBroker, any_cluster, has_java_and_maven, local_cluster
from tests.kafka.scene import Scene
from tests.missing import missing

# For a test of what does not depend on the client: the quicker one, and the other under `make test-long`.
one_client = pytest.mark.parametrize(
    "client", ["confluent", pytest.param("kafka-python", marks=pytest.mark.long)]
)


@contextlib.contextmanager
def _or_missing():
    try:
        yield
    except NoBroker as reason:
        missing(f"a Kafka broker: {reason}")


@contextlib.contextmanager
def _address_of(start, *arguments):
    with start(*arguments) as (address, _):
        yield address


@pytest.fixture(scope="session")
def shared_broker(shared):
    """`shared_broker(start, *arguments)` gives the address of a cluster that no test may stop."""

    def address(start=any_cluster, *arguments):
        with _or_missing():
            return shared(_address_of, start, *arguments)

    return address


@pytest.fixture
def own_cluster():
    """From the jars if that can be, so that the test may restart it."""
    with _or_missing(), local_cluster() if has_java_and_maven() else any_cluster() as running:
        yield running


@pytest.fixture
def nodes(own_cluster):
    """The brokers' processes, for a test that stops or pauses one."""
    return own_cluster[1] or missing("a broker that the tests run from its jars, and so can restart")


@pytest.fixture
def cluster(request, shared_broker):
    """Its address, and its nodes if they are this test's own."""
    is_own = "own_cluster" in request.fixturenames
    return request.getfixturevalue("own_cluster") if is_own else (shared_broker(), [])


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture
def scene(cluster, client, tmp_path):
    with Scene(cluster[0], client, tmp_path) as scene:
        yield scene
    for worker in scene.workers:  # shown if the test failed
        print(f"--- {worker.log_path.name}\n{worker.log[-3000:]}")
