"""The stage on JSON lines: stdin to stdout, with the model in a file."""

import base64
import dataclasses
import logging
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO

import msgspec

from streamnb.consumers.logic.batch import Batch, DeadLetter
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.options import StageOptions
from streamnb.consumers.logic.stage import Stage
from streamnb.consumers.logic.window import Finder, Window
from streamnb.consumers.monitoring.monitor import Monitor
from streamnb.consumers.record import STDIN, Record
from streamnb.consumers.writer import Writer
from streamnb.errors import ModelInUse
from streamnb.limits import MAX_MESSAGE_BYTES
from streamnb.records.fields import MOST_NOTES

READ_BYTES = 256 * 1024
SAVE_SECONDS = 30.0

log = logging.getLogger(__name__)


def lines_of(read: Callable[[int], bytes]) -> Iterator[list[bytes]]:
    """The whole lines of each read. An over-long line is kept only as far as shows that it is one."""
    pieces: list[bytes] = []
    size = 0
    while chunk := read(READ_BYTES):
        *lines, rest = chunk.split(b"\n")
        if lines:
            lines[0] = b"".join([*pieces, lines[0]])
            pieces, size = [], 0
            yield lines
        if size <= MAX_MESSAGE_BYTES:
            pieces.append(rest)
            size += len(rest)
    if size:
        yield [b"".join(pieces)]


class Pipe:
    """`writer` keeps the model in its file. In its place may stand the refusal that a label would meet."""

    def __init__(
        self,
        learner: Learner,
        options: StageOptions,
        monitor: Monitor,
        output: BinaryIO,
        writer: Writer | ModelInUse | None = None,
        dead_letters: BinaryIO | None = None,
        save_seconds: float = SAVE_SECONDS,
    ) -> None:
        options = dataclasses.replace(options, keeps_lessons=writer is not None)
        self.stage, self.finder = Stage(learner, options), Finder(Window(options.window))
        self.monitor, self.output, self.dead_letters = monitor, output, dead_letters
        self.writer, self.save_seconds = writer, save_seconds
        self._courier = ThreadPoolExecutor(1)
        self._delivery: Future | None = None  # of answers that wait for the disk
        self._lines = 0
        self._saved_lessons, self._saved_at = 0, time.time()

    def run(self, read: Callable[[int], bytes], stop: threading.Event) -> None:
        """Until the input ends, or `stop` is set and what was read is done."""
        statistics, arrivals = self.monitor.statistics, queue.Queue[list[bytes] | OSError | None](2)
        # Reading has a thread of its own, so that a quiet input delays neither saving nor stopping.
        threading.Thread(target=_read_into, args=(arrivals, read, stop), daemon=True).start()
        statistics.is_ready = True
        try:
            while True:
                try:
                    lines = arrivals.get(timeout=0.2)
                except queue.Empty:
                    lines = None if stop.is_set() else []
                if lines is None:
                    break
                if isinstance(lines, OSError):
                    raise lines
                if lines:
                    self.feed(lines)
                else:
                    self._settle()
                statistics.heartbeat = time.time()
                if statistics.heartbeat - self._saved_at >= self.save_seconds:
                    self._save()
                self.monitor.update()
        except OSError:  # it arises between updates. After any other error, the journal has the labels
            self._save()
            raise
        finally:
            self._courier.shutdown()
        self._save()

    def feed(self, lines: list[bytes]) -> None:
        began, statistics = time.time(), self.monitor.statistics
        now = int(began * 1000)
        records = [
            Record(line, None, None, now, number)
            for number, line in enumerate(lines, self._lines + 1)
            if line and not line.isspace()
        ]
        self._lines += len(lines)
        self.stage.process(STDIN, records, self.finder, now)
        batch = self.stage.take_batch()
        self._deliver(batch)
        for _, line, error in batch.unfit[: max(0, MOST_NOTES - statistics.unfit_values)]:
            log.warning("A value of line %d is passed over: %s.", line, error)
        statistics.add(batch)
        statistics.measure(self.stage.model)
        for letter in batch.dead_letters:
            self._set_aside(letter)
        for _, line in batch.unforgotten:
            log.warning("Line %d forgets nothing: the ledger has no label for that message.", line)
        statistics.latency = statistics.batch_seconds = time.time() - began

    def _deliver(self, batch: Batch) -> None:
        """Answers follow their lessons' journal entries to the disk, while the next batch is worked on."""
        outputs = batch.outputs.get(STDIN, [])
        self._settle()
        if not (batch.lessons and self.writer):
            self._print(outputs)
        elif isinstance(self.writer, ModelInUse):
            first_label = batch.lessons[STDIN].first_offset()
            self._print([output for output in outputs if output.offset < first_label])
            raise self.writer
        else:
            learner = self.stage.learner
            self.writer.keep(learner, batch.lesson_records(learner.fields.roles, sys.maxsize))
            self._delivery = self._courier.submit(self._print_when_safe, outputs, self.writer)

    def _print_when_safe(self, outputs: list[Record], writer: Writer) -> None:
        writer.sync()
        self._print(outputs)

    def _print(self, outputs: list[Record]) -> None:
        self.output.write(b"\n".join([*(output.value or b"" for output in outputs), b""]))
        self.output.flush()

    def _settle(self) -> None:
        delivery, self._delivery = self._delivery, None
        if delivery:
            delivery.result()

    def _set_aside(self, letter: DeadLetter) -> None:
        line, value = letter.record.offset, letter.record.value or b""
        log.warning("Line %d is set aside: %s.", line, letter.error)
        if self.dead_letters:
            entry = {"line": line, "cause": letter.cause, "error": letter.error}
            try:
                entry["value"] = value.decode()
            except UnicodeError:
                entry["value_base64"] = base64.b64encode(value).decode()
            self.dead_letters.write(msgspec.json.encode(entry) + b"\n")
            self.dead_letters.flush()

    def _save(self) -> None:
        """Only when a label has come."""
        statistics = self.monitor.statistics
        self._settle()
        if isinstance(self.writer, Writer) and statistics.lessons.total() != self._saved_lessons:
            self.writer.save(self.stage.learner, goes_on=True)
            self._saved_lessons, statistics.snapshot_time = statistics.lessons.total(), time.time()
        self._saved_at = time.time()


def _read_into(arrivals: queue.Queue, read: Callable[[int], bytes], stop: threading.Event) -> None:
    try:
        for lines in lines_of(read):
            arrivals.put(lines)
            if stop.is_set():
                break
        arrivals.put(None)
    except OSError as error:
        arrivals.put(error)
