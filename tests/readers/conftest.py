import contextlib

import pytest

from streamnb.readers.formats import read_rows
from streamnb.readers.request import Request
from streamnb.readers.source import Source


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a file: (line, the record or the cause where the row is bad) for each row."""

    def read(content, name="data.csv", **request):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with contextlib.ExitStack() as stack:
            found = read_rows(Source(path, stack, request.get("encoding")), Request(**request))
            return [(number, row if isinstance(row, dict) else str(row)) for number, row in found]

    return read


@pytest.fixture
def rows(read):
    return lambda *content, **request: dict(read(*content, **request))


@pytest.fixture
def records(read):
    return lambda *content, **request: [row for _, row in read(*content, **request)]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("streamnb.readers.source.BLOCK_BYTES", 64)
