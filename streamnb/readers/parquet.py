"""Parquet, a batch of rows at a time."""

from typing import Any

import msgspec

from streamnb.readers.request import BadFile, Request, Rows, import_extra, rows_at_once
from streamnb.readers.source import Source
from streamnb.records.paths import listing


def _is_plain(arrow: Any, kind: Any) -> bool:
    tests = ("is_string", "is_large_string", "is_integer", "is_floating", "is_boolean")
    return any(getattr(arrow.types, test)(kind) for test in tests)


def _values(arrow: Any, column: Any) -> list:
    """A column as JSON would hold it."""
    if arrow.types.is_decimal(column.type):
        column = column.cast("string").cast("double")
    elif arrow.types.is_temporal(column.type) or arrow.types.is_binary(column.type):
        column = column.cast("string")
    if _is_plain(arrow, column.type):
        return column.to_pylist()
    return msgspec.to_builtins(column.to_pylist(maps_as_pydicts="lossy"), str_keys=True, enc_hook=str)


def read(source: Source, request: Request) -> Rows:
    arrow = import_extra("pyarrow", "parquet", "Reading Parquet")
    parquet = import_extra("pyarrow.parquet", "parquet", "Reading Parquet")
    source.unit, done, unreadable = "row", 0, set()
    try:
        file = parquet.ParquetFile(source.seekable(), pre_buffer=False, buffer_size=1 << 20)
        for batch in file.iter_batches(rows_at_once(file.metadata.num_columns), use_threads=False):
            columns = {}
            for name, column in zip(request.respell(batch.schema.names), batch.columns, strict=True):
                try:
                    if name not in unreadable and not name.startswith("__index_level_"):
                        columns[name] = _values(arrow, column)
                except arrow.ArrowInvalid, arrow.ArrowNotImplementedError:
                    source.note(f"leaving out {listing([name])}, whose values are not text or numbers")
                    unreadable.add(name)
            source.share_read = (done + len(batch)) / file.metadata.num_rows
            for number, values in enumerate(zip(*columns.values(), strict=True), done + 1):
                yield number, dict(zip(columns, values, strict=True))
            done += len(batch)
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        raise BadFile(f"it cannot be read as Parquet: {str(error).splitlines()[0]}") from None
