import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb.errors import BadMessage
from streamnb.limits import MAX_MESSAGE_BYTES, MAX_NESTING
from streamnb.records import decode_record, label_text, value_at
from streamnb.records.bookkeeping import A_SPLIT, A_TIMESTAMP, AN_ID, bookkeeping


def nested(depth):
    return b'{"a":' * depth + b"1" + b"}" * depth


def test_a_record_is_a_json_object():
    assert decode_record(b'\xef\xbb\xbf{"a": [1, "\xc3\xa9"]}\r\n') == {"a": [1, "é"]}
    assert decode_record(nested(MAX_NESTING)) == json.loads(nested(MAX_NESTING))


@pytest.mark.parametrize("as_given", [str, str.encode])
def test_what_python_writes_though_json_lacks_it_is_missing(as_given):
    record = {
        "a": float("nan"),
        "b": [float("inf"), -float("inf")],
        "text": "NaN 😀 cut \ud83d",
        "\udc00k": 1,
    }
    expected = {"a": None, "b": [None, None], "text": "NaN 😀 cut ", "k": 1}
    assert decode_record(as_given(json.dumps(record))) == expected


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b'{"text": secret}', "not a JSON object"),
        (b'["secret"]', "not a JSON object"),
        (b'{"secret": NaN', "not a JSON object"),
        (b'{"secret": 1e999}', "out of range"),
        (b'{"text": "secret\xff"}', "UTF-8"),
        (nested(MAX_NESTING + 1), "nested more than"),
        (nested(10_000), "nested more than"),
        (b" " * (MAX_MESSAGE_BYTES + 1), "the limit is"),
    ],
    ids=range(8),
)
def test_a_bad_record_is_refused_without_its_text(raw, cause):
    with pytest.raises(BadMessage, match=cause) as refusal:
        decode_record(raw)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ([1, 1.0, "1", "1.0", " 1 "], "1"),
        ([True, "true", "TRUE", "True"], "true"),
        (["caf\u00e9", "cafe\u0301"], "café"),
        (["1.10"], "1.10"),
        (["007"], "007"),
        ([None, "", "  ", float("nan")], None),
    ],
)
def test_a_label_is_known_by_its_text(values, text):
    assert {label_text(value) for value in values} == {text}


@given(st.text(max_size=40) | st.integers() | st.floats() | st.booleans())
def test_a_labels_text_is_its_own_label(value):
    assert label_text(label_text(value)) == label_text(value)


@pytest.mark.parametrize("value", [{"a": 1}, ["a"], "x" * 257])
def test_what_cannot_be_a_label_is_refused(value):
    with pytest.raises(BadMessage, match="the label"):
        label_text(value)


def test_a_dot_may_be_in_a_key_or_between_keys():
    for record in ({"a.b.c": 1}, {"a": {"b.c": 1}}, {"a": {"b": {"c": 1}}}, {"a": 2, "a.b": {"c": 1}}):
        assert value_at(record, "a.b.c") == 1
    assert value_at({"a": "text"}, "a.b") is None


@pytest.mark.parametrize(
    ("path", "value", "kind"),
    [
        ("user_id", 7, AN_ID),
        ("order.customerID", "c7", AN_ID),
        ("Unnamed: 0", 0, AN_ID),
        ("ref", "123e4567-e89b-12d3-a456-426614174000", AN_ID),
        ("@timestamp", 1, A_TIMESTAMP),
        ("createdAt", 1709287200, A_TIMESTAMP),
        ("when", "2024-03-01T10:00:00+01:00", A_TIMESTAMP),
        ("when", "31.01.2024", A_TIMESTAMP),
        ("when", "Fri, 1 Mar 2024 10:00:00 GMT", A_TIMESTAMP),
        ("when", "01/Mar/24 10:00 AM", A_TIMESTAMP),
        ("when", "10/Oct/2000:13:55:36 -0700", A_TIMESTAMP),
        ("when", "Mar  1 10:00:00", A_TIMESTAMP),
        ("when", "3. März 2024", A_TIMESTAMP),
        ("when", "3 févr. 2024", A_TIMESTAMP),
        ("when", "01.03.2024, 10:00 Uhr", A_TIMESTAMP),
        ("when", "2024年3月1日", A_TIMESTAMP),
        ("when", "2024-03-01 10:00:00 +0000 UTC", A_TIMESTAMP),
        ("when", "2024/03/01 9:00:00 AM GMT+1", A_TIMESTAMP),
        ("Zeitstempel", 1709287200, A_TIMESTAMP),
        ("split", "train", A_SPLIT),
        ("paid", 7, None),
        ("response_time", 250, None),
        ("bytes_sent", 5e9, None),
        ("date", 0.42, None),
        ("version", "1.2.3", None),
        ("text", "2024-03-01", None),
    ],
)
def test_bookkeeping_fields_are_told_from_features(path, value, kind):
    assert bookkeeping(path, value) == kind
