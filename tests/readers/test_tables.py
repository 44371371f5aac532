import csv
import gzip
import io
import logging

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streamnb.readers.request import BadFile

CLEAN = 'text,price,urgent,label\n"Grüße, schöne Tage",1234.5,true,ham\nwin cash,0.25,false,spam\n'
RECORDS = [
    {"text": "Grüße, schöne Tage", "price": 1234.5, "urgent": True, "label": "ham"},
    {"text": "win cash", "price": 0.25, "urgent": False, "label": "spam"},
]
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)
SEMICOLONS = "text;price;urgent;label\nGrüße, schöne Tage;{};true;ham\nwin cash;0,25;false;spam\n"
SAVED_AGAIN = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": SEMICOLONS.format("1234,5").replace(";", "\t"),
    "bars": SEMICOLONS.format("1234,5").replace(";", "|"),
    "decimal comma": SEMICOLONS.format("1234,5"),
    "thousands point": SEMICOLONS.format("1.234,5"),
    "thousands space": SEMICOLONS.format("1\u00a0234,5"),
    "thousands comma": CLEAN.replace("1234.5", '"1,234.5"'),
    "exponent": CLEAN.replace("1234.5", "1.2345E+03"),
    "separator line": "sep=;\n" + SEMICOLONS.format("1234,5"),
    "title": "Messages for March,,,\n\n" + CLEAN,
    "export details": "Label,March\nExported,2024-03-01\n\n" + CLEAN,
    "group names": "Message,,Verdict,\n" + CLEAN,
    "empty rows": HEADER + "\n" + FIRST + "   \n" + SECOND + ",,,\n\n",
    "empty column": CLEAN.replace("\n", ",\n"),
    "pandas index": f",{HEADER}0,{FIRST}1,{SECOND}",
    "spaces": CLEAN.replace(",price,", ", price ,").replace(",true", ", true"),
    "label in capitals": CLEAN.replace("label", "LABEL"),
    "booleans in capitals": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "joined files": HEADER + FIRST + HEADER + SECOND,
    "totals": CLEAN + "Total,1234.75,,\n",
}


@pytest.mark.parametrize("name", SAVED_AGAIN)
def test_a_table_reads_the_same_however_it_was_saved(records, name):
    assert records(SAVED_AGAIN[name]) == RECORDS


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    texts=st.lists(
        st.text('ab ,;\t"\n\r\\é\x85\u2028', max_size=30).map("x{}".format), min_size=1, max_size=12
    ),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_csv_writes_is_read_back_across_block_boundaries(
    records, small_blocks, texts, separator, quoting
):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting)
    writer.writerows([["text", "label"], *([text, "a"] for text in texts)])
    assert records(file.getvalue(), encoding="utf-8") == [{"text": text, "label": "a"} for text in texts]


def test_a_row_is_numbered_by_the_line_on_which_it_starts(rows):
    found = rows('Title\n\ntext,label\n"two\nlines",a\n\none,too,many\nshort\nlast,b\n')
    assert found == {
        4: {"text": "two\nlines", "label": "a"},
        7: "it has 3 cells, and the header has 2",
        8: {"text": "short"},
        9: {"text": "last", "label": "b"},
    }


def test_a_stray_quote_swallows_no_rows(records):
    found = records('text,label\n"never closed,a\nplain,b\n"half" quoted,a\n"well, quoted",b\n')
    assert [row["text"] for row in found] == ['"never closed', "plain", "half quoted", "well, quoted"]


def test_quotes_are_text_in_a_tsv_that_does_not_quote(records):
    texts = ['"half" quoted', '"opens', "between", 'closes"']
    found = records("".join(f"a\t{text}\n" for text in texts), "data.tsv", columns=("label", "text"))
    assert [row["text"] for row in found] == texts


def test_quotes_escaped_with_a_backslash(records):
    assert records('text,label\n"say \\"hi\\", mum",a\nb,c\n')[0] == {"text": 'say "hi", mum', "label": "a"}


def test_quotes_that_never_pair_up_are_refused_and_not_read_again_for_each_line(records):
    with pytest.raises(BadFile, match="quotes do not pair up"):
        records("text,label\n" + 'a","b\n' * 5000)


def test_surplus_cells_rejoin_the_only_text_column(records):
    assert records("label,text,,\na,one,two,\nb,three,,\n")[0] == {"label": "a", "text": "one,two"}
    assert "4 cells" in records("text,label,note\nhi,mum,a,x\nyes,b,y\n")[0]


def test_totals_are_a_last_row_and_not_a_class_of_that_name(records):
    def labels(text):
        return [row["label"] for row in records(text)]

    assert labels("label,x\na,1\nb,2\nTotal,3\n\n") == ["a", "b"]
    assert labels("label,x\ntotal,1\nb,2\ntotal,3\n") == ["total", "b", "total"]
    assert labels("text,label\nhi,0\ntotal,1\n") == ["0", "1"]


def test_columns_name_a_table_with_or_without_its_header(records):
    for header in ("", "Label,text\n"):
        assert records(header + "a,hi\n", columns=("label", "text")) == [{"label": "a", "text": "hi"}]


def test_columns_replace_a_header_of_other_names(records):
    body = "a,hi\nb,win\n" * 10
    assert records("v1,v2\n" + body, columns=("label", "text")) == records(body, columns=("label", "text"))
    with pytest.raises(BadFile, match="names 3 columns, but its rows have fewer"):
        records(body, columns=("label", "text", "more"))


def test_a_missing_label_lists_the_fields(records):
    with pytest.raises(BadFile, match=r"no field 'label'. Its fields are: 'v1', 'v2'.*--label.*--columns"):
        records("A title\nv1,v2\nham,hi\nspam,win\n")


def test_columns_of_one_name_are_kept_apart_unless_it_is_the_label(records):
    assert records("a,a,label\nx,y,z\n") == [{"a": "x", "a (2)": "y", "label": "z"}]
    with pytest.raises(BadFile, match="2 columns are named 'label'"):
        records("label,a,label\nx,y,z\n")


def column(records, cells, separator=",", **request):
    text = f"x{separator}label\n" + "".join(f'"{cell}"{separator}a\n' for cell in cells)
    return [row["x"] for row in records(text, **request)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "", "NA", "#DIV/0!", "n/a", "２"], [1, None, None, None, None, 2]),
        (["NA", "DE", "FR"], ["NA", "DE", "FR"]),
        (["02134", "90210"], ["02134", "90210"]),
        (["1", "2", "3", "about 4"], [1, 2, 3, "about 4"]),
        (["645", "hello", "there"], ["645", "hello", "there"]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "2"], [1.234, 2]),
        (["$1,200.50", "-$3", "4 €", "12.5%"], [1200.5, -3, 4, 0.125]),
    ],
)
def test_a_column_is_typed_as_a_whole(records, cells, values):
    assert column(records, cells) == values


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_an_ambiguous_number_is_refused_until_the_decimal_mark_is_given(records, cell, separator):
    with pytest.raises(BadFile, match=f"column 'x', {cell} could .* --decimal"):
        column(records, [cell, "7"], separator)
    readings = {column(records, [cell, "7"], separator, decimal=mark)[0] for mark in ("point", "comma")}
    assert readings == {1.234, 1234}


def test_another_column_settles_the_decimal_mark(records):
    assert records("x;y;label\n1.234;0,5;a\n") == [{"x": 1234, "y": 0.5, "label": "a"}]


def test_a_known_role_outranks_the_cells(records):
    assert column(records, ["645", "12"], fields={"x": "text"}) == ["645", "12"]
    assert column(records, ["007", "012"], fields={"x": "number"}) == [7, 12]


def test_a_column_that_is_empty_at_first_is_typed_when_it_fills(records):
    assert column(records, [""] * 1500 + ["2.5"])[-2:] == [None, 2.5]


def test_numbers_with_units_are_pointed_out(records, caplog):
    with caplog.at_level(logging.INFO):
        assert column(records, ["12 kg", "3.5 kg"]) == ["12 kg", "3.5 kg"]
    assert "'x' is read as text" in caplog.text
