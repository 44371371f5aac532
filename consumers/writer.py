"""The one process that learns into a model file, and the journal that keeps its labels between saves.

1. It holds the file's lock from before it reads the file until it ends.
2. Lessons reach the journal, and it reaches the disk, before their records are answered.
3. Each save gives the file a new token, and then empties the journal under that token. A journal is replayed only
   into the file that has its token, so whenever a writer dies, the next one applies each lesson once.
"""

import contextlib
import itertools
import logging
import os
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import msgspec

from streamnb import model_lock
from streamnb.classifier import Classifier
from streamnb.consumers.logic import stored
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.stored import Journal, Lessons
from streamnb.consumers.record import STDIN, Record
from streamnb.model_file import replace_atomically, sync_folder

log = logging.getLogger(__name__)


class Writer:
    """Raises ModelInUse if the file has one already."""

    def __init__(self, path: Path) -> None:
        self.path, self._journal_path = path, model_lock.journal_of(path)
        self._is_device = path.exists() and not path.is_file()
        self._journal = open(os.devnull, "a+b") if self._is_device else model_lock.lock(path)  # noqa: SIM115
        sync_folder(self._journal_path.parent)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        """A journal that holds lessons stays for the next writer."""
        with self._journal as journal:
            journal.seek(0)
            journal.readline()
            if not journal.read(1) and not self._is_device:
                self._journal_path.unlink(missing_ok=True)

    def resume(self, open_model: Callable[[], Classifier]) -> Learner:
        """The file's model, with any lessons that its last writer left in the journal."""
        learner = Learner.from_model(open_model())
        self._journal.seek(0)
        if _replay(self._journal, learner, self.path):
            self.save(learner, goes_on=True)
        else:
            self._empty(learner.progress.journal)
        return learner

    def keep(self, learner: Learner, lessons: list[Record]) -> None:
        """Afterwards these lessons, which the model has learned, outlive the process."""
        if learner.progress.journal:
            self._journal.writelines(piece for record in lessons for piece in (record.value or b"", b"\n"))
            self._journal.flush()
        else:  # the file is new, or has no token for a journal to name
            self.save(learner, goes_on=True)

    def sync(self) -> None:
        """Afterwards, what it has kept outlives a power cut too."""
        if not self._is_device:
            os.fsync(self._journal.fileno())

    def save(self, learner: Learner, goes_on: bool = False) -> None:
        """Unless a stream `goes_on` into it, the same lessons give the same file."""
        learner.progress.journal = uuid.uuid4().hex if goes_on else ""
        replace_atomically(self.path, learner.to_bytes())
        self._empty(learner.progress.journal)

    def _empty(self, token: str) -> None:
        if not self._is_device:
            self._journal.truncate(0)
            self._journal.write(msgspec.json.encode(Journal(token=token)) + b"\n")
            self._journal.flush()


def read_with_journal(path: Path, open_model: Callable[[], Classifier]) -> Learner:
    """As `Writer.resume`, for a reader: it changes neither the file nor its journal."""
    learner = Learner.from_model(open_model())
    with contextlib.suppress(FileNotFoundError), model_lock.journal_of(path).open("rb") as journal:
        _replay(journal, learner, path)
    return learner


def _replay(journal: Iterable[bytes], learner: Learner, path: Path) -> bool:
    """Returns whether it had lessons for this file."""
    what = str(model_lock.journal_of(path))
    lines = (line for line in journal if line.endswith(b"\n"))  # one that was cut short was not answered
    header, first = next(lines, None), next(lines, None)
    if first is None:
        return False
    if stored.read(header, Journal, what).token != learner.progress.journal:
        log.warning("Passing over %s: %s has been written or removed since.", what, path)
        return False
    for line in itertools.chain([first], lines):
        learner.apply(stored.read(line, Lessons, what), STDIN)
    log.info("Recovered the labels that were not yet saved, from %s.", what)
    return True
