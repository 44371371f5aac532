"""Rows that have ids are learned once, and can be corrected and forgotten, by `learn` and by the stage."""

import subprocess
from pathlib import Path

import pytest

from streamnb import load
from tests.stage.commands import STREAMNB, counts, generated, offline, without
from tests.stage.test_stdin import as_lines, run

RECORDS = [record | {"id": 100 + number} for number, record in enumerate(generated(60))]
SECRET = {"id": 7, "text": "hello zanzibar", "label": "spam"}


@pytest.fixture
def learn(cli, write):
    def call(records, name="a.jsonl", model="m"):
        return cli("learn", write(name, records), "--model", model, "--algorithm", "multinomial").stdout

    return call


@pytest.fixture(params=["learn", "stage"])
def teach(request, learn):
    return learn if request.param == "learn" else lambda records: run(records, "--model", "m")


def test_overlapping_exports_count_once_whatever_their_format(learn):
    learn(RECORDS[:40], "a.csv")
    summary = learn([*RECORDS[20:], RECORDS[0] | {"label": "other"}])
    assert "Learned 20 messages" in summary and "20 repeats and 1 correction" in summary
    assert counts(load("m")) == counts(offline([RECORDS[0] | {"label": "other"}, *RECORDS[1:]]))


def test_files_that_number_their_rows_alike_hold_different_messages(learn):
    for part in RECORDS[:30], RECORDS[30:]:
        learn([record | {"id": number} for number, record in enumerate(part)])
    assert counts(load("m")) == counts(offline(RECORDS))


def test_what_learn_taught_is_repeated_corrected_and_forgotten(learn, teach):
    learn([*RECORDS, SECRET], "a.csv")
    teach([SECRET, RECORDS[0] | {"label": "other"}])
    assert counts(load("m")) == counts(offline([RECORDS[0] | {"label": "other"}, *RECORDS[1:], SECRET]))
    teach([without("label", SECRET) | {"forget": True}])
    assert b"zanzibar" not in Path("m").read_bytes()
    assert (load("m").labels_learned, list(load("m").fields)) == (60, ["text"])


def test_learn_corrects_what_the_stage_taught(learn):
    run(RECORDS, "--model", "m")
    learn([record | {"label": "other"} for record in RECORDS[:5]], "a.csv")
    assert counts(load("m")) == counts(offline([r | {"label": "other"} for r in RECORDS[:5]] + RECORDS[5:]))


def test_a_merged_model_knows_the_messages_of_its_parts(cli, learn):
    learn(RECORDS[:30], model="a")
    run(RECORDS[30:], "--model", "b")
    cli("merge", "a", "b", "--model", "m")
    assert "60 repeats" in learn(RECORDS)
    assert counts(load("m")) == counts(offline(RECORDS))
    assert "30 messages had been learned by two" in cli("merge", "m", "b", "--model", "m").stderr


def test_a_merged_model_knows_messages_that_a_part_learned_with_fewer_fields(cli, learn, write):
    records = [record | {"n": 1} for record in RECORDS]
    cli(
        "learn",
        write("a.jsonl", records[:30]),
        "--model",
        "a",
        "--algorithm",
        "multinomial",
        "--fields",
        "text",
    )
    learn(records[30:], model="b")
    cli("merge", "a", "b", "--model", "m")
    assert "60 repeats" in learn(records)


def test_models_that_read_a_record_differently_are_not_merged(cli, learn):
    trips = [{"origin": "rome", "destination": "paris", "label": "in"}]
    learn(trips, model="a")
    run(trips, "--model", "b")
    for order in "ab", "ba":
        assert "finds the main text in each record" in cli("merge", *order, "--model", "m", status=1).stderr


@pytest.mark.parametrize("algorithm", ["message", "multinomial"])
@pytest.mark.parametrize("values", [("12345", "54321"), (12, 7.5), (44123, "Vodafone"), (True, False)])
def test_a_tables_cells_are_read_as_the_stream_brought_them(cli, write, values, algorithm):
    records = [record | {"zip": values[number % 2]} for number, record in enumerate(RECORDS)]
    subprocess.run(
        [*STREAMNB, "run", "--model", "m", "--algorithm", algorithm], input=as_lines(records), check=True
    )
    assert "60 repeats" in cli("learn", write("a.csv", records), "--model", "m").stdout


def test_a_forget_is_obeyed_or_is_a_bad_row(cli, learn, write):
    learn(RECORDS)
    rows = [{"id": 100, "forget": True}, RECORDS[1] | {"forget": "yes"}, *RECORDS[2:]]
    assert "2 bad rows" in learn(rows)
    assert "1 forget" in learn([RECORDS[0] | {"Forget": "TRUE"}, RECORDS[1] | {"Forget": ""}], "a.csv")
    assert counts(load("m")) == counts(offline(RECORDS[1:]))
