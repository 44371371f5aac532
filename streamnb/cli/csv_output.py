"""Output records as CSV in which no cell can act as a formula."""

import csv
import io
import re
from typing import Any

import msgspec

from streamnb.cli.console import printable, say
from streamnb.consumers.logic.outputs import Output, OutputOptions
from streamnb.records.paths import listing
from streamnb.records.values import is_decimal

_FORMULA = re.compile(r"[\t\r\n]|[\s\0]*[-=+@－＝＋＠]")
_WRITTEN_AS_JSON = {dict, list, bool}


class CsvOutput:
    def __init__(self, options: OutputOptions, to_terminal: bool) -> None:
        self._options, self._to_terminal = options, to_terminal
        self._columns = ["id", "prediction", "confidence", "probabilities", "reason"]
        self._columns += ["evidence"] * bool(options.explain)
        self._kept: dict[str, None] | None = None
        self._has_told_of_loss = False

    def encode(self, outputs: list[Output]) -> bytes:
        """The first outputs settle the columns, and bring the header."""
        rows: list[list] = []
        names = dict.fromkeys(name for output in outputs for name in output.message or ())
        if self._kept is None and outputs:
            self._kept = names if self._options.keep == ("all",) else dict.fromkeys(self._options.keep)
            rows.append([*self._columns, *outputs[0].source, *(f"message.{name}" for name in self._kept)])
        kept = self._kept or {}
        if (lost := sorted(names.keys() - kept.keys())) and not self._has_told_of_loss:
            self._has_told_of_loss = True
            say(f"Warning: {listing(lost)} came too late to have a column; name the fields in --keep.")
        for output in outputs:
            own = [getattr(output, column) for column in self._columns]
            rows.append([*own, *output.source.values(), *map((output.message or {}).get, kept)])
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(self._cell, row) for row in rows)
        return text.getvalue().encode()

    def _cell(self, value: Any) -> Any:
        if type(value) is str:
            if _FORMULA.match(value) and not is_decimal(value):
                value = f"'{value}"
        elif type(value) in _WRITTEN_AS_JSON:
            value = msgspec.json.encode(value).decode()
        else:
            return value
        return printable(value) if self._to_terminal else value
