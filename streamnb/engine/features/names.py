"""How feature names are spelled in a vocabulary. Lone surrogates, which no text holds, act as markers."""

import json
import numbers
from typing import Any

import numpy as np

from streamnb.errors import BadMessageType

NOT_A_STRING = "\ud800"  # the rest is JSON: a column number, or one of river's n-gram tuples
WORD_OF_FIELD = "\ud801"
CATEGORY_OF_FIELD = "\ud802"
MAIN_TEXT = "\ud803"  # in place of a field's name: whichever holds a record's main text


def plain(name: Any) -> Any:
    if isinstance(name, str):
        return str.__str__(name)
    if isinstance(name, tuple):
        return [plain(item) for item in name]
    if isinstance(name, numbers.Real):
        return int(name) if float(name).is_integer() else float(name)  # type: ignore[call-overload]
    raise BadMessageType(f"a feature's name must be a string, a number or a tuple, not {type(name).__name__}")


def spelling_of(name: Any) -> str:
    return plain(name) if isinstance(name, str) else NOT_A_STRING + json.dumps(plain(name))


def name_of(spelling: str) -> Any:
    """The name as it went in, or `field:word` and `field=category` for those that a model made."""
    if spelling.isascii():
        return spelling
    readable = spelling.replace(WORD_OF_FIELD, ":").replace(CATEGORY_OF_FIELD, "=").replace(NOT_A_STRING, "")
    if not spelling.startswith(NOT_A_STRING):
        return readable
    try:
        return from_plain(json.loads(readable))
    except ValueError:  # a column's category, or a name so long that it was cut
        return readable


def any_starts_with(spellings: Any, starts: Any, prefix: str, among: Any = True) -> bool:
    """`spellings` is a vocabulary's UTF-8, and `starts` where each row's begins, and the last one's end.

    `among` marks the rows that count.
    """
    encoded = prefix.encode("utf-8", "surrogatepass")
    candidates = starts[:-1][(np.diff(starts) >= len(encoded)) & among]
    for offset, byte in enumerate(encoded):
        candidates = candidates[spellings[candidates + offset] == byte]
    return len(candidates) > 0


def from_plain(name: Any) -> Any:
    return tuple(map(from_plain, name)) if isinstance(name, list) else name


def quoted(name: Any) -> str:
    """A name or label for an error message: escaped, and never long."""
    text = repr(name)
    return text if len(text) <= 60 else text[:57] + "..."
