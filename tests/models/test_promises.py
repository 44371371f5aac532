"""The promises that every model keeps."""

import copy
import math
import pickle
import random
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb import BadMessage
from streamnb.models import from_bytes
from tests.models.instructions import count_instructions
from tests.models.samples import (
    answers,
    assert_same_counts,
    every_model,
    lessons,
    message,
    probes,
    seeds,
    settings,
    taught,
    trained,
)

pytestmark = every_model
ARRAY = np.array([[1.0, 0, 2], [0, 3, 1], [2, 0, 0], [1, 4, 0]])


def test_nothing_is_predicted_before_a_label(model_class):
    x = probes(model_class)[0]
    assert model_class().predict_one(x) is None
    assert model_class().predict_proba_one(x) == {}
    with pytest.raises(ValueError, match="not fitted"):
        model_class().predict([x])


def test_1_labels_and_features_may_appear_at_any_time(model_class):
    model = trained(model_class)
    known = model.n_features
    for value in (1, 1, 2):
        model.learn_one({"novel": value}, "a")
    assert model.labels[0] == "a"
    assert model.n_features > known
    assert "a" in model.predict_proba_one({"novel": 1})


@pytest.mark.parametrize("labels", [[7, 3], [True, False], ["b", "a"], [2.0, -1.0]])
def test_1_labels_come_back_as_they_went_in(model_class, labels):
    model = model_class().partial_fit(ARRAY, np.array(labels * 2))
    model.learn_one({0: 1}, labels[0])
    assert model.classes_.tolist() == sorted(labels)
    for again in (model, from_bytes(model.to_bytes())):
        assert type(again.predict_one({0: 1})) is type(labels[0])
        assert list(again.predict_proba_one({0: 1})) == sorted(labels)


def test_1_text_and_number_labels_do_not_mix(model_class):
    with pytest.raises(BadMessage, match="cannot mix"):
        trained(model_class).learn_one({"f1": 1}, 1)
    with pytest.raises(BadMessage, match=r"row 1.*cannot mix"):
        model_class().partial_fit(ARRAY[:2], [1, "1"])


def test_1_only_a_bare_arrays_width_is_fixed(model_class):
    model = model_class().partial_fit(ARRAY[:, :2], [0, 1, 0, 1])
    for again in (model, from_bytes(model.to_bytes())):
        with pytest.raises(BadMessage, match=r"3 features.*expecting 2"):
            again.partial_fit(ARRAY, [0, 1, 0, 1])


def with_vocabulary(model_class, size):
    """It has had 100 lessons, whatever the size."""
    model = model_class(**({"norm": True} if model_class.algorithm == "complement" else {}))
    value = True if model_class.algorithm == "message" else 1  # it keeps only so many numbers
    for lesson, numbers in enumerate(np.arange(size).reshape(100, -1).tolist()):
        model.learn_one({f"f{number}": value for number in numbers}, f"c{lesson % 3}")
    assert model.n_features == size
    return model


@pytest.mark.skipif(sys.platform != "linux", reason="instructions are counted with Linux's ptrace")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_2_a_message_takes_no_more_instructions_in_a_large_vocabulary(model_class):
    stream = lessons(model_class, 10, classes=3)
    x, y = stream[-1]

    def instructions(size, most):
        model = with_vocabulary(model_class, size)
        for pair in stream * 2:  # the tables grow now, so that no amortised cost falls on the message
            model.classify_one(*pair)
        return count_instructions(lambda: (model.classify_one(x, y), model.predict_one(x)), most)

    small = instructions(200, most=10**6)
    assert 1000 < small < 10**6
    assert instructions(100_000, most=2 * small) < 1.25 * small


def test_2_a_message_allocates_nothing_the_size_of_the_vocabulary(model_class):
    model = with_vocabulary(model_class, 50_000)
    stream = lessons(model_class, 40, classes=3)
    for x, y in stream:
        model.classify_one(x, y)
    tracemalloc.start()
    for x, y in stream:
        model.classify_one(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000


@given(seeds, settings, st.lists(st.integers(0, 80), max_size=5))
def test_3_any_chunking_gives_the_same_model(model_class, seed, params, cuts):
    stream = lessons(model_class, 80, seed)
    chunked = model_class(**params)
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), 80], strict=True):
        chunked.partial_fit([x for x, _ in stream[start:end]], [y for _, y in stream[start:end]])
    assert chunked.to_bytes() == taught(model_class(**params), stream).to_bytes()


@given(seeds, settings, st.integers(1, 60))
def test_3_any_chunking_of_an_array_gives_the_same_model(model_class, seed, params, size):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 3, (60, 4)), rng.integers(0, 3, 60)
    X[0] = 2  # so that the first row shows CategoricalNB every category
    chunked = model_class(**params)
    for start in range(0, 60, size):
        chunked.partial_fit(X[start : start + size], y[start : start + size])
    assert chunked.to_bytes() == model_class(**params).fit(X, y).to_bytes()


@given(seeds, settings, st.integers(0, 80), st.sampled_from(["file", "pickle", "copy"]))
def test_3_resuming_equals_never_stopping(model_class, seed, params, cut, way):
    stream = lessons(model_class, 80, seed)
    steady = taught(model_class(**params), stream[:cut])
    resumed = {
        "file": lambda: from_bytes(steady.to_bytes()),
        "pickle": lambda: pickle.loads(pickle.dumps(steady)),
        "copy": lambda: copy.deepcopy(steady),
    }[way]()
    for x, y in stream[cut:]:
        assert resumed.classify_one(x, y) == steady.classify_one(x, y)
    assert resumed.to_bytes() == steady.to_bytes()


@pytest.mark.parametrize(
    "bad",
    [
        lambda model, x: model.learn_one({"fresh": 1, "f1": math.inf}, "new"),
        lambda model, x: model.learn_one({"fresh": 1, "f1": object()}, "new"),
        lambda model, x: model.learn_one(17, "new"),
        lambda model, x: model.learn_one(x, None),
        lambda model, x: model.learn_one(x, ["c1"]),
        lambda model, x: model.learn_one(x, "new", -1),
        lambda model, x: model.learn_one(x, "new", math.nan),
        lambda model, x: model.classify_one(x, 5),
        lambda model, x: model.partial_fit([x, {"f1": math.inf}], ["new", "c1"], classes=["newer"]),
        lambda model, x: model.partial_fit([x, x], ["new", None]),
        lambda model, x: model.partial_fit([x, x], ["new"]),
        lambda model, x: model.partial_fit([x, x], ["new", "c1"], sample_weight=[1, -1]),
        lambda model, x: model.partial_fit(np.array([[1, 2], [1, np.inf]]), ["new", "c1"]),
        lambda model, x: model.fit([x, None], ["new", "c1"]),
        lambda model, x: model.unlearn_one(x, "unknown"),
        lambda model, x: model.unlearn_one(x, "c1", 1e6),
        lambda model, x: model.rename_class("c1", 5),
        lambda model, x: model.drop_class("unknown"),
        lambda model, x: model.merge(taught(type(model)(), [(x, 5)])),
    ],
)
def test_4_what_is_rejected_changes_nothing(model_class, bad):
    model = trained(model_class)
    before, answered = model.to_bytes(), answers(model)
    with pytest.raises(BadMessage):
        bad(model, probes(model_class)[0])
    assert model.to_bytes() == before
    assert answers(model) == answered


@given(seeds, settings)
def test_4_predicting_changes_nothing(model_class, seed, params):
    stream = lessons(model_class, 40, seed)
    asked = model_class(**params)
    for x, y in stream:
        for probe in (stream[0][0], x):
            asked.predict_one(probe), asked.explain_one(probe)
        asked.learn_one(x, y)
        asked.predict_proba([x])
    unasked = taught(model_class(**params), stream)
    assert asked.to_bytes() == unasked.to_bytes()
    assert answers(asked) == answers(unasked)


def test_4_inputs_are_neither_changed_nor_kept(model_class):
    X, y, weights, x = ARRAY.copy(), np.array([0, 1, 0, 1]), np.ones(4), {0: 1.0, "other": None}
    references = [sys.getrefcount(given) for given in (X, y, weights, x)]
    model = model_class().partial_fit(X, y, sample_weight=weights)
    model.learn_one(x, 1), model.predict_proba(X), model.predict_one(x)
    assert [sys.getrefcount(given) for given in (X, y, weights, x)] == references
    assert np.array_equal(X, ARRAY)
    assert x == {0: 1.0, "other": None}


extremes = st.sampled_from([0, 1e-300, 1e-30, 0.5, 1, 3, 1e9, 1e24])


@given(
    st.lists(st.tuples(extremes, extremes, extremes, st.sampled_from("abc")), min_size=1), settings, extremes
)
def test_5_probabilities_are_finite_and_sum_to_one(model_class, rows, params, probe):
    model = model_class(**params)
    model.learn_one({"u": 1, "v": 2}, "a")
    for u, v, weight, label in rows:
        model.learn_one({"u": u, "v": v}, label, weight)
        shares = list(model.predict_proba_one({"u": probe, "v": u}).values())
        assert all(0 <= share <= 1 for share in shares)
        assert sum(shares) == pytest.approx(1)


def test_5_a_value_that_would_overflow_is_refused(model_class):
    with pytest.raises(BadMessage, match="'size'"):
        model_class().learn_one({"size": 1e200}, "a")


def test_6_a_feature_never_learned_is_ignored(model_class):
    model = trained(model_class)
    for x in probes(model_class):
        if isinstance(x, dict):
            assert model.predict_proba_one({**x, "never": 3, "id": "m1"}) == model.predict_proba_one(x)


@pytest.mark.parametrize("missing", [None, math.nan, np.float32("nan")])
def test_6_missing_values_are_left_out(model_class, missing):
    stream = [(x, y) for x, y in lessons(model_class, 100) if isinstance(x, dict)]
    with_gaps = taught(model_class(), [({**x, "gap": missing}, y) for x, y in stream])
    without = taught(model_class(), stream)
    assert answers(with_gaps) == answers(without)
    assert with_gaps.n_features == without.n_features


def test_6_nan_in_an_array_is_missing(model_class):
    X = np.vstack([ARRAY, [np.nan, 1, 1], [1, 2, np.nan]])
    y = [0, 1, 0, 1, 0, 1]
    rows = [dict(enumerate(row)) for row in X.tolist()]
    model = model_class().fit(X, y)
    assert model.predict_proba(X) == pytest.approx(model.predict_proba(rows))
    assert model.predict_proba(X) == pytest.approx(model_class().fit(rows, y).predict_proba(rows))


@given(seeds, st.integers(0, 60))
def test_7_merging_is_exact(model_class, seed, cut):
    stream = lessons(model_class, 60, seed)
    first, second = taught(model_class(), stream[:cut]), taught(model_class(), stream[cut:])
    untouched = second.to_bytes()
    assert_same_counts(first.merge(second), taught(model_class(), stream))
    assert first.labels_learned == 60
    assert second.to_bytes() == untouched


@given(seeds, st.sets(st.integers(1, 59)))
def test_7_unlearning_is_exact(model_class, seed, undone):
    stream = lessons(model_class, 60, seed)
    model = taught(model_class(), stream)
    for index in undone:
        model.unlearn_one(*stream[index])
    assert_same_counts(
        model, taught(model_class(), [pair for i, pair in enumerate(stream) if i not in undone])
    )


@given(seeds, settings)
def test_7_taking_back_never_goes_negative(model_class, seed, params):
    model = trained(model_class, 60, seed, **params)
    for age, (x, y) in enumerate(lessons(model_class, 30, seed + 1)):
        model.take_back(x, y, age)
        shares = model.predict_proba_one(x).values()
        assert not shares or sum(shares) == pytest.approx(1)
    assert from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()  # loading refuses a negative count


def test_8_threads_may_share_a_model(model_class):
    model = trained(model_class, 20)
    streams = [lessons(model_class, 400, seed) for seed in (1, 2, 3)]
    failures = []

    def work(stream):
        rng = random.Random(0)
        try:
            for index, (x, y) in enumerate(stream):
                model.learn_one(x, y) if index % 2 else model.partial_fit([x], [y])
                assert sum(model.predict_proba_one(message(model_class, rng)).values()) == pytest.approx(1)
                if index % 50 == 0:
                    from_bytes(model.to_bytes())
        except Exception as error:
            failures.append(error)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    threads = [threading.Thread(target=work, args=(stream,)) for stream in streams]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    sys.setswitchinterval(interval)
    assert failures == []
    assert_same_counts(
        model, taught(trained(model_class, 20), [pair for stream in streams for pair in stream])
    )
