"""A JSON object that only wraps the records, as an API's `{"total": 2, "data": [{...}, {...}]}` does."""

import json
import re
from typing import Any

from streamnb.readers.request import BadFile, Request
from streamnb.records.paths import listing

_NAME = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*+")\s*:\s*')
_LIST_OF_OBJECTS = re.compile(r"\[\s*(?=\{)")
decode_at = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


def _is_record(value: Any, request: Request) -> bool:
    wanted = [request.label] if request.labelled else request.fields
    tops = {name for path in wanted for name in (path, path.partition(".")[0])}
    return isinstance(value, dict) and not tops.isdisjoint(request.respell(list(value)))


def find_records(opening: str, request: Request) -> int | None:
    """Where the list of records starts, if the file's first object is not itself a record and holds one."""
    try:
        if _is_record(decode_at(opening, len(opening) - len(opening.lstrip()))[0], request):
            return None
    except (ValueError, RecursionError):
        pass  # it goes on past the opening
    place = 0
    try:
        while (name := _NAME.match(opening, place)) and not _is_record({json.loads(name[1]): 0}, request):
            first = _LIST_OF_OBJECTS.match(opening, name.end())
            if first and _is_record(decode_at(opening, first.end())[0], request):
                return name.end()
            place = decode_at(opening, name.end())[1]
    except (ValueError, RecursionError):
        pass  # reported when it is read as a record
    return None


def check_rest(rest: str, line: int, request: Request) -> None:
    """What follows the list must close the object, and hold no further records."""
    try:
        members = json.loads('{"": 0' + rest)
    except (ValueError, RecursionError):
        raise BadFile(
            f"line {line:,}: the object around the records is cut short, or more follows it"
        ) from None
    for name, value in members.items():
        if isinstance(value, list) and value and _is_record(value[0], request):
            raise BadFile(
                f"line {line:,}: {listing([name])} is a second list of records: save each as a file"
            )
