"""Whatever bytes arrive, the outcome is a lesson or a BadMessage."""

import contextlib
import json

from hypothesis import given
from hypothesis import strategies as st

from streamnb.errors import BadMessage
from streamnb.models import ALGORITHMS
from streamnb.records import Fields, Selector, decode_record

KEYS = st.sampled_from(["text", "Text", "n", "n.0", "vip", "sent", "ID", "label", "Label", "", "."])
TEXTS = st.sampled_from(["1,5", "1e999", "NaN", "n/a", "WAHR", "٣", "²", "2024-03-01", "\0"]) | st.text(
    max_size=5
)
SCALARS = st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | TEXTS
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6
)


@st.composite
def raw_records(draw):
    raw = json.dumps(draw(st.dictionaries(KEYS, VALUES)), ensure_ascii=draw(st.booleans())).encode()
    if draw(st.booleans()):
        return raw
    cut = draw(st.integers(0, len(raw)))
    return raw[:cut] + draw(st.binary(max_size=3)) + raw[cut + draw(st.integers(0, 3)) :]


@given(st.sampled_from(list(ALGORITHMS)), st.lists(raw_records(), max_size=5))
def test_any_bytes_are_learned_or_refused_cleanly(algorithm, stream):
    model = ALGORITHMS[algorithm]()
    selector = Selector(Fields(model))
    for raw in [b'{"text": "hi", "n": 1, "vip": true}', *stream]:
        with contextlib.suppress(BadMessage):
            record = decode_record(raw)
            selector.id_of(record)
            label = selector.label_of(record)
            selection = selector.read(record, True)
            selector.fields.join(selection.new or {})
            x = selection.x
            assert selector.select(record) == x == json.loads(json.dumps(x, allow_nan=False))
            model.classify_one(x, label or "a")
    assert model.labels_learned
