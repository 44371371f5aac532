"""The textbook models in scikit-learn's place, and beside its results."""

import functools
import subprocess
import sys

import numpy as np
import pytest
from sklearn import datasets, naive_bayes
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils.estimator_checks import check_estimator

import streamnb
from tests.data import large_ones_long, stream
from tests.models.samples import textbook_models

DIGITS = datasets.load_digits(return_X_y=True)
VARIANTS = [
    ("MultinomialNB", {}),
    ("MultinomialNB", {"alpha": 0.01, "fit_prior": False}),
    ("BernoulliNB", {}),
    ("BernoulliNB", {"alpha": 0.3, "binarize": 0.1}),
    ("ComplementNB", {}),
    ("ComplementNB", {"alpha": 0.3, "norm": True}),
]
ATTRIBUTES = ["class_count_", "class_log_prior_", "feature_count_", "feature_log_prob_", "n_features_in_"]


def fit_both(name, params, X, y, **arguments):
    return [getattr(library, name)(**params).fit(X, y, **arguments) for library in (streamnb, naive_bayes)]


def assert_same_results(ours, theirs, X):
    np.testing.assert_allclose(ours.predict_joint_log_proba(X), theirs.predict_joint_log_proba(X), rtol=1e-9)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    assert np.array_equal(ours.predict(X), theirs.predict(X))


@textbook_models
@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit")
def test_check_estimator(model_class):
    results = check_estimator(model_class(), on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 50


def test_importing_streamnb_imports_nothing_heavier_than_numpy():
    code = "import sys, streamnb; print(*{'sklearn', 'river', 'scipy', 'pandas', 'kafka', 'click'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize(("name", "params"), VARIANTS)
def test_count_models_agree_on_digits_with_weights(name, params):
    weights = np.random.default_rng(0).random(len(DIGITS[1]))
    ours, theirs = fit_both(name, params, *DIGITS, sample_weight=weights)
    assert_same_results(ours, theirs, DIGITS[0])
    for attribute in ATTRIBUTES:
        np.testing.assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), rtol=1e-9)


@functools.cache
def news(name, vectorizer):
    texts, labels = zip(*stream(name), strict=True)
    return vectorizer().fit_transform(texts), np.array(labels)


@pytest.mark.parametrize(("name", "params"), VARIANTS)
@pytest.mark.parametrize("vectorizer", [CountVectorizer, TfidfVectorizer])
@pytest.mark.parametrize("data", large_ones_long(["ag_news", "20newsgroups"]))
def test_count_models_agree_on_news(name, params, vectorizer, data):
    X, y = news(data, vectorizer)
    cut = 2 * len(y) // 3
    assert_same_results(*fit_both(name, params, X[:cut], y[:cut]), X[cut:])


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer])
def test_gaussian_agrees(load):
    X, y = load(return_X_y=True)
    ours, theirs = fit_both("GaussianNB", {"var_smoothing": 0}, X, y, sample_weight=1 + np.arange(len(y)) % 3)
    assert_same_results(ours, theirs, X)
    for attribute in ("theta_", "var_", "class_prior_", "class_count_"):
        np.testing.assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), rtol=1e-10)


def test_gaussian_gives_the_same_labels_on_iris_by_default():
    X, y = datasets.load_iris(return_X_y=True)
    ours, theirs = fit_both("GaussianNB", {}, X, y)
    assert np.array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("params", [{}, {"alpha": 0.2, "min_categories": 20}])
def test_categorical_agrees_on_digits(params):
    ours, theirs = fit_both("CategoricalNB", params, *DIGITS)
    assert_same_results(ours, theirs, DIGITS[0])
    assert np.array_equal(ours.n_categories_, theirs.n_categories_)
    for attribute in ("category_count_", "feature_log_prob_"):
        np.testing.assert_allclose(
            np.hstack(getattr(ours, attribute)), np.hstack(getattr(theirs, attribute)), atol=1e-12
        )


def test_categorical_on_raw_strings_agrees_with_encoded_ones():
    rows = [({name: v for name, v in x.items() if isinstance(v, str)}, y) for x, y in stream("adult")]
    records, labels = zip(*[(x, y) for x, y in rows if len(x) == len(rows[0][0])], strict=True)
    codes = OrdinalEncoder().fit_transform([list(x.values()) for x in records])
    expected = naive_bayes.CategoricalNB().fit(codes, labels).predict_proba(codes)
    np.testing.assert_allclose(streamnb.CategoricalNB().fit(records, labels).predict_proba(records), expected)


@textbook_models
@pytest.mark.parametrize("vectorizer", [CountVectorizer, TfidfVectorizer])
def test_pipelines_and_searches(model_class, vectorizer):
    texts = [f"{word} now" for word in ["win", "cash", "prize", "mum", "dinner", "home"] * 6]
    labels = (["spam"] * 3 + ["ham"] * 3) * 6
    pipeline = make_pipeline(vectorizer(), model_class())
    assert cross_val_score(pipeline, texts, labels, cv=3).tolist() == [1, 1, 1]
    parameter = f"{model_class.__name__.lower()}__half_life"
    search = GridSearchCV(pipeline, {parameter: [0.05, None]}, cv=3, scoring="roc_auc").fit(texts, labels)
    assert search.best_score_ == 1


@pytest.mark.parametrize(("ngrams", "published"), [(1, 77.9), (2, 79.0)])
def test_wang_and_mannings_figures_are_reproduced(ngrams, published):
    texts, labels = zip(*stream("rt_polarity"), strict=True)
    model = streamnb.MultinomialNB(tokenizer=streamnb.Tokenizer(ngrams, binary=True))
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    assert 100 * cross_val_score(model, list(texts), labels, cv=folds).mean() == pytest.approx(
        published, abs=0.7
    )
