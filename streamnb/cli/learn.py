"""`streamnb learn`."""

import contextlib
import functools
import time
from collections import Counter
from pathlib import Path
from typing import Any

import click

from streamnb.cli import console
from streamnb.cli.console import counted
from streamnb.cli.file_options import (
    check_mostly_good,
    check_writable,
    reading_options,
    skipped,
    take_request,
)
from streamnb.cli.options import model_option, open_model, settings_options
from streamnb.consumers.logic.learner import LEARNED, Learner, told
from streamnb.consumers.writer import Writer
from streamnb.errors import BadMessage
from streamnb.evaluation.suspicions import label_warnings
from streamnb.readers.messages import LabelledRows, Messages


@click.command("learn")
@model_option("The model to create, or to continue.", required=True)
@reading_options
@settings_options
def command(files: tuple[Path, ...], model_path: Path, fields: tuple | None, **options: Any) -> None:
    """Create or continue a model from files of labelled messages.

    FILE is CSV, TSV, JSON Lines, a JSON array, Parquet, xlsx, ARFF or fastText, gzipped or not; - is stdin.
    The model file is replaced in one step at the end, so a failed or interrupted run leaves it as it was.

    \b
    Example:
      streamnb learn messages.csv --model spam.snb
      streamnb learn sms.tsv --columns label,text --model spam.snb
    """
    request = take_request(options)
    check_writable(model_path, files)
    with Writer(model_path) as writer, console.progress(files) as advance:
        learner = writer.resume(functools.partial(open_model, model_path, **options))
        model, start, outcomes = learner.model, time.perf_counter(), Counter[str]()
        messages = Messages(learner.fields, files, request, fields, on_progress=advance)
        if omitted := messages.selector.omitted_fields():
            console.say(
                f"Not learning {counted(len(omitted), 'field')} that the model has and --fields omits."
            )
        for rows in messages.batches(with_ids=True):
            outcomes.update(_learn(learner, rows, messages))
        check_mostly_good(messages, outcomes.total())
        writer.save(learner)
    for warning in label_warnings(model.labels, model.labels_learned):
        console.say(f"Warning: {warning}")
    summary = f"Learned {counted(outcomes[LEARNED], 'message')} in {time.perf_counter() - start:.2f} s"
    summary += f", beside {' and '.join(others)}." if (others := told(outcomes)) else "."
    contents = (
        f"{counted(len(model.labels), 'class', 'classes')} from {counted(model.labels_learned, 'label')}"
    )
    click.echo(console.printable(f"{summary}{skipped(messages)} {model_path} has {contents}."))


def _learn(learner: Learner, rows: LabelledRows, messages: Messages) -> list[str]:
    """Returns the outcomes. Rows that have ids go one by one, through the ledger."""
    if not any(rows.ids) and not learner.progress.renames:
        # A refused batch changes nothing, and its bad messages are then found one by one.
        with contextlib.suppress(BadMessage):
            learner.model.partial_fit(rows.xs, rows.labels)
            learner.progress.clock += len(rows.xs)
            return [LEARNED] * len(rows.xs)
    outcomes = learner.learn_rows(rows.xs, rows.labels, rows.ids)
    for outcome, number in zip(outcomes, rows.numbers, strict=True):
        if isinstance(outcome, BadMessage):
            messages.refuse(rows.source, number, outcome)
    return [outcome for outcome in outcomes if type(outcome) is str]
