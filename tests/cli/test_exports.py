"""Files as help desks, databases and survey tools export them."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import streamnb
from streamnb.cli.main import main
from tests.records.test_fuzz import KEYS, VALUES


def serve(model, records):
    command = [Path(sys.executable).with_name("streamnb"), "run", "--model", model]
    stream = "".join(json.dumps(record) + "\n" for record in records)
    return subprocess.run(command, input=stream, text=True, capture_output=True, check=True)


def test_a_survey_whose_comments_are_mostly_blank_is_learned(cli, write, texts):
    answers = [record | {"text": ""} if number % 4 else record for number, record in enumerate(texts)]
    summary = cli("learn", write("a.csv", answers), "--model", "m").stdout
    assert "Learned 50 messages" in summary and "150 rows with nothing in the fields in use" in summary


def test_a_model_with_a_field_called_label_predicts_without_more_options(cli, predict, write, texts):
    name = write("a.csv", [{"label": record["text"], "queue": record["label"]} for record in texts])
    cli("learn", name, "--label", "queue", "--model", "m")
    assert [output["labels_learned"] for output in predict(name, "--model", "m")] == [200] * 200


@pytest.mark.parametrize(
    ("classes", "gap"), [("ab", "NULL"), ("ab", "\\N"), ("01", "NA"), (["false", "true"], "?")]
)
def test_an_exported_null_is_no_label(evaluate, write, classes, gap):
    report = evaluate(write("a.csv", [{"text": "hi", "label": label} for label in [*classes, gap] * 9]))
    assert (report["classes"], report["unlabelled_rows"]) == (list(classes), 9)


@pytest.mark.parametrize(("classes", "warnings"), [(["EU", "NA"], 1), (["+", "-", "0"], 0)])
def test_a_label_that_only_may_be_a_gap_is_a_class(evaluate, write, classes, warnings):
    report = evaluate(write("a.csv", [{"text": "hi", "label": label} for label in classes * 9]))
    assert (report["classes"], len(report["warnings"])) == (classes, warnings)


@pytest.mark.parametrize("words", [("FALSCH", "WAHR"), ("FAUX", "VRAI")])
def test_a_spreadsheets_booleans_serve_jsons(cli, predict, write, words):
    table = write("a.csv", [{"vip": words[n % 2], "label": "ab"[n % 2]} for n in range(20)])
    cli("learn", table, "--model", "m")
    for name in (table, write("a.jsonl", [{"vip": False}, {"vip": True}])):
        assert [output["prediction"] for output in predict(name, "--model", "m")[:2]] == ["a", "b"]


def test_ids_and_times_that_show_only_as_a_column_are_left_out(evaluate, write, texts):
    choose = random.Random(2)
    records = [
        {
            "Ticket #": 5000 + 7 * n + choose.randrange(7),
            "Zeile": 900 - n - n // 50,
            "Akte": f"2024/{n}",
            "Kennung": "".join(choose.choices("abcdefXYZ0123456789", k=18)),
            "t": 1709287200_000 + choose.randrange(10**9),
            "Day": 45352 + n % 28,
            "price": 10 * n + choose.randrange(10),
            "url": f"shop{n}.example.com/a",
            **record,
        }
        for n, record in enumerate(texts)
    ]
    assert set(evaluate(write("a.csv", records))["fields"]) == {"text", "price", "url"}


def test_ids_are_recognised_where_few_rows_have_labels(evaluate, write, texts):
    records = [
        {"line": n, "code": f"T-{n}", **record, "label": "" if n % 20 else record["label"]}
        for n, record in enumerate(texts)
    ]
    assert evaluate(write("a.csv", records))["fields"] == {"text": "text"}


def test_a_column_that_starts_late_is_not_judged_by_its_first_value(evaluate, write, texts):
    notes = [""] * 1500 + ["5"] + ["call back"] * 499
    report = evaluate(write("a.csv", [r | {"note": n} for r, n in zip(texts * 10, notes, strict=True)]))
    assert (report["fields"]["note"], report["messages"]) == ("text", 2000)


def test_keys_that_never_repeat_end_in_an_error_and_not_in_lost_rows(cli, write, texts, monkeypatch):
    monkeypatch.setattr("streamnb.readers.survey.MAX_FIELDS", 1100)
    records = [record | {"cart": {f"sku{n}": 1}} for n, record in enumerate(texts * 6)]
    error = cli("learn", write("a.jsonl", records), "--model", "m", status=1).stderr
    assert "more than 1,100 fields. Choose among them with --fields" in error


@pytest.mark.parametrize(("options", "fields"), [([], {"text", "team"}), (["--fields", "text"], {"text"})])
def test_a_field_that_was_left_out_does_not_join_a_young_model_later(cli, write, texts, options, fields):
    records = [record | {"Line No": n, "team": record["label"]} for n, record in enumerate(texts)]
    cli("learn", write("a.csv", records), "--model", "m", *options)
    message = texts[0] | {"line_no": 7, "team": "ham"}
    assert "Leaving out 'line_no'" in serve("m", [message]).stderr
    cli("learn", write("b.csv", texts), "--model", "other")
    cli("merge", "other", "m", "--model", "m")
    cli("learn", write("b.jsonl", [message]), "--model", "m")
    assert set(streamnb.load("m").fields) == fields
    cli("learn", "b.jsonl", "--model", "m", "--fields", "text,line_no")
    assert "line_no" in streamnb.load("m").fields


def test_a_number_in_a_text_field_is_the_word_that_the_table_had(cli, write):
    codes = [404, "timeout", True, 2.5, "refused"]
    records = [{"error": code, "label": f"class {n}"} for n, code in enumerate(codes)]
    cli("learn", write("a.csv", records * 5), "--model", "m")
    outputs = map(json.loads, serve("m", [{"error": code} for code in codes]).stdout.splitlines())
    assert [output["prediction"] for output in outputs] == [record["label"] for record in records]


def test_events_whose_fields_vary_in_shape_are_all_learned(evaluate, write, texts):
    shapes = [
        {"error": "timeout", "version": 2, "tags": ["a"]},
        {"error": {"code": 5}, "version": 3, "tags": ["a"]},
        {"error": [{"why": "full"}], "version": "3-beta", "tags": ["b", 1]},
    ]
    records = [r | shapes[n % 3] | {"created": str(1709287200 + 9 * n)} for n, r in enumerate(texts)]
    report = evaluate(write("a.jsonl", records))
    texts = dict.fromkeys(["text", "error", "error.why", "version", "tags"], "text")
    assert (report["messages"], report["fields"]) == (200, texts | {"error.code": "number"})


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(KEYS, VALUES), max_size=6), st.sampled_from(["a.jsonl", "a.csv"]))
def test_any_records_in_a_file_end_in_a_report_or_an_error(write, tmp_path, records, name):
    keys = dict.fromkeys(["label", *(key for record in records for key in record)], "a")
    write(name, [keys | record for record in [{}, *records]])
    result = CliRunner().invoke(main, ["evaluate", str(tmp_path / name)], catch_exceptions=False)
    assert ("Accuracy" if result.exit_code == 0 else "Error: ") in result.output


def test_a_missing_label_lists_nested_fields_as_they_are_named(cli, write):
    name = write("a.jsonl", [{"event": {"text": "hi", "meta": {"class": "a"}, "more": {}}}])
    assert "are: 'event.text', 'event.meta.class', 'event.more'." in cli("evaluate", name, status=1).stderr


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_column_that_turns_to_text_stops_the_run_until_it_is_declared(cli, evaluate, write, texts, name):
    write(name, [record | {"part": n % 9 if n < 1500 else "A7"} for n, record in enumerate(texts * 10)])
    assert "'part' starts as numbers" in cli("learn", name, "--model", "m", status=1).stderr
    assert not Path("m").exists()
    assert evaluate(name, "--fields", "text,part:category")["messages"] == 2000
    report = evaluate(name, "--fields", "text,part:number")
    assert (report["messages"], report["unfit_values"]) == (2000, 500)


def test_a_whole_label_with_a_decimal_comma_is_the_same_class(evaluate, write):
    table = write("a.csv", [{"text": "hi", "label": label} for label in ["0,0", "1,00"]])
    assert evaluate(table, write("a.jsonl", [{"text": "hi", "label": 1}]))["classes"] == ["0", "1"]


@pytest.mark.parametrize("prices", [("2.50", "3.50"), ("2,5", "3,5"), ("$2.5", "$3.5")])
def test_numbers_as_categories_are_predicted_as_they_were_learned(cli, predict, write, prices):
    table = write("a.csv", [{"price": prices[n % 2], "label": "ab"[n % 2]} for n in range(20)])
    cli("learn", table, "--model", "m", "--algorithm", "categorical")
    for name in (table, write("a.jsonl", [{"price": 2.5}, {"price": 3.5}])):
        assert [output["prediction"] for output in predict(name, "--model", "m")[:2]] == ["a", "b"]
