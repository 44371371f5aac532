"""TLS, mutual TLS and SASL, with each client, on a real broker."""

import contextlib
import os
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb.consumers.clients.libraries import CLIENTS, connect
from streamnb.consumers.connection.client_settings import ClientSettings
from streamnb.consumers.connection.keystores import read_store
from streamnb.consumers.connection.properties import from_pairs, resolve
from streamnb.consumers.connection.tls import Tls
from streamnb.errors import BadSetting
from tests.operations.certificates import KEY_PASSWORD, MARK, STORE_PASSWORD
from tests.operations.secured_broker import PASSWORD, USER
from tests.operations.tools import get
from tests.stage.commands import STREAMNB, counts, generated, offline

TLS = "security.protocol=SSL ssl.ca.location=ca.pem"
SASL = f"{TLS} security.protocol=SASL_SSL sasl.username={USER} sasl.password={PASSWORD} sasl.mechanism="
STORE = f"ssl.keystore.password={STORE_PASSWORD} ssl.keystore.location="
WAYS_IN = {
    "a PEM authority": ("tls", TLS),
    "a folder of authorities": ("tls", f"{TLS} ssl.ca.location=authorities"),
    "a JKS truststore": ("tls", f"{TLS} ssl.truststore.location=trust.jks"),
    "a PKCS12 truststore": (
        "tls",
        f"{TLS} ssl.truststore.location=trust.p12 ssl.truststore.password={STORE_PASSWORD}",
    ),
    "no check of the name": ("misnamed", f"{TLS} ssl.endpoint.identification.algorithm="),
    "a PEM key": ("mutual", f"{TLS} ssl.certificate.location=client.crt ssl.key.location=client.key"),
    "a locked PEM key": (
        "mutual",
        f"{TLS} ssl.certificate.location=client.crt ssl.key.location=locked.key ssl.key.password={KEY_PASSWORD}",
    ),
    "a PKCS12 keystore": ("mutual", f"{TLS} {STORE}client.p12 ssl.keystore.type=PKCS12"),
    "a JKS keystore": ("mutual", f"{TLS} {STORE}client.jks ssl.key.password={KEY_PASSWORD}"),
    "PLAIN": ("sasl", SASL + "PLAIN"),
    "SCRAM-SHA-256": ("sasl", SASL + "SCRAM-SHA-256"),
    "SCRAM-SHA-512": ("sasl", SASL + "SCRAM-SHA-512"),
    "PLAIN without TLS": ("clear", SASL + "PLAIN security.protocol=SASL_PLAINTEXT"),
}
WAYS_TO_FAIL = [
    ("sasl", f"{SASL}PLAIN sasl.password={MARK}-wrong", "user name.* password"),
    ("sasl", f"{SASL}SCRAM-SHA-512 sasl.password={MARK}-wrong", "user name.* password"),
    ("sasl", f"{SASL}PLAIN ssl.ca.location=other-ca.pem", "certificate is not trusted"),
    ("tls", "security.protocol=SSL", "certificate is not trusted"),
    ("misnamed", TLS, "for another host name"),
    ("mutual", TLS, "wants a client certificate"),
    ("clear", f"{SASL}SCRAM-SHA-256 security.protocol=SASL_PLAINTEXT", "sasl.mechanism"),
    ("tls", "", "check.* security.protocol, which is PLAINTEXT"),
    ("lost", "", "the brokers advertised by"),
]
# In the manner of the files that hosted clusters hand out.
HOSTED = """\
# Connection
bootstrap.servers={address}
security.protocol=SASL_SSL
sasl.jaas.config=org.apache.kafka.common.security.{module}LoginModule required \\
  username='{user}' \\
  password="{password}";
sasl.mechanism={mechanism}
ssl.truststore.location={folder}/trust.jks
ssl.truststore.password={store_password}
ssl.truststore.type=JKS
ssl.protocol=TLSv1.2
ssl.endpoint.identification.algorithm=HTTPS
client.dns.lookup=use_all_dns_ips
client.id=console-1234

# Advice
session.timeout.ms=45000
request.timeout.ms=60000
metadata.max.age.ms=180000
connections.max.idle.ms=180000
compression.type=zstd
acks=all
enable.auto.commit=true
key.serializer=org.apache.kafka.common.serialization.StringSerializer

schema.registry.url=https://{{{{ SR_ENDPOINT }}}}
basic.auth.credentials.source=USER_INFO
basic.auth.user.info={{{{ SR_API_KEY }}}}:{{{{ SR_API_SECRET }}}}
"""


@pytest.fixture
def cluster(broker):
    """Scenes here are set on the secured broker."""
    return broker.plain, []


@pytest.fixture
def among_certificates(java_stores, monkeypatch):
    monkeypatch.chdir(java_stores)
    return java_stores


def reaches(address, client, pairs):
    with contextlib.closing(
        connect(ClientSettings.checked(address, client, resolve(from_pairs(pairs))))
    ) as kafka:
        return kafka.topics(["absent"]) == {}


@pytest.mark.broker
@pytest.mark.parametrize("way", WAYS_IN)
def test_the_same_keys_connect_both_clients(broker, among_certificates, client, way):
    listener, pairs = WAYS_IN[way]
    assert reaches(getattr(broker, listener), client, pairs.split())


@pytest.mark.broker
def test_pem_may_stand_in_the_properties_without_its_line_ends(broker, certificates, client):
    def inline(name, line_end):
        return (certificates / name).read_text().replace("\n", line_end)

    pairs = [
        "security.protocol=SSL",
        "ssl.truststore.certificates=" + inline("ca.pem", " "),
        "ssl.keystore.certificate.chain=" + inline("client.crt", "\\n"),
        "ssl.keystore.key=" + inline("locked.key", ""),
        f"ssl.key.password={KEY_PASSWORD}",
    ]
    assert reaches(broker.mutual, client, pairs)


@pytest.mark.broker
def test_a_hosted_clusters_file_works_as_it_is_and_its_secrets_stay_in_it(scene, broker, java_stores):
    module, mechanism = (
        ("plain.Plain", "PLAIN") if scene.client == "confluent" else ("scram.Scram", "SCRAM-SHA-512")
    )
    login = {"module": module, "mechanism": mechanism, "user": USER, "password": PASSWORD}
    path = scene.folder / "client.properties"
    path.write_text(
        HOSTED.format(address=broker.sasl, folder=java_stores, store_password=STORE_PASSWORD, **login)
    )
    scene.command = lambda verb, *rest: [
        *STREAMNB,
        verb,
        "-F",
        path,
        "--client",
        scene.client,
        "--group",
        scene.group,
        *rest,
    ]
    records = generated(2000)
    scene.create("in", "out")
    scene.send("in", [*records, b"\0\0\0\0\1 framed, but the file's registry is only a blank"])
    worker = scene.start("--metrics", "0", timeouts=())
    scene.wait_until_done()
    status, metrics = get(re.search(r"http://[\d.:]+\d", worker.log)[0] + "/metrics")
    assert (len(scene.outputs()), len(scene.dead_letters())) == (2000, 1)
    assert counts(scene.export()) == counts(offline(records))
    assert re.findall("Ignoring the property ([a-z.]+)", worker.log) == ["enable.auto.commit"]
    assert status == 200
    assert MARK not in worker.log + metrics


@pytest.mark.broker
def test_each_way_to_fail_is_one_line_with_its_cause_and_no_secret(broker, certificates):
    """Side by side, as most wait out a timeout."""
    attempts = []
    for client in CLIENTS:
        for listener, pairs, cause in WAYS_TO_FAIL:
            address = getattr(broker, listener)
            command = [*STREAMNB, "run", "--brokers", address, "--client", client]
            command += ["--group", "g", "--input", "in", "--output", "out"]
            variables = os.environ | {"STREAMNB_X": pairs.replace(" ", "\n")}
            process = subprocess.Popen(
                command,
                cwd=certificates,
                env=variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            attempts.append((process, client, address, cause))
    said = [process.communicate()[0] for process, *_ in attempts]
    for text, (process, client, address, cause) in zip(said, attempts, strict=True):
        assert re.fullmatch(f"Error: cannot reach (?=.*{address}).*{cause}.*\n", text), (client, cause, text)
        assert process.returncode == 1
        assert MARK not in text


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ("ssl.ca.location=absent.pem", "trusted certificates in absent.pem: No such file"),
        ("ssl.ca.location=client.key", "holds no certificate"),
        (f"ssl.ca.location={__file__}", "is not PEM, PKCS#12 or JKS"),
        ("ssl.truststore.location=trust.p12", "trust.p12: it needs a password"),
        (f"ssl.truststore.location=trust.jks ssl.truststore.password={MARK}", "password does not open it"),
        (f"{STORE}client.p12 ssl.keystore.password={MARK}", "client.p12: the password does not open it"),
        (f"{STORE}client.jks", "client.jks: the password does not open its key"),
        ("ssl.certificate.location=client.crt ssl.key.location=locked.key", "its key needs a password"),
        ("ssl.certificate.location=client.crt", "the client has no key"),
        ("ssl.certificate.location=ca.pem ssl.key.location=client.key", "does not belong"),
        (f"ssl.key.location=-----BEGIN{MARK}", "must name a file"),
    ],
)
def test_a_store_that_cannot_be_used_is_named_before_connecting(among_certificates, pairs, cause):
    with pytest.raises(BadSetting, match=cause) as refusal:
        Tls(resolve(from_pairs(pairs.split())))
    assert MARK not in str(refusal.value)


@given(st.sampled_from(["client.jks", "trust.jks", "client.p12", "locked.key"]), st.floats(0, 0.9))
def test_a_store_that_was_cut_short_gives_no_key_and_no_crash(java_stores, name, share):
    data = (java_stores / name).read_bytes()
    with contextlib.suppress(BadSetting):
        assert read_store(data[: int(len(data) * share)], "", KEY_PASSWORD).key is None
