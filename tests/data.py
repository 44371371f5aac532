"""The public data sets in the folder that STREAMNB_DATA names."""

import functools
import gzip
import json
import os
from pathlib import Path

import pytest

from tests.missing import missing

FOLDER = Path(os.environ.get("STREAMNB_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def data_path(name):
    path = FOLDER / name
    return path if path.exists() else missing(f"{name}: set STREAMNB_DATA to the folder of public data sets")


@functools.cache
def stream(name):
    """(message, label) pairs in order. A message is a text, or a dict for the numeric sets."""
    with gzip.open(data_path(f"{name}.jsonl.gz"), "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    labels = [row.pop("label") for row in rows]
    return [(row.get("text", row), label) for row, label in zip(rows, labels, strict=True)]


def large_ones_long(names):
    """As a test's parameters. The largest sets are left to `make test-long`."""
    large = {"20newsgroups", "spamassassin", "electricity", "insects_gradual", "shuttle", "waimai_chinese"}
    return [pytest.param(name, marks=[pytest.mark.long] * (name in large)) for name in names]
