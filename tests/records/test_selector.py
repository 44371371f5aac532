import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb.errors import BadMessage, BadSetting
from streamnb.models import ALGORITHMS, DEFAULT_ALGORITHM
from streamnb.records import Selector


def selector(algorithm=DEFAULT_ALGORITHM, **options):
    return Selector(ALGORITHMS[algorithm](), **options)


def learn(selector, record):
    x, new = selector.select_for_learning(record)
    selector.join(new or {})
    selector.model.learn_one(x, selector.label_of(record) or "a")
    return x


def test_fields_are_flattened_and_take_their_roles_from_their_values():
    chooser = selector()
    record = {
        "id": 1,
        "from": "mum",
        "body": "see you at lunch",
        "user": {"age": 30, "vip": True, "user_id": 9, "note": None},
        "vector": [1, 2.5],
        "items": [{"name": "pen", "price": 1}, {"name": "ink"}],
        "sent": "2024-03-01",
        "label": "ham",
    }
    assert learn(chooser, record) == chooser.select(record)
    assert list(chooser.model.fields.items()) == [
        ("body", "text"),
        ("from", "text"),
        ("user.age", "number"),
        ("user.vip", "category"),
        ("vector.0", "number"),
        ("vector.1", "number"),
        ("items.name", "text"),
    ]
    assert (chooser.id_of(record), chooser.select(record)["items.name"]) == (1, ["pen", "ink"])


def test_one_text_field_builds_the_model_that_bare_text_does():
    chooser, bare = selector(), ALGORITHMS[DEFAULT_ALGORITHM]()
    for text, label in [("win cash", "spam"), ("hi mum", "ham")]:
        learn(chooser, {"id": 1, "body": text, "label": label})
        bare.learn_one(text, label)
    assert chooser.model.predict_proba_one("win") == bare.predict_proba_one("win")


def test_a_model_from_python_takes_its_field_from_the_first_record():
    model = ALGORITHMS[DEFAULT_ALGORITHM]().fit(["win cash", "hi mum"] * 600, ["spam", "ham"] * 600)
    expected = model.predict_proba_one("win")
    assert model.predict_proba_one(Selector(model).select({"id": 1, "body": "win"})) == expected


def test_each_algorithm_takes_what_it_can_use():
    record = {"text": "hi", "size": "3", "vip": True, "label": "a"}
    assert learn(selector("gaussian"), record) == {"size": 3, "vip": 1}
    assert learn(selector("categorical"), record | {"size": 3.0}) == {"text": "hi", "size": "3", "vip": True}


def test_named_fields_alone_are_used_even_if_they_look_like_ids():
    chooser = selector(fields=["user", "shop_id:category"], label="meta.label")
    record = {"text": "hi", "user": {"name": "al", "id": 4}, "shop_id": 7, "meta": {"label": 1}}
    assert learn(chooser, record) == {"user.name": "al", "shop_id": "7"}
    assert chooser.model.labels == ["1"]


def test_the_label_never_becomes_a_field():
    assert learn(selector(), {"text": "hi", "label": "a", "Label": "a"}) == {"text": "hi"}
    with pytest.raises(BadSetting, match="both the label and"):
        selector(fields=["label"])


def test_a_role_cannot_be_changed_or_be_one_that_the_algorithm_lacks():
    chooser = selector()
    learn(chooser, {"zip": 1})
    with pytest.raises(BadSetting, match="uses 'zip' as number, not as category"):
        Selector(chooser.model, fields=["zip:category"])
    with pytest.raises(BadSetting, match="uses only number"):
        selector("gaussian", fields=["body:text"])


def test_a_field_that_comes_after_1000_labels_is_counted_and_not_used_unless_named(caplog):
    chooser = selector()
    for _ in range(999):
        learn(chooser, {"text": "hi"})
    assert "early" in learn(chooser, {"text": "hi", "early": "x"})
    late = {"text": "hi", "ssn": "secret", "user": {"name": "secret"}}
    assert learn(chooser, late) == chooser.select(late) == {"text": "hi"}
    assert chooser.late_fields == 4
    assert caplog.text.count("'ssn'") == 1 and "secret" not in caplog.text
    assert "ssn" in learn(Selector(chooser.model, fields=["text", "ssn"]), late)


def test_a_key_in_another_spelling_is_the_same_field():
    chooser = selector()
    learn(chooser, {"Unit Price": 1})
    assert [chooser.select({"unit_price": 2}) for _ in range(2)] == [{"Unit Price": 2}] * 2
    assert chooser.select({"unit_price": 2, "Unit Price": 3}) == {"Unit Price": 3}


@pytest.mark.parametrize(
    "values",
    [{"text": [["secret"]]}, {"n": "secret"}, {"n": 1e200}, {"n": 10**400}, {"n": [1]}],
)
def test_a_value_that_does_not_fit_its_field_is_refused_and_nothing_joins(values):
    chooser = selector()
    learn(chooser, {"text": "hi", "n": 1})
    with pytest.raises(BadMessage, match=f"field '{next(iter(values))}'") as refusal:
        learn(chooser, {"new": "x", **values})
    assert "secret" not in str(refusal.value)
    assert list(chooser.model.fields) == ["text", "n"]


def test_a_record_that_the_model_would_refuse_brings_no_field():
    chooser = selector("multinomial")
    with pytest.raises(BadMessage):
        learn(chooser, {"text": "hi", "count": -1})
    assert chooser.model.fields == {}


def test_another_models_lesson_is_adopted_with_its_roles():
    first, second = selector(fields=["text", "zip:category", "n"]), selector()
    x = json.loads(json.dumps(learn(first, {"text": "hi", "zip": 7, "n": "many"})))
    learn(second, {"n": 1})
    assert second.adopt(x, first.model.fields) == {"text": "hi", "zip": "7"}
    assert second.model.fields == {"n": "number", "text": "text", "zip": "category"}


KEYS = st.sampled_from(["a", "A", "b", "a.b", "", "id", "label"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6
)


@given(st.sampled_from(list(ALGORITHMS)), st.lists(st.dictionaries(KEYS, VALUES), max_size=5))
def test_any_record_is_learned_or_refused_whole(algorithm, records):
    chooser = selector(algorithm)
    for record in records:
        before = chooser.model.to_bytes()
        with contextlib.suppress(BadMessage):
            label = chooser.label_of(record)
            x, new = chooser.select_for_learning(record)
            assert chooser.model.to_bytes() == before
            chooser.join(new or {})
            chooser.model.learn_one(x, label or "a")
            assert x.keys() <= chooser.model.fields.keys()
            continue
        assert chooser.model.to_bytes() == before


def test_the_label_and_id_are_found_in_any_spelling_as_in_a_file():
    chooser = selector(id="ticket_id")
    record = {"Ticket ID": 7, "text": "hi", "Label": "ham"}
    assert (chooser.id_of(record), chooser.label_of(record)) == (7, "ham")
    assert chooser.label_of(record | {"label": None}) is None


def test_a_text_that_happens_to_be_a_number_does_not_shut_out_the_later_ones():
    chooser = selector()
    assert [learn(chooser, {"subject": text}) for text in (404, "help")] == [
        {"subject": "404"},
        {"subject": "help"},
    ]
