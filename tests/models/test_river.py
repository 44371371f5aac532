"""The textbook models in river's place, and beside its results at every step of real streams."""

import math

import numpy as np
import pandas as pd
import pytest
from river import checks, datasets, evaluate, feature_extraction, metrics, naive_bayes

import streamnb
from streamnb.compat import to_river
from tests.data import large_ones_long, stream
from tests.models.samples import COUNTING, textbook_models

BUNDLED = {"Phishing": datasets.Phishing, "ImageSegments": datasets.ImageSegments}


def lessons(name, count=None):
    """Texts become dicts of words, so that both libraries count the same things."""
    tokenize = streamnb.Tokenizer()
    pairs = list(BUNDLED[name]()) if name in BUNDLED else stream(name)
    return [(tokenize(x) if isinstance(x, str) else x, y) for x, y in pairs[:count]]


def positive(pairs):
    """river puts a feature in its vocabulary even for a count of zero."""
    return [({name: value for name, value in x.items() if value > 0}, y) for x, y in pairs]


def worst_difference(name, pairs, key=lambda name, value: name):
    """river scores features that it never learned, so it is given only the known ones."""
    ours, theirs, known, worst = getattr(streamnb, name)(), getattr(naive_bayes, name)(), set(), 0.0
    for x, y in pairs:
        expected = theirs.predict_proba_one({n: v for n, v in x.items() if key(n, v) in known})
        found = ours.predict_proba_one(x)
        assert found.keys() == expected.keys()
        worst = max([worst, *(abs(found[label] - expected[label]) for label in found)])
        ours.learn_one(x, y), theirs.learn_one(x, y)
        known.update(key(n, v) for n, v in x.items())
    return worst


@pytest.mark.parametrize(
    "name",
    large_ones_long(["Phishing", "ImageSegments", "sms_spam", "ag_news", "waimai_chinese", "bgl_logs"]),
)
def test_multinomial_probabilities_agree_at_every_step(name):
    assert worst_difference("MultinomialNB", positive(lessons(name))) < 1e-9


@pytest.mark.parametrize(
    ("name", "count"), [("Phishing", None), ("sms_spam", 200)]
)  # river's time is quadratic
def test_complement_probabilities_agree_at_every_step(name, count):
    assert worst_difference("ComplementNB", positive(lessons(name, count))) < 1e-9


@pytest.mark.parametrize(("name", "count"), [("Phishing", None), ("sms_spam", 600)])
def test_bernoulli_probabilities_agree_up_to_rivers_floor(name, count):
    assert worst_difference("BernoulliNB", positive(lessons(name, count))) < 1e-6


@pytest.mark.parametrize("name", ["Phishing", "adult"])
def test_categorical_probabilities_agree_at_every_step(name):
    pairs = [({n: v for n, v in x.items() if v is not None}, y) for x, y in lessons(name, 1000)]
    assert worst_difference("CategoricalNB", pairs, key=lambda name, value: (name, value)) < 1e-9


@pytest.mark.parametrize("name", large_ones_long(["Phishing", "ImageSegments", "electricity"]))
def test_gaussian_moments_agree_at_every_step(name):
    ours, theirs = streamnb.GaussianNB(var_smoothing=0), naive_bayes.GaussianNB()
    found, expected = [], []
    for x, y in lessons(name):
        ours.learn_one(x, y), theirs.learn_one(x, y)
        row = ours.labels.index(y)
        found.append((ours.theta_[row], (ours.var_ - ours.epsilon_)[row]))
        expected.append(
            ([theirs.gaussians[y][n].mu for n in x], [theirs.gaussians[y][n].sigma ** 2 for n in x])
        )
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-15)


def test_gaussian_labels_agree_away_from_rivers_floor():
    ours, theirs, compared = streamnb.GaussianNB(), naive_bayes.GaussianNB(), 0
    for x, y in lessons("electricity"):
        densities = [by_name[name](x[name]) for by_name in theirs.gaussians.values() for name in x]
        if min(densities, default=0) > 1e-6:
            assert ours.predict_one(x) == theirs.predict_one(x)
            compared += 1
        ours.learn_one(x, y), theirs.learn_one(x, y)
    assert compared > 20_000


@textbook_models
def test_check_estimator(model_class):
    model = to_river(model_class())
    assert model._unit_test_skips() == set()
    checks.check_estimator(model)


def test_a_clone_starts_afresh():
    model = to_river(streamnb.MultinomialNB(alpha=0.5).fit(["win"], ["spam"]))
    assert (model.clone().model.alpha, model.clone().predict_one({"win": 1})) == (0.5, None)


@pytest.mark.parametrize("model_class", COUNTING)
def test_progressive_validation_of_a_pipeline(model_class):
    messages = [("win cash now", "spam"), ("see you at home", "ham")] * 20
    pipeline = feature_extraction.BagOfWords(ngram_range=(1, 2)) | to_river(model_class())
    accuracy = evaluate.progressive_val_score(messages, pipeline, metrics.Accuracy())
    assert math.isclose(accuracy.get(), 38 / 39)
    assert ("win", "cash") in pipeline[-1].model.features_


@pytest.mark.parametrize("model_class", [streamnb.GaussianNB, streamnb.CategoricalNB])
def test_progressive_validation_on_numbers(model_class):
    assert (
        evaluate.progressive_val_score(datasets.Phishing(), to_river(model_class()), metrics.ROCAUC()).get()
        > 0.9
    )


def test_mini_batches():
    texts, labels = pd.Series(["win cash", "hi mum"], index=[7, 9]), pd.Series(["spam", "ham"], index=[7, 9])
    pipeline = feature_extraction.BagOfWords() | to_river(streamnb.MultinomialNB())
    pipeline.learn_many(texts, labels)
    assert pipeline.predict_many(texts).to_dict() == labels.to_dict()
    assert pipeline.predict_proba_many(texts).loc[7, "spam"] == pytest.approx(0.8)
