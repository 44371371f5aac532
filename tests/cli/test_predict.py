import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import streamnb


def without_source(outputs):
    return [{key: value for key, value in output.items() if key != "source"} for output in outputs]


def test_a_model_from_a_table_serves_json_through_the_stage_as_predict_does(cli, predict, write, orders):
    cli("learn", write("a.csv", orders), "--model", "m", "--algorithm", "multinomial")  # it observes nothing
    before = Path("m").read_bytes()
    unlabelled = [{key: value for key, value in order.items() if key != "label"} for order in orders]
    as_text = [{key: "n/a" if value is None else str(value) for key, value in o.items()} for o in unlabelled]
    command = [Path(sys.executable).with_name("streamnb"), "run", "--model", "m"]
    lines = Path(write("a.jsonl", unlabelled + as_text)).read_bytes()
    served = subprocess.run(command, input=lines, capture_output=True, check=True).stdout.splitlines()
    served = [json.loads(line) for line in served]
    assert served == predict("a.jsonl", "--model", "m")
    assert without_source(served) == without_source(predict("a.csv", "--model", "m")) * 2
    assert {output["prediction"] for output in served} == {"0", "1"}
    assert Path("m").read_bytes() == before


def test_abstentions_bad_rows_and_kept_fields(cli, write, texts):
    cli("learn", write("a.csv", texts), "--model", "m")
    write("b.jsonl", [{"text": "win cash", "to": "al"}, {"text": [["x"]]}, {"text": ""}, {"text": "zzz"}])
    result = cli("predict", "b.jsonl", "--model", "m", "--keep", "to", "--min-confidence", "0.95")
    outputs = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(o["source"]["line"], o["prediction"], o.get("reason")) for o in outputs] == [
        (1, "spam", None),
        (3, None, "no_fields"),
        (4, None, "low_confidence"),
    ]
    assert outputs[0]["message"] == {"to": "al"} and "win" not in result.output
    assert "Answered 3 messages, abstaining on 2. Skipped 1 bad row." in result.stderr


@pytest.mark.parametrize("name", ["b.csv", "b.jsonl"])
def test_a_file_without_the_models_fields_is_refused_before_any_output(cli, write, texts, name):
    cli("learn", write("a.csv", texts), "--model", "m")
    result = cli("predict", write(name, [{"body": "win", "n": 1}]), "--model", "m", status=1)
    assert "none of the model's fields ('text'). Its fields are: 'body', 'n'" in result.stderr
    assert not result.stdout


def test_a_single_column_keeps_its_unquoted_commas(cli, predict, write, texts):
    cli("learn", write("a.csv", texts), "--model", "m")
    Path("b.csv").write_text("Text\nhi,mum\nwin,cash\n645\n")
    outputs = predict("b.csv", "--model", "m", "--keep", "text")
    assert [output["message"]["text"] for output in outputs] == ["hi,mum", "win,cash", "645"]


def test_no_csv_cell_can_act_as_a_formula(cli, write):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "＝1"]
    records = [{"id": text, "text": text, "=key": [text], "n": -1, "label": text} for text in formulas]
    cli("learn", write("a.jsonl", records), "--model", "m", "--fields", "text")
    output = cli("predict", "a.jsonl", "--model", "m", "--csv", "--keep", "all", "--explain", "2").stdout
    rows = list(csv.DictReader(io.StringIO(output)))
    assert [row["message.text"] for row in rows] == [f"'{text}" for text in formulas]
    assert {row.pop("message.n") for row in rows} == {"-1"}
    cells = [cell for row in rows for pair in row.items() for cell in pair]
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in cells)


def test_a_model_from_python_serves_files_with_its_labels_as_text(cli, predict, write):
    streamnb.MultinomialNB().fit(["win cash", "hi mum"], [1, 0]).save("m")
    assert predict(write("a.csv", [{"body": "cash"}]), "--model", "m")[0]["prediction"] == "1"
    cli("learn", write("a.csv", [{"body": "prize", "label": 1}]), "--model", "m")
    assert streamnb.load("m").labels == ["0", "1"]


def test_a_model_of_bare_arrays_does_not_answer_with_its_prior(cli, write):
    streamnb.GaussianNB().fit(np.array([[1.0], [2], [8], [9]]), list("aabb")).save("m")
    result = cli("predict", write("a.csv", [{"x": 9}]), "--model", "m", status=1)
    assert "the model knows none of its fields ('x')" in result.stderr
