"""A model file's one writer holds a lock on the journal beside it. The lock dies with its process."""

import contextlib
import fcntl
import os
from pathlib import Path
from typing import IO

from streamnb.errors import ModelInUse

type ModelPath = str | os.PathLike[str]


def journal_of(model: ModelPath) -> Path:
    """Every name and link for a file leads to one journal."""
    target = Path(model).resolve()
    return target.with_name(
        f"{target.name[:60] if len(os.fsencode(target.name)) > 240 else target.name}.journal"
    )


def lock(model: ModelPath) -> IO[bytes]:
    """The journal, open for reading and appending, and locked until it is closed. Only its owner can read it."""
    path = journal_of(model)
    while True:
        file = _locked(model, path, "a+b", fcntl.LOCK_EX)
        if os.fstat(file.fileno()).st_nlink:  # or else its last holder removed it as we opened it
            return file
        file.close()


def refuse_if_locked(model: ModelPath) -> None:
    """The holder's next save would undo whatever anyone else wrote."""
    try:
        _locked(model, journal_of(model), "rb", fcntl.LOCK_SH).close()
    except FileNotFoundError, NotADirectoryError:
        return


def _locked(model: ModelPath, path: Path, mode: str, kind: int) -> IO[bytes]:
    try:
        with contextlib.ExitStack() as unless_locked:
            file = unless_locked.enter_context(open(path, mode, opener=_privately))
            fcntl.flock(file, kind | fcntl.LOCK_NB)
            unless_locked.pop_all()
    except BlockingIOError, PermissionError:  # the second, where another user's process made the journal
        if not path.exists() and not os.access(path.parent, os.W_OK):
            raise
        raise ModelInUse(
            f"another process is learning into {os.fspath(model)}, and a model file has one writer: "
            f"stop that one (it holds {path.name}), or send it the labels"
        ) from None
    return file


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)
