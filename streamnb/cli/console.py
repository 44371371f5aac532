"""What the file verbs print: results on stdout; notes and progress on stderr."""

import contextlib
import logging
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import msgspec


def printable(text: object) -> str:
    """Text from a user's file, with nothing left in it that a terminal would act on."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def say(text: str) -> None:
    click.echo(printable(text), err=True)


def echo_json(value: Any) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def echo_table(rows: Sequence[Sequence[object]], align: str = "<") -> None:
    """`align` has a < or > for each column; columns past its end are set to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (c + gaps[i] if align[i : i + 1] == "<" else gaps[i] + c for i, c in enumerate(row))
        click.echo("  ".join(padded).rstrip())


class _Notes(logging.Handler):
    def __init__(self, bar: Any) -> None:
        super().__init__()
        self._bar = bar

    def emit(self, record: logging.LogRecord) -> None:
        if self._bar is not None:
            self._bar.clear()
        say(record.getMessage())


@contextlib.contextmanager
def progress(paths: Sequence[Path], wanted: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Shows the readers' notes and, on a terminal, a bar. Gives the function that moves the bar."""
    bar = None
    if wanted and sys.stderr.isatty():
        from tqdm import tqdm

        is_sized = all(path.is_file() for path in paths)
        size = sum(path.stat().st_size for path in paths) if is_sized else None
        bar = tqdm(total=size, unit="B" if is_sized else " rows", unit_scale=True, leave=False)

    def advance(bytes_read: int, rows: int) -> None:
        if bar is not None:
            bar.set_postfix_str(counted(rows, "row") if bar.total else "", refresh=False)
            bar.update((bytes_read if bar.total else rows) - bar.n)

    log, notes = logging.getLogger("streamnb"), _Notes(bar)
    log.setLevel(logging.INFO)
    log.addHandler(notes)
    try:
        yield advance
    finally:
        log.removeHandler(notes)
        if bar is not None:
            bar.close()
