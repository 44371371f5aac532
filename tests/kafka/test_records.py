"""What becomes of each kind of record."""

import contextlib
import json

import pytest
from kafka import KafkaProducer
from kafka.partitioner.default import murmur2

from streamnb import MultinomialNB
from tests.kafka.broker import wait_for
from tests.kafka.fixtures import one_client
from tests.stage.commands import counts, generated, offline, sms

pytestmark = pytest.mark.broker
GOOD = {"text": "win cash", "label": "spam"}


@one_client
def test_outputs_equal_the_librarys_test_then_train_probabilities(scene):
    records = sms()
    scene.create("in", "out")
    scene.send("in", records)
    scene.run()
    outputs, model = scene.outputs(), MultinomialNB()
    assert len(outputs) == 5574
    for offset, (record, output) in enumerate(zip(records, outputs, strict=True)):
        assert output["probabilities"] == model.predict_proba_one(record["text"])
        assert output["source"] == {"topic": scene.name("in"), "partition": 0, "offset": offset}
        model.learn_one(record["text"], record["label"])


def test_bad_records_are_set_aside_and_the_stream_goes_on(scene):
    scene.create("in", "out")
    framed = b"\0\0\0\0\x07\x10win cash"
    at_the_limit = b'{"label": "ham", "text": "' + b"ab " * 349_480 + b'"}'
    unlabelled = at_the_limit.replace(b"label", b"other")
    scene.send("in", [GOOD, b'{"text": "oops', None, framed, at_the_limit, unlabelled, GOOD], key="k")
    log = scene.run()
    assert [output["source"]["offset"] for output in scene.outputs()] == [0, 5, 6]
    broken, schema, large = scene.dead_letters()
    assert broken[0] == b'{"text": "oops'
    assert broken[1].items() >= {"cause": "unreadable", "topic": scene.name("in"), "offset": "1"}.items()
    assert schema[0] == framed
    assert "Schema Registry" in schema[1]["error"]
    assert large[1]["cause"] == "too_large"
    assert at_the_limit.startswith(large[0])
    assert str(len(at_the_limit)) in large[1]["cut"]
    assert "tombstones 1" in log
    assert "oops" not in log
    assert scene.lag() == 0
    assert counts(scene.export()) == counts(offline([GOOD, GOOD]))


def test_keys_headers_and_timestamps_are_carried_over(scene):
    scene.create("in")
    scene.create("out", partitions=7)
    keys = [None, b"", b"\xff\x00\xfe", *(f"user-{number}".encode() for number in range(20))]
    headers = [("traceparent", b"00-ab-cd-01"), ("empty", None), ("twice", b"1"), ("twice", b"2")]
    for key in keys:
        scene.put("in", GOOD, key=key, headers=headers)
    scene.flush()
    scene.run()
    outputs = sorted(scene.read("out"), key=lambda output: json.loads(output.value())["source"]["offset"])
    assert [output.key() for output in outputs] == keys
    assert [output.timestamp() for output in outputs] == [record.timestamp() for record in scene.read("in")]
    for output in outputs:
        assert [(name, value or None) for name, value in output.headers()] == headers
        assert output.key() is None or output.partition() == (murmur2(output.key()) & 0x7FFFFFFF) % 7


def test_a_header_name_or_a_timestamp_that_cannot_be_carried_over_stops_nothing(scene):
    class NotUTF8(str):
        def encode(self, *arguments):
            return b"\xff\xfe"

    scene.create("in")
    scene.create("out", config={"message.timestamp.before.max.ms": "3600000"})
    with contextlib.closing(KafkaProducer(bootstrap_servers=scene.brokers)) as producer:
        producer.send(scene.name("in"), json.dumps(GOOD).encode(), headers=[(NotUTF8("ab"), b"1")]).get(60)
    scene.send("in", [GOOD], timestamp=1_000_000)
    scene.run()
    assert [output["labels_learned"] for output in scene.outputs()] == [0, 1]


def test_several_inputs_in_every_compression_and_from_transactions(scene):
    scene.create("in", "more", "out", partitions=2)
    records = generated(500)
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        producer = scene.new_producer({"compression.type": codec})
        for record in records[100 * number : 100 * number + 100]:
            scene.put("in", record, producer)
        producer.flush()
    scene.start(input="in,more")
    upstream = scene.new_producer({"transactional.id": scene.name("upstream")})
    upstream.init_transactions()
    for batch, commit in (generated(50, 1), False), (records[400:], True), (generated(50, 2), False):
        upstream.begin_transaction()
        for record in batch:
            scene.put("more", record, upstream)
        upstream.flush()
        upstream.commit_transaction() if commit else upstream.abort_transaction()
    wait_for(lambda: sum(end for _, end in scene.edges("more").values()) == 206, "the last markers")
    scene.wait_until_done("in", "more")
    assert len(scene.outputs()) == 500
    assert counts(scene.export()) == counts(offline(records))


def test_an_output_too_big_for_its_topic_is_a_dead_letter_and_is_not_learned(scene):
    scene.create("in")
    scene.create("out", config={"max.message.bytes": "5000"})
    records = generated(300)
    scene.send("in", [*records[:150], {"text": "long " * 2000, "label": "spam"}, *records[150:]])
    scene.run("--keep", "all")
    assert [output["message"] for output in scene.outputs()] == records
    assert [letter["cause"] for _, letter in scene.dead_letters()] == ["too_large"]
    assert counts(scene.export()) == counts(offline(records))
