"""The Kafka properties that streamnb takes. Each has one name here, whichever client is used."""

REGISTRY = "schema.registry."

TLS = (
    "ssl.ca.location",
    "ssl.ca.pem",
    "ssl.truststore.password",
    "ssl.certificate.location",
    "ssl.certificate.pem",
    "ssl.key.location",
    "ssl.key.pem",
    "ssl.key.password",
    "ssl.keystore.location",
    "ssl.keystore.password",
    "ssl.endpoint.identification.algorithm",
)
SASL = ("sasl.mechanism", "sasl.username", "sasl.password")
NUMBERS = (
    "connections.max.idle.ms",
    "fetch.max.bytes",
    "fetch.max.wait.ms",
    "fetch.min.bytes",
    "heartbeat.interval.ms",
    "linger.ms",
    "max.partition.fetch.bytes",
    "max.poll.interval.ms",
    "metadata.max.age.ms",
    "receive.buffer.bytes",
    "reconnect.backoff.max.ms",
    "reconnect.backoff.ms",
    "request.timeout.ms",
    "retry.backoff.ms",
    "send.buffer.bytes",
    "session.timeout.ms",
    "transaction.timeout.ms",
)
CHOICES = {
    "security.protocol": ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
    "sasl.mechanism": ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"),
    "ssl.endpoint.identification.algorithm": ("https", "none"),
    "client.dns.lookup": ("use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"),
    "compression.type": ("none", "gzip", "snappy", "lz4", "zstd"),
    "socket.keepalive.enable": ("true", "false"),
    "basic.auth.credentials.source": ("USER_INFO", "URL", "SASL_INHERIT"),
}
TEXTS = (
    "bootstrap.servers",
    "client.id",
    "client.rack",
    "sasl.jaas.config",
    "schema.registry.url",
    "basic.auth.user.info",
    "bearer.auth.token",
)

LIBRDKAFKA_NAMES = {
    "fetch.max.wait.ms": "fetch.wait.max.ms",
    "receive.buffer.bytes": "socket.receive.buffer.bytes",
    "send.buffer.bytes": "socket.send.buffer.bytes",
}
_JAVA_TLS = {
    "ssl.truststore.location": "ssl.ca.location",
    "ssl.truststore.certificates": "ssl.ca.pem",
    "ssl.keystore.certificate.chain": "ssl.certificate.pem",
    "ssl.keystore.key": "ssl.key.pem",
}
ALIASES = {
    **{theirs: ours for ours, theirs in LIBRDKAFKA_NAMES.items()},
    **_JAVA_TLS,
    **{REGISTRY + theirs: REGISTRY + ours for theirs, ours in _JAVA_TLS.items()},
    "metadata.broker.list": "bootstrap.servers",
    "sasl.mechanisms": "sasl.mechanism",
    "compression.codec": "compression.type",
    "fetch.message.max.bytes": "max.partition.fetch.bytes",
    "queue.buffering.max.ms": "linger.ms",
    "socket.timeout.ms": "request.timeout.ms",
    "schema.registry.basic.auth.user.info": "basic.auth.user.info",
    "schema.registry.basic.auth.credentials.source": "basic.auth.credentials.source",
}
# Only librdkafka has these, so they come from a file of kcat's kind, where a backslash is no escape.
VERBATIM = (
    "sasl.username",
    "sasl.password",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
)

# Files that are shared with other clients hold these. Nothing depends on them here.
_STORE_TYPES = ("ssl.truststore.type", "ssl.keystore.type")  # a store's bytes tell its type
NEEDLESS = (
    *_STORE_TYPES,
    *(REGISTRY + name for name in _STORE_TYPES),
    *(f"{part}.{way}" for part in ("key", "value") for way in ("serializer", "deserializer")),
    "api.version.fallback.ms",
    "api.version.request",
    "auto.register.schemas",
    "bearer.auth.credentials.source",
    "broker.version.fallback",
    "enable.metrics.push",
    "log.connection.close",
    "specific.avro.reader",
    "use.latest.version",
)

# What the stage decides itself: the values that agree with it, and what to tell of any other.
_GUARANTEE = "the stage sets it, to process each record once"
_SIZE = "the stage takes it from the topics' max.message.bytes"
_VERSIONS = "TLS 1.3 is used, or 1.2 if the broker has no other"
OVERRULED = {
    "acks": (("all", "-1"), _GUARANTEE),
    "allow.auto.create.topics": (("false",), "the stage creates only its own topics"),
    "auto.commit.interval.ms": ((), _GUARANTEE),
    "auto.offset.reset": ((), "use --start"),
    "batch.size": ((), _SIZE),
    "delivery.timeout.ms": ((), "use transaction.timeout.ms"),
    "enable.auto.commit": (("false",), _GUARANTEE),
    "enable.idempotence": (("true",), _GUARANTEE),
    "group.id": ((), "use --group"),
    "group.instance.id": ((), _GUARANTEE),
    "group.protocol": (("classic",), _GUARANTEE),
    "isolation.level": (("read_committed",), _GUARANTEE),
    "max.in.flight.requests.per.connection": (("5",), _GUARANTEE),
    "max.poll.records": ((), "use --batch-size"),
    "max.request.size": ((), _SIZE),
    "message.max.bytes": ((), _SIZE),
    "partition.assignment.strategy": (("range",), _GUARANTEE),
    "retries": ((), _GUARANTEE),
    "ssl.enabled.protocols": (("tlsv1.2,tlsv1.3", "tlsv1.3,tlsv1.2"), _VERSIONS),
    "ssl.protocol": (("tls", "tlsv1.2", "tlsv1.3"), _VERSIONS),
    "transactional.id": ((), _GUARANTEE),
}

KNOWN = {
    *TLS,
    *(REGISTRY + name for name in TLS),
    *SASL,
    *NUMBERS,
    *CHOICES,
    *TEXTS,
    *ALIASES,
    *NEEDLESS,
    *OVERRULED,
}
