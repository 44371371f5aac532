"""A JSON object that only wraps the records, as an API's `{"total": 2, "data": [{...}, {...}]}` does."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from streamnb.limits import MAX_MESSAGE_BYTES, MAX_NESTING
from streamnb.readers.json_places import decode_at, first_object, skip_filler
from streamnb.readers.request import SAMPLE_ROWS, BadFile, Request
from streamnb.records.paths import listing

_NAME = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*+")\s*:\s*')
_NEXT_ITEM = re.compile(r"\s*[\[,]\s*(?=\{)")


def opening_of(blocks: Iterator[str], request: Request) -> tuple[str, int | None]:
    """The file's first text, and where in it the list of records starts if the file is an envelope."""
    text = next(blocks)
    if not _NAME.match(text, skip_filler(text, 0)):
        return text, None
    if not (first := first_object(text)):  # an object that is longer still cannot be a record
        text += read_on(blocks)
        first = first_object(text)
    if first and (_is_record(first[0], request) or skip_filler(text, first[1]) < len(text)):
        return text, None
    return text, _find_list(text, request)


def read_on(blocks: Iterator[str]) -> str:
    """A little more than the longest record, or all that is left."""
    taken, size = [], 0
    while size <= MAX_MESSAGE_BYTES and (block := next(blocks, None)) is not None:
        taken.append(block)
        size += len(block)
    return "".join(taken)


def check_rest(rest: str, line: int, request: Request) -> None:
    """What follows the list must close the object, and hold no further records."""
    text = '{"": 0' + rest
    try:
        members, end = decode_at(text)
    except ValueError, RecursionError:
        raise BadFile(f"from line {line:,} on, the JSON is cut short or not valid") from None
    if skip_filler(text, end) < len(text):
        raise BadFile(f"line {line:,}: more JSON follows the object around the records")
    if _is_record(members, request):
        raise BadFile(f"line {line:,}: a record is longer than the limit of {MAX_MESSAGE_BYTES:,} characters")
    _refuse_more_records(members, request)


def _find_list(text: str, request: Request) -> int | None:
    passed: dict = {}
    place = skip_filler(text, 0)
    with contextlib.suppress(json.JSONDecodeError, RecursionError):  # told when it is read as a record
        while (name := _NAME.match(text, place)) and not _is_record({json.loads(name[1]): 0}, request):
            if text.startswith("[", name.end()) and _starts_with_records(text, name.end(), request):
                _refuse_more_records(passed, request)
                return name.end()
            passed[json.loads(name[1])], place = decode_at(text, name.end())
    return None


def _starts_with_records(text: str, place: int, request: Request) -> bool:
    for _ in range(SAMPLE_ROWS):
        if not (gap := _NEXT_ITEM.match(text, place)):
            break
        item, place = decode_at(text, gap.end())
        if _is_record(item, request):
            return True
    return False


def _is_record(value: Any, request: Request) -> bool:
    wanted = [request.label] if request.labelled else request.fields
    tops = {name for path in wanted for name in (path, path.partition(".")[0])}
    return isinstance(value, dict) and not tops.isdisjoint(request.respell(list(value)))


def _holds_records(value: Any, request: Request, depth: int = 0) -> bool:
    if not isinstance(value, dict | list) or depth > MAX_NESTING:
        return False
    if isinstance(value, list) and any(_is_record(item, request) for item in value):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return any(_holds_records(item, request, depth + 1) for item in inner)


def _refuse_more_records(members: dict, request: Request) -> None:
    if names := [name for name, value in members.items() if _holds_records(value, request)]:
        raise BadFile(f"{listing(names[:1])} holds a second list of records: save each list as a file")
