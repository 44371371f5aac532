import json
import math
from pathlib import Path

import pytest

import streamnb
from streamnb.models import ALGORITHMS


def test_inspect_shows_what_was_learned(cli, write, texts):
    cli("learn", write("a.csv", texts), "--model", "m", "--algorithm", "multinomial")
    report = json.loads(cli("inspect", "m", "--json", "--top", "3").stdout)
    spam = report["per_class"]["spam"]
    assert (report["classes"], report["fields"], report["features"]) == (["ham", "spam"], {"text": "text"}, 9)
    assert spam["weight"] == sum(record["label"] == "spam" for record in texts)
    assert {each["feature"] for each in spam["top_features"]} == {"win", "cash", "prize"}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_model_can_be_inspected_and_explained(cli, write, orders, algorithm):
    ALGORITHMS[algorithm]().save("m")
    assert "0 labels" in cli("inspect", "m").stdout
    cli("learn", write("a.csv", orders), "--model", "m")
    assert "200 labels" in cli("inspect", "m").stdout
    assert "Evidence for" in cli("inspect", "m", "--explain", json.dumps(orders[1])).stdout


def test_an_explanation_by_hand(cli, write):
    write("a.csv", [{"text": "win cash", "label": "spam"}, {"text": "hi mum", "label": "ham"}])
    cli("learn", "a.csv", "--model", "m", "--algorithm", "multinomial")
    report = json.loads(cli("inspect", "m", "--explain", "You WIN", "--json").stdout)
    assert report["probabilities"]["spam"] == pytest.approx(2 / 3)
    assert report["evidence"] == [{"feature": "win", "weight": pytest.approx(math.log(2))}]


def test_a_files_text_cannot_drive_the_terminal(cli, write):
    code = "\x1b]0;title\x07\x9b2J"
    write("a.jsonl", [{f"text{code}": "a b", "label": f"{label}{code}"} for label in "aba"])
    for verb in (["learn", "a.jsonl", "--model", "m"], ["evaluate", "a.jsonl"], ["inspect", "m"]):
        output = cli(*verb).output
        assert "title" in output and not {"\x1b", "\x07", "\x9b"} & set(output)


def test_merged_halves_predict_as_the_whole_does(cli, predict, write, orders):
    for name, part in {"a": orders[:90], "b": orders[90:], "whole": orders}.items():
        cli("learn", write("x.csv", part), "--model", name, "--algorithm", "multinomial")
    assert "2 classes from 200 labels" in cli("merge", "a", "b", "--model", "sum").stdout
    merged, whole = (
        [o["confidence"] for o in predict("x.csv", "--model", name)] for name in ("sum", "whole")
    )
    assert merged == pytest.approx(whole)


def test_models_learned_apart_agree_on_their_main_text_field(cli, predict, write):
    first = [{"subject": "win cash now please", "body": "hi", "label": "spam"}]
    second = [{"subject": "hi", "body": "win cash now please", "label": "ham"}]
    for name, part in {"a": first, "b": second, "whole": first + second}.items():
        cli("learn", write("x.csv", part), "--model", name, "--algorithm", "multinomial")
    cli("merge", "a", "b", "--model", "sum")
    assert predict("x.csv", "--model", "sum") == predict("x.csv", "--model", "whole")


def test_merge_loses_no_model(cli, write, texts):
    write("a.csv", texts)
    for name, options in {
        "a": [],
        "b": [],
        "c": ["--max-features", "77"],
        "d": ["--algorithm", "bernoulli"],
    }.items():
        cli("learn", "a.csv", "--model", name, *options)
    before = Path("c").read_bytes()
    assert "would be lost" in cli("merge", "a", "b", "--model", "c", status=1).stderr
    assert "its max_features is" in cli("merge", "a", "c", "--model", "c", status=1).stderr
    assert "its algorithm is bernoulli" in cli("merge", "a", "d", "--model", "e", status=1).stderr
    cli("merge", "a", "a", "--model", "e", status=2)
    assert Path("c").read_bytes() == before
    cli("merge", "a", "b", "--model", "a")
    assert streamnb.load("a").labels_learned == 400
