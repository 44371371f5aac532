"""Files that an earlier release saved must open whole. Never write these again: add a folder for a new format."""

import json
from pathlib import Path

import pytest

import streamnb
from tests.models.samples import textbook_models

FOLDER = Path(__file__).with_name("format_1")


@textbook_models
def test_a_stored_model_answers_and_goes_on_learning_as_it_did(model_class):
    model = streamnb.load(FOLDER / f"{model_class.algorithm}.snb")
    assert (type(model), model.half_life, model.metadata) == (model_class, 50, {"format": 1})
    for x, y, expected in json.loads((FOLDER / "answers.json").read_text())[model_class.algorithm]:
        assert model.classify_one(x, y, top=9) == pytest.approx(expected, abs=1e-12)
