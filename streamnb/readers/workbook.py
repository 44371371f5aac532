"""Excel workbooks: the first sheet that has the fields that are needed."""

import datetime
import itertools
import zipfile
from collections.abc import Iterator
from typing import Any

from streamnb.limits import MAX_WORKBOOK_BYTES
from streamnb.readers import table
from streamnb.readers.header import find_header
from streamnb.readers.request import SAMPLE_ROWS, BadFile, Request, Rows, import_extra
from streamnb.readers.source import Source
from streamnb.records.paths import listing


def _cell(value: Any) -> str | float:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer() and abs(value) < 1e16):
        return str(int(value))
    return value


def _rows(source: Source, sheet: Any) -> Iterator[tuple[int, list]]:
    for number, row in enumerate(sheet.iter_rows() if sheet.height else (), 1):
        source.share_read = number / (sheet.end[0] + 1)
        yield number, [_cell(value) for value in row]


def _sheets(source: Source, request: Request) -> Iterator[tuple[str, Any]]:
    calamine = import_extra("python_calamine", "xlsx", "Reading a workbook")
    file = source.seekable()
    try:
        if source.head.startswith(b"PK"):
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            if size > MAX_WORKBOOK_BYTES:
                raise BadFile(f"it unzips to {size:,} bytes, and the limit is {MAX_WORKBOOK_BYTES:,}")
            file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if request.sheet is not None and request.sheet not in names:
            raise BadFile(f"there is no sheet {listing([request.sheet])}. Its sheets are: {listing(names)}.")
        for name in names if request.sheet is None else [request.sheet]:
            yield name, book.get_sheet_by_name(name, load_merged_cells=False)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise BadFile(f"it cannot be read as a workbook ({error})") from None


def read(source: Source, request: Request) -> Rows:
    source.unit = "row"
    tables = []
    for name, sheet in _sheets(source, request):
        sample = [row for _, row in itertools.islice(_rows(source, sheet), SAMPLE_ROWS)]
        if header := find_header(sample, request):
            tables.append((header.suits(request), name, sheet))
    if not tables:
        raise BadFile("it is empty")
    suitable = [entry for entry in tables if entry[0]] or [max(tables, key=lambda entry: entry[2].height)]
    _, name, sheet = suitable[0]
    if others := [other for _, other, _ in suitable[1:]]:
        source.note(f"reading sheet {listing([name])}, and not {listing(others)} (choose with --sheet)")
    return table.read(source, request, _rows(source, sheet))
