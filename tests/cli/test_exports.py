"""Files as help desks, databases and survey tools export them."""

import json
import random

import pytest

import streamnb


def test_a_survey_whose_comments_are_mostly_blank_is_learned(cli, write, texts):
    answers = [record | {"text": ""} if number % 4 else record for number, record in enumerate(texts)]
    summary = cli("learn", write("a.csv", answers), "--model", "m").stdout
    assert "Learned 50 messages" in summary and "150 rows with nothing in the fields in use" in summary


def test_a_model_with_a_field_called_label_predicts_without_more_options(cli, predict, write, texts):
    name = write("a.csv", [{"label": record["text"], "queue": record["label"]} for record in texts])
    cli("learn", name, "--label", "queue", "--model", "m")
    assert [output["labels_learned"] for output in predict(name, "--model", "m")] == [200] * 200
