"""What `run`, `export` and `replace` need around them: the cluster, value formats, logs and metrics."""

import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

import click

from streamnb.cli.options import Decorator, combined, option
from streamnb.consumers.client import CLIENTS, Client, connect
from streamnb.consumers.client_settings import ClientSettings, parse_properties
from streamnb.consumers.monitoring import Monitor
from streamnb.consumers.values import Decoder, decode_json


@dataclass(frozen=True)
class Operations:
    """`kafka` is None without --brokers."""

    kafka: ClientSettings | None
    decode: Decoder
    monitor: Monitor

    def connect(self) -> Client:
        assert self.kafka
        return connect(self.kafka)


def operations_options(needs_kafka: bool) -> Decorator:
    """Adds the options, and gives the command one argument, `operations`, in their place."""
    options = combined(
        option("--brokers", metavar="HOST:PORT,...", required=needs_kafka, help="The Kafka cluster."),
        option(
            "--client", type=click.Choice(list(CLIENTS)), default="kafka-python", help="The Kafka library."
        ),
        click.option("-X", "properties", multiple=True, metavar="KEY=VALUE", help="A Kafka client property."),
        click.option("-F", "properties_file", type=click.File(), help="A file of such properties."),
    )

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def invoke(
            brokers: str | None,
            client: str,
            properties: tuple[str, ...],
            properties_file: IO | None,
            **rest: Any,
        ) -> None:
            _start_logging()
            given = parse_properties([*(properties_file or ()), *properties])
            kafka = ClientSettings(brokers, client, given) if brokers else None
            command(operations=Operations(kafka, decode_json, Monitor()), **rest)

        return options(invoke)

    return decorate


def _start_logging() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("streamnb").setLevel(logging.INFO)
    # What matters reaches us as an exception. The library's own lines repeat it, many times a second.
    logging.getLogger("kafka").setLevel(logging.CRITICAL + 1)
