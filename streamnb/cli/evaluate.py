"""`streamnb evaluate`."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from streamnb.cli import console
from streamnb.cli.evaluate_report import echo_report
from streamnb.cli.file_options import (
    check_mostly_good,
    check_writable,
    json_option,
    reading_options,
    skipped,
    take_request,
)
from streamnb.cli.options import model_option, open_model, settings_options
from streamnb.evaluation import plot
from streamnb.evaluation.river_peer import RiverPeer
from streamnb.evaluation.trial import Trial
from streamnb.readers.messages import LabelledRows, Messages
from streamnb.readers.request import SAMPLE_ROWS
from streamnb.records import Fields


@click.command("evaluate")
@model_option("Test this model on messages that it has not learned, and leave it as it is.", exists=True)
@click.option(
    "--delay", type=click.IntRange(min=0), default=0, help="Learn each label this many messages late."
)
@click.option(
    "--shuffle", is_flag=True, help="Take the messages in a fixed random order; holds them in memory."
)
@click.option("--against", type=click.Choice(["river"]), help="Run river on the same stream, and compare.")
@click.option(
    "--plot",
    "plot_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Draw the learning curve, confusion matrix and reliability diagram (.png, .svg or .pdf).",
)
@json_option
@reading_options
@settings_options
def command(
    files: tuple[Path, ...],
    model_path: Path | None,
    delay: int,
    shuffle: bool,
    against: str | None,
    plot_path: Path | None,
    as_json: bool,
    fields: tuple | None,
    **options: Any,
) -> None:
    """Measure how well a file's labels can be predicted.

    A new model predicts each message and then learns its label, as it would on a stream. Nothing is saved.

    \b
    Example:
      streamnb evaluate messages.csv --plot report.png
      streamnb evaluate held-out.csv --model spam.snb
    """
    if model_path and (delay or against):
        raise click.UsageError("with --model nothing is learned, so --delay and --against do not apply")
    if plot_path:
        plot.check_plot_path(plot_path)
        check_writable(plot_path, files)
    request = take_request(options)
    model = open_model(model_path, **options)
    trial = Trial(model, None if model_path else delay, against and RiverPeer(model))
    with console.progress(files) as advance:
        messages = Messages(
            Fields(model), files, request, fields, learning=not model_path, on_progress=advance
        )
        for xs, labels, places in _shuffled(messages.batches()) if shuffle else _placed(messages.batches()):
            for position, error in trial.add(xs, labels).items():
                source, number = places[position]
                messages.refuse(source, number, error)
    check_mostly_good(messages, trial.scores.messages)
    report: dict[str, Any] = trial.report() | {
        "bad_rows": messages.bad,
        "unlabelled_rows": messages.unlabelled,
        "unfit_values": messages.unfit,
        "empty_rows": messages.empty,
    }
    if plot_path:
        title = ", ".join("stdin" if str(path) == "-" else path.name for path in files)
        plot.draw(plot_path, title, report, trial.scores.curve, trial.river_scores.curve)
    if as_json:
        console.echo_json(report)
    else:
        echo_report(report, skipped(messages))
    for warning in report["warnings"]:
        console.say(f"Warning: {warning}")


def _placed(batches: Iterable[LabelledRows]) -> Iterator[tuple[list, list, list]]:
    for batch in batches:
        yield batch.xs, batch.labels, [(batch.source, number) for number in batch.numbers]


def _shuffled(batches: Iterable[LabelledRows]) -> Iterator[tuple[list, ...]]:
    rows = [row for columns in _placed(batches) for row in zip(*columns, strict=True)]
    random.Random(0).shuffle(rows)
    for start in range(0, len(rows), SAMPLE_ROWS):
        yield tuple(map(list, zip(*rows[start : start + SAMPLE_ROWS], strict=True)))
