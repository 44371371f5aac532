"""`streamnb predict`."""

import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from streamnb.cli import console
from streamnb.cli.answers import output_options
from streamnb.cli.console import counted
from streamnb.cli.csv_output import CsvOutput
from streamnb.cli.file_options import check_mostly_good, reading_options, skipped, take_request
from streamnb.cli.options import model_option, open_model
from streamnb.consumers.logic.outputs import Answerer, OutputOptions
from streamnb.errors import BadMessage
from streamnb.readers.messages import Messages
from streamnb.records import Fields


@click.command("predict")
@model_option("The model to predict with.", required=True, exists=True)
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV for a spreadsheet, and not JSON Lines.")
@output_options
@reading_options
def command(
    files: tuple[Path, ...],
    model_path: Path,
    as_csv: bool,
    min_confidence: float,
    keep: tuple[str, ...],
    explain: int,
    fields: tuple | None,
    **options: Any,
) -> None:
    """Classify each message of a file, giving the records that `streamnb run` gives. Nothing is learned.

    \b
    Example:
      streamnb predict new.jsonl --model spam.snb
      streamnb predict new.csv --model spam.snb --keep text --csv > predictions.csv
    """
    model = open_model(model_path)
    if options["label"] in model.fields:  # it was learned with another --label, and none is needed here
        options["label"] = ""
    request = take_request(options, labelled=False)
    shape, is_several = OutputOptions(min_confidence, keep, explain), len(files) > 1
    encode = CsvOutput(shape, sys.stdout.isatty()).encode if as_csv else msgspec.json.Encoder().encode_lines
    answered = abstained = 0
    # A bar would be torn up by results on the same terminal.
    with console.progress(files, wanted=not sys.stdout.isatty()) as advance:
        messages = Messages(Fields(model), files, request, fields, learning=False, on_progress=advance)
        answer = Answerer(messages.selector, shape).answer
        for source, records in messages.records():
            outputs = []
            for line, record in records:
                place = {"file": source.name, "line": line} if is_several else {"line": line}
                try:
                    outputs.append(answer(record, messages.select(source, line, record), place))
                except BadMessage as error:
                    messages.refuse(source, line, error)
            sys.stdout.buffer.write(encode(outputs))
            sys.stdout.buffer.flush()
            answered += len(outputs)
            abstained += sum(output.prediction is None for output in outputs)
    check_mostly_good(messages, answered)
    abstentions = f", abstaining on {abstained:,}" if abstained else ""
    console.say(f"Answered {counted(answered, 'message')}{abstentions}.{skipped(messages)}")
