"""One message a line: bare, or with fastText's `__label__name` among its words."""

import re
from collections.abc import Iterator

from streamnb.errors import BadMessage
from streamnb.readers.request import Request, Rows
from streamnb.readers.source import UNDECODABLE, Source, numbered_lines

# fastText's own example data has a comma after the label.
_LABEL = re.compile(r"(?<!\S)__label__(\S+)(?: ,(?= ))?")


def read_text(source: Source, request: Request, blocks: Iterator[str]) -> Rows:
    field = request.text_field()
    for number, line in numbered_lines(blocks):
        if text := line.strip():
            yield number, source.undecodable() if UNDECODABLE in text else {field: text}


def read_fasttext(source: Source, request: Request, blocks: Iterator[str]) -> Rows:
    field = request.text_field()
    for number, record in read_text(source, request, blocks):
        if isinstance(record, dict):
            parts = _LABEL.split(record[field])
            labels = set(parts[1::2])
            record = {field: "".join(parts[::2]).strip(), request.label: min(labels, default=None)}
            if len(labels) > 1 and request.labelled:
                record = BadMessage(f"it has {len(labels)} labels, and a message can have only one")
        yield number, record
