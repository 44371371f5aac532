"""`streamnb run`: the stage."""

import contextlib
import functools
import gc
import logging
import os
import re
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from streamnb.classifier import Classifier
from streamnb.cli.answers import output_options
from streamnb.cli.file_options import check_writable
from streamnb.cli.operations import Operations, operations_options
from streamnb.cli.options import (
    Names,
    check_settings,
    model_option,
    open_model,
    option,
    record_options,
    settings_options,
)
from streamnb.consumers.host import Host
from streamnb.consumers.logic.batch import UNREADABLE
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.options import StageOptions
from streamnb.consumers.logic.outputs import OutputOptions
from streamnb.consumers.logic.window import WINDOW
from streamnb.consumers.state.topics import Plan
from streamnb.consumers.stdin import SAVE_SECONDS, Pipe
from streamnb.consumers.worker.job import BATCH_RECORDS, Job
from streamnb.consumers.worker.worker import Worker
from streamnb.consumers.writer import Writer
from streamnb.errors import BadSetting, ModelInUse
from streamnb.records import label_text
from streamnb.records.paths import listing
from streamnb.records.roles import describe_fields

FOR_KAFKA = ("group", "inputs", "output", "labels", "history", "start", "batch_size")
FOR_STDIN = ("dead_letters", "save_every")
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}

log = logging.getLogger(__name__)


class Duration(click.ParamType):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)([smhd])", value)
        if not match or not float(match[1]):
            self.fail(f"{value!r} is not a length of time such as 30s, 15m, 12h or 7d", param, ctx)
        return float(match[1]) * SECONDS[match[2]]


@click.command()
@model_option("On stdin: the model to resume and save. On Kafka: the model that a new group starts from.")
@settings_options
@record_options
@option("--classes", type=Names(), show_default="any", help="Make any other label a dead letter.")
@option(
    "--window",
    type=click.IntRange(min=1),
    default=WINDOW,
    help="How many recent messages of each partition a label can name by id.",
)
@output_options
@option(
    "--dead-letters",
    type=click.Path(dir_okay=False, path_type=Path),
    help="On stdin: append the lines that are set aside, and their causes, to this file.",
)
@option("--save-every", type=Duration(), default=f"{SAVE_SECONDS:g}s", help="On stdin: how often to save.")
@operations_options(needs_kafka=False)
@option("--group", help="The consumer group. Its workers share one model.")
@option("--input", "inputs", type=Names(), multiple=True, metavar="TOPIC,...", help="Messages.")
@option("--output", metavar="TOPIC", help="Predictions.")
@option("--labels", metavar="TOPIC", help="Labels to learn from. They are not answered.")
@option("--history", type=Duration(), default="7d", help="How long lessons and dead letters are kept.")
@option(
    "--start",
    type=click.Choice(["earliest", "latest"]),
    default="earliest",
    help="Where to begin in a partition that the group has never read.",
)
@option("--batch-size", type=click.IntRange(min=2), default=BATCH_RECORDS, help="Most records a transaction.")
@option("--exit-at-end", is_flag=True, help="Stop once all that was waiting at the start is done.")
def command(
    operations: Operations,
    model_path: Path | None,
    label: str,
    id_field: str,
    fields: tuple[str, ...] | None,
    classes: tuple[str, ...] | None,
    window: int,
    min_confidence: float,
    keep: tuple[str, ...],
    explain: int,
    exit_at_end: bool,
    **settings: Any,
) -> None:
    """Predict each message of a stream, and learn from each label.

    Reads JSON lines from stdin and writes them to stdout; with --brokers, goes from Kafka to Kafka, exactly
    once. A labelled message is predicted first, then learned. A label may also come later, as the message's
    id and the label.

    \b
    Examples:
      streamnb run --model spam.snb < messages.jsonl
      streamnb run --brokers localhost:9092 --group spam --input sms --output verdicts
    """
    _refuse_given(*((FOR_STDIN, "does not go with") if operations.kafka else (FOR_KAFKA, "needs")))
    kafka, stdin = ({name: settings.pop(name) for name in names} for names in (FOR_KAFKA, FOR_STDIN))
    known = tuple(label_text(name) or "" for name in classes or ())
    output = OutputOptions(min_confidence, keep, explain)
    options = StageOptions(label, id_field, fields, known, window, output, operations.decode)
    # A batch is many small objects in no cycle. By default the collector would walk them again and again.
    gc.set_threshold(200_000)
    host = Host(operations.monitor)
    host.stop_on_signals(force=operations.kafka is not None)
    if operations.kafka:
        Worker(operations.connect, _job(options, model_path, settings, exit_at_end, **kafka), host).run()
    else:
        _run_on_stdin(host, options, model_path, settings, **stdin)
    operations.monitor.close()


def _refuse_given(names: tuple[str, ...], relation: str) -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        if (
            parameter.name in names
            and context.get_parameter_source(parameter.name) is ParameterSource.COMMANDLINE
        ):
            raise click.UsageError(f"{parameter.opts[0]} {relation} --brokers")


def _check_fields(learner: Learner, options: StageOptions, source: str) -> None:
    if omitted := options.selector(learner.fields).omitted_fields():
        raise BadSetting(f"--fields may only grow, but leaves out {listing(omitted)}, which {source} uses")
    if learner.fields.roles:
        log.info("Using %s.", describe_fields(learner.fields.roles))


def _take_up(
    path: Path | None, settings: dict, stack: contextlib.ExitStack
) -> tuple[Learner, Writer | ModelInUse | None]:
    """A file that has a writer already can still be predicted from."""
    opened = functools.partial(open_model, path, **settings)
    if path is None:
        return Learner(opened()), None
    check_writable(path)
    try:
        writer = stack.enter_context(Writer(path))
    except ModelInUse as refusal:
        if not path.exists():
            raise
        log.warning("Another process is learning into %s, so this one can only predict.", path)
        return Learner.from_model(opened()), refusal
    if not path.exists():
        log.warning("%s does not exist: starting a new model.", path)
    return writer.resume(opened), writer


def _run_on_stdin(
    host: Host,
    options: StageOptions,
    path: Path | None,
    settings: dict,
    dead_letters: Path | None,
    save_every: float,
) -> None:
    if sys.stdin is None:
        raise click.UsageError("stdin is closed: give JSON lines there, or --brokers")
    with contextlib.ExitStack() as stack:
        learner, writer = _take_up(path, settings, stack)
        _check_fields(learner, options, str(path))
        if sys.stdin.isatty():
            log.info('Reading JSON lines, such as {"text": "win cash", "label": "spam"}. End with Ctrl-D.')
        letters = stack.enter_context(dead_letters.open("ab")) if dead_letters else None
        pipe = Pipe(learner, options, host.monitor, sys.stdout.buffer, writer, letters, save_every)
        # Unbuffered, as a thread that waits inside a buffered read would hold up the interpreter's exit.
        pipe.run(functools.partial(os.read, sys.stdin.fileno()), host.stop)
    statistics = host.monitor.statistics
    if statistics.dead_letters[UNREADABLE] == statistics.records > 1:
        raise BadSetting(
            "no line could be read: `run` takes JSON lines; `learn` and `predict` take other files"
        )


def _job(
    options: StageOptions,
    path: Path | None,
    settings: dict,
    exit_at_end: bool,
    group: str | None,
    inputs: tuple[tuple[str, ...], ...],
    output: str | None,
    labels: str | None,
    history: float,
    start: str,
    batch_size: int,
) -> Job:
    if not (group and inputs and output):
        raise click.UsageError("--brokers needs --group, --input and --output")
    plan = Plan(group, tuple(name for names in inputs for name in names), output, labels, history)
    was_seeded = False

    def seed() -> Classifier:
        nonlocal was_seeded
        if path and not path.exists():
            raise BadSetting(f"{path} does not exist, and the new group {group} was to start from it")
        was_seeded = True
        return open_model(path, **settings)

    def check(learner: Learner) -> None:
        check_settings(learner.model, f"the model of group {group}", **settings)
        _check_fields(learner, options, f"group {group}")
        if path and not was_seeded:
            log.info(
                "Group %s has a model, so %s is not read. `streamnb replace` puts in another.", group, path
            )

    return Job(plan, options, seed, check, batch_size, start == "latest", exit_at_end)
