"""A record's value, from bytes to fields."""

from collections.abc import Callable

from streamnb.errors import BadMessage
from streamnb.records import decode_record

# Raises BadMessage, with the cause and without the text, for a value that it cannot read.
Decoder = Callable[[bytes], dict]


def decode_json(value: bytes) -> dict:
    try:
        return decode_record(value)
    except BadMessage:
        if len(value) >= 5 and value[0] == 0:
            schema = int.from_bytes(value[1:5])
            raise BadMessage(f"the record has Schema Registry framing (schema id {schema})") from None
        raise
