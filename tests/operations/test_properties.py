"""Kafka properties: where they come from, how they are spelled, and what is refused."""

import os
import subprocess

import javaproperties
import pytest
from confluent_kafka import Consumer, Producer
from hypothesis import given
from hypothesis import strategies as st
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from streamnb.consumers.connection import property_names
from streamnb.consumers.connection.client_settings import ClientSettings
from streamnb.consumers.connection.properties import from_environment, from_file, from_pairs, resolve
from streamnb.errors import BadSetting
from tests.operations.certificates import MARK
from tests.stage.commands import NOWHERE, STREAMNB

PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule"
LOGIN = {"sasl.username": "me", "sasl.password": "pässword=/+#"}
FILE = f"""# A cluster
bootstrap.servers = kafka.invalid:9092
security.protocol: sasl_ssl
sasl.jaas.config={PLAIN} required \\
    username="me" \\
    password='pässword=/+#';
"""


def read(tmp_path, content):
    path = tmp_path / "client.properties"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return resolve(from_file(path))


def settings(*pairs, brokers="kafka.invalid:9092"):
    return ClientSettings.checked(brokers, "kafka-python", resolve(from_pairs(pairs)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_java_file_is_read_however_it_was_saved(tmp_path, encoding, line_end):
    expected = {"bootstrap.servers": "kafka.invalid:9092", "security.protocol": "SASL_SSL", **LOGIN}
    assert read(tmp_path, FILE.replace("\n", line_end).encode(encoding)) == expected


def test_a_backslash_is_itself_in_kcats_keys_and_an_escape_in_javas(tmp_path):
    properties = read(tmp_path, "sasl.password=a\\tb\\user\\\nssl.keystore.location=C:\\\\keys\\\\a.jks\n")
    assert properties == {"sasl.password": "a\\tb\\user\\", "ssl.keystore.location": "C:\\keys\\a.jks"}


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), min_size=1))
def test_any_password_survives_javas_two_layers_of_quoting(tmp_path_factory, password):
    quoted = password.replace("\\", "\\\\").replace('"', '\\"')
    text = javaproperties.dumps({"sasl.jaas.config": f'{PLAIN} required username="me" password="{quoted}";'})
    assert read(tmp_path_factory.getbasetemp(), text)["sasl.password"] == password


def test_a_later_property_wins_whatever_its_spelling():
    variables = {
        "STREAMNB_X": f'sasl.jaas.config={PLAIN} required username="me" password="old";\nclient.id=a\n',
        "STREAMNB_X_SASL_PASSWORD": "new\n",
        "STREAMNB_X_SASL_MECHANISMS": "plain",
    }
    pairs = ["client.id=", "sasl.mechanism=scram-sha-512"]
    expected = {"sasl.username": "me", "sasl.password": "new", "sasl.mechanism": "SCRAM-SHA-512"}
    assert resolve([*from_environment(variables), *from_pairs(pairs)]) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            f"acks=all\nsasl.pasword={MARK}",
            "line 2: sasl.pasword is not a property .* did you mean sasl.password",
        ),
        (f"{MARK}.on.its.own", "line 1: its key is not a property"),
        (f"sasl.jaas.config={PLAIN} required \\\n username=me\n password={MARK};", "line 1: .* backslash"),
        (f"password={MARK};", "backslash"),
        (f'sasl.jaas.config={PLAIN} required username="me" password="{MARK};', "quotation mark"),
        (f"sasl.jaas.config=com.example.IamLoginModule required key={MARK};", "PlainLoginModule or Scram"),
        (f"sasl.mechanism={MARK}", "must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"),
        (f"session.timeout.ms={MARK}", "session.timeout.ms must be a whole number"),
        (f"\nssl.key.password=\\u{MARK}", "line 2: it cannot be read"),
        ("a" * 2_000_000, "not a file of key=value lines"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_refused_by_its_place_and_without_its_value(tmp_path, text, cause):
    with pytest.raises(BadSetting, match=cause) as refusal:
        read(tmp_path, text)
    assert MARK not in str(refusal.value)


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        (["sasl.password=x"], "not turned on"),
        (["ssl.truststore.location=x"], "not turned on"),
        (["security.protocol=SASL_SSL", "sasl.mechanism=PLAIN"], "needs sasl.username, sasl.password"),
        (["session.timeout.ms=500"], "heartbeat.interval.ms must be less"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(pairs, cause):
    with pytest.raises(BadSetting, match=cause):
        settings(*pairs)


def test_brokers_are_taken_as_consoles_write_them():
    checked = settings(brokers="SSL://a.invalid:9093, b.invalid [::1]:9094")
    assert (checked.brokers, checked.protocol) == ("a.invalid:9093,b.invalid:9092,[::1]:9094", "SSL")
    for wrong in f"me:{MARK}@a.invalid:9092", "a.invalid:99999", "https://a.invalid", ",":
        with pytest.raises(BadSetting, match="the brokers") as refusal:
            settings(brokers=wrong)
        assert MARK not in str(refusal.value)


def test_every_tuning_key_reaches_both_libraries():
    pairs = [f"{key}=9000" for key in property_names.NUMBERS]
    pairs += [
        "heartbeat.interval.ms=100",
        "client.rack=a",
        "compression.type=lz4",
        "socket.keepalive.enable=true",
    ]
    checked = settings(*pairs, "client.dns.lookup=use_all_dns_ips")
    accepted = KafkaAdminClient.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG
    assert checked.for_kafka_python().keys() <= accepted.keys()
    assert len(checked.for_kafka_python()) > len(property_names.NUMBERS)
    unconnected = checked.for_confluent() | {
        "bootstrap.servers": "",
        "log_level": 0,
        "message.max.bytes": 5000,
    }
    Consumer(unconnected | {"group.id": "g"}).close()  # each raises at a key that it does not know
    Producer(unconnected)


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "--help"],
        ["export", "--help"],
        ["run", "-X", "sasl.password", MARK],
        ["run", "-X", "sasl.password=two", f"{MARK}-words"],
        ["run", "-X", MARK],
        ["run", "-X", f"sasl.password={MARK}"],
        ["run", "--brokers", NOWHERE, "--schema-registry", f"https://me:{MARK}/@{NOWHERE}"],
    ],
)
def test_neither_help_nor_a_slip_on_the_command_line_shows_a_secret(arguments):
    variables = {
        "STREAMNB_X_SECURITY_PROTOCOL": "PLAINTEXT",
        "STREAMNB_X_SASL_PASSWORD": MARK,
        "STREAMNB_SCHEMA_REGISTRY": f"https://me:{MARK}@{NOWHERE}",
    }
    done = subprocess.run(
        [*STREAMNB, *arguments], env=os.environ | variables, input="", capture_output=True, text=True
    )
    assert (done.returncode == 0) == ("--help" in arguments)
    assert "Traceback" not in done.stderr
    assert MARK not in done.stdout + done.stderr


def test_settings_do_not_show_their_secrets_when_printed():
    assert MARK not in repr(settings("security.protocol=PLAINTEXT", f"sasl.password={MARK}"))
