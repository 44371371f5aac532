"""Explaining, renaming, dropping, forgetting, evicting and the limits, on every model."""

import numpy as np
import pytest
from hypothesis import given

import streamnb
from streamnb import BadMessage, BadSetting
from streamnb.limits import MAX_CLASSES, MAX_MESSAGE_BYTES
from streamnb.models import from_bytes
from tests.data import stream
from tests.models.samples import (
    answers,
    assert_same_counts,
    every_model,
    lessons,
    probes,
    seeds,
    settings,
    taught,
    textbook_models,
    trained,
)


def assert_same_answers(model, other):
    for ours, theirs in zip(answers(model), answers(other), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-6)


@every_model
@given(seeds, settings)
def test_contributions_add_up_to_the_score(model_class, seed, params):
    model = trained(model_class, 100, seed, **params)
    for x in probes(model_class)[:4]:
        explanation = model.explain_one(x)
        assert explanation.prediction == model.predict_one(x)
        scores = model.predict_joint_log_proba([x])[0]
        assert list(explanation.scores.values()) == pytest.approx(scores.tolist(), rel=1e-9, abs=1e-9)


@every_model
def test_classify_one_gives_the_likeliest_labels_from_before_the_lesson(model_class):
    model, x = trained(model_class), probes(model_class)[0]
    expected = sorted(model.predict_proba_one(x).items(), key=lambda item: -item[1])[:3]
    assert list(model.classify_one(x, "c0", top=3).items()) == expected
    assert model.labels_learned == 151


@every_model
def test_renaming_onto_a_class_merges_the_two(model_class):
    model = trained(model_class)
    model.rename_class("c1", "c4")
    model.rename_class("c0", "z")
    pairs = [(x, {"c1": "c4", "c0": "z"}.get(y, y)) for x, y in lessons(model_class, 150)]
    assert_same_counts(model, taught(model_class(), pairs))


@every_model
def test_dropping_a_class_leaves_the_others_lessons(model_class):
    model = trained(model_class)
    model.drop_class("c5")
    assert_same_counts(
        model, taught(model_class(), [(x, y) for x, y in lessons(model_class, 150) if y != "c5"])
    )


@every_model
def test_relabelling_can_turn_numbers_into_text(model_class):
    model = taught(model_class(), [(x, int(y[1])) for x, y in lessons(model_class, 150)])
    model.relabel({label: f"c{label}" for label in model.labels})
    assert_same_answers(model, trained(model_class))


def test_a_fixed_prior_follows_its_class_through_a_rename():
    model = streamnb.MultinomialNB(class_prior=(0.9, 0.1)).fit(["hi", "win"], ["ham", "spam"])
    model.rename_class("ham", "wanted")
    assert from_bytes(model.to_bytes()).predict_proba_one("") == pytest.approx({"wanted": 0.9, "spam": 0.1})


@textbook_models
@given(seeds)
def test_merged_and_unlearned_models_answer_as_fresh_ones(model_class, seed):
    kept, undone = lessons(model_class, 200, seed), lessons(model_class, 20, seed + 1, classes=7)
    model = taught(model_class(), kept[:90] + undone).merge(taught(model_class(), kept[90:]))
    for x, y in undone:
        model.predict_one(x)
        model.unlearn_one(x, y)
    assert_same_answers(model, taught(model_class(), kept))


@textbook_models
def test_a_weight_counts_as_that_many_lessons(model_class):
    pairs = lessons(model_class, 80)
    weights = [index % 4 for index in range(80)]
    weighted = model_class().fit(*zip(*pairs, strict=True), sample_weight=weights)
    repeated = [pair for pair, weight in zip(pairs, weights, strict=True) for _ in range(weight)]
    assert_same_answers(weighted, taught(model_class(), repeated))


@textbook_models
@pytest.mark.parametrize("half_life", [3, 50])
def test_forgetting_equals_decayed_weights(model_class, half_life):
    pairs = lessons(model_class, 4000)  # far enough for the stored scale to be reset
    forgetful = model_class(half_life=half_life)
    for x, y in pairs:
        forgetful.classify_one(x, y)
    weights = 0.5 ** (np.arange(4000)[::-1] / half_life) + 1e-300
    weighted = model_class().fit(*zip(*pairs, strict=True), sample_weight=weights)
    assert forgetful.class_count_ == pytest.approx(weighted.class_count_)
    assert_same_answers(forgetful, weighted)


@textbook_models
def test_taking_back_subtracts_what_is_left_of_a_lesson(model_class):
    pairs = lessons(model_class, 100)
    model = taught(model_class(half_life=40), pairs)
    model.take_back(*pairs[79], age=20)
    weights = 0.5 ** (np.arange(100)[::-1] / 40) * (np.arange(100) != 79)
    assert_same_answers(model, model_class().fit(*zip(*pairs, strict=True), sample_weight=weights))


@every_model
def test_memory_stays_flat_under_max_features(model_class):
    model, sizes = model_class(max_features=200), []
    for number in range(20_000):
        model.learn_one({"common": 1, f"new{number}": 1, f"gap{number}": None}, number % 2)
        sizes.append(model.nbytes)
    assert model.n_features <= 200
    assert max(sizes[10_000:]) <= max(sizes[:10_000])
    assert any(str(name).startswith("common") for name in model.features_)


@every_model
def test_an_unlearned_feature_is_in_no_file(model_class):
    model, secret = trained(model_class), {"zxqvbnm": 1}
    model.learn_one(secret, "c1")
    assert b"zxqvbnm" in model.to_bytes()
    model.unlearn_one(secret, "c1")
    assert b"zxqvbnm" not in model.to_bytes()


@every_model
def test_too_many_classes_are_refused_with_the_likely_cause(model_class):
    model = model_class()
    with pytest.raises(BadMessage, match=r"row 10000.*probably an id"):
        model.partial_fit(np.ones((MAX_CLASSES + 1, 1)), np.arange(MAX_CLASSES + 1))
    assert model.labels == []


@every_model
@pytest.mark.parametrize(
    "text", ["a" * (MAX_MESSAGE_BYTES + 1), "é" * (MAX_MESSAGE_BYTES // 2 + 1)], ids=["a", "é"]
)
def test_too_large_a_message_is_refused(model_class, text):
    for x in (text, {"body": text}):
        with pytest.raises(BadMessage, match="over 16 MiB"):
            model_class().learn_one(x, "a")


@every_model
def test_a_message_that_contains_itself_is_refused(model_class):
    x = {}
    x["x"] = x
    with pytest.raises(BadMessage, match="nested"):
        model_class().learn_one(x, "a")


@every_model
@pytest.mark.parametrize("params", [{"half_life": 0}, {"half_life": "long"}, {"max_features": 0.5}])
def test_a_bad_setting_is_named(model_class, params):
    with pytest.raises(BadSetting, match=next(iter(params))):
        trained(model_class, **params)


def test_a_changed_setting_applies_to_what_was_learned():
    model = trained(streamnb.MultinomialNB)
    answers(model)
    model.alpha = 0.1
    assert answers(model) == answers(trained(streamnb.MultinomialNB, alpha=0.1))


def test_models_that_count_differently_do_not_merge():
    pairs = streamnb.MultinomialNB(tokenizer=streamnb.Tokenizer(ngrams=2))
    with pytest.raises(BadSetting, match="tokenizer"):
        streamnb.MultinomialNB().merge(pairs)
    with pytest.raises(BadSetting, match="BernoulliNB"):
        streamnb.MultinomialNB().merge(streamnb.BernoulliNB())


def test_top_features_are_readable():
    model = streamnb.MultinomialNB(tokenizer=streamnb.Tokenizer(ngrams=2))
    model.add_field("text", "text"), model.add_field("subject", "text"), model.add_field("from", "category")
    model.learn_one({"text": "Win cash", "subject": "Prix €", "from": "x.com", ("a", "b"): 1, 7: 1}, "spam")
    model.learn_one("hello", "ham")
    names = {name for name, _ in model.top_features("spam", 99)}
    assert names == {
        *("win", "cash", "win cash", "subject:prix", "subject:€", "subject:prix €", "from=x.com"),
        *(("a", "b"), 7),
    }
    assert model.predict_proba_one("win") == model.predict_proba_one({"text": "win"})


@pytest.mark.parametrize("name", ["image_segments", "electricity", "shuttle", "phishing", "insects_gradual"])
@pytest.mark.parametrize("order", [1, -1])
def test_real_measurements_can_all_be_unlearned(name, order):
    pairs = stream(name)[:400]
    model = taught(streamnb.GaussianNB(), pairs)
    for x, y in pairs[::order]:
        model.unlearn_one(x, y)
    assert (model.labels, model.n_features) == ([], 0)


@every_model
def test_a_dict_changed_between_predicting_and_learning_is_read_again(model_class):
    model, expected = trained(model_class), trained(model_class)
    for x, change in [({"f1": 1}, lambda x: x.update(f1=2)), ({"a": {"b": 1}}, lambda x: x["a"].update(c=1))]:
        model.predict_one(x)
        change(x)
        model.learn_one(x, "c1"), expected.learn_one(x, "c1")
    assert model.to_bytes() == expected.to_bytes()


@every_model
def test_a_value_that_predicting_ignored_is_still_refused_in_learning(model_class):
    model, x = trained(model_class), {"unknown": object()}
    model.predict_one(x)
    with pytest.raises(BadMessage):
        model.learn_one(x, "c1")
