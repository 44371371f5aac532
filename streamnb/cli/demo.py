"""`streamnb demo`: the stage, learning from a generated stream."""

import csv
import io
import itertools
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import click
import msgspec

from streamnb.cli.options import new_model
from streamnb.cli.traffic import generate
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.options import StageOptions
from streamnb.consumers.monitoring.monitor import Monitor
from streamnb.consumers.stdin import Pipe

MESSAGES, WRITTEN_MESSAGES = 100_000, 5000
EXAMPLES = [
    "hi, my card was charged twice",
    "the courier left the parcel at the wrong door",
    "you have won a prize, click this link",
]


def show(answer: Callable[[list[dict]], tuple[list[dict], float]], messages: int) -> None:
    """Feeds a stage ever longer stretches. `answer` gives their outputs, and the seconds that they took."""
    click.echo("A generated stream of support messages: made up, not real data. The model starts empty.")
    click.echo("Each message is predicted first, and then its label is learned.\n")
    click.echo(f"{'messages':>9}  {'accuracy since the row above':<38} {'guessing':>8}  {'messages/s':>10}")
    stream, done, seen = generate(), 0, Counter[str]()
    steps = (step * 10**power for power in itertools.count(1) for step in (2, 5, 10))
    while done < messages:
        records = list(itertools.islice(stream, min(next(steps), messages) - done))
        outputs, seconds = answer(records)
        truth = {record["id"]: record["label"] for record in records}
        accuracy = sum(output["prediction"] == truth[output["id"]] for output in outputs) / len(records)
        done += len(records)
        seen.update(truth.values())
        bar, guessing = "#" * round(30 * accuracy), max(seen.values()) / done
        click.echo(
            f"{done:>9,}  {bar:<31}{accuracy:>7.1%} {guessing:>8.1%}  {len(records) / seconds:>10,.0f}"
        )
        if sys.stdout.isatty():
            time.sleep(0.25)  # for the eye to follow
    click.echo("\nMessages with no label are only predicted:")
    for output in answer([{"id": text, "text": text} for text in EXAMPLES])[0]:
        click.echo(f"  {output['id']!r:<50} {output['prediction']} ({output['confidence'] or 0:.0%})")


def _write(path: Path, messages: int) -> None:
    records = itertools.islice(generate(), messages)
    with path.open("x", encoding="utf-8", newline="") as file:
        if path.suffix.lower() == ".csv":
            table = csv.DictWriter(file, ["id", "text", "label"], lineterminator="\n")
            table.writeheader()
            table.writerows(records)
        else:
            file.writelines(msgspec.json.encode(record).decode() + "\n" for record in records)
    click.echo(f"Wrote {messages:,} generated messages to {path}.", err=True)


@click.command()
@click.option(
    "--messages",
    type=click.IntRange(min=1),
    show_default=f"{MESSAGES}, or {WRITTEN_MESSAGES} with --write",
    help="How many to generate.",
)
@click.option(
    "--write",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Only write the stream to a new file: CSV if its name ends .csv, else JSON lines.",
)
def command(messages: int | None, path: Path | None) -> None:
    """Watch a model learn from a generated stream of support messages.

    \b
    Example:
      streamnb demo
      streamnb demo --write messages.csv
    """
    if path:
        try:
            return _write(path, messages or WRITTEN_MESSAGES)
        except OSError as error:
            raise click.ClickException(f"cannot write {path}: {error.strerror}") from error
    written = io.BytesIO()
    pipe = Pipe(Learner(new_model()), StageOptions(), Monitor(), written)

    def answer(records: list[dict]) -> tuple[list[dict], float]:
        lines = list(map(msgspec.json.encode, records))
        written.seek(0)
        written.truncate()
        began = time.perf_counter()
        for start in range(0, len(lines), 2000):
            pipe.feed(lines[start : start + 2000])
        seconds = time.perf_counter() - began
        return msgspec.json.Decoder().decode_lines(written.getvalue()), seconds

    show(answer, messages or MESSAGES)
    click.echo("\nNext: streamnb demo --write messages.jsonl")
    click.echo("      streamnb run --model support.snb < messages.jsonl")
    return None
