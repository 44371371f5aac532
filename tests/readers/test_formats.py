import datetime
import decimal
import gzip
import json
import sys
import tracemalloc

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from streamnb.errors import StreamNBError
from streamnb.readers.envelope import opening_of
from streamnb.readers.request import BadFile, Request

RECORDS = [{"text": f"a [b], {{c}} é {i}", "n": {"x": i}, "label": "a"} for i in range(9)]
ARFF = """% a comment
@RELATION mail
@attribute 'the text' string
@attribute size NUMERIC
@attribute kind {'no, never', 7}
@attribute Label{a,b}
@data
'it\\'s, 100% free', 3.5, 7, a % a remark
"?", ?, 'no, never', b
{1 2, 3 b}
one, 2
{9 1}
"""


def test_json_lines_report_bad_lines_and_go_on(rows):
    found = rows('{"a": 1}\n\n{"a": secret\n[1]\n{"a": 2}', "data.txt")
    assert list(found) == [1, 3, 4, 5]
    assert (found[1], found[5]) == ({"a": 1}, {"a": 2})
    assert "not a JSON object" in found[3] and "secret" not in found[3]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=2),
        json.dumps(RECORDS, indent=2).replace("\n]", ",\n]"),
        "// exported\n" + json.dumps(RECORDS, indent=1, ensure_ascii=False),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        "```json\n" + json.dumps({"data": RECORDS}, indent=1) + "\n```",
    ],
    ids=["array", "trailing comma", "comment", "indented records", "fenced envelope"],
)
def test_json_documents_are_read_across_block_boundaries(records, small_blocks, text):
    assert records(text, "data.json") == RECORDS


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("count", [2, 20_000])
def test_records_are_found_inside_an_envelope(records, indent, count):
    wanted = [{"text": f"message {number}", "label": "ham"} for number in range(count)]
    envelope = {"id": 7, "users": [{"name": "ann"}], "data": wanted, "next": {"page": 2}}
    text = json.dumps(envelope, indent=indent)
    assert records(text, "data.json") == wanted
    assert records(text, "data.json", labelled=False, fields={"text": "text"}) == wanted


def test_an_envelope_past_the_limit_of_a_record_is_streamed(records, small_blocks, monkeypatch):
    monkeypatch.setattr("streamnb.readers.envelope.MAX_MESSAGE_BYTES", 200)
    wanted = [{"text": "no label yet"}, *RECORDS * 50]
    assert records(json.dumps({"data": wanted}, indent=1), "data.json") == wanted
    with pytest.raises(BadFile, match="longer than the limit"):
        records(json.dumps({"data": wanted, "label": "one record"}, indent=1), "data.json")


@pytest.mark.parametrize("ending", ["]}", ', {"label": "cut sh'])
def test_an_envelope_is_recognised_without_decoding_its_records(ending):
    text = '{"data": [' + ", ".join(['{"text": "hi mum", "label": "ham"}'] * 50_000) + ending
    tracemalloc.start()
    _, start = opening_of(iter([text]), Request())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert start == text.index("[")
    assert peak < len(text)  # the records take eight times that


@pytest.mark.parametrize("items", [1, 100])
def test_a_record_that_holds_labelled_objects_is_no_envelope(records, small_blocks, items):
    unlabelled = {"items": [{"label": "fragile"}] * items}
    record = unlabelled | {"label": "parcel"}
    text = json.dumps(record, indent=1)
    assert records(text, "data.json") == [record]
    assert records(text, "data.json", labelled=False, fields={"items.label": "text"}) == [record]
    assert records(json.dumps(unlabelled, indent=1) + "\n" + text, "data.json") == [unlabelled, record]


@pytest.mark.parametrize(
    "other",
    [[{"label": "b"}], [{"text": "no label yet"}, {"label": "b"}], {"page": {"data": [{"label": "b"}]}}],
)
@pytest.mark.parametrize("order", [list, reversed])
def test_no_second_list_of_records_is_dropped_in_silence(records, other, order):
    members = dict(order([("train", [{"label": "a"}]), ("test", other)]))
    with pytest.raises(BadFile, match="holds a second list"):
        records(json.dumps(members, indent=1), "data.json")


def test_an_envelope_that_is_cut_short_is_refused(records):
    with pytest.raises(BadFile, match="cut short"):
        records('{\n"data": [{"label": "a"}]', "data.json")


def test_a_json_record_is_placed_by_its_line(rows):
    assert list(rows('[\n{"a":\n1},\n{"a": 2}]')) == [2, 4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a": 1},\n{"a": 2}', "line 2: the JSON is cut short"),
        ('[{"a": 1},\n\n{"a" 2}]', "line 3: the JSON is not valid"),
        ('[{"a": ' + "[" * 100_000, "nested more than"),
    ],
    ids=["cut", "broken", "deep"],
)
def test_broken_json_is_refused_at_its_line(records, text, cause):
    with pytest.raises(BadFile, match=cause):
        records(text)


def test_arff_dense_and_sparse(rows):
    assert rows(ARFF, "data.txt") == {
        8: {"the text": "it's, 100% free", "size": 3.5, "kind": "7", "label": "a"},
        9: {"the text": "?", "size": None, "kind": "no, never", "label": "b"},
        10: {"the text": None, "size": 2, "kind": "no, never", "label": "b"},
        11: "it has 2 values, and there are 4 attributes",
        12: "a sparse row must pair each value with an attribute's number",
    }


def test_fasttext_labels_stand_anywhere_in_the_line(records):
    assert records("__label__a win cash\nhi mum __label__b\n__label__a __label__b both\nnone\n") == [
        {"text": "win cash", "label": "a"},
        {"text": "hi mum", "label": "b"},
        "it has 2 labels, and a message can have only one",
        {"text": "none", "label": None},
    ]


def test_bare_lines_fill_the_models_text_field(records):
    assert records("hi, mum\n", format="text", fields={"n": "number", "body": "text"}) == [
        {"body": "hi, mum"}
    ]


def test_parquet_gives_what_json_would(records, tmp_path):
    when = datetime.date(2024, 3, 1)
    row = {"text": "hi", "price": decimal.Decimal("1.10"), "day": when, "user": {"seen": when, "tags": ["a"]}}
    table = pyarrow.Table.from_pylist([row | {"picture": b"\xff\xd8", "Label": 1}])
    pyarrow.parquet.write_table(table, tmp_path / "data")
    expected = [
        row | {"price": 1.1, "day": "2024-03-01", "user": {"seen": "2024-03-01", "tags": ["a"]}, "label": 1}
    ]
    assert records(None, "data") == expected
    assert records(gzip.compress((tmp_path / "data").read_bytes())) == expected


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    book.create_sheet("Empty")
    for name in ("March", "April"):
        sheet = book.create_sheet(name)
        for row in (
            [],
            [None, "Messages"],
            [None, "text", "price", "sent", "urgent", "Label"],
            [None, name, 1.234, datetime.datetime(2024, 3, 1, 10), True, 1],
            [],
            [None, 645, "2,5", None, False, 0],
        ):
            sheet.append(row)
    book.save(tmp_path / "data.xlsx")
    return None, "data.xlsx"


def test_a_workbook_is_read_from_the_first_sheet_that_fits(rows, workbook):
    assert rows(*workbook) == {
        4: {"text": "March", "price": 1.234, "sent": "2024-03-01T10:00:00", "urgent": True, "label": "1"},
        6: {"text": "645", "price": 2.5, "sent": "", "urgent": False, "label": "0"},
    }


def test_a_sheet_can_be_named(records, workbook):
    assert records(*workbook, sheet="April")[0]["text"] == "April"
    with pytest.raises(BadFile, match=r"no sheet 'May'.*'March', 'April'"):
        records(*workbook, sheet="May")


@pytest.mark.parametrize(("module", "extra"), [("pyarrow", "parquet"), ("python_calamine", "xlsx")])
def test_a_missing_extra_is_named(records, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(StreamNBError, match=rf"pip install 'streamnb\[{extra}\]'"):
        records("x", format=extra)
