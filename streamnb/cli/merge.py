"""`streamnb merge`."""

from pathlib import Path
from typing import Any

import click

from streamnb.cli.console import counted, printable
from streamnb.cli.file_options import check_writable
from streamnb.cli.options import model_option, open_model
from streamnb.consumers.logic.learner import METADATA_KEY
from streamnb.errors import BadSetting, StreamNBError
from streamnb.models.parameters import to_json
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
    total = open_model(paths[0])
    for path in paths[1:]:
        other = open_model(path)
        try:
            _check_alike(total, other)
            total.merge(other)
        except StreamNBError as error:
            raise BadSetting(f"cannot add {path} to {paths[0]}: {error}") from None
        remember_choice(total, FIELDS_NAMED in other.metadata, other.metadata.get(FIELDS_LEFT_OUT, ()))
    total.metadata.pop(METADATA_KEY, None)  # one stream's position and ledger do not describe the sum
    total.save(model_path)
    contents = (
        f"{counted(len(total.labels), 'class', 'classes')} from {counted(total.labels_learned, 'label')}"
    )
    click.echo(printable(f"Merged {len(paths)} models. {model_path} has {contents}."))


def _check_alike(first: Any, second: Any) -> None:
    ours, theirs = (
        {"algorithm": model.algorithm, **model.get_params(deep=False)} for model in (first, second)
    )
    for name in ours:
        if to_json(ours[name]) != to_json(theirs[name]):
            raise BadSetting(f"its {name} is {theirs[name]}, not {ours[name]}")
