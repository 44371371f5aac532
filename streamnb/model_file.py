"""The model file: named arrays and JSON values, with a version and a checksum. docs/formats.md has the layout."""

import contextlib
import hashlib
import json
import math
import os
import struct
from pathlib import Path
from typing import Any

import numpy as np

from streamnb.errors import BadModelFile, BadSetting

MAGIC = b"streamnb"
VERSION = 2
PREAMBLE = struct.Struct("<8sIQ")  # magic, version, length of the header
CHECKSUM_BYTES = 32
DTYPES = {"|u1", "<u2", "<u4", "<u8", "<f8"}


def narrowed(array: np.ndarray) -> np.ndarray:
    """The same numbers in the narrowest type that holds them exactly. Most counts are small and whole."""
    if array.size and array.min() >= 0 and (largest := array.max()) < 2**32:
        narrow = array.astype(np.min_scalar_type(int(largest)), copy=False)
        if array.dtype.kind != "f" or np.array_equal(narrow, array):
            array = narrow
    elif array.dtype.kind != "u":
        array = array.astype(float, copy=False)
    return np.asarray(array, array.dtype.newbyteorder("<"), "C")


def plain_number(value: Any) -> Any:
    if not isinstance(value, np.generic):
        raise BadSetting(f"metadata and settings must be JSON values, and one is a {type(value).__name__}")
    return value.item()


def pack(contents: dict[str, Any]) -> bytes:
    arrays = {name: narrowed(value) for name, value in contents.items() if isinstance(value, np.ndarray)}
    header = json.dumps(
        {
            "values": {name: value for name, value in contents.items() if name not in arrays},
            "arrays": [[name, array.dtype.str, array.shape] for name, array in arrays.items()],
        },
        default=plain_number,
    ).encode()
    pieces: list[Any] = [
        PREAMBLE.pack(MAGIC, VERSION, len(header)),
        header,
        *(a.reshape(-1).data for a in arrays.values()),
    ]
    checksum = hashlib.sha256()
    for piece in pieces:
        checksum.update(piece)
    return b"".join([*pieces, checksum.digest()])


def unpack(data: bytes) -> dict[str, Any]:
    """The arrays are read-only views of `data`."""
    if not data or not data.startswith(MAGIC[: len(data)]):
        raise BadModelFile("is empty" if not data else "is not a streamnb model")
    if len(data) < PREAMBLE.size + CHECKSUM_BYTES:
        raise BadModelFile("is damaged: it is cut short")
    body = memoryview(data)[:-CHECKSUM_BYTES]
    if hashlib.sha256(body).digest() != data[-CHECKSUM_BYTES:]:
        raise BadModelFile("is damaged: its checksum does not match, so it was cut short or altered")
    _, version, header_length = PREAMBLE.unpack_from(body)
    if version > VERSION:
        raise BadModelFile(
            f"is from a newer streamnb: its format is version {version}, and this reads {VERSION}"
        )
    try:
        offset = PREAMBLE.size + header_length
        header = json.loads(bytes(body[PREAMBLE.size : offset]))
        contents = dict(header["values"])
        for name, dtype, shape in header["arrays"]:
            if dtype not in DTYPES or min(shape, default=0) < 0:
                raise ValueError(name)
            contents[name] = np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape)
            offset += contents[name].nbytes
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise BadModelFile("is damaged: its header does not describe its contents") from error
    return contents


def replace_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Whatever happens, the file holds all its old bytes or all the new. It keeps its permissions."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():  # a device or a pipe is written to, never replaced
        target.write_bytes(data)
        return
    mode = target.stat().st_mode & 0o777 if target.exists() else None
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if mode is not None:
                draft.chmod(mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        sync_folder(target.parent)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """So that a file's new name outlives a power cut. Not every folder or file system allows it."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
