"""`streamnb merge`."""

import functools
from pathlib import Path

import click

from streamnb.classifier import Classifier
from streamnb.cli.console import counted, printable, say
from streamnb.cli.file_options import check_writable
from streamnb.cli.options import model_option, open_model
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.stored import Progress
from streamnb.consumers.writer import Writer, read_with_journal
from streamnb.errors import BadSetting, StreamNBError
from streamnb.models.parameters import to_json
from streamnb.records.fields import remember_parts
from streamnb.records.roles import FIELDS_LEFT_OUT, FIELDS_NAMED, remember_choice


@click.command("merge")
@click.argument(
    "paths",
    nargs=-1,
    required=True,
    metavar="MODEL MODEL...",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@model_option("Where to save the sum: a new file, or one of the models.", required=True)
def command(paths: tuple[Path, ...], model_path: Path) -> None:
    """Add up models that have the same algorithm and settings.

    \b
    Example:
      streamnb merge north.snb south.snb --model all.snb
    """
    files = {path.resolve() for path in paths}
    if len(paths) < 2 or len(files) < len(paths):
        raise click.UsageError("name two or more models, each once")
    if model_path.exists() and model_path.resolve() not in files:
        raise BadSetting(f"{model_path} exists and would be lost: add it to the models, or remove it first")
    check_writable(model_path)
    with Writer(model_path) as writer:
        learner = _open(paths[0], writer)
        total = learner.model
        # One stream's position does not describe the sum.
        learner.progress = Progress(clock=learner.progress.clock)
        field_sets = learner.fields.earlier_sets()
        for path in paths[1:]:
            field_sets += (other := _open(path, writer)).fields.earlier_sets()
            try:
                _add(other, learner)
            except StreamNBError as error:
                raise BadSetting(f"cannot add {path} to {paths[0]}: {error}") from None
        remember_parts(total, field_sets)
        writer.save(learner)
    contents = (
        f"{counted(len(total.labels), 'class', 'classes')} from {counted(total.labels_learned, 'label')}"
    )
    click.echo(printable(f"Merged {len(paths)} models. {model_path} has {contents}."))


def _open(path: Path, writer: Writer) -> Learner:
    opened = functools.partial(open_model, path)
    return (
        writer.resume(opened) if path.resolve() == writer.path.resolve() else read_with_journal(path, opened)
    )


def _add(other: Learner, total: Learner) -> None:
    _check_alike(total.model, other.model)
    total.model.merge(other.model)
    metadata = other.model.metadata
    remember_choice(total.model, FIELDS_NAMED in metadata, metadata.get(FIELDS_LEFT_OUT, ()))
    if shared := total.ledger.absorb(other.ledger, total.progress.clock):
        say(f"Warning: {counted(shared, 'message')} had been learned by two of the models, and count twice.")
    total.progress.clock += other.progress.clock


def _check_alike(first: Classifier, second: Classifier) -> None:
    ours, theirs = ({"algorithm": model.algorithm, **model.get_params()} for model in (first, second))
    for name in ours:
        if to_json(ours[name]) != to_json(theirs[name]):
            raise BadSetting(f"its {name} is {theirs[name]}, not {ours[name]}")
