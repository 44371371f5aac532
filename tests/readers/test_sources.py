import gzip
import random

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from streamnb.limits import MAX_MESSAGE_BYTES
from streamnb.readers.request import BadFile
from streamnb.readers.source import BLOCK_BYTES


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("it’s free – see you at the café", "cp1252"),
        ("привет как дела сегодня вечером", "cp1251"),
        ("明天上午十点开会，请大家准时参加", "gbk"),
        ("明日の会議は十時からです", "cp932"),
    ],
)
@pytest.mark.parametrize("plain_rows", [400, 800, 1000])
def test_an_old_encoding_is_found_however_late_it_shows(records, text, encoding, plain_rows):
    content = "text,label\n" + f"{'plain ' * 100},a\n" * plain_rows + f"{text},b\n"
    assert records(content.encode(encoding))[-1]["text"] == text


def test_a_french_table_of_figures_is_not_taken_for_another_alphabet(records):
    choose = random.Random(3)
    notes = choose.choices(["", "çà va", "défaut détecté", "très bien"], k=1500)
    lines = [
        f"1\xa0{choose.randrange(150, 270)},{choose.randrange(999)};{choose.choice(['été', 'hiver', 12])};{note};a"
        for note in notes
    ]
    found = records("\n".join(["Température;capteur;note;label", *lines]).encode("cp1252"))
    assert [record["note"] for record in found] == notes


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\r\n")), st.sampled_from([1, BLOCK_BYTES - 1])
)
@example("", BLOCK_BYTES - 1)
@example('<meta charset="koi8-r"> +AGEAYgBj- ~{<:Ky2;~} \x1b$B$3$s\x1b(B \0', 1)
def test_valid_utf8_is_read_as_utf8(records, text, plain_bytes):
    line = f"{'x' * plain_bytes}{text}é"
    assert records(line, format="text") == [{"text": line}]


def test_utf16_with_no_byte_order_mark_must_be_named(records):
    content = "text,label\nGrüße,a\n".encode("utf-16-le")
    with pytest.raises(BadFile, match="use --encoding"):
        records(content)
    assert records(content, encoding="utf-16-le") == [{"text": "Grüße", "label": "a"}]


def test_a_named_encoding_is_used(records):
    assert records("text,label\né,a\n".encode("mac_roman"), encoding="mac_roman")[0]["text"] == "é"


@pytest.mark.parametrize("line", ["{},a\n", '{{"text": "{}", "label": "a"}}\n'])
@pytest.mark.parametrize(("encoding", "good_rows"), [("utf-8", 0), (None, 600)])
def test_a_damaged_line_is_a_bad_row_if_utf8_is_named_or_was_found_before_it(
    records, line, encoding, good_rows
):
    texts = ["café" * (BLOCK_BYTES // 1000)] * good_rows + ["café", "naïve", "X", "\ufffd £5"]
    content = ("" if "label" in line else "text,label\n") + "".join(map(line.format, texts))
    found = records(content.encode().replace(b"X", b"\xff"), encoding=encoding)[good_rows:]
    assert "not utf-8" in found.pop(2)
    assert [row["text"] for row in found] == ["café", "naïve", "\ufffd £5"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (bytes(range(256)) * 8, "not text"),
        (gzip.compress(b"text,label\n" + b"hi,a\n" * 1000)[:-12], "gzip data is damaged"),
        (b"PAR1 and no more", "cannot be read as Parquet"),
        (b"PK\x03\x04 and no more", "cannot be read as a workbook"),
        (
            gzip.compress(b"text,label\n" + b"x" * (2 * MAX_MESSAGE_BYTES), 1),
            "line 2 is longer than the limit",
        ),
    ],
    ids=range(7),
)
def test_an_unreadable_file_is_refused_with_its_cause(records, content, cause):
    with pytest.raises(BadFile, match=cause):
        records(content)
