"""Figures worked by hand, most of them for inputs that other classifiers have got wrong."""

import math

import numpy as np
import pytest
from scipy import sparse

from streamnb import (
    BadMessage,
    BadSetting,
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MultinomialNB,
    load,
)
from tests.models.samples import taught

SPAM = [("win cash", "spam"), ("hi mum", "ham")]
DOCUMENTS = [
    ("chinese chinese beijing", "yes"),
    ("chinese chinese shanghai", "yes"),
    ("chinese macao", "yes"),
    ("tokyo japan chinese", "no"),
]
QUERY = "chinese chinese chinese tokyo japan"
HEIGHTS = np.array([[1.0], [2], [3], [4], [6], [8]]), np.array(list("aaabbb"))


def chance(model, x, label):
    return pytest.approx(model.predict_proba_one(x)[label], abs=1e-9)


def gaussian(*pairs):
    return taught(GaussianNB(), [({"x": value}, label) for value, label in pairs])


def heights(scale=1):
    return gaussian(*zip(HEIGHTS[0][:, 0] * scale, HEIGHTS[1], strict=True))


@pytest.mark.parametrize(
    ("model_class", "expected"),
    [(MultinomialNB, 0.689758612), (ComplementNB, 0.425650073), (BernoulliNB, 0.191066789)],
)
def test_unseen_words_and_zero_counts_leave_the_textbook_figure(model_class, expected):
    model = taught(model_class(), DOCUMENTS)
    assert chance(model, QUERY, "yes") == expected
    assert chance(model, QUERY + " one two three", "yes") == expected
    zero = ({"tokyo": 1, "japan": 1, "chinese": 1, "paris": 0}, "no")
    assert chance(taught(model_class(), [*DOCUMENTS[:3], zero]), QUERY, "yes") == expected


def test_predicting_unknown_words_does_not_learn_them():
    model = taught(MultinomialNB(), SPAM)
    saved = model.to_bytes()
    assert [chance(model, "strange words", "spam") for _ in range(2)] == [0.5, 0.5]
    assert model.to_bytes() == saved


def test_a_loaded_model_learns_new_words(tmp_path):
    taught(MultinomialNB(), SPAM).save(tmp_path / "m")
    assert chance(taught(load(tmp_path / "m"), [("prize", "spam")]), "prize", "spam") == 7 / 9


def test_two_halves_merge():
    assert (
        chance(taught(MultinomialNB(), SPAM[:1]).merge(taught(MultinomialNB(), SPAM[1:])), "win", "spam")
        == 2 / 3
    )


def test_unlearning_restores_the_figure():
    model = taught(MultinomialNB(), [*SPAM, ("win", "ham")])
    assert chance(model, "win", "spam") == 7 / 19
    model.unlearn_one("win", "ham")
    assert chance(model, "win", "spam") == 2 / 3


@pytest.mark.parametrize(
    ("method", "x"),
    [("unlearn_one", {"hi": 3}), ("learn_one", {"win": -1}), ("learn_one", {"win": math.inf})],
)
def test_impossible_counts_are_refused(method, x):
    model = taught(MultinomialNB(), SPAM)
    with pytest.raises(BadMessage):
        getattr(model, method)(x, "spam")
    assert chance(model, "win", "spam") == 2 / 3


@pytest.mark.parametrize("model", [MultinomialNB(), BernoulliNB(), ComplementNB(), ComplementNB(norm=True)])
def test_one_empty_message_makes_a_class(model):
    assert taught(model, [("", "only")]).predict_proba_one("word") == {"only": 1.0}


def test_batch_and_single_labels_are_the_same_classes():
    model = MultinomialNB().partial_fit(np.eye(2), np.array([0, 1]))
    model.learn_one({0: 1}, 1)
    assert [(label, type(label)) for label in model.labels] == [(0, int), (1, int)]


def test_declared_classes_do_not_shut_others_out():
    model = MultinomialNB().partial_fit([[1, 0]], ["a"], classes=["a", "b"]).partial_fit([[0, 1]], ["c"])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.predict_proba([[0, 1]])[0].tolist() == pytest.approx([1 / 3, 0, 2 / 3])


def test_complement_agrees_with_itself_in_a_sparse_batch():
    assert (
        taught(ComplementNB(), zip(["uu", "vv", "uu", "vv vv"], "ABCB", strict=True)).predict_one("vv") == "B"
    )
    model = ComplementNB().fit(sparse.csr_matrix([[1, 0], [0, 1], [1, 0], [0, 2]]), list("ABCB"))
    assert model.predict(sparse.csr_matrix([[0, 1]])).tolist() == ["B"]


@pytest.mark.parametrize(
    "model",
    [
        MultinomialNB(class_prior=(0.9, 0.1)),
        CategoricalNB(class_prior=(0.9, 0.1)),
        GaussianNB(priors=(0.9, 0.1)),
    ],
)
def test_an_empty_message_gets_the_fixed_prior(model):
    taught(model, [({"x": 1}, "spam"), ({"x": 2}, "ham")])
    assert model.predict_proba_one({}) == pytest.approx({"ham": 0.9, "spam": 0.1})
    with pytest.raises(BadMessage, match="priors"):
        model.learn_one({"x": 1}, "third")


def test_a_model_that_cannot_use_a_prior_refuses_one():
    with pytest.raises(BadSetting, match="class_prior"):
        taught(ComplementNB(class_prior=(0.9, 0.1)), SPAM)


@pytest.mark.parametrize("size", [1, 2, 6])
def test_moments_do_not_depend_on_the_chunks(size):
    model = GaussianNB()
    for start in range(0, 6, size):
        model.partial_fit(*(part[start : start + size] for part in HEIGHTS))
    assert model.theta_.ravel().tolist() == [2, 6]
    assert (model.var_ - model.epsilon_).ravel() == pytest.approx([2 / 3, 8 / 3], rel=1e-14)


@pytest.mark.parametrize("scale", [1, 1e-10, 1e9, 1e-120, 1e140])
def test_units_do_not_matter(scale):
    assert heights(scale).predict_proba_one({"x": 3.5 * scale})["a"] == pytest.approx(0.544264, abs=1e-6)
    batch = GaussianNB().fit(HEIGHTS[0] * scale, HEIGHTS[1])
    assert batch.predict_proba([[3.5 * scale]])[0, 0] == pytest.approx(0.544264, abs=1e-6)


def test_far_tails_still_decide():
    assert heights().predict_proba_one({"x": 100})["b"] > 0.999


def test_zero_variance_is_no_obstacle():
    model = GaussianNB().partial_fit([[0]], ["a"]).partial_fit([[1]], ["b"])
    assert model.predict_proba([[0.9]]).tolist() == [[0, 1]]
    assert gaussian((0, "a"), (0, "a"), (1, "b"), (1, "b")).predict_one({"x": 1}) == "b"


def test_a_constant_feature_is_skipped():
    assert chance(gaussian((0.3, "a"), (0.3, "a"), (0.3, "b")), {"x": 9}, "a") == 2 / 3


def test_a_class_that_never_had_a_feature_takes_the_pooled_moments():
    model = taught(heights(), [({"other": 1}, "c")])
    assert (model.theta_[2, 0], model.var_[2, 0]) == pytest.approx((4, 17 / 3))


def test_a_large_offset_costs_no_precision():
    assert gaussian(*[(1e9 + value, "a") for value in (4, 7, 13, 16)]).var_[0, 0] == pytest.approx(22.5)


def test_a_string_among_numbers_is_refused_whole():
    model = heights()
    with pytest.raises(BadMessage, match="'s'"):
        model.learn_one({"x": 100, "s": "oops"}, "a")
    assert model.theta_[0, 0] == 2


@pytest.mark.parametrize("others", [[], [(4, "b"), (8, "b")]])
def test_an_unlearn_that_cancellation_would_ruin_is_refused(others):
    model = gaussian((1, "a"), (2, "a"), (1e9, "a"), (3, "a"), *others)
    with pytest.raises(BadMessage, match="ruin"):
        model.unlearn_one({"x": 1e9}, "a")
    model.take_back({"x": 1e9}, "a")
    assert model.theta_[0, 0] == pytest.approx(2, abs=1e-5)


@pytest.mark.parametrize("values", [(0, 0, 1), (0.3, 0.3, 0.7), (5, 9), (0, 0, 9000)])
def test_unlearning_down_to_a_constant_is_exact(values):
    model = gaussian(*[(value, "a") for value in values])
    model.unlearn_one({"x": values[-1]}, "a")
    assert (model.theta_[0, 0], model.var_[0, 0]) == (pytest.approx(values[0]), 0)


def test_a_value_that_was_never_learned_cannot_be_unlearned():
    with pytest.raises(BadMessage, match="never learned"):
        heights().unlearn_one({"x": 50}, "a")


def test_for_bernoulli_missing_is_not_absent():
    stream = [({"f": 1}, "a"), ({"f": None}, "a"), ({"f": None}, "a"), ({"f": 0}, "b"), ({}, "b"), ({}, "b")]
    model = taught(BernoulliNB(), stream)
    assert np.exp(model.feature_log_prob_).ravel() == pytest.approx([2 / 3, 1 / 5])
    assert chance(model, {"f": 1}, "a") == (2 / 3) / (2 / 3 + 1 / 5)
    assert chance(model, {}, "a") == (1 / 3) / (1 / 3 + 4 / 5)
    assert chance(model, {"f": None}, "a") == 1 / 2


@pytest.mark.parametrize("words_a_message", [1, 10_000])
def test_frequent_words_survive_eviction_and_learning_goes_on(words_a_message):
    model = taught(MultinomialNB(max_features=100), SPAM * 5)
    for start in range(0, 10_000, words_a_message):
        model.learn_one({f"w{number}": 1 for number in range(start, start + words_a_message)}, "ham")
        assert model.n_features <= 100
    assert {"win", "cash", "hi", "mum"} <= set(model.features_)
    assert taught(model, [("jackpot", "spam")] * 9).explain_one("jackpot").features["jackpot"]["spam"] < 0
    assert model.top_features("spam", 1)[0][0] == "jackpot"


def test_a_count_halves_in_a_half_life():
    model = taught(MultinomialNB(half_life=20), [("old", "a"), *[("new", "b")] * 20])
    assert model.feature_count_[0, 0] == pytest.approx(0.5)


def test_chinese_needs_no_spaces():
    assert taught(MultinomialNB(), [("免费奖品", "spam"), ("明天开会", "ham")]).predict_one("免费") == "spam"
