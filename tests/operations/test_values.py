"""Value formats: JSON, plain text, and Schema Registry framing."""

import contextlib
import datetime
import decimal
import json
import subprocess
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb import MultinomialNB
from streamnb.consumers.decoding.registry import Avro, Registry, RegistryDecoder
from streamnb.consumers.decoding.values import PlainText, decode_json
from streamnb.consumers.errors import Interrupted, KafkaRefusal
from streamnb.errors import BadMessage
from tests.kafka.broker import free_port, wait_for
from tests.kafka.fixtures import one_client
from tests.operations.certificates import MARK
from tests.operations.mock_registry import MockRegistry, avro, frame
from tests.stage.commands import STREAMNB, counts, generated, offline


def record(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": fields[key]} for key in fields]}


MESSAGE = record("Message", id="string", text="string", label=["null", "string"])
GOOD = {"id": "m1", "text": "win cash", "label": "spam"}
CHAIN = record("Link", next=["null", "Link"])


@pytest.fixture
def registry():
    with MockRegistry() as registry:
        yield registry


def decoder(url, properties=None):
    return RegistryDecoder(Registry(url, properties or {}))


def test_without_a_registry_framed_json_is_read_and_avro_names_the_framing():
    assert decode_json(frame(7, json.dumps(GOOD).encode())) == GOOD
    for decode in decode_json, PlainText():
        with pytest.raises(BadMessage, match=r"Schema Registry framing \(schema id 7\)"):
            decode(frame(7, avro(MESSAGE, GOOD)))


def test_avro_json_schema_and_bare_json_share_a_topic_and_each_schema_is_fetched_once(registry):
    values = [
        frame(registry.add(MESSAGE), avro(MESSAGE, GOOD)),
        frame(registry.add({"type": "object"}, "JSON"), json.dumps(GOOD).encode()),
        json.dumps(GOOD).encode(),
    ]
    assert list(map(decoder(registry.url), values * 3)) == [GOOD] * 9
    assert len(registry.requests) == 2


def test_avros_types_become_what_json_would_hold(registry):
    schema = record(
        "Order",
        price={"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        sent={"type": "long", "logicalType": "timestamp-millis"},
        key={"type": "string", "logicalType": "uuid"},
        kind={"type": "enum", "name": "Kind", "symbols": ["NEW", "OLD"]},
        score="double",
        user=["null", record("User", tags={"type": "array", "items": "string"})],
    )
    sent, key = datetime.datetime(2026, 3, 1, tzinfo=datetime.UTC), uuid.UUID(int=5)
    plain = {"kind": "OLD", "user": {"tags": ["a", "b"]}}
    datum = plain | {"price": decimal.Decimal("12.50"), "sent": sent, "key": key, "score": float("nan")}
    expected = plain | {"price": 12.5, "sent": "2026-03-01T00:00:00Z", "key": str(key), "score": None}
    decode = decoder(registry.url)
    assert decode(frame(registry.add(schema), avro(schema, datum))) == expected
    assert decode(frame(registry.add("string"), avro("string", "hi"))) == {"text": "hi"}


def test_references_are_followed_in_a_record_and_in_a_union_of_events(registry):
    user = record("User", name="string")
    registry.add(user, subject="User")
    post = registry.add(record("Post", by="User", to="User"), subject="Post", uses=["User"])
    events = registry.add(["User", "Post"], uses=["Post", "User"])
    datum, decode = {"by": {"name": "a"}, "to": {"name": "b"}}, decoder(registry.url)
    payload = avro(record("Post", by=user, to="User"), datum)
    assert decode(frame(post, payload)) == datum
    assert decode(frame(events, avro("int", 1) + payload)) == datum


@pytest.mark.parametrize(
    ("schema", "kind", "payload", "cause"),
    [
        (MESSAGE, None, avro(MESSAGE, GOOD)[:-2], "does not fit"),
        (MESSAGE, None, avro(MESSAGE, GOOD) + b"more", "is longer"),
        (MESSAGE, None, avro("long", 2**60), "does not fit"),
        (MESSAGE, None, b"\x02\xff\x02\xff\x00", "does not fit"),
        (CHAIN, None, b"\2" * 500_000 + b"\0", "nested too deep"),
        (CHAIN, None, b"\2" * 64 + b"\0", "nested"),
        (
            record("A", a={"type": "array", "items": record("B", b="null")}),
            None,
            avro("long", 2**60),
            "empty items",
        ),
        ({"type": "array", "items": "null"}, None, avro("long", 2**60), "empty items"),
        ({"type": "record"}, None, b"", "not valid Avro"),
        ("long", None, b"\2", "not a JSON object"),
        ({}, "JSON", b"{oops", "not a JSON object"),
        ("message M {}", "PROTOBUF", b"\0", "'PROTOBUF', and only Avro and JSON Schema"),
    ],
    ids=range(12),
)
def test_a_record_at_fault_is_a_dead_letter_that_names_the_framing(registry, schema, kind, payload, cause):
    with pytest.raises(BadMessage, match=rf"Schema Registry framing \(schema id 1\), but .*{cause}"):
        decoder(registry.url)(frame(registry.add(schema, kind), payload))


@given(st.binary(max_size=40))
def test_any_bytes_give_a_record_or_a_dead_letter(payload):
    schema = record(
        "A", a={"type": "map", "values": ["null", "A", "double"]}, b={"type": "int", "logicalType": "date"}
    )
    for decode in Avro([json.dumps(schema)]), PlainText(), decode_json:
        with contextlib.suppress(BadMessage):
            assert isinstance(decode(payload), dict)


def test_an_unknown_id_is_not_asked_for_again_and_again(registry):
    decode = decoder(registry.url)
    for _ in range(100):
        with pytest.raises(BadMessage, match="the registry does not have it"):
            decode(frame(9, b""))
    assert len(registry.requests) < 10


def test_a_registry_at_fault_never_makes_a_dead_letter(registry):
    value, nowhere = frame(registry.add(MESSAGE), avro(MESSAGE, GOOD)), f"http://127.0.0.1:{free_port()}"
    with pytest.raises(Interrupted, match=f"cannot reach the Schema Registry at {nowhere}"):
        decoder(nowhere)(value)
    with pytest.raises(KafkaRefusal, match="does not answer as a Schema Registry"):
        decoder(f"{registry.url}/wrong/path")(value)
    decode = decoder(f"{nowhere},{registry.url}")
    for registry.outage in 500, 429:
        with pytest.raises(Interrupted, match=f"HTTP {registry.outage}"):
            decode(value)
    registry.outage = None
    assert decode(value) == GOOD


def test_a_registry_behind_tls_and_a_password(certificates):
    trust = {"schema.registry.ssl.ca.location": str(certificates / "ca.pem")}
    with MockRegistry(f"me:{MARK}/1", certificates / "server.pem") as registry:
        value = frame(registry.add(MESSAGE), avro(MESSAGE, GOOD))
        inherit = {
            "basic.auth.credentials.source": "SASL_INHERIT",
            "sasl.username": "me",
            "sasl.password": f"{MARK}/1",
        }
        assert decoder(registry.url, trust | {"basic.auth.user.info": f"me:{MARK}/1"})(value) == GOOD
        assert decoder(registry.url, trust | inherit)(value) == GOOD
        assert decoder(registry.url.replace("//", f"//me:{MARK}%2F1@"), trust)(value) == GOOD
        for properties, cause in (trust, "refused the credentials"), ({}, "is not trusted"):
            with pytest.raises(KafkaRefusal, match=cause) as refusal:
                decoder(registry.url.replace("//", f"//me:{MARK}@"), properties)(value)
            assert MARK not in str(refusal.value)
        registry.authorization = f"Bearer {MARK}"
        assert decoder(registry.url, trust | {"bearer.auth.token": MARK})(value) == GOOD


@pytest.mark.broker
@one_client
def test_avro_is_learned_and_an_outage_of_the_registry_loses_nothing(scene, registry):
    records, first, second = generated(600), registry.add(MESSAGE), registry.add(MESSAGE)
    scene.create("in", "out")
    scene.send("in", [*(frame(first, avro(MESSAGE, each)) for each in records[:300]), frame(99, b"lost")])
    worker = scene.start(f"-Xschema.registry.url={registry.url}")
    scene.wait_until_done()
    registry.outage = 503
    known = [frame(first, avro(MESSAGE, each)) for each in records[300:400]]
    scene.send("in", known + [frame(second, avro(MESSAGE, each)) for each in records[400:]])
    worker.wait_to_say("cannot reach the Schema Registry")
    registry.outage = None
    scene.wait_until_done()
    assert [output["id"] for output in scene.outputs()] == [each["id"] for each in records]
    [(value, notes)] = scene.dead_letters()
    assert value == frame(99, b"lost")
    assert "Schema Registry framing (schema id 99)" in notes["error"]
    assert counts(scene.export()) == counts(offline(records))


def test_plain_text_goes_to_the_models_text_field_and_cannot_label_itself(tmp_path):
    model = MultinomialNB()
    model.add_field("body", "text")
    model.partial_fit([{"body": "win cash"}, {"body": "hi mum"}], ["spam", "ham"]).save(tmp_path / "m")
    lines = b'\xef\xbb\xbfwin\r\n{"body": "win", "label": "ham"}\n\xff\xfe\nwin\n'
    command = [*STREAMNB, "run", "--value-format", "text", "--model", tmp_path / "m"]
    done = subprocess.run(command, input=lines, capture_output=True, check=True)
    outputs = [json.loads(line) for line in done.stdout.splitlines()]
    assert [output["probabilities"]["spam"] for output in outputs] == pytest.approx([2 / 3] * 3)
    assert b"Line 3 is set aside: the record is not valid UTF-8" in done.stderr


@pytest.mark.broker
@one_client
def test_plain_text_learns_from_json_on_the_labels_topic(scene):
    records = generated(50)
    scene.create("in", "out", "labels")
    scene.send("in", [each["text"] for each in records])
    scene.start("--value-format", "text", "--labels", scene.name("labels"))
    wait_for(lambda: len(scene.outputs()) == 50, "the outputs")
    scene.send(
        "labels", [out | {"label": each["label"]} for out, each in zip(scene.outputs(), records, strict=True)]
    )
    scene.wait_until_done("labels")
    assert scene.dead_letters() == []
    assert counts(scene.export()) == counts(offline(records))
