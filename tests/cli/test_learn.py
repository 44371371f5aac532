import gzip
import json
from pathlib import Path

import pytest

import streamnb
from streamnb.models import ALGORITHMS, DEFAULT_ALGORITHM


def test_one_text_column_gives_the_model_that_the_library_does(cli, write, texts):
    result = cli("learn", write("a.csv", texts), "--model", "m")
    assert "Using 'text' as text." in result.stderr
    assert "Learned 200 messages" in result.stdout
    expected = ALGORITHMS[DEFAULT_ALGORITHM]()
    for record in texts:
        expected.learn_one(record["text"], record["label"])
    assert streamnb.load("m").predict_proba_one("win now") == expected.predict_proba_one("win now")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_table_and_json_give_one_model(cli, write, orders, algorithm):
    for name in ("a.csv", "a.jsonl"):
        cli("learn", write(name, orders), "--model", f"{name}.snb", "--algorithm", algorithm)
    assert Path("a.csv.snb").read_bytes() == Path("a.jsonl.snb").read_bytes()


def test_bookkeeping_columns_are_left_out_unless_named(cli, write, orders):
    notes = cli("learn", write("a.csv", orders), "--model", "m").stderr
    assert streamnb.load("m").fields == {"text": "text", "amount": "number", "vip": "category"}
    assert all(f"Leaving out {name!r}" in notes for name in ("No", "ticket", "sent"))
    cli("learn", "a.csv", "--model", "n", "--fields", "TEXT,ticket:category")
    assert streamnb.load("n").fields == {"TEXT": "text", "ticket": "category"}


def test_learning_in_two_runs_equals_learning_in_one(cli, write, texts):
    first, second = write("a.csv", texts[:70]), write("b.jsonl", texts[70:])
    cli("learn", first, second, "--model", "whole")
    cli("learn", first, "--model", "parts")
    cli("learn", "-", "--model", "parts", input=gzip.compress(Path(second).read_bytes()))
    assert Path("whole").read_bytes() == Path("parts").read_bytes()


def test_a_field_that_starts_late_joins_a_new_model_but_not_a_grown_one(cli, write, texts):
    late = [{"text": "hi", "Note": "x", "label": "ham"}]
    cli("learn", write("a.jsonl", texts * 6 + late), "--model", "m")
    assert "Note" in streamnb.load("m").fields
    notes = cli("learn", write("b.jsonl", [late[0] | {"ssn": "x"}]), "--model", "m").stderr
    assert "Leaving out 'ssn'" in notes
    assert "ssn" not in streamnb.load("m").fields


def test_labels_that_start_late_are_found(cli, write, texts):
    records = [{"text": "hi"}] * 1500 + [{"Text": r["text"], "Label": r["label"]} for r in texts]
    summary = cli("learn", write("a.jsonl", records), "--model", "m").stdout
    assert "200 messages" in summary and "1,500 rows with no label" in summary


def test_bad_rows_are_placed_and_counted_and_the_rest_are_learned(cli, write, texts):
    good = [record | {"n": 1} for record in texts]
    options = ["--algorithm", "multinomial", "--fields", "text,n"]
    bad = [{"n": -1, "label": "ham"}, {"n": "secret", "label": "ham"}]
    write("a.jsonl", [*good[:3], *bad, ["secret"], {"text": "no label"}, *good[3:]])
    result = cli("learn", "a.jsonl", "--model", "m", *options)
    assert all(f"a.jsonl, line {line}: skipped" in result.stderr for line in (4, 5, 6))
    assert "Skipped 3 bad rows and 1 row with no label" in result.stdout
    assert "secret" not in result.output
    cli("learn", write("b.jsonl", good), "--model", "n", *options)
    assert Path("m").read_bytes() == Path("n").read_bytes()


def test_a_value_that_does_not_fit_its_column_costs_only_itself(cli, write, texts):
    good = [record | {"n": 1} for record in texts]
    result = cli("learn", write("a.jsonl", [*good, texts[0] | {"n": "secret"}]), "--model", "m")
    assert "line 201: a value is passed over, as field 'n' is used as number" in result.stderr
    assert "Learned 201 messages" in result.stdout and "1 value of the wrong kind" in result.stdout
    assert "secret" not in result.output
    cli("learn", write("b.jsonl", [*good, texts[0]]), "--model", "n")
    assert Path("m").read_bytes() == Path("n").read_bytes()


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ('{"body": "hi", "class": "a"}\n', [], "no field 'label'. Its fields are: 'body', 'class'"),
        ("text,label\nhi,\n", [], "'label' is empty in every row"),
        ("body,label\nhi,a\n", [], "none of the model's fields ('text')"),
        ("text,label\nhi,a\na,b,c\nd,e,f\ng,h,i\n" * 70, ["--columns", "a,b,c,d,label"], "rows have fewer"),
        ('{"text": "hi", "label": "a"}\n' + "broken\n" * 300, [], "only 201 of 501 rows"),
        ('[{"text": "hi", "label": "a"},', [], "cut short"),
        ("text,label\nhi,a\n", ["--algorithm", "gaussian"], "was made with --algorithm"),
        ("text,label\nhi,a\n", ["--max-features", "77"], "was made with --max-features"),
    ],
    ids=range(8),
)
def test_a_failed_run_leaves_the_model_as_it_was(cli, write, texts, content, options, cause):
    cli("learn", write("a.csv", texts * 5), "--model", "m")
    before = Path("m").read_bytes()
    Path("b").write_text(content)
    files = ["b"] if "--columns" in options else [write("a.csv", texts), "b"]
    result = cli("learn", *files, "--model", "m", *options, status=1)
    assert cause in result.stderr
    assert Path("m").read_bytes() == before


def test_a_column_that_cannot_be_counted_is_left_out_and_no_row_is_lost(cli, write, texts):
    write("a.csv", [record | {"change": i % 5 - 2} for i, record in enumerate(texts)])
    result = cli("learn", "a.csv", "--model", "m", "--algorithm", "multinomial")
    assert "Leaving out 'change'" in result.stderr and "Learned 200 messages" in result.stdout


def test_a_file_that_is_not_a_model_is_never_overwritten(cli, write, texts):
    write("a.csv", texts)
    before = Path(write("b.csv", texts)).read_bytes()
    cli("learn", "a.csv", "--model", "b.csv", status=1)
    assert "also an input" in cli("learn", "b.csv", "--model", "b.csv", status=1).stderr
    assert Path("b.csv").read_bytes() == before
    assert "there is no folder" in cli("learn", "a.csv", "--model", "nowhere/m", status=1).stderr


def test_labels_that_look_alike_are_pointed_out(cli, write, texts):
    result = cli("learn", write("a.csv", [*texts, {"text": "hi", "label": "Ham."}]), "--model", "m")
    assert "'Ham.', 'ham' differ only in case or punctuation" in result.stderr


def test_options_are_read_from_the_environment(cli, write, texts, monkeypatch):
    for name, value in {"MODEL": "m", "ALGORITHM": "complement", "HALF_LIFE": "500"}.items():
        monkeypatch.setenv(f"STREAMNB_{name}", value)
    cli("learn", write("a.csv", texts))
    report = json.loads(cli("inspect", "m", "--json").stdout)
    assert (report["algorithm"], report["settings"]["half_life"]) == ("complement", 500)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--alpha", "-1"], "alpha"), (["--algorithm", "gaussian", "--alpha", "1"], "--alpha does not apply")],
)
def test_a_bad_setting_is_refused_before_any_row_is_read(cli, write, texts, options, cause):
    result = cli("learn", write("a.csv", texts), "--model", "m", *options, status=1)
    assert cause in result.stderr and "Using" not in result.stderr
