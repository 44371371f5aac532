"""One spelling for each value, whether it came from JSON or from a table's cell."""

import math
import re
import unicodedata
from typing import Any

import msgspec

from streamnb.errors import BadMessage, BadMessageType
from streamnb.limits import MAX_LABEL_LENGTH, MAX_NUMBER
from streamnb.records.numbers import is_absent, parse_number
from streamnb.records.paths import listing

TEXT, NUMBER, CATEGORY = ROLES = ("text", "number", "category")
ANY = "any"  # no fixed role: each value is read by its own type
# German and French spreadsheets save booleans in their own words.
BOOLEANS = {"true": True, "false": False, "wahr": True, "falsch": False, "vrai": True, "faux": False}

_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")
_DECIMAL = re.compile(r"\s*[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?\s*")
_KINDS = {str: "text", bool: "true or false", int: "a number", float: "a number", list: "a list"}


def kind_of(value: Any) -> str:
    return _KINDS.get(type(value), "an object")


def is_missing(value: Any) -> bool:
    """A table cannot tell an empty text from an absent one, so no source does."""
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or value == [] or value == {} or (isinstance(value, float) and math.isnan(value))


def is_decimal(text: str) -> bool:
    return _DECIMAL.fullmatch(text) is not None


def _scalar_text(value: str | float) -> str:
    text = unicodedata.normalize("NFC", str(value)).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def label_text(value: Any) -> str | None:
    """The text that identifies a label: 1, 1.0 and "1" are one, as are true and "TRUE". None for no label."""
    if isinstance(value, dict | list):
        raise BadMessageType(f"the label is {kind_of(value)}; it must be text, a number, or true or false")
    if is_missing(value):
        return None
    text = _scalar_text(value)
    if len(text) > MAX_LABEL_LENGTH:
        raise BadMessage(f"the label has {len(text):,} characters, and the limit is {MAX_LABEL_LENGTH}")
    return text


def id_text(id: Any) -> str | None:
    """One spelling for an id, so that a label for "7" finds the message 7."""
    if type(id) is str:
        return id or None
    if type(id) is int:
        return str(id)
    return msgspec.json.encode(id, order="sorted").decode() if isinstance(id, dict | list) else label_text(id)


def is_forget(value: Any) -> bool:
    if value is not None and not isinstance(value, bool):
        raise BadMessageType("'forget' must be true or false")
    return bool(value)


def _text(value: str | float) -> str:
    """What is a cell of text in a table, such as 404, is often a number in JSON."""
    return value if isinstance(value, str) else _scalar_text(value)


def _category(value: str | float) -> str | bool:
    text = _scalar_text(value)
    return BOOLEANS.get(text.lower(), text)


def _number(text: str) -> float | None:
    """A table that was turned into JSON cell by cell has its numbers as text."""
    return float(text) if is_decimal(text) else BOOLEANS.get(text.lower(), parse_number(text))


def conform(path: str, role: str, value: Any) -> Any:
    """The value as a field of that role holds it, or None if it is missing."""
    if is_missing(value):
        return None
    if role == NUMBER:
        if isinstance(value, str) and is_absent(value):
            return None
        number = _number(value) if isinstance(value, str) else value
        if isinstance(number, int | float):
            if abs(number) > MAX_NUMBER:
                raise BadMessage(f"field {listing([path])} holds a number beyond ±{MAX_NUMBER:g}")
            return float(number)
    elif isinstance(value, list):
        items = [item for item in value if not is_missing(item)]
        if all(isinstance(item, str | int | float) for item in items):
            return list(map(_text if role == TEXT else _scalar_text, items)) or None
    elif isinstance(value, str | int | float):
        return _text(value) if role == TEXT else _category(value)
    raise BadMessageType(f"field {listing([path])} is used as {role}, but here it holds {kind_of(value)}")
