"""What a column holds, judged from its cells."""

import re

from streamnb.readers.request import BadFile
from streamnb.records.numbers import Cell, is_absent, parse_number, read_with
from streamnb.records.paths import listing
from streamnb.records.values import BOOLEANS

_CODE = re.compile(r"0[0-9]+|\+[0-9]{9,}")  # postcodes and telephone numbers
_WITH_UNIT = re.compile(r"[-+]?[^\w\s]?\s?[0-9][0-9., ]*(\s?[^0-9\s]{1,4})?")


def _nearly_all(count: int, total: int) -> bool:
    """A few typing mistakes make bad rows; they do not change what a column is."""
    return total - count <= max(1, total // 50) and 4 * count >= 3 * total


def holds_booleans(cells: list[Cell]) -> bool:
    """For cells of which some are filled."""
    return all(str(cell).strip().lower() in BOOLEANS or is_absent(cell) for cell in set(cells))


def count_numbers(cells: list[Cell]) -> tuple[int, int]:
    """How many of the cells are numbers, and how many are filled."""
    verdicts = {
        cell: parse_number(cell, ".") is not None and not _CODE.fullmatch(str(cell))
        for cell in set(cells)
        if not is_absent(cell)
    }
    filled = [verdicts[cell] for cell in cells if cell in verdicts]
    return sum(filled), len(filled)


def holds_numbers(cells: list[Cell]) -> bool:
    numbers, filled = count_numbers(cells)
    has_codes = any(isinstance(cell, str) and _CODE.fullmatch(cell) for cell in cells)
    return numbers > 0 and _nearly_all(numbers, filled) and not has_codes


def holds_numbered_classes(cells: list[Cell]) -> bool:
    """Among such labels `NA` and `?` are gaps. A lone number may be one symbol among others, as in +, 0, -."""
    filled = [cell for cell in set(cells) if not is_absent(cell)]
    return len(filled) > 1 and (holds_booleans(filled) or count_numbers(filled)[0] == len(filled))


def nearly_holds_numbers(cells: list[Cell]) -> bool:
    """Whether a column of text may have been meant as numbers, as `12 kg` is."""
    filled = [str(cell) for cell in cells if not is_absent(cell)]
    return 2 * sum(len(cell) < 30 and bool(_WITH_UNIT.fullmatch(cell)) for cell in filled) > len(filled)


def decimal_marks(columns: dict[str, list[Cell]], separator: str | None) -> dict[str, str]:
    """Each column's decimal mark: as its own cells show, or else the other columns'.

    `1,234` alone could be either, and so could `1.234` between semicolons; those are refused.
    """
    marks: dict[str, str] = {}
    doubts: dict[str, str] = {}
    for name, cells in columns.items():
        votes = 0
        for cell in dict.fromkeys(cells):
            if abs(votes) > 2:
                break
            if isinstance(cell, str) and ("." in cell or "," in cell):
                point, comma = read_with(cell, "."), read_with(cell, ",")
                votes += (comma is None) - (point is None)
                if point is not None and comma is not None and ("," in cell or separator == ";"):
                    doubts.setdefault(name, cell)
        if votes:
            marks[name] = "." if votes > 0 else ","
    shown = set(marks.values())
    for name, cell in doubts.items():
        if name not in marks and len(shown) != 1:
            raise BadFile(
                f"in column {listing([name])}, {cell.strip()} could have a decimal mark or a thousands "
                "separator. Give the decimal mark with --decimal point or --decimal comma."
            )
    usual = shown.pop() if len(shown) == 1 else "," if separator == ";" else "."
    return {name: marks.get(name, usual) for name in columns}
