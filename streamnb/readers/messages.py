"""The messages of some files, for one model, with a count of the rows that were passed over."""

import contextlib
import dataclasses
import itertools
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cython
from cython.cimports.streamnb.records.selector import Selector

from streamnb.classifier import Classifier
from streamnb.errors import BadMessage
from streamnb.readers.formats import read_rows
from streamnb.readers.request import BadFile, Request, bulk, rows_at_once
from streamnb.readers.source import Source
from streamnb.readers.survey import check_still_numbers, note_absent, pass_over_unknown, survey
from streamnb.records.paths import listing, paths_in
from streamnb.records.roles import describe_fields
from streamnb.records.selector import FIELDS_JOIN_UNTIL
from streamnb.records.values import CATEGORY

_MOST_REPORTED = 20

log = logging.getLogger("streamnb.readers")


class LabelledRows(NamedTuple):
    xs: list
    labels: list
    numbers: list  # of their lines
    source: Source


class Messages:
    """`on_progress` is told, now and then, the bytes and the rows that have been read so far."""

    def __init__(
        self,
        model: Classifier,
        paths: Sequence[Path],
        request: Request,
        fields: Iterable[str] | None = None,
        learning: bool = True,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> None:
        # A file is chosen by the user, so a young model takes its fields wherever in it they first appear.
        is_young = learning and model.labels_learned < FIELDS_JOIN_UNTIL
        self.selector = Selector(model, request.label, request.id, fields, (), math.inf if is_young else 0)
        self.rows = self.bad = self.unlabelled = self.empty = 0
        self._learning, self._paths, self._on_progress = learning, paths, on_progress
        self._may_join = is_young or not model.fields or (learning and bool(fields))
        self._request, self._stored = request, set(model.fields)
        if model.fields:
            omitted = set(self.selector.omitted_fields())
            log.info(
                "Using %s.", describe_fields({p: r for p, r in model.fields.items() if p not in omitted})
            )

    def refuse(self, source: Source, number: int, error: BadMessage) -> None:
        self.bad += 1
        if self.bad <= _MOST_REPORTED:
            log.warning("%s, %s %s: skipped, as %s.", source.name, source.unit, number, error)
        elif self.bad == _MOST_REPORTED + 1:
            log.warning("Further bad rows are only counted.")

    def records(self) -> Iterator[tuple[Source, list]]:
        """Lists of (line, record). Rows that are not records are reported and left out."""
        bytes_before = 0
        for path in self._paths:
            with contextlib.ExitStack() as stack, _blaming(path):
                source = Source(path, stack, self._request.encoding)
                for chunk in self._chunks(source):
                    yield source, chunk
                    if self._on_progress:
                        self._on_progress(bytes_before + source.bytes_read(), self.rows)
                bytes_before += source.bytes_read()

    def batches(self) -> Iterator[LabelledRows]:
        """The labelled messages."""
        selector: Selector = self.selector
        learning: cython.bint = self._learning
        for source, chunk in self.records():
            xs: list = []
            labels: list = []
            numbers: list = []
            sample: list = []
            refused: list = []
            for number, record in chunk:
                try:
                    label = selector.label_of(record)
                    if label is None:
                        self.unlabelled += 1
                        continue
                    x, new = (
                        selector.select_for_learning(record) if learning else (selector.select(record), None)
                    )
                    if new and not sample:  # one value says too little about a field
                        sample = [each for _, each in chunk]
                        with _blaming(source.name):
                            survey(selector, self._usable(sample), sample, source)
                        x, new = selector.select_for_learning(record)
                except BadMessage as error:
                    self.refuse(source, number, error)
                    refused.append(record)
                    continue
                if not x:
                    self.empty += 1
                    continue
                if new:
                    selector.join(new)
                xs.append(x)
                labels.append(label)
                numbers.append(number)
            if refused:
                with _blaming(source.name):
                    check_still_numbers(selector, self._stored, refused, len(chunk))
            if xs:
                yield LabelledRows(xs, labels, numbers, source)

    def _chunks(self, source: Source) -> Iterator[list]:
        selector = self.selector
        known = dict(selector.model.fields)
        fields = known | {path: role for path, role in selector.named.items() if path not in known}
        if selector.model.roles == (
            CATEGORY,
        ):  # so the role does not say whether `2,50` was read as a number
            fields = dict.fromkeys(fields)
        request = dataclasses.replace(self._request, fields=fields)
        rows: Any = read_rows(source, request)
        names: list = []
        renames: dict = {}
        count: cython.Py_ssize_t = 0
        is_suitable = False
        for first in rows:
            chunk = [first, *itertools.islice(rows, rows_at_once(bulk(first[1])) - 1)]
            self.rows += len(chunk)
            good = [row for row in chunk if type(row[1]) is dict]
            if not is_suitable:
                found = list(dict.fromkeys(key for _, record in good for key in record))
                paths = [path for _, record in good for path in paths_in(record)]
                names = list(dict.fromkeys(names + paths))[:100]
                renames = {a: b for a, b in zip(found, request.respell(found), strict=True) if a != b}
            if renames:
                good = [(n, {renames.get(key, key): value for key, value in r.items()}) for n, r in good]
            if not is_suitable:
                is_suitable = self._plan(source, [record for _, record in good])
            if len(good) < len(chunk):
                for number, record in chunk:
                    if type(record) is not dict:
                        self.refuse(source, number, record)
            count += len(chunk)
            if is_suitable:
                yield good
            else:
                self.unlabelled += len(good)
        if not names:
            raise BadFile("none of its rows can be read" if count else "it has no rows")
        if not is_suitable:
            if request.label in request.respell(names):
                raise BadFile(f"the field {request.label!r} is empty in every row")
            raise request.lacking(names)

    def _usable(self, records: list) -> list:
        return [r for r in records if not self._request.labelled or _succeeds(self.selector.label_of, r)]

    def _plan(self, source: Source, records: list) -> bool:
        """Settles the fields, if these records have what is needed."""
        selector = self.selector
        sample, records = records, self._usable(records)
        if not records:
            return False
        if self._may_join:
            survey(selector, records, sample, source)
            note_absent(selector, source)
        fields = selector.model.fields
        if not self._learning:
            pass_over_unknown(selector, records, source)
        if any(not fields.keys().isdisjoint(r) or _succeeds(selector.select, r) for r in records):
            return True
        names = list(dict.fromkeys(path for record in records for path in paths_in(record)))
        if not fields:
            raise BadFile(f"it has no field that can be used. Its fields are: {listing(names, most=50)}.")
        raise dataclasses.replace(self._request, fields=fields, labelled=False).lacking(names)


def _succeeds(read: Callable[[dict], Any], record: dict) -> bool:
    """Whether the record has what `read` looks for, even if in a form that is refused later."""
    try:
        return bool(read(record))
    except BadMessage:
        return True


@contextlib.contextmanager
def _blaming(path: Path | str) -> Iterator[None]:
    try:
        yield
    except BadFile as error:
        raise BadFile(f"{'stdin' if str(path) == '-' else path}: {error}") from None
