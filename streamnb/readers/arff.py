"""Weka's ARFF, dense or sparse. Nominal attributes are categories.

SciPy's reader takes neither text attributes nor sparse rows, and holds the whole file.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from streamnb.errors import BadMessage
from streamnb.readers.request import BadFile, Request, Rows
from streamnb.readers.source import UNDECODABLE, Source, numbered_lines
from streamnb.records.paths import listing
from streamnb.records.values import CATEGORY, NUMBER, TEXT, is_decimal

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|[a-z]+)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}%]+")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_ROLES = {"numeric": NUMBER, "real": NUMBER, "integer": NUMBER, "string": TEXT, "date": TEXT}


class Attribute(NamedTuple):
    role: str
    zero: Any  # what a sparse row means by leaving it out


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), value[1:-1])


def _value(text: str, role: str) -> Any:
    if text == "?":
        return None
    return float(text) if role == NUMBER and is_decimal(text) else _unquoted(text)


def _header(lines: Iterator[tuple[int, str]]) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {}
    for number, line in lines:
        line = line.strip()
        if line.lower().startswith("@data"):
            return attributes
        if not line.lower().startswith("@attribute"):
            continue
        found = _ATTRIBUTE.match(line)
        if found and (name := _unquoted(found[1])) in attributes:
            raise BadFile(f"line {number:,}: there is already an attribute {listing([name])}")
        if found and found[2].startswith("{") and (first := _VALUE.search(found[2])):
            attributes[name] = Attribute(CATEGORY, _unquoted(first[0]))
        elif found and (role := _ROLES.get(found[2].lower())):
            attributes[name] = Attribute(role, 0.0 if role == NUMBER else None)
        else:
            raise BadFile(f"line {number:,}: an attribute must be numeric, nominal, a string or a date")
    raise BadFile("it has no @data line, so it is not ARFF")


def _values(line: str, attributes: list[Attribute]) -> list[Any]:
    texts = [text for text in _VALUE.findall(line) if text[0] != "%"]
    if not line.startswith("{"):
        if len(texts) != len(attributes):
            raise BadMessage(f"it has {len(texts)} values, and there are {len(attributes)} attributes")
        return [_value(text, attribute.role) for text, attribute in zip(texts, attributes, strict=True)]
    values = [attribute.zero for attribute in attributes]
    try:
        for position, text in zip(map(int, texts[::2]), texts[1::2], strict=True):
            if position < 0:
                raise IndexError
            values[position] = _value(text, attributes[position].role)
    except ValueError, IndexError:
        raise BadMessage("a sparse row must pair each value with an attribute's number") from None
    return values


def read(source: Source, request: Request, blocks: Iterator[str]) -> Rows:
    lines = numbered_lines(blocks)
    header = _header(lines)
    names, attributes = request.respell(list(header)), list(header.values())
    source.roles = {name: attribute.role for name, attribute in zip(names, attributes, strict=True)}
    for number, line in lines:
        if (line := line.strip()) and not line.startswith("%"):
            try:
                if UNDECODABLE in line:
                    raise source.undecodable()
                yield number, dict(zip(names, _values(line, attributes), strict=True))
            except BadMessage as error:
                yield number, error
