"""Reads values with Schema Registry framing.

A record at fault is a dead letter. A registry at fault is never the record's: its outage is waited out, and
its refusal stops the worker.
"""

import io
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

import fastavro
import msgspec
import urllib3

from streamnb.consumers.client import TIMEOUT, Interrupted, KafkaRefusal
from streamnb.consumers.property_names import REGISTRY
from streamnb.consumers.tls import Tls
from streamnb.consumers.values import FRAME_BYTES, Decoder, schema_id
from streamnb.errors import BadMessage, BadSetting
from streamnb.records import decode_record

MAX_SCHEMAS = 10_000
RECHECK_SECONDS = 10.0  # for an id that could not be used: it may be registered later
_NO_SUCH_SCHEMA = {40401, 40402, 40403}  # the registry's codes for a subject, a version and an id
_encode = msgspec.json.Encoder(decimal_format="number").encode


class Reference(msgspec.Struct):
    subject: str
    version: int


class Schema(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str = "AVRO"
    references: list[Reference] | None = None


class Failure(msgspec.Struct):
    error_code: int = 0


class Registry:
    """Its addresses are tried in turn."""

    def __init__(self, urls: str, properties: Mapping[str, str]) -> None:
        try:
            parsed = [urllib3.util.parse_url(url.strip()) for url in urls.split(",")]
        except ValueError:
            parsed = []
        if not parsed or any(
            u.scheme not in ("http", "https") or not u.host or "@" in (u.path or "") for u in parsed
        ):
            raise BadSetting("the Schema Registry's address must be written https://HOST[:PORT]")
        self._urls = [url._replace(auth=None, query=None, fragment=None).url.rstrip("/") for url in parsed]
        self._headers = _authorization(properties, unquote(parsed[0].auth or ""))
        self._properties = properties
        self._pool = self._connect()

    def _connect(self) -> urllib3.PoolManager:
        context = Tls(self._properties, REGISTRY).context()
        name_check = None if context.check_hostname else False
        return urllib3.PoolManager(ssl_context=context, assert_hostname=name_check, timeout=TIMEOUT)

    def get(self, path: str) -> Schema:
        for url in self._urls:
            try:
                # One more try, as a connection that has lain idle may have been closed.
                retries = urllib3.Retry(1, redirect=False, respect_retry_after_header=False)
                response = self._pool.request("GET", f"{url}/{path}", headers=self._headers, retries=retries)
            except urllib3.exceptions.HTTPError as error:
                trouble = str(getattr(error, "reason", error))
                if "CERTIFICATE_VERIFY_FAILED" in trouble:
                    raise KafkaRefusal(
                        f"the certificate of the Schema Registry at {url} is not trusted, or is for another "
                        f"host: set {REGISTRY}ssl.ca.location"
                    ) from None
                continue
            if response.status < 500 and response.status not in (408, 429):
                return _schema_in(response, url)
            trouble = f"HTTP {response.status}"
        self._pool = self._connect()  # a certificate may have been renewed
        raise Interrupted(f"cannot reach the Schema Registry at {url}: {trouble}")


def _authorization(properties: Mapping[str, str], in_url: str) -> dict[str, str]:
    if token := properties.get("bearer.auth.token"):
        if not (token.isascii() and token.isprintable()):
            raise BadSetting("bearer.auth.token must be one line of ASCII")
        return {"authorization": f"Bearer {token}"}
    login = in_url or properties.get("basic.auth.user.info")
    if properties.get("basic.auth.credentials.source") == "SASL_INHERIT":
        login = f"{properties.get('sasl.username', '')}:{properties.get('sasl.password', '')}"
    return urllib3.make_headers(basic_auth=login, basic_auth_encoding="utf-8")


def _schema_in(response: urllib3.BaseHTTPResponse, url: str) -> Schema:
    if response.status in (401, 403):
        raise KafkaRefusal(
            f"the Schema Registry at {url} refused the credentials (HTTP {response.status}): check basic.auth.user.info"
        )
    try:
        if response.status == 200:
            return msgspec.json.decode(response.data, type=Schema)
        if msgspec.json.decode(response.data, type=Failure).error_code in _NO_SUCH_SCHEMA:
            raise BadMessage("the registry does not have it")
    except msgspec.DecodeError:
        pass
    raise KafkaRefusal(f"{url} does not answer as a Schema Registry does (HTTP {response.status})")


class RegistryDecoder:
    """Avro and JSON Schema by their ids, and values without framing as JSON."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._decoders: dict[int, Decoder] = {}
        self._unusable: dict[int, tuple[float, str]] = {}

    def __call__(self, value: bytes) -> dict:
        id = schema_id(value)
        if id is None:
            return decode_record(value)
        try:
            return (self._decoders.get(id) or self._look_up(id))(value[FRAME_BYTES:])
        except BadMessage as error:
            raise BadMessage(
                f"the record has Schema Registry framing (schema id {id}), but {error}"
            ) from None

    def _look_up(self, id: int) -> Decoder:
        if id <= 0:
            raise BadMessage("no schema has such an id")
        until, reason = self._unusable.get(id, (0.0, ""))
        if time.monotonic() < until:
            raise BadMessage(reason)
        for cache in self._decoders, self._unusable:
            if len(cache) >= MAX_SCHEMAS:
                cache.clear()
        try:
            self._decoders[id] = self._decoder_for(self._registry.get(f"schemas/ids/{id}"))
        except BadMessage as error:
            self._unusable[id] = time.monotonic() + RECHECK_SECONDS, str(error)
            raise
        return self._decoders[id]

    def _decoder_for(self, schema: Schema) -> Decoder:
        if schema.schema_type == "JSON":
            return decode_record
        if schema.schema_type != "AVRO":
            raise BadMessage(
                f"its type is {schema.schema_type[:20]!r}, and only Avro and JSON Schema are read"
            )
        return Avro([part.schema for part in self._with_references(schema, set())])

    def _with_references(self, schema: Schema, seen: set[str]) -> Iterator[Schema]:
        for reference in schema.references or ():
            path = f"subjects/{quote(reference.subject, safe='')}/versions/{reference.version}?deleted=true"
            if path not in seen:
                seen.add(path)
                yield from self._with_references(self._registry.get(path), seen)
        yield schema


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
