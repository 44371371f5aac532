"""Numbers as people and spreadsheets write them: `1,234.5`, `1.234,5`, `$12`, `12%`, `n/a`."""

import re
import unicodedata

# Only a field of numbers or booleans reads these as missing: "NA" may be Namibia.
_MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "?", "-", "--", "—", ".", "\\n", "<na>"}
_SPREADSHEET_ERROR = re.compile(r"#(n/a|[a-z/0]+[!?])")
_CURRENCY = re.compile(r" ?[$€£¥₹₩₽] ?")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}([{group} '’][0-9]{{3}})+)([{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"(e[-+]?[0-9]+| ?%)?"
    )
    for mark, group in (".,", ",.")
}
_TO_PYTHON = {
    mark: str.maketrans({**dict.fromkeys(f"{group} '’"), mark: ".", "%": "e-2"})
    for mark, group in (".,", ",.")
}
_LONGEST = 64

Cell = str | float  # a workbook's fractions come as they are


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower().replace("−", "-")


def is_absent(cell: Cell) -> bool:
    if not isinstance(cell, str) or len(cell) > _LONGEST:
        return False
    return (text := _plain(cell)) in _MISSING or _SPREADSHEET_ERROR.fullmatch(text) is not None


def read_with(cell: Cell, mark: str) -> float | None:
    """The number, if the cell is one when this is its decimal mark."""
    if not isinstance(cell, str):
        return cell
    if len(cell) > _LONGEST or not _NUMBER[mark].fullmatch(text := _CURRENCY.sub("", _plain(cell), 1)):
        return None
    return float(text.translate(_TO_PYTHON[mark]))


def parse_number(cell: Cell, mark: str | None = None) -> float | None:
    """Where either decimal mark makes sense of the cell, `mark` decides; with none, it is no number."""
    if mark and (number := read_with(cell, mark)) is not None:
        return number
    readings = {read_with(cell, each) for each in ".,"} - {None}
    return readings.pop() if len(readings) == 1 else None
