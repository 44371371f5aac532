"""Avro values, as the records that JSON would give."""

import io
from typing import Any

import fastavro
import msgspec

from streamnb.errors import BadMessage
from streamnb.records import decode_record

_encode = msgspec.json.Encoder(decimal_format="number").encode


class Avro:
    """Decodes by the last of the schemas. Those before it define the names that it uses."""

    def __init__(self, schemas: list[str]) -> None:
        named: dict[str, Any] = {}
        try:
            *referenced, own = map(msgspec.json.decode, schemas)
            for schema in referenced:
                fastavro.parse_schema(schema, named)
            # fastavro keeps the names only with a record, and a record of one field adds no bytes to it.
            wrapper = {"type": "record", "name": "_Value", "fields": [{"name": "value", "type": own}]}
            self._schema = fastavro.parse_schema(wrapper, named)
        except Exception:  # fastavro has no one type for these
            raise BadMessage("its schema is not valid Avro") from None
        if any(_has_endless_array(part, named) for part in named.values()):
            raise BadMessage("its schema has an array of empty items, so a few bytes could fill any memory")

    def __call__(self, payload: bytes) -> dict:
        stream = io.BytesIO(payload)
        try:
            wrapper: Any = fastavro.schemaless_reader(stream, self._schema, None)
            datum = wrapper["value"]
            # Through JSON, so that dates, decimals and the limits are as in any other record.
            encoded = _encode({"text": datum} if isinstance(datum, str) else datum)
        except RecursionError:
            raise BadMessage("it is nested too deep") from None
        except Exception:  # nor for these, and their texts may quote the record
            raise BadMessage("it does not fit that Avro schema") from None
        if stream.tell() < len(payload):
            raise BadMessage("it is longer than that Avro schema allows")
        return decode_record(encoded)


def _has_endless_array(schema: Any, named: dict[str, Any]) -> bool:
    if isinstance(schema, list):
        return any(_has_endless_array(branch, named) for branch in schema)
    if not isinstance(schema, dict):
        return False
    if schema["type"] == "array" and _is_empty(schema["items"], named, frozenset()):
        return True
    inner = [
        schema.get("items"),
        schema.get("values"),
        *(field["type"] for field in schema.get("fields", ())),
    ]
    return _has_endless_array(inner, named)


def _is_empty(schema: Any, named: dict[str, Any], outer: frozenset[str]) -> bool:
    """Whether its values take no bytes."""
    if isinstance(schema, str) and schema in named:
        return schema not in outer and _is_empty(named[schema], named, outer | {schema})
    if not isinstance(schema, dict):
        return schema == "null"
    if schema["type"] == "record":
        return all(_is_empty(field["type"], named, outer) for field in schema["fields"])
    return schema["type"] == "null" or schema.get("size") == 0
