"""JSON Lines, and JSON documents: an array of records, bare or in an envelope, or records that span lines."""

import json
from collections.abc import Iterator

from streamnb.errors import BadMessage
from streamnb.limits import MAX_MESSAGE_BYTES, MAX_NESTING
from streamnb.readers import envelope
from streamnb.readers.json_places import decode_at, skip_filler
from streamnb.readers.request import BadFile, Request, Rows
from streamnb.readers.source import UNDECODABLE, Source, numbered_lines
from streamnb.records import decode_record


def _record(source: Source, text: str) -> dict | BadMessage:
    try:
        return decode_record(text)
    except BadMessage as error:
        if (stripped := text.rstrip(", \t\r\n")) != text.rstrip(" \t\r\n"):  # lines cut out of an array
            return _record(source, stripped)
        return source.undecodable() if UNDECODABLE in text else error


def read_lines(source: Source, request: Request, blocks: Iterator[str]) -> Rows:
    for number, line in numbered_lines(blocks):
        if not line.isspace():
            yield number, _record(source, line)


def read_values(source: Source, request: Request, blocks: Iterator[str]) -> Rows:
    """Holds one block at a time: `json` finds where each record ends, and it is decoded as any other is."""
    text, wrapped_at = envelope.opening_of(blocks, request)
    start, counted, line, in_array = wrapped_at or 0, 0, 1, False
    while True:
        start = skip_filler(text, start)
        line, counted = line + text.count("\n", counted, start), start
        if text.startswith("]" if in_array else "[", start):
            start, in_array = start + 1, not in_array
            if wrapped_at and not in_array:
                envelope.check_rest(text[start:] + envelope.read_on(blocks), line, request)
                return
            continue
        try:
            end = decode_at(text, start)[1]
        except RecursionError:
            raise BadFile(f"line {line:,} is nested more than {MAX_NESTING} deep") from None
        except json.JSONDecodeError as error:
            if len(text) - start <= MAX_MESSAGE_BYTES and (block := next(blocks, None)) is not None:
                text, start, counted = text[start:] + block, 0, 0
                continue
            if start == len(text) and not in_array:
                return
            line += text.count("\n", start, error.pos)
            raise BadFile(f"line {line:,}: {_cause(error, text)}") from None
        yield line, _record(source, text[start:end])
        start = end


def _cause(error: json.JSONDecodeError, text: str) -> str:
    if error.pos > MAX_MESSAGE_BYTES:
        return f"a record is longer than the limit of {MAX_MESSAGE_BYTES:,} characters"
    if error.pos == len(text):
        return "the JSON is cut short"
    return f"the JSON is not valid: {error.msg.removesuffix(' at').lower()}"
