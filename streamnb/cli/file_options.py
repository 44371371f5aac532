"""What the verbs that read files have in common."""

import codecs
import os
from pathlib import Path
from typing import Any

import click

from streamnb.cli.console import counted
from streamnb.cli.options import Names, combined, record_options
from streamnb.errors import BadSetting
from streamnb.readers.request import FORMATS, BadFile, Request


def _known_encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    try:
        if name:
            "".encode(codecs.lookup(name).name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding; try utf-8, cp1252 or gb18030") from None
    return name


# Those that describe a particular file do not read the environment.
reading_options = combined(
    click.argument(
        "files",
        nargs=-1,
        required=True,
        metavar="FILE...",
        type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path),
    ),
    record_options,
    click.option("--columns", type=Names(), help="The names of the columns, for a table with no header."),
    click.option(
        "--input-format",
        "format",
        type=click.Choice(FORMATS),
        show_default="detected",
        help="The files' format.",
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        callback=_known_encoding,
        show_default="detected",
        help="Such as cp1252.",
    ),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        show_default="detected",
        help="A table's decimal mark.",
    ),
    click.option("--sheet", metavar="NAME", show_default="the first that fits", help="A workbook's sheet."),
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")


def take_request(options: dict[str, Any], labelled: bool = True) -> Request:
    """Takes `reading_options`' description of the files out of a verb's arguments."""
    described = {
        name: options.pop(name) for name in ("label", "columns", "format", "encoding", "decimal", "sheet")
    }
    return Request(id=options.pop("id_field"), labelled=labelled, **described)


def check_writable(path: Path, inputs: tuple[Path, ...] = ()) -> None:
    """Called before the work, so that it is not wasted."""
    folder = path.resolve().parent
    if not folder.is_dir():
        raise BadSetting(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(folder, os.W_OK):
        raise BadSetting(f"cannot write {path}: no permission to write in {path.parent}")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise BadSetting(f"{path} is also an input, and would be overwritten")


def skipped(messages: Any) -> str:
    """For the end of a summary."""
    parts = [counted(messages.bad, "bad row")] * bool(messages.bad)
    parts += [f"{counted(messages.unlabelled, 'row')} with no label"] * bool(messages.unlabelled)
    parts += [f"{counted(messages.empty, 'row')} with nothing in the fields in use"] * bool(messages.empty)
    parts += [f"{counted(messages.unfit, 'value')} of the wrong kind"] * bool(messages.unfit)
    return f" Skipped {' and '.join(parts)}." if parts else ""


def check_mostly_good(messages: Any, good: int) -> None:
    """A file that is mostly bad rows has been misread, and the rest cannot be trusted."""
    if messages.bad > good or not good:
        raise BadFile(f"only {good:,} of {counted(messages.rows, 'row')} could be used.{skipped(messages)}")
