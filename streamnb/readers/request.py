"""What every reader is told, and what it gives back."""

import functools
import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import ModuleType

from streamnb.errors import BadMessage, StreamNBError
from streamnb.records.paths import folded, listing
from streamnb.records.rules import FORGET

# A record, or why its row is not one, with the number of the line on which it starts.
Rows = Iterator[tuple[int, dict | BadMessage]]

FORMATS = ("csv", "tsv", "jsonl", "json", "parquet", "xlsx", "arff", "fasttext", "text")
SAMPLE_ROWS = 1000


class BadFile(StreamNBError, ValueError):
    """A file cannot be read any further. The caller adds the file's name."""


@dataclass(frozen=True)
class Request:
    """The fields that the caller looks for, and what the user said about the file."""

    label: str = "label"
    id: str = "id"
    fields: Mapping[str, str | None] = field(default_factory=dict)  # with their roles, where known
    loose: frozenset[str] = frozenset()  # those of them whose role is not fixed
    labelled: bool = True
    format: str | None = None
    columns: tuple[str, ...] | None = None
    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    @functools.cached_property
    def _spellings(self) -> dict[str, str]:
        return {folded(name): name for name in (FORGET, *self.fields, self.id, self.label)}

    def wants(self, name: str) -> bool:
        return self._spellings.get(folded(name), FORGET) != FORGET

    def respell(self, names: list[str]) -> list[str]:
        """A file's names as the caller spells them: `Label` is `label`, unless the file has both."""
        taken, spelled = set(names), []
        for name in names:
            wanted = name if name in self.fields else self._spellings.get(folded(name), name)
            spelled.append(name if wanted in taken else wanted)
            taken.add(wanted)
        return spelled

    def text_field(self) -> str:
        """The field that a bare line of text fills."""
        return next((path for path, role in self.fields.items() if role in ("text", None)), "text")

    def lacking(self, names: list[str], is_table: bool = False) -> BadFile:
        """The error for a file with these fields, which lacks those that are needed."""
        if self.labelled:
            problem, remedy = (
                f"there is no field {listing([self.label])}",
                "Say which is the label with --label",
            )
        else:
            problem = f"it has none of the model's fields ({listing(self.fields)})"
            remedy = "Rename its fields"
        if is_table:
            remedy += "; if the file has no header, name its columns with --columns"
            remedy += "" if self.labelled else ", or use --input-format text for one message a line"
        return BadFile(f"{problem}. Its fields are: {listing(names, most=50) or 'none'}. {remedy}.")


def bulk(value: object) -> int:
    """About how many short cells' worth of memory a row, record or value takes."""
    if isinstance(value, dict | list):
        return sum(map(bulk, value.values() if isinstance(value, dict) else value))
    return 1 + len(value) // 200 if isinstance(value, str) else 1


def rows_at_once(bulk_of_one: int) -> int:
    """How many rows to sample, or to hold: fewer where they are wide or long."""
    return max(25, min(SAMPLE_ROWS, 100_000 // max(bulk_of_one, 1)))


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise StreamNBError(f"{purpose} needs an extra: pip install 'streamnb[{extra}]'") from error
