import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb.errors import BadMessage, BadSetting
from streamnb.models import ALGORITHMS, DEFAULT_ALGORITHM
from streamnb.records import Fields, Selector


def selector(algorithm=DEFAULT_ALGORITHM, **options):
    return Selector(Fields(ALGORITHMS[algorithm]()), **options)


def learn(selector, record):
    selection = selector.read(record, True)
    selector.fields.join(selection.new or {})
    selector.model.learn_one(selection.x, selector.label_of(record) or "a")
    return selection.x


def test_fields_are_flattened_and_each_value_is_read_by_its_type():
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
    assert chooser.select(record) == {
        "from": "mum",
        "body": "see you at lunch",
        "user.age": 30.0,
        "user.vip": True,
        "vector.0": 1.0,
        "vector.1": 2.5,
        "items.name": ["pen", "ink"],
    }
    assert chooser.model.fields == dict.fromkeys(chooser.select(record), "any")
    assert chooser.id_of(record) == 1


def test_one_text_field_builds_the_model_that_bare_text_does():
    chooser, bare = selector(), ALGORITHMS[DEFAULT_ALGORITHM]()
    for text, label in [("win cash", "spam"), ("hi mum", "ham")]:
        learn(chooser, {"id": 1, "body": text, "label": label})
        bare.learn_one(text, label)
    assert chooser.model.predict_proba_one("win") == bare.predict_proba_one("win")


def test_a_model_from_python_reads_any_records_main_text():
    model = ALGORITHMS[DEFAULT_ALGORITHM]().fit(["win cash", "hi mum"] * 600, ["spam", "ham"] * 600)
    expected = model.predict_proba_one("win")
    chooser = Selector(Fields(model))
    for record in {"size": 3, "sms": "win"}, {"id": 1, "body": "win"}, {"text": "win", "to": "somebody else"}:
        assert model.predict_one(chooser.select(record)) == "spam"
    assert model.predict_proba_one(chooser.select({"id": 1, "body": "win"})) == expected
    assert model.fields == {}


def test_each_algorithm_takes_what_it_can_use():
    record = {"text": "hi", "size": "3", "vip": True, "label": "a"}
    assert learn(selector("gaussian"), record) == {"size": 3, "vip": 1}
    assert learn(selector("categorical"), record | {"size": 3.0}) == {"text": "hi", "size": "3", "vip": True}


def test_named_fields_alone_are_used_even_if_they_look_like_ids():
    chooser = selector(names=["user", "shop_id:category"], label="meta.label")
    record = {"text": "hi", "user": {"name": "al", "id": 4}, "shop_id": 7, "meta": {"label": 1}}
    assert learn(chooser, record) == {"user.name": "al", "shop_id": "7"}
    assert chooser.model.labels == ["1"]


def test_the_label_never_becomes_a_field():
    assert learn(selector(), {"text": "hi", "label": "a", "Label": "a"}) == {"text": "hi"}
    with pytest.raises(BadSetting, match="both the label and"):
        selector(names=["label"])


def test_a_role_cannot_be_changed_or_be_one_that_the_algorithm_lacks():
    for names, use in (["zip:number"], "number"), (None, "text, numbers or flags"):
        chooser = selector(names=names)
        learn(chooser, {"zip": 1})
        with pytest.raises(BadSetting, match=f"uses 'zip' as {use}, not as category"):
            Selector(chooser.fields, names=["zip:category"])
    with pytest.raises(BadSetting, match="uses only number"):
        selector("gaussian", names=["body:text"])


def test_a_field_that_comes_after_1000_labels_is_counted_and_not_used_unless_named(caplog):
    chooser = selector()
    for _ in range(999):
        learn(chooser, {"text": "hi"})
    assert "early" in learn(chooser, {"text": "hi", "early": "x"})
    late = {"text": "hi", "ssn": "secret", "user": {"name": "secret"}}
    assert learn(chooser, late) == chooser.select(late) == {"text": "hi"}
    assert chooser.read(late, False).late == 2
    assert caplog.text.count("'ssn'") == 1 and "secret" not in caplog.text
    assert "ssn" in learn(Selector(Fields(chooser.model), names=["text", "ssn"]), late)


def test_a_key_in_another_spelling_is_the_same_field():
    chooser = selector()
    learn(chooser, {"Unit Price": 1})
    assert [chooser.select({"unit_price": 2}) for _ in range(2)] == [{"Unit Price": 2}] * 2
    assert chooser.select({"unit_price": 2, "Unit Price": 3}) == {"Unit Price": 3}


@pytest.mark.parametrize(
    "values",
    [{"text": [["secret"]]}, {"n": "secret"}, {"n": 1e200}, {"n": 10**400}, {"n": [1]}],
)
def test_a_value_that_does_not_fit_its_role_is_missing_and_refused_only_if_nothing_is_left(values):
    chooser = selector(names=["text:text", "n:number", "other"])
    learn(chooser, {"text": "hi", "n": 1})
    with pytest.raises(BadMessage, match=f"field '{next(iter(values))}'") as refusal:
        learn(chooser, values)
    assert "secret" not in str(refusal.value)
    assert list(chooser.model.fields) == ["text", "n"]
    assert learn(chooser, {"other": "x", **values}) == {"other": "x"}
    assert len(chooser.read({"other": "x", **values}, False).unfit) == 1


@pytest.mark.parametrize("algorithm", ["multinomial", "complement"])
def test_a_count_model_passes_over_a_number_that_is_no_count(algorithm):
    chooser = selector(algorithm)
    assert learn(chooser, {"text": "hi", "count": -1, "huge": 1e30}) == {"text": "hi"}
    assert learn(chooser, {"text": "hi", "count": 2}) == {"text": "hi", "count": 2}


def test_another_models_lesson_is_adopted_with_its_roles():
    first, second = selector(names=["text", "zip:category", "n"]), selector(names=["n:number"])
    x = json.loads(json.dumps(learn(first, {"text": "hi", "zip": 7, "n": "many"})))
    learn(second, {"n": 1})
    assert second.fields.adopt(x, first.model.fields) == {"text": "hi", "zip": "7"}
    assert second.model.fields == {"n": "number", "text": "any", "zip": "category"}


@pytest.mark.parametrize("odd", ["12/10/2023", "123e4567-e89b-12d3-a456-426614174000"])
def test_a_value_that_looks_like_a_time_or_an_id_is_passed_over_in_its_own_record_alone(odd):
    chooser = selector()
    assert [learn(chooser, {"n": 1, "sms": sms}).get("sms") for sms in (odd, "hi", odd)] == [None, "hi", None]
    assert learn(selector(names=["sms"]), {"sms": odd}) == {"sms": odd}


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
            selection = chooser.read(record, True)
            assert chooser.model.to_bytes() == before
            chooser.fields.join(selection.new or {})
            chooser.model.learn_one(selection.x, label or "a")
            assert selection.x.keys() <= chooser.model.fields.keys()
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
