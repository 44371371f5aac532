"""`streamnb replace`: another model for a running Kafka group."""

import contextlib
import logging
from pathlib import Path

import click

from streamnb.cli.operations import Operations, operations_options
from streamnb.cli.options import label_option, model_option, open_model, option
from streamnb.consumers.host import Host
from streamnb.consumers.state.group import Group
from streamnb.consumers.state.repair import replace
from streamnb.records import Fields, Selector, label_text

log = logging.getLogger(__name__)


def _renames(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    renames = {}
    for pair in pairs:
        old, new = map(label_text, pair.partition("=")[::2])
        if old is None or new is None:
            raise click.BadParameter(f"{pair!r} is not OLD=NEW")
        renames[old] = new
    return renames


@click.command()
@option("--group", required=True, help="The consumer group.")
@model_option("The model to put in.", required=True, exists=True)
@option(
    "--rename",
    "renames",
    multiple=True,
    callback=_renames,
    metavar="OLD=NEW",
    help="Rename a class, or merge it into another. Labels that still say OLD then count as NEW.",
)
@option("--replay/--no-replay", default=True, help="Add to an exported model the lessons since its export.")
@option("--other-fields", is_flag=True, help="Accept a model that shares no field with the group's.")
@label_option
@operations_options(needs_kafka=True)
def command(
    operations: Operations,
    group: str,
    model_path: Path,
    renames: dict[str, str],
    replay: bool,
    other_fields: bool,
    label: str,
) -> None:
    """Give a group another model. Its workers go on from the same offsets, and none need be stopped.

    \b
    Example, to undo a bad hour:
      streamnb export --group spam --model fixed.snb --skip 2026-03-01T14:00Z..2026-03-01T15:00Z
      streamnb replace --group spam --model fixed.snb
    """
    model = open_model(model_path)
    Selector(Fields(model), label)  # refuses now what every worker would refuse later
    with contextlib.closing(operations.connect()) as client:
        learner = replace(Group(client, group, Host()), model, renames, replay, other_fields)
    log.info(
        "Group %s is in epoch %d, with %s labels.", group, learner.progress.epoch, f"{model.labels_learned:,}"
    )
