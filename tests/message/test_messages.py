"""What it takes as a message, and what it makes of each part."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special

from streamnb import BadMessage, BadSetting, MessageClassifier
from streamnb.models import from_bytes
from tests.message.protocols import error_on, trained
from tests.message.samples import FILLER, counts_of, records, texts

values = st.recursive(
    st.none() | st.booleans() | st.floats(-1e140, 1e140) | st.integers(-99, 99) | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
    max_leaves=6,
)
messages = st.text() | st.dictionaries(st.sampled_from(["a", "b", "a.b"]), values, max_size=3)
lessons = st.lists(st.tuples(messages, st.sampled_from("xyz")), min_size=1, max_size=8)


def test_a_mixed_record_needs_no_set_up_and_beats_its_text_alone():
    training, held_out = records(1500), records(1000, seed=1)
    text_alone = error_on(trained(texts(1500)), texts(1000, seed=1))
    assert error_on(trained(training), held_out) < text_alone / 2


@given(lessons, messages)
def test_any_json_gives_probabilities_that_its_explanation_adds_up_to(pairs, message):
    model = trained(pairs * 12)
    explanation = from_bytes(model.to_bytes()).explain_one(message)
    assert explanation.probabilities == model.predict_proba_one(message)
    assert sum(explanation.probabilities.values()) == pytest.approx(1)
    scores = list(explanation.scores.values())
    assert special.softmax(scores) == pytest.approx(list(explanation.probabilities.values()), abs=1e-9)


@given(lessons, lessons)
def test_merging_and_taking_back_are_exact_for_every_count(first, second):
    whole = trained(first + second)
    assert counts_of(trained(second).merge(trained(first))) == counts_of(whole)
    for x, y in second:
        whole.take_back(x, y)
    assert counts_of(whole) == counts_of(trained(first))


@pytest.mark.parametrize(
    ("spam", "ham", "query"),
    [
        ("winner", "lunch", "winnner"),
        ("call 08712345678", "call 911", "ring 09069998887"),
        ("BUY THIS", "see that", "GET ONE"),
        ("not good", "good not", "so not good"),
        ("免费奖品", "明天开会", "免费"),
        ("ＦＲＥＥ", "busy", "fr\u200bee"),
    ],
    ids=["misspelling", "shape of a number", "capitals", "pair", "Chinese", "disguise"],
)
def test_it_sees_more_than_words(spam, ham, query):
    assert trained([(spam, "spam"), (ham, "ham")]).predict_proba_one(query)["spam"] > 0.6


def test_fields_are_kept_apart():
    model = trained(
        [({"from": "alice", "to": "robin"}, "sent"), ({"from": "robin", "to": "alice"}, "received")]
    )
    assert [model.predict_one({name: "alice"}) for name in ("from", "to")] == ["sent", "received"]


def test_the_first_declared_text_field_is_the_bare_text():
    model = MessageClassifier()
    model.add_field("body", "text")
    trained([({"body": text}, label) for text, label in texts(200)], model)
    assert model.predict_proba_one("Free prize!") == trained(texts(200)).predict_proba_one("Free prize!")


def test_nested_objects_flatten_and_nulls_are_left_out():
    model = trained(records(200))
    flat = model.predict_proba_one({"sender.age": 3.0})
    assert model.predict_proba_one({"sender": {"age": 3, "known": None}, "text": None, "tags": []}) == flat
    assert model.predict_proba_one({"sender": {"age": 3}, "text": "", "note": math.nan}) == flat
    assert flat["spam"] > 0.6


def test_lists_may_hold_numbers_objects_and_lists():
    model = trained(
        [
            ({"items": [{"name": "gift card", "price": 500}, {"price": 480}], "path": [[1, 2]]}, "fraud"),
            ({"items": [{"name": "bread", "price": 2}, None], "path": [[7], True]}, "fine"),
        ]
    )
    queries = [{"items": [{"price": 490}] * 2}, {"items": {"name": "card"}}, {"path": 7}, {"path": [True]}]
    assert model.predict(queries).tolist() == ["fraud", "fraud", "fine", "fine"]


def test_each_type_that_a_field_has_had_is_a_feature_of_its_own():
    numbers = [
        ({"size": 1}, "small"),
        ({"size": 2}, "small"),
        ({"size": 90}, "large"),
        ({"size": 99}, "large"),
    ]
    others = [({"size": "huge"}, "large"), ({"size": False}, "small"), ({"size": {"cm": 4}}, "small")]
    model = trained(numbers + others)
    assert [model.predict_one(x) for x, _ in numbers + others] == [y for _, y in numbers + others]
    for x, y in others:
        model.unlearn_one(x, y)
    assert model.predict_proba_one({"size": 50}) == trained(numbers).predict_proba_one({"size": 50})


def test_a_declared_category_is_neither_split_nor_measured():
    model = MessageClassifier()
    model.add_field("zip", "category")
    trained(
        [({"zip": 10001}, "east"), ({"zip": "New York"}, "east"), ({"zip": [94103, 94110]}, "west")], model
    )
    assert model.predict_one({"zip": "94110"}) == "west"
    assert model.predict_proba_one({"zip": 94104}) == model.predict_proba_one({"zip": "York"})


def test_a_class_at_both_ends_of_a_range_is_learned():
    lessons = [
        ({"hour": hour % 24}, "night" if hour % 24 in (0, 1, 12, 22, 23) else "day") for hour in range(960)
    ]
    assert error_on(trained(lessons), lessons[:24]) == 0


@pytest.mark.parametrize("amount", [1e200, math.inf, [1e150, 1e150]])
def test_a_number_that_would_overflow_is_refused_and_changes_nothing(amount):
    model = trained([({"amount": 1}, "a"), ({"amount": 5}, "b")])
    before = model.to_bytes()
    for call in (lambda x: model.learn_one(x, "c"), model.predict_one, model.observe_one):
        with pytest.raises(BadMessage, match="'amount' is beyond"):
            call({"text": "new words", "other": 2, "amount": amount})
    assert model.to_bytes() == before


def test_every_word_of_a_long_text_counts_and_little_else_is_stored():
    rest = " ".join(f"w{index}" for index in range(50_000))
    model = trained([("prize", "spam"), ("lunch", "ham")])
    assert model.predict([f"prize {rest}", f"{rest} prize {rest}", f"{rest} prize"]).tolist() == ["spam"] * 3
    assert trained([(rest, "ham")]).n_features < 50_300


@pytest.mark.parametrize("padding", [" ", "\u200c\u00a0", "=", "&nbsp;"])
def test_padding_does_not_hide_a_text(padding):
    model = trained(texts(300))
    hidden = padding * 20_000 + " claim your free cash prize " + padding * 20_000
    assert model.predict_proba_one(hidden)["spam"] > 0.9


def test_explanations_name_words_pairs_and_numbers():
    explanation = trained(records(400)).explain_one(
        {"text": "the vouchers", "sender": {"age": 2, "known": True}}
    )
    assert set(explanation.features) == {
        "text:the",
        "text:vouchers",
        "text:(shape)",
        "sender.age",
        "sender.known=true",
    }
    assert {name for name, weight in explanation.top(2) if weight > 0} == {"text:vouchers", "sender.age"}


def test_features_account_for_all_of_a_score_but_the_baseline():
    model = trained(records(400))
    for message, _ in records(10, seed=1):
        baseline = list(model.explain_one(message).baseline.values())
        assert special.softmax(baseline) == pytest.approx(list(model.predict_proba_one({}).values()))


def test_top_features_have_readable_names():
    model = trained([({"fee": 100.0, "debt": -3, "memo": "ok"}, "a"), ({"fee": 0, "memo": "no"}, "b")])
    assert {name for name, _ in model.top_features("a")} == {"fee=[96, 104)", "debt=(-3.25, -3]", "memo:ok"}
    assert len(model.features_) == 5


def test_an_unlearned_text_leaves_no_spelling_behind():
    model = trained(
        [("Call Annabel on 07911123456", "ham"), ("Call Isabel on 07700900000", "ham"), ("hi", "spam")]
    )
    model.unlearn_one("Call Annabel on 07911123456", "ham")
    spellings = bytes(model._export()["vocabulary.spellings"])
    assert b"isabel" in spellings
    assert not any(part in spellings for part in (b"anna", b"791", b"456"))


def test_memory_is_bounded_for_words_and_for_numbers():
    assert MessageClassifier().max_features == 1_000_000
    model, sizes = MessageClassifier(max_features=500), []
    for index, (text, label) in enumerate(texts(6000)):
        model.learn_one({"text": f"{text} id{index}x", f"number {index}": index}, label)
        sizes.append(model.nbytes)
    assert model.n_features <= 500
    assert max(sizes[3000:]) <= max(sizes[:3000])
    assert model.predict_one({"text": f"{FILLER} cash prize"}) == "spam"


def test_frames_and_arrays_are_records():
    rows = [
        {"text": x["text"], "age": x["sender"]["age"], "known": x["sender"]["known"]} for x, _ in records(200)
    ]
    labels = [y for _, y in records(200)]
    from_frame = MessageClassifier().fit(pd.DataFrame(rows), labels).predict_proba(pd.DataFrame(rows))
    assert np.array_equal(from_frame, MessageClassifier().fit(rows, labels).predict_proba(rows))


def test_a_large_sparse_matrix_is_refused_before_it_fills_memory():
    with pytest.raises(BadMessage, match="give it the raw texts"):
        MessageClassifier().fit(sparse.eye(1000, 1_000_000, format="csr"), [0, 1] * 500)


@pytest.mark.parametrize(
    "settings", [{"half_life": ()}, {"half_life": (1, 2, 3, 4, 5)}, {"half_life": (None, -1)}, {"alpha": 0}]
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(BadSetting, match=next(iter(settings))):
        MessageClassifier(**settings).learn_one("hi", "ham")
