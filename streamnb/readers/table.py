"""A table's rows of cells, as the records that JSON would give."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import cython

from streamnb.errors import BadMessage
from streamnb.limits import MAX_FIELDS
from streamnb.readers import cells
from streamnb.readers.header import find_header, is_blank, names_in
from streamnb.readers.request import BadFile, Request, bulk, rows_at_once
from streamnb.readers.source import Source
from streamnb.records.numbers import is_absent, parse_number
from streamnb.records.paths import listing
from streamnb.records.values import BOOLEANS, NUMBER

# How a column's cells are read. A column that the sample leaves empty is UNSEEN until its first value.
UNNAMED, UNSEEN, TEXT, BOOLEAN, POINT, COMMA, NUMBERED_CLASS = range(7)
# How databases, pandas and spreadsheets write a gap in a column of text. "NA" and "None" may be meant.
_NULLS = frozenset(("NULL", "\\N", "NaN", "<NA>", "#N/A"))
_COMMA_ZERO = re.compile(r",00?\Z")
_MARKS = {"point": ".", "comma": ","}
_TOTALS = frozenset(
    spell(word) + colon
    for word in ("total", "totals", "grand total", "sum", "summe", "gesamt", "合计")
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for colon in ("", ":")
)


@cython.cclass
class Table:
    _source: Any
    _request: Any
    _separator: Any
    _names: list
    _kinds: list
    _spill: object  # the column that takes a row's surplus cells, if any can
    joined = cython.declare(cython.Py_ssize_t, visibility="readonly")

    def __init__(
        self, source: Source, request: Request, names: list, sample: list, separator: str | None
    ) -> None:
        self._source, self._request, self._separator, self._names = source, request, separator, names
        self.joined = 0
        rows = [row for row in sample if len(row) >= len(names) and not self._is_furniture(row)]
        columns = {name: [row[i] for row in rows] for i, name in enumerate(names) if name}
        kinds = self._kinds_of(columns)
        self._kinds = [kinds.get(name, UNNAMED) for name in names]
        if unnamed := [str(i + 1) for i, name in enumerate(names) if not name and any(r[i] for r in rows)]:
            source.note(f"leaving out column {', '.join(unnamed[:20])}, which has no name")
        # Only where one column alone holds text is it certain which one an unquoted separator split.
        texts = [name for name in kinds if kinds[name] == TEXT and name not in (request.label, request.id)]
        if request.fields and not request.labelled:
            texts = [name for name in texts if name in request.fields]
        self._spill = texts[0] if separator and texts == names[len(names) - 1 :] else None

    def _kinds_of(self, columns: dict) -> dict:
        kinds = {name: self._kind_of(name, column) for name, column in columns.items()}
        numbers = {name: columns[name] for name in kinds if kinds[name] == POINT}
        if decimal := self._request.decimal:
            marks = dict.fromkeys(numbers, _MARKS[decimal])
        else:
            marks = cells.decimal_marks(numbers, self._separator)
        return kinds | {name: COMMA for name in marks if marks[name] == ","}

    def _kind_of(self, name: str, column: list) -> int:
        request = self._request
        if name in request.loose and cells.holds_booleans(column):
            return BOOLEAN
        if role := request.fields.get(name):
            return POINT if role == NUMBER else TEXT
        if name == request.label and cells.holds_numbered_classes(column):
            return NUMBERED_CLASS
        is_unused = request.fields and not request.labelled and name not in request.fields
        if name in (request.label, request.id) or is_unused:
            return TEXT
        if all(map(is_absent, column)):
            return UNSEEN
        if cells.holds_booleans(column):
            return BOOLEAN
        if cells.holds_numbers(column):
            return POINT
        if cells.nearly_holds_numbers(column):
            self._source.note(f"{listing([name])} is read as text, as its cells are not all plain numbers")
        return TEXT

    def _is_furniture(self, row: list) -> bool:
        """An empty row, or the header again, as where files were joined."""
        if len(row) > 1 and row[0] == self._names[0]:
            return names_in(row, self._request) == self._names
        return is_blank(row)

    def may_be_totals(self, row: list) -> bool:
        """For a row whose first cell says so: the rest is numbers, and it has no label of its own."""
        filled = {name: cell for name, cell in zip(self._names[1:], row[1:], strict=False) if cell != ""}
        are_numbers = all(parse_number(cell, ".") is not None for cell in filled.values())
        return bool(filled) and are_numbers and self._request.label not in filled

    @cython.cfunc
    def _is_ordinary(self, row: list) -> cython.bint:
        """A quick test that most rows pass, and that no misfit or piece of furniture does."""
        if len(row) != len(self._names) or row[0] == self._names[0]:
            return False
        return type(row[0]) is not str or len(row[0].strip()) > 0

    @cython.ccall
    def record(self, row: list) -> object:
        """None for a row that holds no message."""
        width: cython.Py_ssize_t = len(self._names)
        surplus = None
        if not self._is_ordinary(row):
            if self._is_furniture(row):
                return None
            if len(row) > width and not is_blank(row[width:]):
                surplus = row[width - 1 :]
            lacks_only_label = len(row) == width - 1 and self._names[width - 1] == self._request.label
            is_shifted = surplus and self._separator and not self._spill
            if is_shifted or (len(row) < width and not lacks_only_label):
                return BadMessage(f"it has {len(row)} cell{'s' * (len(row) > 1)}, and the header has {width}")
        record: dict = {}
        i: cython.Py_ssize_t
        for i in range(min(width, len(row))):
            cell, kind = row[i], self._kinds[i]
            if kind == TEXT:
                text: str = cell if type(cell) is str else str(cell)
                record[self._names[i]] = None if len(text) < 5 and text in _NULLS else text
            elif kind == NUMBERED_CLASS and type(cell) is str and cell.isdigit():
                record[self._names[i]] = cell
            elif kind == POINT:
                try:
                    record[self._names[i]] = float(cell)
                except ValueError:
                    record[self._names[i]] = self._value(i, cell)
            elif kind != UNNAMED:
                record[self._names[i]] = self._value(i, cell)
        if surplus and self._spill:
            record[self._spill] = self._separator.join(surplus).rstrip(self._separator)
            self.joined += 1
        return record

    @cython.cfunc
    def _value(self, i: cython.Py_ssize_t, cell: Any) -> object:
        """A cell that makes no sense in its column stays text, for the selector to refuse."""
        kind = self._kinds[i]
        if kind == BOOLEAN and (truth := BOOLEANS.get(str(cell).lower())) is not None:
            return truth
        if cell == "" or is_absent(cell):
            return None
        if kind == NUMBERED_CLASS:
            return _COMMA_ZERO.sub("", str(cell))
        if kind == UNSEEN:
            name = self._names[i]
            kind = self._kinds[i] = self._kinds_of({name: [cell]})[name]
        if kind in (POINT, COMMA):
            number = parse_number(cell, "." if kind == POINT else ",")
            return cell if number is None else number
        return BOOLEANS.get(str(cell).strip().lower(), cell) if kind == BOOLEAN else cell


def _distinct(names: list[str], request: Request) -> list[str]:
    if len(names) > MAX_FIELDS:
        raise BadFile(f"it has {len(names):,} columns, and the limit is {MAX_FIELDS:,}")
    if names.count(request.label) > 1:
        raise BadFile(f"{names.count(request.label)} columns are named {listing([request.label])}")
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return distinct


def read(source: Source, request: Request, rows: Iterator[tuple], separator: str | None = None) -> Any:
    """Rows come numbered; each is a list of cells, or the reason why it is not."""
    opening, size = [], 0
    for numbered in rows:
        opening.append(numbered)
        size += bulk(numbered[1])
        if len(opening) >= rows_at_once(size // len(opening)):
            break
    sample = [row if isinstance(row, list) else [] for _, row in opening]
    header = find_header(sample, request)
    if header is None:
        raise BadFile(next((str(row) for _, row in opening if isinstance(row, BadMessage)), "it is empty"))
    if not header.suits(request):
        raise request.lacking([name for name in header.names if name], is_table=not request.columns)
    start = header.position + 1
    if request.columns and max(map(len, sample)) < len(request.columns):
        raise BadFile(f"--columns names {len(request.columns)} columns, but its rows have fewer")
    if request.columns and start and names_in(sample[start - 1], request) != header.names:
        source.note(f"{source.unit} {opening[start - 1][0]} looks like a header, and --columns replaces it")
    if start and not all(map(is_blank, sample[: start - 1])):
        source.note(
            f"the header is on {source.unit} {opening[start - 1][0]}; what is above it is passed over"
        )
    names = _distinct(header.names, request)
    table: Table = Table(source, request, names, sample[start:], separator)
    totals = None  # held back until it is known whether it is the last row, and the only one like it
    has_had_totals: cython.bint = False
    for number, row in itertools.chain(opening[start:], rows):
        record = table.record(row) if type(row) is list else row
        if record is None:
            continue
        if totals is not None:
            yield totals
            totals, has_had_totals = None, True
        if type(record) is dict and row[0] in _TOTALS and not has_had_totals and table.may_be_totals(row):
            totals = number, record
        else:
            yield number, record
    if totals is not None:
        source.note(f"{source.unit} {totals[0]} holds totals, and is passed over")
    if table.joined:
        last = listing(names[len(names) - 1 :])
        source.note(f"{table.joined:,} rows ran past the last column; the rest of each was joined to {last}")
