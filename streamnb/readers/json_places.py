"""Where values start and end in a JSON document, of which only a part may have been read."""

import contextlib
import json
import re
from typing import Any

import msgspec

_FILLER = re.compile(r"(?:[\s,]+|(?://|```).*\n|```\Z)*+")
_skim = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
# A value and its end. Numbers stay text, as only the shape is wanted.
decode_at = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


def skip_filler(text: str, place: int) -> int:
    """Passes what may stand between values: spaces, commas, comment lines and Markdown's fences."""
    return _FILLER.match(text, place).end()  # type: ignore[union-attr]


def first_object(text: str) -> tuple[dict[str, Any], int] | None:
    """Its members, of which only the names count, and its end. None if it is not whole."""
    start = skip_filler(text, 0)
    try:
        return _skim(text[start:]), len(text)
    except (ValueError, RecursionError) as error:
        if "truncated" in str(error):
            return None
    # Skimming builds no values, but it cannot stop where more text follows.
    with contextlib.suppress(ValueError, RecursionError):
        return decode_at(text, start)
    return None
