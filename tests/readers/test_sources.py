import gzip
import random

import pytest

from streamnb.limits import MAX_MESSAGE_BYTES
from streamnb.readers.request import BadFile


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("it’s free – see you at the café", "cp1252"),
        ("привет как дела сегодня вечером", "cp1251"),
        ("明天上午十点开会，请大家准时参加", "gbk"),
        ("明日の会議は十時からです", "cp932"),
    ],
)
def test_an_old_encoding_is_found_however_late_it_shows(records, text, encoding):
    content = "text,label\n" + f"{'plain ' * 100},a\n" * 1000 + f"{text},b\n"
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


def test_a_named_encoding_is_used(records):
    assert records("text,label\né,a\n".encode("mac_roman"), encoding="mac_roman")[0]["text"] == "é"


@pytest.mark.parametrize("line", ["{},a\n", '{{"text": "{}", "label": "a"}}\n'])
def test_a_damaged_line_is_a_bad_row_and_the_rest_stay_utf8(records, line):
    lines = [line.format(text).encode() for text in ("café", "naïve", "X", "\ufffd £5")]
    header = b"" if "label" in line else b"text,label\n"
    found = records(header + b"".join(lines).replace(b"X", b"\xff"))
    assert "not UTF-8" in found.pop(2)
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
