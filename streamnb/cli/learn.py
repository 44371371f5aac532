"""`streamnb learn`."""

import time
from pathlib import Path
from typing import Any

import click

from streamnb.classifier import Classifier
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
    model = open_model(model_path, **options)
    before, start = model.labels_learned, time.perf_counter()
    with console.progress(files) as advance:
        messages = Messages(model, files, request, fields, on_progress=advance)
        if omitted := messages.selector.omitted_fields():
            console.say(
                f"Not learning {counted(len(omitted), 'field')} that the model has and --fields omits."
            )
        learned = sum(_learn(model, batch, messages) for batch in messages.batches())
    check_mostly_good(messages, learned)
    model.save(model_path)
    for warning in label_warnings(model.labels, before + learned):
        console.say(f"Warning: {warning}")
    summary = f"Learned {counted(learned, 'message')} in {time.perf_counter() - start:.2f} s."
    contents = f"{counted(len(model.labels), 'class', 'classes')} from {counted(before + learned, 'label')}"
    click.echo(console.printable(f"{summary}{skipped(messages)} {model_path} has {contents}."))


def _learn(model: Classifier, batch: LabelledRows, messages: Messages) -> int:
    try:
        model.partial_fit(batch.xs, batch.labels)
        return len(batch.xs)
    except BadMessage:
        bad_before = messages.bad  # a refused batch changes nothing, so find its bad messages one by one
    for x, label, number in zip(batch.xs, batch.labels, batch.numbers, strict=True):
        try:
            model.learn_one(x, label)
        except BadMessage as error:
            messages.refuse(batch.source, number, error)
    return len(batch.xs) - (messages.bad - bad_before)
