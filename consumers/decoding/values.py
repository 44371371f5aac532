"""A record's value, from bytes to fields: JSON, plain text, or Schema Registry framing."""

from collections.abc import Callable

from streamnb.errors import BadMessage
from streamnb.limits import MAX_MESSAGE_BYTES
from streamnb.records import Selector, decode_record

FORMATS = ("json", "text")
FRAME_BYTES = 5  # a zero, and the schema's id

# Raises BadMessage, with the cause and without the text, for a value that it cannot read.
type Decoder = Callable[[bytes], dict]


def schema_id(value: bytes) -> int | None:
    """No JSON and no text starts with a zero byte, so framed values and others can share a topic."""
    if len(value) < FRAME_BYTES or value[0]:
        return None
    return int.from_bytes(value[1:FRAME_BYTES], signed=True)


def decode_json(value: bytes) -> dict:
    """Framed JSON too: it can be read without its schema."""
    try:
        return decode_record(value)
    except BadMessage:
        if (schema := schema_id(value)) is None:
            raise
    try:
        return decode_record(value[FRAME_BYTES:])
    except BadMessage:
        raise BadMessage(
            f"the record has Schema Registry framing (schema id {schema}), and no JSON object in it; "
            "for Avro, give --schema-registry"
        ) from None


class PlainText:
    """Each value is one message, even if it looks like JSON: whoever writes it must not get to label it."""

    def __init__(self, labels: Decoder = decode_json, field: str = "text") -> None:
        self.labels, self.field = labels, field

    def __call__(self, value: bytes) -> dict:
        if len(value) > MAX_MESSAGE_BYTES:
            raise BadMessage(f"the record has {len(value):,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}")
        if (schema := schema_id(value)) is not None:
            raise BadMessage(
                f"the record has Schema Registry framing (schema id {schema}), so it is not plain text"
            )
        try:
            return {self.field: value.decode().removeprefix("\ufeff").rstrip("\r\n")}
        except UnicodeError:
            raise BadMessage("the record is not valid UTF-8") from None


def labels_decoder(decode: Decoder) -> Decoder:
    """For the labels topic, whose records have fields even when the messages have none."""
    return decode.labels if isinstance(decode, PlainText) else decode


def messages_decoder(decode: Decoder, selector: Selector) -> Decoder:
    return PlainText(decode.labels, selector.field_for_text()) if isinstance(decode, PlainText) else decode
