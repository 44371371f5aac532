"""Mixtures of features, and easy slips, that must give the right answer or a clear error."""

import copy
import enum
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from streamnb import (
    BadMessage,
    BadSetting,
    BernoulliNB,
    CategoricalNB,
    GaussianNB,
    MessageClassifier,
    MultinomialNB,
    Tokenizer,
)
from streamnb.compat import to_river
from tests.models.samples import answers, every_model, lessons, probes, taught, trained

TEXTS, LABELS = ["win cash", "hi mum"], ["spam", "ham"]


def declaring(model, **roles):
    for path, role in roles.items():
        model.add_field(path, role)
    return model


@every_model
def test_taking_back_from_an_empty_class_does_nothing(model_class):
    x = probes(model_class)[0]
    model = model_class().partial_fit([x], ["c0"], classes=["c0", "c1"])
    model.take_back(x, "c0"), model.take_back(x, "c0")
    assert sum(answers(copy.deepcopy(taught(model, lessons(model_class, 50))))[0].values()) == pytest.approx(
        1
    )


@every_model
def test_saving_between_predicting_and_learning_changes_nothing(model_class):
    x = {"p": 1, "q": 1000}
    saved, unsaved = (
        taught(model_class(), [({"old": 1}, "a"), *[(x, "a"), ({"p": 5}, "b")] * 9]) for _ in "12"
    )
    for model in (saved, unsaved):
        model.take_back({"old": 1}, "a"), model.predict_one(x)
    saved.to_bytes()
    assert taught(saved, [(x, "a")]).to_bytes() == taught(unsaved, [(x, "a")]).to_bytes()


@every_model
def test_unlearning_one_old_lesson_does_not_wipe_out_its_class(model_class):
    x = probes(model_class)[0]
    model = taught(model_class(half_life=100), [(x, "rare")] * 20 + [(x, "common")] * 500)
    model.unlearn_one(x, "rare")
    assert model.labels == ["common", "rare"]
    assert model.class_count_[1] > 0


def test_a_fixed_prior_outlasts_a_class_being_unlearned():
    model = MultinomialNB(class_prior=[0.8, 0.1, 0.1]).fit(list("xyz"), list("abc"))
    model.unlearn_one("z", "c")
    assert model.predict_proba_one("")["a"] == pytest.approx(0.8)


@pytest.mark.parametrize("role", ["text", "category"])
def test_models_that_read_a_field_differently_do_not_merge(role):
    records = [{"text": text} for text in TEXTS]
    plain, declared = (
        MessageClassifier().fit(records, LABELS),
        declaring(MessageClassifier(), text=role).fit(records, LABELS),
    )
    for model, other in ((plain, declared), (declared, plain)):
        with pytest.raises(BadSetting, match="'text'"):
            model.merge(other)


def test_the_default_tokenizer_merges_with_none():
    assert MultinomialNB().merge(MultinomialNB(tokenizer=Tokenizer()).fit(TEXTS, LABELS)).labels_learned == 2


def test_declared_fields_reach_clones_frames_and_the_message_just_predicted():
    model = MultinomialNB()
    x = {"zip": 75001}
    model.predict_one(x)
    assert taught(declaring(model, zip="category"), [(x, "fr")]).features_ == ["zip=75001"]
    frame = pd.DataFrame({"zip": [75001, 10115]})
    for fresh in (clone(model), to_river(model).clone().model):
        assert fresh.fit(frame, ["fr", "de"]).predict(frame).tolist() == ["fr", "de"]


@pytest.mark.parametrize(
    ("model", "learned", "asked"),
    [
        (GaussianNB(), np.eye(2), pd.DataFrame({"a": [1], "b": [2], "c": [3]})),
        (MultinomialNB(), np.eye(2), TEXTS),
        (MessageClassifier(), pd.DataFrame({"text": TEXTS}), TEXTS),
        (MessageClassifier(), TEXTS, pd.DataFrame({"text": TEXTS})),
    ],
)
def test_a_batch_of_the_wrong_form_is_refused_not_given_the_prior(model, learned, asked):
    with pytest.raises(BadMessage):
        model.fit(learned, LABELS).predict(asked)


def test_a_missing_text_in_a_column_is_an_empty_message():
    column = pd.Series([np.nan, "win", None, "hi"])
    assert MultinomialNB().fit(column, list("abab")).class_count_.tolist() == [2, 2]
    with pytest.raises(BadMessage, match="bytes"):
        MultinomialNB().fit([b"win", b"hi"], LABELS)


def test_any_iterable_is_a_batch():
    labelled = dict(zip(TEXTS, LABELS, strict=True))
    assert MultinomialNB().fit(labelled.keys(), labelled.values()).predict_one("win") == "spam"


def test_enum_labels_come_back_from_batches():
    kind = enum.Enum("Kind", {"SPAM": "spam", "HAM": "ham"}, type=str)
    assert MultinomialNB().fit(TEXTS, list(kind)).predict(TEXTS).tolist() == list(kind)


def test_tuple_column_names_survive_a_copy():
    frame = pd.DataFrame(np.eye(2), columns=[("a", 1), ("a", 2)])
    model = copy.deepcopy(GaussianNB().fit(frame, LABELS)).partial_fit(frame, LABELS)
    assert model.predict(np.eye(2)).tolist() == LABELS


def test_binarize_applies_to_a_texts_counts():
    assert BernoulliNB(binarize=1).fit(["win win cash", "hi hi mum"], LABELS).features_ == ["win", "hi"]


def test_a_frames_categories_are_the_values_that_it_holds():
    years, labels = [2020] * 90 + [2021] * 10, ["a"] * 90 + ["b"] * 10
    expected = (
        CategoricalNB().fit([{"year": year} for year in years], labels).predict_proba_one({"year": 2021})
    )
    for frame in (pd.DataFrame({"year": years}), pd.DataFrame({"year": years * 50})):
        assert CategoricalNB().fit(frame, np.resize(labels, len(frame))).n_categories_.tolist() == [2]
    assert (
        CategoricalNB().fit(pd.DataFrame({"year": years}), labels).predict_proba_one({"year": 2021})
        == expected
    )
    long_ids = pd.DataFrame({"id": [2**60 + 1, 2**60 + 2], "size": [0.5, 0.5]})
    assert CategoricalNB().fit(long_ids, LABELS).n_categories_.tolist() == [2, 1]


def test_an_arrays_categories_do_not_depend_on_its_chunks():
    X, y = np.array([[np.nan, 0], [200, 0], [0, 0], [70_000, 0]]), [0, 1, 0, 1]
    chunked = CategoricalNB().fit(X[:3], y[:3]).partial_fit(X[3:], y[3:])
    assert chunked.n_categories_.tolist() == CategoricalNB().fit(X, y).n_categories_.tolist() == [202, 1]


def test_predicting_a_large_code_builds_no_large_table():
    model = CategoricalNB().fit(np.array([[0] * 50, [1] * 50]), [0, 1])
    assert model.predict_proba(np.full((2, 50), 65_535)).tolist() == [[0.5, 0.5]] * 2
    assert len(model._kernel.columns.columns) == 1


def test_removing_words_leaves_all_others_findable():
    words = [f"w{number}" for number in range(3000)]
    model = MultinomialNB().fit(words, ["a"] * 3000)
    for word in words[::3]:
        model.unlearn_one(word, "a")
    assert set(model.explain_one(" ".join(words)).features) == set(words) - set(words[::3])


def test_refitting_while_another_thread_predicts():
    model, done = MultinomialNB().fit(TEXTS, LABELS), threading.Event()

    def refit():
        while not done.is_set():
            model.fit([*TEXTS, "other"], [*LABELS, "a"]).fit(TEXTS, LABELS)

    interval, thread = sys.getswitchinterval(), threading.Thread(target=refit)
    sys.setswitchinterval(1e-5)
    thread.start()
    try:
        assert {model.predict(["win"])[0] for _ in range(5000)} == {"spam"}
    finally:
        done.set(), thread.join(), sys.setswitchinterval(interval)


def test_metadata_takes_numpy_numbers_and_names_what_it_cannot_take():
    model = trained(MultinomialNB)
    model.metadata["n"] = np.int64(3)
    assert copy.deepcopy(model).metadata == {"n": 3}
    model.metadata["n"] = object()
    with pytest.raises(BadSetting, match="metadata"):
        model.to_bytes()
