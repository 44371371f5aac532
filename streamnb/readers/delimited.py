"""CSV and TSV. The dialect is the one under which the opening is most like the table that is wanted."""

import csv
import itertools
from collections.abc import Iterator
from typing import Any

import cython

from streamnb.errors import BadMessage
from streamnb.limits import MAX_MESSAGE_BYTES
from streamnb.readers import table
from streamnb.readers.header import find_header, is_blank
from streamnb.readers.request import BadFile, Request
from streamnb.readers.source import UNDECODABLE, Source, line_blocks

_SEPARATORS = ",\t;|"
_QUOTINGS: list[dict[str, Any]] = [{}, {"escapechar": "\\"}, {"quoting": csv.QUOTE_NONE}]
_TRIAL_LINES = 200


def _reader(lines: Any, dialect: dict[str, Any], strict: bool = True) -> Any:
    return csv.reader(lines, skipinitialspace=True, strict=strict, **dialect)


def _trial(lines: list[str], dialect: dict[str, Any]) -> tuple[list[list[str]], int]:
    """The rows that parse, and how many do not. The last may only be cut short."""
    reader, rows, faults = _reader(lines, dialect), [], 0
    while True:
        try:
            rows.extend(reader)
            return rows, faults
        except csv.Error:
            faults += reader.line_num < len(lines)


def _separator(lines: list[str], request: Request, preferred: str) -> str:
    def merit(separator: str) -> tuple[int, float, int, bool]:
        rows = list(_reader(lines, {"delimiter": separator}, strict=False))
        header = find_header(rows, request)
        if header is None:
            return 0, 0, 0, False
        width = len(header.names if header.position < 0 else rows[header.position])
        body = [row for row in rows[header.position + 1 :] if not is_blank(row)]
        fitting = sum(len(row) == width for row in body) / max(len(body), 1)
        return header.wanted, round(fitting, 1) * (width > 1), width, separator == preferred

    return max(_SEPARATORS, key=merit)


def _dialect(source: Source, request: Request, lines: list[str]) -> dict[str, Any]:
    preferred = "\t" if source.suffix in (".tsv", ".tab") else ","
    separator = "\t" if request.format == "tsv" else _separator(lines[:_TRIAL_LINES], request, preferred)
    # Tab-separated files often quote nothing, and then a quotation mark is just text.
    dialects = [{"delimiter": separator, **quoting} for quoting in _QUOTINGS[: 2 + (separator == "\t")]]
    if not _trial(lines, dialects[0])[1]:
        return dialects[0]

    def faults(dialect: dict[str, Any]) -> int:
        rows, unparsed = _trial(lines, dialect)
        widths = [len(row) for row in rows if row] or [0]
        return unparsed + len(widths) - widths.count(sorted(widths)[len(widths) // 2])

    return min(dialects, key=faults)


def _alone(line: str, dialect: dict[str, Any]) -> list[str]:
    """A line whose quotation marks do not pair up: it must not swallow the lines after it."""
    if line.count('"') % 2:
        dialect = {**dialect, "quoting": csv.QUOTE_NONE}
    return next(_reader([line], dialect, strict=False))


def _rows(source: Source, blocks: Iterator[list[str]], dialect: dict[str, Any]) -> Iterator[tuple[int, Any]]:
    lines: list = []
    before: cython.Py_ssize_t = 0  # lines that came before `lines`
    reread: cython.Py_ssize_t = 0
    for block in itertools.chain(blocks, [None]):
        lines += block or []
        done: cython.Py_ssize_t = 0
        while done < len(lines):
            start: cython.Py_ssize_t = done
            reader = _reader(map(lines.__getitem__, range(start, len(lines))) if start else lines, dialect)
            check: cython.bint = source.has_undecodable
            try:
                for row in reader:
                    yield before + done + 1, _checked(source, row) if check else row
                    done = start + reader.line_num
            except csv.Error:
                is_cut = block is not None and start + reader.line_num == len(lines)
                if is_cut and sum(map(len, lines[done:])) <= MAX_MESSAGE_BYTES:
                    break
                reread += start + reader.line_num - done
                if reread > 100 * (before + len(lines)):
                    raise BadFile(f"from line {before + done + 1:,} on, its quotes do not pair up") from None
                yield before + done + 1, _checked(source, _alone(lines[done], dialect))
                done += 1
        before += done
        lines = lines[done:]


def _checked(source: Source, row: list[str]) -> list[str] | BadMessage:
    return source.undecodable() if any(UNDECODABLE in cell for cell in row) else row


def read(source: Source, request: Request, text: Iterator[str]) -> Any:
    csv.field_size_limit(2 * MAX_MESSAGE_BYTES)
    blocks = line_blocks(text)
    opening = list(itertools.chain.from_iterable(itertools.islice(blocks, 2)))
    dialect = _dialect(source, request, opening)
    rows = _rows(source, itertools.chain([opening], blocks), dialect)
    return table.read(source, request, rows, dialect["delimiter"])
