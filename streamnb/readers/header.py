"""Finds a table's header among titles, notes and empty rows."""

from collections import Counter
from typing import NamedTuple

from streamnb.readers.request import Request

_ROWS_ABOVE = 50


class Header(NamedTuple):
    position: int  # among the rows; -1 where the user named the columns and the file does not
    names: list[str]  # "" for a column with no name
    wanted: int  # how many of them the caller looks for

    def suits(self, request: Request) -> bool:
        if request.labelled:
            return request.label in self.names
        return not request.fields or any(name in request.fields for name in self.names)


def is_blank(row: list) -> bool:
    return not any(str(cell).strip() for cell in row)


def names_in(row: list, request: Request) -> list[str]:
    """A row read as a header, up to its last name."""
    names = [" ".join(str(cell).split()).strip("\ufeff") for cell in row]
    while names and not names[-1]:
        names.pop()
    return request.respell(names)


def _renamed_header(rows: list[list], names: list[str], request: Request) -> int:
    """Where --columns is used to rename, the old header shows as a first label that alone never recurs."""
    if request.label not in names:
        return -1
    column = names.index(request.label)
    labels = {position: row[column] for position, row in enumerate(rows) if len(row) > column and row[column]}
    counts, first = Counter(labels.values()), min(labels, default=-1)
    rare = [label for label, count in counts.items() if count < 3]
    return first if len(labels) >= 20 and rare == [labels[first]] and counts[rare[0]] == 1 else -1


def find_header(rows: list[list], request: Request) -> Header | None:
    """The row that names most of what is wanted, or else the first full one. None for an empty table."""
    filled = {position: sum(bool(str(cell).strip()) for cell in row) for position, row in enumerate(rows)}
    filled = {position: count for position, count in filled.items() if count}
    if not filled:
        return None
    usual = Counter(reversed(filled.values())).most_common(1)[0][0]

    def merit(position: int) -> tuple[bool, int, int]:
        names = names_in(rows[position], request)
        wanted = sum(map(request.wants, set(names)))
        return 2 * filled[position] >= usual and wanted > 0, wanted, min(filled[position], usual)

    best = max(list(filled)[:_ROWS_ABOVE], key=merit)
    names = names_in(rows[best], request)
    if request.columns:
        given = request.respell(list(request.columns))
        return Header(best if names == given else _renamed_header(rows, given, request), given, 0)
    return Header(best, names, merit(best)[1])
