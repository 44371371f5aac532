"""Bytes to a record, within the limits."""

import codecs
import json
import re
from typing import Any

import cython
import msgspec

from streamnb.errors import BadMessage
from streamnb.limits import MAX_MESSAGE_BYTES, MAX_NESTING

_decode = msgspec.json.Decoder(dict).decode
_NOT_QUITE_JSON = re.compile(r"NaN|Infinity|\\u[dD][89a-fA-F]")
_TOO_DEEP = f"the record is nested more than {MAX_NESTING} deep"


def decode_record(raw: Any) -> dict:
    """One JSON object. The error gives the cause, and none of the text."""
    if len(raw) > MAX_MESSAGE_BYTES:
        raise BadMessage(f"the record has {len(raw):,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}")
    try:
        record: dict = _decode(raw)
    except UnicodeError:
        raise BadMessage("the record is not valid UTF-8") from None
    except RecursionError:
        raise BadMessage(_TOO_DEEP) from None
    except msgspec.DecodeError as error:
        if raw[:3] == codecs.BOM_UTF8 and raw[3:6] != codecs.BOM_UTF8:
            return decode_record(raw[3:])
        if (mended := _mended(raw)) is None:
            raise BadMessage(f"the record is not a JSON object: {error}") from None
        record = mended
    for value in record.values():
        if isinstance(value, (dict, list)):
            _check_nesting(value, 2)
    return record


def _mended(raw: Any) -> dict | None:
    """Python and JavaScript write NaN, infinities and half of a cut emoji, though JSON has none. They are left out."""
    try:
        text = raw if isinstance(raw, str) else str(raw, "utf-8")
        if _NOT_QUITE_JSON.search(text):
            value = json.loads(text, parse_constant=lambda name: None)
            return _decode(json.dumps(value, ensure_ascii=False).encode(errors="ignore"))
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    return None


@cython.cfunc
def _check_nesting(container: object, depth: cython.int) -> None:
    if depth > MAX_NESTING:
        raise BadMessage(_TOO_DEEP)
    for value in container.values() if isinstance(container, dict) else container:  # type: ignore[attr-defined]
        if isinstance(value, (dict, list)):
            _check_nesting(value, depth + 1)
