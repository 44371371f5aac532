"""A file or stdin, unzipped, as blocks of bytes or of text."""

import codecs
import contextlib
import gzip
import io
import itertools
import logging
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from streamnb.errors import BadMessage
from streamnb.limits import MAX_MESSAGE_BYTES
from streamnb.readers.request import BadFile

BLOCK_BYTES = 1 << 18  # as much as chardet weighs
UNDECODABLE = "\udcff"  # stands for bytes that the encoding lacks; no valid text holds it
# With no byte-order mark. UTF-8 that holds a few NULs can pass for these.
_UNMARKED = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")

codecs.register_error("streamnb-mark", lambda error: (UNDECODABLE, error.end))
log = logging.getLogger("streamnb.readers")


class Source:
    """One pass over one input. `-` is stdin."""

    def __init__(self, path: Path, stack: contextlib.ExitStack, encoding: str | None = None) -> None:
        is_stdin = str(path) == "-"
        self.name = "stdin" if is_stdin else str(path)
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self.encoding = encoding
        self.has_undecodable = False
        self.unit = "line"  # what a reader's row numbers count
        self.roles: dict[str, str] = {}  # where the format declares them
        self.share_read: float | None = None  # kept by readers that do not read from start to end
        self._stack = stack
        self._file: Any = sys.stdin.buffer if is_stdin else stack.enter_context(path.open("rb"))
        self._stream = self._file
        self.head = self._file.read(BLOCK_BYTES)
        if self.head.startswith(b"\x1f\x8b"):
            self._stream = gzip.GzipFile(fileobj=_Rewound(self.head, self._file))
            self.head = self._read()

    def note(self, text: str) -> None:
        log.info("%s: %s.", self.name, text)

    def bytes_read(self) -> int:
        """How far through the file on disk the reader is."""
        if not self._file.seekable():
            return 0
        if self.share_read is None:
            return self._file.tell()
        return int(self.share_read * Path(self.name).stat().st_size) if self.name != "stdin" else 0

    def seekable(self) -> IO[bytes]:
        """The whole input, for formats that keep their index at the end."""
        if self._stream is self._file and self._file.seekable():
            self._file.seek(0)
            return self._file
        copy = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(_Rewound(self.head, self._stream), copy)
        copy.seek(0)
        return copy

    def text_blocks(self) -> Iterator[str]:
        """The encoding is chosen at the first block that is not plain ASCII, however late that comes."""
        decoder = None
        for number, block in enumerate(itertools.chain([self.head], iter(self._read, b""), [b""])):
            if decoder is None and (self.encoding or not block.isascii()):
                block += self._read()  # its one telling character may be cut in two
                self.encoding = self.encoding or self._detect(block)
                decoder = codecs.getincrementaldecoder(self.encoding)("streamnb-mark")
            try:
                text = decoder.decode(block, final=not block) if decoder else block.decode("ascii")
            except UnicodeError:
                raise BadFile(f"it is not {self.encoding} text") from None
            self.has_undecodable = self.has_undecodable or UNDECODABLE in text
            yield text.removeprefix("\ufeff") if number == 0 else text

    def undecodable(self) -> BadMessage:
        return BadMessage(f"it has bytes that are not {self.encoding} (name the encoding with --encoding)")

    def _read(self) -> bytes:
        try:
            return self._stream.read(BLOCK_BYTES)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise BadFile(f"its gzip data is damaged or cut short ({error})") from None

    def _detect(self, block: bytes) -> str:
        import chardet

        encoding = chardet.detect(
            block,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            exclude_encodings=_UNMARKED,
            max_bytes=len(block),
            prefer_superset=True,
        )["encoding"]
        if encoding is None:
            raise BadFile("it is not text, nor a Parquet, xlsx or gzip file (if it is text, use --encoding)")
        if not encoding.lower().startswith("utf"):
            self.note(f"reading it as {encoding} (if that is wrong, use --encoding)")
        return encoding


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, as a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read(self, size: int = -1) -> bytes:
        return self._head.read(size) or self._rest.read(size)


def line_blocks(blocks: Iterator[str]) -> Iterator[list[str]]:
    """Lists of whole lines, each with its LF, CRLF or CR."""
    rest, count = "", 0
    for block in blocks:
        lines = io.StringIO(rest + block, newline="").readlines()
        rest = lines.pop() if lines and not lines[-1].endswith("\n") else ""
        count += len(lines)
        if len(rest) > MAX_MESSAGE_BYTES:
            raise BadFile(f"line {count + 1:,} is longer than the limit of {MAX_MESSAGE_BYTES:,} characters")
        if lines:
            yield lines
    if rest:
        yield [rest]


def numbered_lines(blocks: Iterator[str]) -> Iterator[tuple[int, str]]:
    return enumerate(itertools.chain.from_iterable(line_blocks(blocks)), 1)
