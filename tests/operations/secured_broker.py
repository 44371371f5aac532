"""A broker with a listener of each kind, and an authorizer that allows all that no ACL covers."""

import contextlib
from types import SimpleNamespace

from confluent_kafka.admin import (
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from tests.kafka.broker import free_port, local_cluster
from tests.operations.certificates import MARK

USER, PASSWORD = "worker", f"{MARK}+pass/w0rd="
PROTOCOLS = {
    "plain": "PLAINTEXT",
    "tls": "SSL",
    "mutual": "SSL",
    "misnamed": "SSL",
    "sasl": "SASL_SSL",
    "clear": "SASL_PLAINTEXT",
    "lost": "PLAINTEXT",  # advertises a port on which nothing listens
    "controller": "PLAINTEXT",
}


def _settings(addresses, certificates):
    security = "org.apache.kafka.common.security"
    plain = f'{security}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
    scram = f"{security}.scram.ScramLoginModule required;"
    advertised = addresses | {"lost": f"127.0.0.1:{free_port()}"}
    return {
        "listeners": ",".join(f"{name.upper()}://{address}" for name, address in addresses.items()),
        "advertised.listeners": ",".join(
            f"{name.upper()}://{address}" for name, address in advertised.items()
        ),
        "listener.security.protocol.map": ",".join(
            f"{name.upper()}:{kind}" for name, kind in PROTOCOLS.items()
        ),
        "controller.quorum.voters": f"0@{addresses['controller']}",
        "inter.broker.listener.name": "PLAIN",
        "num.network.threads": 1,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "server.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates / "ca.pem",
        "listener.name.misnamed.ssl.keystore.location": certificates / "misnamed.pem",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl.plain.sasl.jaas.config": plain,
        "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.clear.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.clear.plain.sasl.jaas.config": plain,
    }


@contextlib.contextmanager
def secured_broker(certificates):
    addresses = {name: f"127.0.0.1:{free_port()}" for name in PROTOCOLS}
    with local_cluster(settings=_settings(addresses, certificates)) as (_, nodes):
        admin = AdminClient({"bootstrap.servers": addresses["plain"], "log_level": 0})
        for mechanism in ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512:
            login = UserScramCredentialUpsertion(
                USER, ScramCredentialInfo(mechanism, 4096), PASSWORD.encode()
            )
            admin.alter_user_scram_credentials([login])[USER].result()
        yield SimpleNamespace(**addresses), nodes
