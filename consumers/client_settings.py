"""The user's Kafka properties, as each client library wants them.

A client starts from its own tuning, applies these, and then sets what the guarantee depends on.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from streamnb.errors import BadSetting

# A killed worker holds up the others for this long. A batch's transaction takes far less.
DEFAULTS = {"session.timeout.ms": "10000", "heartbeat.interval.ms": "1000", "transaction.timeout.ms": "10000"}


def parse_properties(lines: Iterable[str]) -> dict[str, str]:
    """`key=value` lines. Empty ones, and comments, are passed over."""
    properties = {}
    for line in map(str.strip, lines):
        if line and not line.startswith("#"):
            key, equals, value = line.partition("=")
            if not equals:
                raise BadSetting("a Kafka property must be written key=value")
            properties[key.strip()] = value.strip()
    return properties


@dataclass(frozen=True)
class ClientSettings:
    brokers: str
    client: str = "kafka-python"
    properties: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def transaction_seconds(self) -> float:
        return int(self._all()["transaction.timeout.ms"]) / 1000

    def for_confluent(self) -> dict[str, Any]:
        return self._all()

    def for_kafka_python(self, accepted: Mapping[str, Any]) -> dict[str, Any]:
        """`accepted` holds the defaults of the class to be made, which refuses the other classes' keys."""
        config = {key.replace(".", "_"): value for key, value in self._all().items()}
        return {
            key: int(value) if type(accepted[key]) is int else value
            for key, value in config.items()
            if key in accepted
        }

    def _all(self) -> dict[str, str]:
        return {**DEFAULTS, "client.id": "streamnb", **self.properties, "bootstrap.servers": self.brokers}
