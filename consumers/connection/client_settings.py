"""The user's Kafka properties, as each client library wants them.

A client starts from its own tuning, applies these, and then sets what the guarantee depends on.
"""

import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from streamnb.consumers.connection.property_names import CHOICES, LIBRDKAFKA_NAMES, NUMBERS, SASL, TLS
from streamnb.errors import BadSetting

if TYPE_CHECKING:
    from streamnb.consumers.connection.tls import Tls

DEFAULTS = {
    "client.id": "streamnb",
    "security.protocol": "PLAINTEXT",
    # A killed worker holds up the others for this long. A batch's transaction takes far less.
    "session.timeout.ms": "10000",
    "heartbeat.interval.ms": "1000",
    "transaction.timeout.ms": "10000",
}
_PLAIN_TEXTS = ("security.protocol", "client.id", "client.rack", "client.dns.lookup", "compression.type")
_ADDRESS = re.compile(r"(?:(\w+)://)?([\w.-]+|\[[0-9a-fA-F:.%\w]+\])(?::([0-9]{1,5}))?")


def parse_brokers(text: str) -> tuple[str, set[str]]:
    """The addresses, and the protocols that some consoles write before them."""
    matches = [_ADDRESS.fullmatch(part) for part in text.replace(",", " ").split()]
    found = [match for match in matches if match and 0 < int(match[3] or 1) < 65536]
    if not found or len(found) < len(matches):
        raise BadSetting("the brokers must be written HOST:PORT, with commas between them")
    addresses = ",".join(f"{match[2]}:{match[3] or 9092}" for match in found)
    return addresses, {match[1].upper() for match in found if match[1]}


@dataclass(frozen=True)
class ClientSettings:
    """`properties` have been through `properties.resolve`."""

    brokers: str
    client: str = "kafka-python"
    properties: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def checked(cls, brokers: str, client: str, properties: Mapping[str, str]) -> ClientSettings:
        """Refuses what cannot work, or would connect with less protection than was meant."""
        addresses, schemes = parse_brokers(brokers)
        properties = dict(properties)
        for scheme in schemes:
            if scheme not in CHOICES["security.protocol"]:
                raise BadSetting(f"write the brokers without {scheme.lower()}://, and set security.protocol")
            if properties.setdefault("security.protocol", scheme) != scheme:
                raise BadSetting(f"the brokers are written {scheme}://, but security.protocol is another")
        settings = cls(addresses, client, properties)
        if "security.protocol" not in properties and any(key in properties for key in (*TLS, *SASL)):
            raise BadSetting(
                "TLS or SASL is set up, but not turned on: set security.protocol to SSL or SASL_SSL"
            )
        if settings._uses_sasl and (missing := [key for key in SASL if key not in properties]):
            other_way = (
                "" if missing == ["sasl.mechanism"] else " (sasl.jaas.config gives a name and a password)"
            )
            raise BadSetting(f"security.protocol={settings.protocol} needs {', '.join(missing)}{other_way}")
        if int(settings._all["heartbeat.interval.ms"]) >= int(settings._all["session.timeout.ms"]):
            raise BadSetting("heartbeat.interval.ms must be less than session.timeout.ms")
        return settings

    @property
    def protocol(self) -> str:
        return self._all["security.protocol"]

    @property
    def transaction_seconds(self) -> float:
        return int(self._all["transaction.timeout.ms"]) / 1000

    def for_confluent(self) -> dict[str, Any]:
        config = {LIBRDKAFKA_NAMES.get(key, key): value for key, value in self._plain().items()}
        if "request.timeout.ms" in config:
            # Its name for the timeout of any request, which it wants no longer than a transaction's.
            longest = min(config["transaction.timeout.ms"], 300_000)
            config["socket.timeout.ms"] = min(config["request.timeout.ms"], longest)
        config["socket.keepalive.enable"] = self._keeps_alive
        if self._uses_sasl:
            config |= {key: self.properties[key] for key in SASL}
        return config | (tls.for_librdkafka() if (tls := self._tls()) else {})

    def for_kafka_python(self) -> dict[str, Any]:
        """For all its classes together. Each refuses the others' keys."""
        config = {key.replace(".", "_"): value for key, value in self._plain().items()}
        if config.get("compression_type") == "none":
            config["compression_type"] = None
        config["socket_options"] = [
            (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
            (socket.SOL_SOCKET, socket.SO_KEEPALIVE, int(self._keeps_alive)),
        ]
        if self._uses_sasl:
            theirs = "sasl_mechanism", "sasl_plain_username", "sasl_plain_password"
            config |= {name: self.properties[key] for name, key in zip(theirs, SASL, strict=True)}
        return config | ({"ssl_context": tls.context()} if (tls := self._tls()) else {})

    @property
    def _all(self) -> dict[str, str]:
        return {**DEFAULTS, **self.properties}

    @property
    def _uses_sasl(self) -> bool:
        return self.protocol.startswith("SASL")

    @property
    def _keeps_alive(self) -> bool:
        return self.properties.get("socket.keepalive.enable") == "true"

    def _plain(self) -> dict[str, Any]:
        given = self._all
        numbers = {key: int(given[key]) for key in NUMBERS if int(given.get(key, -1)) >= 0}
        texts = {key: given[key] for key in _PLAIN_TEXTS if key in given}
        return {"bootstrap.servers": self.brokers, **numbers, **texts}

    def _tls(self) -> Tls | None:
        if not self.protocol.endswith("SSL"):
            return None
        from streamnb.consumers.connection.tls import Tls

        return Tls(self.properties)
