"""Small streams that suit each model, and ways to compare what two models have learned."""

import random

import pytest
from hypothesis import strategies as st

import streamnb
from streamnb.models import ALGORITHMS

MODELS = list(ALGORITHMS.values())
TEXTBOOK = [model for model in MODELS if model.algorithm != "message"]
COUNTING = [streamnb.MultinomialNB, streamnb.BernoulliNB, streamnb.ComplementNB]

every_model = pytest.mark.parametrize("model_class", MODELS)
textbook_models = pytest.mark.parametrize("model_class", TEXTBOOK)
seeds = st.integers(0, 2**32)
settings = st.sampled_from(
    [{}, {"half_life": 7}, {"max_features": 12}, {"half_life": 0.1, "max_features": 12}]
)


def message(model_class, rng, lean=0):
    names = {f"f{min(rng.randrange(30), rng.randrange(30)) + lean}" for _ in range(rng.randrange(1, 7))}
    names = sorted(names)
    if model_class.algorithm == "gaussian":
        return {name: rng.gauss(lean, 1) for name in names}
    if model_class.algorithm == "categorical":
        return {name: rng.choice(["red", "green", lean, True]) for name in names}
    if model_class.algorithm == "message":
        return {"text": " ".join(names), "size": rng.gauss(lean, 1), "flag": rng.random() < 0.3}
    if rng.random() < 0.5:
        return " ".join(rng.choices(names, k=6))
    return {name: rng.choice([1, 1, 2, 9, None]) for name in names}


def lessons(model_class, count, seed=0, classes=6):
    rng = random.Random(seed)
    leans = [rng.randrange(classes) for _ in range(count)]
    return [(message(model_class, rng, lean), f"c{lean}") for lean in leans]


def taught(model, pairs):
    for x, y in pairs:
        model.learn_one(x, y)
    return model


def trained(model_class, count=150, seed=0, **params):
    return taught(model_class(**params), lessons(model_class, count, seed))


def probes(model_class):
    return [x for x, _ in lessons(model_class, 15, seed=-1)]


def answers(model):
    return [model.predict_proba_one(x) for x in probes(type(model))]


def assert_same_counts(model, other):
    assert model.labels == other.labels
    assert model.n_features == other.n_features
    assert model.class_count_ == pytest.approx(other.class_count_, rel=1e-12)
    for label in model.labels:
        expected = dict(other.top_features(label, 10**6))
        assert dict(model.top_features(label, 10**6)) == pytest.approx(expected, rel=1e-7, abs=1e-9)
