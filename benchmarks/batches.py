"""Batches beside scikit-learn: the large ones that have targets, then a sweep of sizes and shapes."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline

import streamnb
from benchmarks.timing import best_seconds, print_table, ratio
from tests.data import stream

RNG = np.random.default_rng(0)
HEADER = ["model", "batch", "partial_fit ms", "vs scikit-learn", "predict_proba ms", "vs scikit-learn"]
COUNT_MODELS = ["MultinomialNB", "ComplementNB", "BernoulliNB"]


def repeated(function, times):
    def job():
        for _ in range(times):
            function()

    return job


def compare(model_name, X, y, target, history=None, rounds=3):
    """Times a batch's first `partial_fit`, and the first `predict_proba` after it.

    With `history`, both models have learned that already, and the calls are repeated to be long enough to time.
    """
    times = max(1, 2000 // (X.shape[0] + X.shape[1] // 50 + 20)) if history else 1
    classes = np.unique((history or (X, y))[1])

    def start(library):
        model = getattr(library, model_name)()
        return model.partial_fit(*history, classes=classes) if history else model

    def learning(library):
        return repeated(
            partial(start(library).partial_fit, X, y, classes=None if history else classes), times
        )

    def predicting(library):
        return repeated(partial(start(library).partial_fit(X, y, classes=classes).predict_proba, X), times)

    cells = []
    for task in (learning, predicting):
        ours, theirs = best_seconds(
            {lib: partial(task, lib) for lib in (streamnb, naive_bayes)}, rounds
        ).values()
        cells += [f"{ours / times * 1e3:.3g}", ratio(theirs, ours, target)]
    return cells


def table(model_name, rows, columns, classes):
    y = np.resize(RNG.permutation(classes), rows)[RNG.permutation(rows)]
    if model_name == "GaussianNB":
        return RNG.normal(size=(rows, columns)), y
    if model_name == "CategoricalNB":
        return RNG.integers(0, 8, (rows, columns)), y
    if columns <= 100:
        return RNG.poisson(1, (rows, columns)), y
    X = sparse.random(rows, columns, 30 / columns, "csr", rng=RNG)
    return X.ceil(), y


def large_rows():
    for rows, columns, classes in [(1_000_000, 20, 2), (200_000, 100, 10), (4000, 5000, 5)]:
        X, y = table("GaussianNB", rows, columns, classes)
        yield "GaussianNB", f"{rows:,} x {columns:,}, {classes} classes", *compare("GaussianNB", X, y, 10)
    for name, copies in [("20newsgroups", 1), ("sms_spam", 100), ("banking77", 10)]:
        texts, y = zip(*stream(name), strict=True)
        X = sparse.vstack([CountVectorizer().fit_transform(texts).sorted_indices()] * copies, "csr")
        y = np.tile(np.unique(y, return_inverse=True)[1], copies)
        for model_name in COUNT_MODELS:
            yield model_name, f"{name}, {X.shape[0]:,} sparse rows", *compare(model_name, X, y, 2)
        yield (
            "MultinomialNB",
            f"{name}, tf-idf",
            *compare("MultinomialNB", TfidfTransformer().fit_transform(X), y, 2),
        )


def text_rows():
    makers = [streamnb.MultinomialNB, lambda: make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB())]
    for name in ["sms_spam", "banking77", "20newsgroups", "tweets_sentiment_german", "waimai_chinese"]:
        texts, y = map(list, zip(*stream(name), strict=True))
        fitting = {make: lambda make=make, texts=texts, y=y: partial(make().fit, texts, y) for make in makers}
        fitted = {make: make().fit(texts, y) for make in makers}
        predicting = {
            make: lambda model=model, texts=texts: partial(model.predict_proba, texts)
            for make, model in fitted.items()
        }
        cells = []
        for task in (fitting, predicting):
            ours, theirs = best_seconds(task, rounds=3).values()
            cells += [f"{ours * 1e3:.3g}", ratio(theirs, ours, 5)]
        yield "MultinomialNB", name, *cells


def plain_pass_rows():
    X, y = table("GaussianNB", 1_000_000, 20, 2)
    jobs = {lib: lambda lib=lib: partial(lib.GaussianNB().fit, X, y) for lib in (streamnb, naive_bayes)}
    ours, theirs, plain = best_seconds({**jobs, "plain": lambda: X.sum}).values()
    yield f"{ours / plain:.1f}", f"{theirs / plain:.0f}"


def sweep_rows():
    for model_name in ["GaussianNB", *COUNT_MODELS, "CategoricalNB"]:
        for columns, classes in [(4, 2), (100, 10), (5000, 2), (50, 1000)]:
            if model_name == "CategoricalNB":
                columns = min(columns, 500)
            history = table(model_name, max(200, 2 * classes), columns, classes)
            ratios = []
            for rows in [1, 30, 1000, 10_000]:
                X, y = table(model_name, rows, columns, classes)
                cells = compare(model_name, X, y, 30 if rows == 1 else 1, history, rounds=2)
                ratios.append(f"{cells[1]}, {cells[3]}")
            yield model_name, f"{columns:,} columns, {classes:,} classes", *ratios


def main():
    print_table("Large batches", HEADER, large_rows())
    print_table(
        "GaussianNB.fit, in plain passes over the array", ["streamnb", "scikit-learn"], plain_pass_rows()
    )
    print_table("Raw texts, beside CountVectorizer and MultinomialNB", HEADER, text_rows())
    sizes = ["1 row", "30 rows", "1,000 rows", "10,000 rows"]
    print_table(
        "partial_fit and predict_proba beside scikit-learn, by size", ["model", "shape", *sizes], sweep_rows()
    )
