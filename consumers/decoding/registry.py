"""Reads values with Schema Registry framing.

A record at fault is a dead letter. A registry at fault is never the record's: its outage is waited out, and
its refusal stops the worker.
"""

import time
from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote

import msgspec
import urllib3

from streamnb.consumers.connection.property_names import REGISTRY
from streamnb.consumers.connection.tls import Tls
from streamnb.consumers.decoding.avro import Avro
from streamnb.consumers.decoding.values import FRAME_BYTES, Decoder, schema_id
from streamnb.consumers.errors import Interrupted, KafkaRefusal
from streamnb.errors import BadMessage, BadSetting
from streamnb.records import decode_record

TIMEOUT = 10.0
MAX_SCHEMAS = 10_000
RECHECK_SECONDS = 10.0  # for an id that could not be used: it may be registered later
_NO_SUCH_SCHEMA = {40401, 40402, 40403}  # the registry's codes for a subject, a version and an id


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
