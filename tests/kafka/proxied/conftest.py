import contextlib

import pytest

from streamnb.consumers.clients.libraries import connect
from streamnb.consumers.connection.client_settings import ClientSettings
from tests.kafka.broker import NoBroker
from tests.kafka.proxied.proxy import proxied_broker
from tests.missing import missing

QUICK_RETENTION = {"log.retention.check.interval.ms": 500, "log.initial.task.delay.ms": 0}


@pytest.fixture(scope="session")
def proxy():
    try:
        with proxied_broker(QUICK_RETENTION) as running:
            yield running
    except NoBroker as reason:
        missing(f"a broker to stand behind the proxy: {reason}")


@pytest.fixture
def cluster(proxy):
    return proxy.address, []


@pytest.fixture
def connect_through(proxy, client):
    """Gives a client whose requests pass a tap."""
    with contextlib.ExitStack() as stack:

        def connect_through(tap, properties=None):
            own = {"client.id": proxy.add(tap).client_id} | (properties or {})
            return stack.enter_context(
                contextlib.closing(connect(ClientSettings(proxy.address, client, own)))
            )

        yield connect_through
