"""`streamnb export`: a Kafka group's model, to a file."""

import contextlib
import logging
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from streamnb.cli.file_options import check_writable
from streamnb.cli.operations import Operations, operations_options
from streamnb.cli.options import model_option, option
from streamnb.consumers.host import Host
from streamnb.consumers.state.group import Group
from streamnb.consumers.state.repair import export
from streamnb.consumers.writer import Writer
from streamnb.errors import BadSetting
from streamnb.model_file import MAGIC

log = logging.getLogger(__name__)


class Period(click.ParamType):
    """Two ISO 8601 times, as milliseconds."""

    name = "FROM..TO"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[int, int]:
        try:
            start, end = (datetime.fromisoformat(part.strip()).astimezone() for part in value.split(".."))
        except ValueError, OverflowError:
            self.fail(f"{value!r} is not two times, such as 2026-03-01T14:00Z..2026-03-01T15:00Z", param, ctx)
        if start >= end:
            self.fail(f"{value!r} does not start before it ends", param, ctx)
        return round(start.timestamp() * 1000), round(end.timestamp() * 1000)


@click.command()
@option("--group", required=True, help="The consumer group.")
@model_option("The file to write.", required=True)
@option(
    "--skip",
    type=Period(),
    multiple=True,
    help="Leave out the labels stamped in this time (ISO 8601; local time unless a zone is given).",
)
@option("--before-replace", is_flag=True, help="Let --skip rebuild from before the latest `replace`.")
@operations_options(needs_kafka=True)
def command(
    operations: Operations,
    group: str,
    model_path: Path,
    skip: tuple[tuple[int, int], ...],
    before_replace: bool,
) -> None:
    """Write a group's model, with every label committed so far, to a file. No worker need run, or stop.

    \b
    Example:
      streamnb export --brokers localhost:9092 --group spam --model spam.snb
    """
    check_writable(model_path)
    if model_path.is_file() and model_path.stat().st_size:
        with model_path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise BadSetting(f"{model_path} is not a model, and would be overwritten")
    with Writer(model_path) as writer, contextlib.closing(operations.connect()) as client:
        learner = export(Group(client, group, Host()), skip, before_replace)
        writer.save(learner)
    model = learner.model
    log.info("Wrote %s: %s labels, %d classes.", model_path, f"{model.labels_learned:,}", len(model.labels))
