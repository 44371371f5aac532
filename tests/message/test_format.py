"""A stored model must open in every later release, and its features must still be the ones that messages give."""

from pathlib import Path

import pytest

import streamnb
from tests.message.protocols import trained
from tests.message.samples import counts_of

STORED = Path(__file__).with_name("format_1.model")
LESSONS = [
    ("WIN £900 now!! Call 0871-234 🎉", "spam"),
    ({"subject": "Lunch at 1?", "sender": {"age": 412.5, "known": True}}, "ham"),
    ({"subject": "免费奖品 100", "sender": {"age": -0.03, "known": False}, "sizes": [0, 7]}, "spam"),
    (" ".join(f"word{index}" for index in range(200)), "ham"),
    ({"subject": "Lunch at 1?", "sender": {"age": 3}}, "spam"),
]
QUERY = {"subject": "lunches", "sender": {"age": 300}}


def stored_model():
    """What the file was saved from."""
    model = trained(LESSONS * 14)
    for _ in range(100):
        model.observe_one(LESSONS[3][0])
    return model


def test_a_stored_model_predicts_as_it_did():
    assert streamnb.load(STORED).predict_proba_one(QUERY)["spam"] == pytest.approx(0.024049607, rel=1e-6)


def test_messages_give_the_features_that_are_stored():
    assert counts_of(streamnb.load(STORED)) == counts_of(stored_model())
