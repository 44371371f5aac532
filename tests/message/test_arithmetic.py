"""The model's probabilities are those of a second, plain implementation."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from streamnb import MessageClassifier
from tests.message import samples
from tests.message.protocols import trained
from tests.message.reference import PlainBlend, evidence, expected

WORDS = ["win", "WIN", "Winner", "winning", "a", "at", "0871", "0900", "b4", "!", "?", "lunch", "lunches"]
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(" ".join)
numbers = st.integers(-4000, 4000).map(lambda hundredths: hundredths / 100)
records = st.fixed_dictionaries({"number 1": numbers, "number 2": numbers, "flag": st.booleans()})


@pytest.mark.parametrize("messages", [texts, records], ids=["texts", "records"])
@given(data=st.data())
def test_probabilities_match_a_plain_implementation(messages, data):
    lessons = [(data.draw(messages), "a"), (data.draw(messages), "b")]
    lessons += data.draw(st.lists(st.tuples(messages, st.sampled_from("abcdefghijkl")), max_size=40))
    message = data.draw(messages)
    assert trained(lessons).predict_proba_one(message) == pytest.approx(expected(lessons, message), abs=1e-6)


def noisy_texts():
    return samples.texts(160, purity=0.6, ham=3, spam=2, work=1)


def records_that_mislead():
    """The flag turns against its past, which drives its weights down to their floors."""
    rng = random.Random(0)
    labels = rng.choices("ab", k=260)
    return [
        ({"number": rng.gauss(y == "a", 1), "flag": (y == "a") == (index < 70 or rng.random() < 0.15)}, y)
        for index, y in enumerate(labels)
    ]


@pytest.mark.parametrize("stream", [noisy_texts, records_that_mislead])
def test_the_blend_learns_as_a_plain_implementation_does(stream):
    lessons, model, blend = stream(), MessageClassifier(half_life=None), PlainBlend()
    trained(lessons[:50], model)
    for index, (x, y) in enumerate(lessons[50:], 50):
        labels, terms = evidence(lessons[:index], x)
        assert model.predict_proba_one(x) == pytest.approx(blend.predict(labels, terms), abs=1e-6)
        blend.learn(labels, terms, y)
        model.learn_one(x, y)
    assert blend.predict(labels, terms) != pytest.approx(PlainBlend().predict(labels, terms), abs=1e-4)
    assert blend.has_met_a_floor or stream is noisy_texts


def test_a_product_too_large_for_a_float_is_still_right():
    message = {f"flag {index}": True for index in range(900)}
    lessons = [(message, "a")] * 20 + [(message | {"flag 0": False}, "b")] * 19
    probabilities = trained(lessons).predict_proba_one(message)
    assert probabilities == pytest.approx(expected(lessons, message), abs=1e-6)
    assert 0.5 < probabilities["a"] < 0.99


def test_a_category_worked_by_hand():
    model = MessageClassifier()
    model.learn_one({"known": True}, "ham")
    model.learn_one({"known": False}, "spam")
    # A lone feature counts 2. The likelihoods are 2.05 to 0.05, and the clue's odds are 2 to 0.7.
    margin = 1.2 * math.log(2.05 / 0.05) / math.sqrt(2) + 0.6 * math.log(1 + 2 / 0.7)
    assert model.predict_proba_one({"known": True})["ham"] == pytest.approx(special.expit(margin))
