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
from cython.cimports.streamnb.records.selector import Selection, Selector

from streamnb.errors import BadMessage
from streamnb.readers.formats import read_rows
from streamnb.readers.request import BadFile, Request, bulk, rows_at_once
from streamnb.readers.source import Source
from streamnb.readers.survey import check_still_numbers, note_absent, pass_over_unknown, survey
from streamnb.records.fields import Fields
from streamnb.records.paths import listing, paths_in
from streamnb.records.roles import describe_fields
from streamnb.records.rules import FORGET
from streamnb.records.selector import FIELDS_JOIN_UNTIL
from streamnb.records.values import ANY, CATEGORY, NUMBER, TEXT, id_text, is_forget

_MOST_REPORTED = 20

log = logging.getLogger("streamnb.readers")


class LabelledRows(NamedTuple):
    xs: list
    labels: list  # None to forget
    ids: list
    numbers: list  # of their lines
    source: Source


class Messages:
    """`on_progress` is told, now and then, the bytes and the rows that have been read so far."""

    def __init__(
        self,
        known: Fields,
        paths: Sequence[Path],
        request: Request,
        fields: Iterable[str] | None = None,
        learning: bool = True,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> None:
        # A file is chosen by the user, so a young model takes its fields wherever in it they first appear.
        model = known.model
        is_young = learning and model.labels_learned < FIELDS_JOIN_UNTIL
        self.selector = Selector(known, request.label, request.id, fields, math.inf if is_young else 0)
        self.rows = self.bad = self.unlabelled = self.empty = self.unfit = 0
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

    def select(self, source: Source, number: int, record: dict) -> dict:
        """What the model is given to predict."""
        return self._reported(source, number, self.selector.read(record, False))

    def _reported(self, source: Source, number: int, selection: Selection) -> dict:
        for error in selection.unfit or ():
            self.unfit += 1
            if self.unfit <= _MOST_REPORTED:
                log.warning(
                    "%s, %s %s: a value is passed over, as %s.", source.name, source.unit, number, error
                )
        return selection.x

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

    def batches(self, with_ids: bool = False) -> Iterator[LabelledRows]:
        """The labelled messages. `with_ids`, also their ids, and the rows that ask for one to be forgotten."""
        for source, chunk in self.records():
            with _blaming(source.name):
                rows = self._labelled(source, chunk, with_ids)
            if rows.xs:
                yield rows

    def _labelled(self, source: Source, chunk: list, with_ids: cython.bint) -> LabelledRows:
        selector: Selector = self.selector
        learning: cython.bint = self._learning
        xs: list = []
        labels: list = []
        ids: list = []
        numbers: list = []
        sample: list = []
        doubtful: list = []
        for number, record in chunk:
            try:
                label, forgets = (
                    selector.label_of(record),
                    self._forgets(record) if FORGET in record else False,
                )
                if not with_ids if forgets else label is None:
                    self.unlabelled += 1
                    continue
                id = selector.id_of(record) if with_ids else None
                id = id if id is None or (type(id) is str and id) else id_text(id)
                if forgets and id is None:
                    raise BadMessage("only a message with an id can be forgotten")
                selection = selector.read(record, learning)
                if selection.new is not None and not sample:  # one value says too little about a field
                    sample = [each for _, each in chunk]
                    survey(selector, self._usable(sample), sample, source)
                    selection = selector.read(record, learning)
                if forgets and not selection.x:
                    raise BadMessage("a row that forgets a message must hold it, as only its hash is kept")
            except BadMessage as error:
                self.refuse(source, number, error)
                doubtful.append(record)
                continue
            if selection.unfit is not None:
                self._reported(source, number, selection)
                doubtful.append(record)
            if not selection.x:
                self.empty += 1
                continue
            if selection.new is not None:
                selector.fields.join(selection.new)
            xs.append(selection.x)
            labels.append(None if forgets else label)
            ids.append(id)
            numbers.append(number)
        check_still_numbers(selector, self._stored, doubtful, len(chunk))
        return LabelledRows(xs, labels, ids, numbers, source)

    def _forgets(self, record: dict) -> bool:
        return FORGET not in self.selector.fields.roles and is_forget(record.get(FORGET) or None)

    def _chunks(self, source: Source) -> Iterator[list]:
        selector = self.selector
        loose = frozenset(path for path, role in selector.fields.roles.items() if role == ANY)
        # A cell has no type of its own, so it is read as what the stream brought in its field.
        known: dict = selector.fields.roles | {
            path: NUMBER if selector.model.knows_number(path) else TEXT for path in loose
        }
        fields = known | {path: role for path, role in selector.rules.named.items() if path not in known}
        if selector.model.roles == (
            CATEGORY,
        ):  # so the role does not say whether `2,50` was read as a number
            fields = dict.fromkeys(fields)
        request = dataclasses.replace(self._request, fields=fields, loose=loose)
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
        labelled, label_of = self._request.labelled, self.selector.label_of
        return [r for r in records if not labelled or _succeeds(label_of, r) or _succeeds(self._forgets, r)]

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
