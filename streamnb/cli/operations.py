"""What `run`, `export` and `replace` need around them: the cluster, value formats, logs and metrics."""

import functools
import logging
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from streamnb.cli.options import Decorator, combined, option
from streamnb.consumers.clients.client import Client
from streamnb.consumers.clients.libraries import CLIENTS, connect
from streamnb.consumers.connection import properties
from streamnb.consumers.connection.client_settings import ClientSettings
from streamnb.consumers.decoding import values
from streamnb.consumers.monitoring import logs
from streamnb.consumers.monitoring.monitor import Monitor
from streamnb.errors import BadSetting, StreamNBError

LOOPBACK = "127.0.0.1"

log = logging.getLogger("streamnb")


@dataclass(frozen=True)
class Operations:
    """`kafka` is None if no brokers are named."""

    kafka: ClientSettings | None
    decode: values.Decoder
    monitor: Monitor

    def connect(self) -> Client:
        assert self.kafka
        return connect(self.kafka)


class Address(click.ParamType):
    name = "[HOST:]PORT"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, int]:
        match = re.fullmatch(r"(?:(?:\[([\w:.]+)\]|([\w.-]*)):)?([0-9]{1,5})", value, re.ASCII)
        if not match or int(match[3]) > 65535:
            self.fail(f"{value!r} is not a port such as 9464, or an address such as 0.0.0.0:9464", param, ctx)
        return match[1] or match[2] or LOOPBACK, int(match[3])


def _keep_strays(
    context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]
) -> tuple[str, ...]:
    """click would quote a stray argument, which may be the rest of a password. `_operations` refuses it."""
    context.allow_extra_args = bool(pairs)
    return pairs


_CLUSTER = combined(
    option(
        "--brokers", metavar="HOST:PORT,...", help="The Kafka cluster, unless bootstrap.servers names it."
    ),
    option("--client", type=click.Choice(list(CLIENTS)), default="kafka-python", help="The Kafka library."),
    option(
        "-F",
        "properties_file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A file of Kafka properties: a client.properties, or kcat's.",
    ),
    click.option(
        "-X",
        "pairs",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_keep_strays,
        help="A Kafka property. Keep secrets in the file, or in variables such as STREAMNB_X_SASL_PASSWORD.",
    ),
)
_STAGE = combined(
    option(
        "--value-format",
        type=click.Choice(values.FORMATS),
        default="json",
        help="With text, each value is one message, with no id or label.",
    ),
    option("--schema-registry", metavar="URL", help="Read Avro too, unless schema.registry.url says where."),
    option(
        "--metrics",
        type=Address(),
        help=f"Serve /metrics, /healthz and /readyz. HOST is {LOOPBACK} unless given.",
    ),
)
_LOGS = combined(
    option("--log-format", type=click.Choice(logs.FORMATS), default="text", help="How to write the log."),
    option(
        "--log-level",
        type=click.Choice(logs.LEVELS, case_sensitive=False),
        default="info",
        help="The least that is logged.",
    ),
)


def operations_options(needs_kafka: bool) -> Decorator:
    """Adds the options, and gives the command one argument, `operations`, in their place.

    Only the stage can do without Kafka, and only it has values to decode and metrics to serve.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def invoke(log_format: str, log_level: str, **arguments: Any) -> None:
            has_cluster = arguments["brokers"] or arguments["properties_file"] or arguments["pairs"]
            logs.start_logging(log_format, log_level, timed=bool(has_cluster) and not needs_kafka)
            try:
                command(operations=_operations(arguments, needs_kafka), **arguments)
            except Exception as error:
                if log_format != "json" or isinstance(error, BrokenPipeError):
                    raise
                is_foreseen = isinstance(error, StreamNBError | OSError | click.ClickException)
                log.error("%s", error, exc_info=not is_foreseen)
                raise click.exceptions.Exit(getattr(error, "exit_code", 1)) from error

        return (combined(_CLUSTER, _LOGS) if needs_kafka else combined(_CLUSTER, _STAGE, _LOGS))(invoke)

    return decorate


def _operations(arguments: dict[str, Any], needs_kafka: bool) -> Operations:
    """Takes its own options out of `arguments`."""
    context = click.get_current_context()
    if context.args:
        raise click.UsageError("an argument belongs to no option: write -X 'KEY=VALUE', in quotes")
    path, pairs, client = arguments.pop("properties_file"), arguments.pop("pairs"), arguments.pop("client")
    in_file = properties.from_file(path) if path else ()
    given = properties.resolve(
        [*in_file, *properties.from_environment(os.environ), *properties.from_pairs(pairs)]
    )
    brokers = arguments.pop("brokers") or given.get("bootstrap.servers")
    sources = map(context.get_parameter_source, ("pairs", "properties_file", "schema_registry"))
    if not brokers and (needs_kafka or ParameterSource.COMMANDLINE in sources):
        raise click.UsageError("name the cluster: give --brokers, or bootstrap.servers among the properties")
    kafka = ClientSettings.checked(brokers, client, given) if brokers else None
    if kafka:
        properties.note_overruled(given)
    if needs_kafka:
        return Operations(kafka, values.decode_json, Monitor())
    url = arguments.pop("schema_registry")
    decode = _decoder(url, given) if kafka else values.decode_json
    if arguments.pop("value_format") == "text":
        decode = values.PlainText(labels=decode)
    monitor = Monitor()
    if address := arguments.pop("metrics"):
        monitor.serve(*address)
    return Operations(kafka, decode, monitor)


def _decoder(url: str | None, given: Mapping[str, str]) -> values.Decoder:
    """A hosted cluster's file names a registry whether or not it is used, so that one is opened only at need."""
    if url:
        return _registry_decoder(url, given)
    if not re.fullmatch(r"[^{<]+", given.get("schema.registry.url", "")):  # none, or a template's blank
        return values.decode_json
    opened = functools.cache(lambda: _registry_decoder(given["schema.registry.url"], given))
    return lambda value: values.decode_json(value) if values.schema_id(value) is None else opened()(value)


def _registry_decoder(url: str, given: Mapping[str, str]) -> values.Decoder:
    try:
        from streamnb.consumers.decoding.registry import Registry, RegistryDecoder
    except ModuleNotFoundError as error:
        if error.name not in ("fastavro", "urllib3"):
            raise
        raise BadSetting("a Schema Registry needs an extra: pip install 'streamnb[avro]'") from None
    return RegistryDecoder(Registry(url, given))
