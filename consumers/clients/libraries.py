"""Chooses the library. Each is imported only when it is used, as it is slow to load or may be absent."""

from streamnb.consumers.clients.checked import CheckedClient
from streamnb.consumers.clients.client import Client
from streamnb.consumers.connection.client_settings import ClientSettings
from streamnb.errors import BadSetting

CLIENTS = ("kafka-python", "confluent")


def connect(settings: ClientSettings) -> Client:
    if settings.client == "kafka-python":
        from streamnb.consumers.clients.kafka_python import PythonClient

        return CheckedClient(PythonClient(settings))
    try:
        from streamnb.consumers.clients.confluent import ConfluentClient
    except ModuleNotFoundError as error:
        if error.name != "confluent_kafka":
            raise
        raise BadSetting("--client confluent needs an extra: pip install 'streamnb[confluent]'") from None
    return CheckedClient(ConfluentClient(settings))
