"""Tells a file's format from its first bytes, and hands it to that format's reader."""

import itertools
import re

from streamnb.readers import arff, delimited, json_text, lines, parquet, workbook
from streamnb.readers.request import BadFile, Request, Rows
from streamnb.readers.source import Source

_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_OPENINGS = {
    "jsonl": re.compile(r'(//.*\s*|```.*\s*)*+\{[ \t]*["}].*(?<![\[{,\s])[ \t\r]*$', re.MULTILINE),
    "json": re.compile(r'(//.*\s*|```.*\s*)*+(\[\s*(//.*\s*)*+[{\]]|\{\s*")'),
    "arff": re.compile(r"(%[^\r\n]*\s*)*+@relation\b", re.IGNORECASE),
    "fasttext": re.compile(r"(\S+[ \t]+)*?__label__"),
}
_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".arff": "arff"}
_BINARY_READERS = {"parquet": parquet.read, "xlsx": workbook.read}
_TEXT_READERS = {
    "csv": delimited.read,
    "tsv": delimited.read,
    "jsonl": json_text.read_lines,
    "json": json_text.read_values,
    "arff": arff.read,
    "fasttext": lines.read_fasttext,
    "text": lines.read_text,
}


def read_rows(source: Source, request: Request) -> Rows:
    format = request.format or _SIGNATURES.get(source.head[:4])
    if format in _BINARY_READERS:
        return _BINARY_READERS[format](source, request)
    blocks = source.text_blocks()
    first = next(blocks)
    opening = first.lstrip()
    if not opening:
        raise BadFile("it is empty")
    format = format or _recognise(opening, source.suffix)
    if request.columns and format not in ("csv", "tsv"):
        raise BadFile(f"--columns is for tables, and this is {format}, which names its own fields")
    return _TEXT_READERS[format](source, request, itertools.chain([first], blocks))


def _recognise(opening: str, suffix: str) -> str:
    for format, pattern in _OPENINGS.items():
        if pattern.match(opening):
            is_one_document = format == "jsonl" and suffix == ".json" and "\n" not in opening.strip()
            return "json" if is_one_document else format
    return _SUFFIXES.get(suffix, "csv")
