"""Decides about a file's fields from a sample of its records, which shows more than one record can."""

import contextlib
import itertools
import re
import statistics
from collections import Counter
from typing import Any

from streamnb.classifier import Classifier
from streamnb.errors import BadMessage
from streamnb.limits import MAX_FIELDS, MAX_NUMBER
from streamnb.readers.cells import count_numbers, holds_booleans, holds_numbers
from streamnb.readers.request import BadFile
from streamnb.readers.source import Source
from streamnb.records import Selector, value_at
from streamnb.records.bookkeeping import A_TIMESTAMP, AN_ID, is_named_as_serial, is_named_as_time, looks_like
from streamnb.records.numbers import parse_number
from streamnb.records.paths import lineage, listing
from streamnb.records.roles import main_text_first, remember_choice
from streamnb.records.values import CATEGORY, NUMBER

_ENOUGH = 20
_CODE = re.compile(r"[A-Za-z#_:-]{0,12}[0-9][A-Za-z0-9_:/-]{0,60}")
_SPREADSHEET_DAYS = (32_000, 55_000)  # 1987 to 2050
_UNIX_SECONDS = (1.2e9, 2.2e9)  # 2008 to 2039; also counted in ms, µs and ns


def _are_times(path: str, numbers: list) -> bool:
    low, high = min(numbers), max(numbers)
    is_named = is_named_as_time(path) or path.lower() == "day"
    if is_named and _SPREADSHEET_DAYS[0] < low and high < _SPREADSHEET_DAYS[1]:
        return True
    first, last = _UNIX_SECONDS
    return len(set(numbers)) >= _ENOUGH and any(
        first < low / 1e3**n <= high / 1e3**n < last for n in range(4)
    )


def _are_serials(path: str, numbers: list) -> bool:
    """Row numbers run up or down, with a gap where a row was deleted or is bad."""
    steps = Counter(after - before for before, after in itertools.pairwise(numbers))
    is_named = is_named_as_serial(path) and all(number % 1 == 0 for number in numbers)
    return is_named or max(steps[1], steps[-1]) >= 0.9 * steps.total()


def _are_codes(texts: list[str]) -> bool:
    if all(_CODE.fullmatch(text) and not text.isdigit() for text in texts):
        return True
    are_alike = len(set(map(len, texts))) == 1 and all(text.isascii() and text.isalnum() for text in texts)
    return are_alike and 2 * sum(text.isalpha() or text.isdigit() for text in texts) < len(texts)


def _bookkeeping(path: str, values: list) -> str | None:
    """Row numbers, reference codes and times that are bare numbers show only as a column."""
    are_unique = len(set(map(str, values))) == len(values) >= _ENOUGH
    if all(type(value) in (int, float) and abs(value) <= MAX_NUMBER for value in values):
        if _are_times(path, values):
            return A_TIMESTAMP
        return AN_ID if are_unique and _are_serials(path, values) else None
    are_texts = all(type(value) is str for value in values)
    return AN_ID if are_unique and are_texts and _are_codes(values) else None


def _typical(values: list) -> Any:
    """A value of the type that a table's column of these values would have, or else of the commonest."""
    kinds = Counter(map(type, values))
    if kinds.keys() <= {int, float}:
        return statistics.median_low(values)
    if kinds.keys() <= {str, int, float} and holds_numbers(values):
        return next(number for value in values if (number := parse_number(value, ".")) is not None)
    kind = str if str in kinds and not holds_booleans(list(map(str, values))) else kinds.most_common(1)[0][0]
    alike = sorted((value for value in values if type(value) is kind), key=lambda value: len(str(value)))
    return alike[len(alike) // 2]


def _refuses_negatives(model: Classifier, values: list) -> bool:
    """Passing over just those values would bias the model."""
    return model.number_range[0] == 0 and any(type(value) in (int, float) and value < 0 for value in values)


def _new_columns(selector: Selector, records: list[dict]) -> dict[str, list]:
    columns: dict[str, list] = {}
    for record in records:
        with contextlib.suppress(BadMessage):  # reported when the record's turn comes
            for path, value in selector.new_values(record).items():
                columns.setdefault(path, []).append(value)
    return columns


def pass_over_unknown(selector: Selector, records: list[dict], source: Source) -> None:
    """For a model that learns nothing here: tells of the fields that it does not have, and that it misses."""
    unknown = _new_columns(selector, records)
    for path in unknown:
        selector.leave_out(path, "")
    if unknown and not selector.rules.named:
        source.note(f"the model does not use {listing(unknown)}")
    omitted = set(selector.omitted_fields())
    missed = dict.fromkeys(path for path in selector.model.fields if path not in omitted)
    for record in records:
        with contextlib.suppress(BadMessage):
            for path in selector.select(record):
                missed.pop(path, None)
    if missed and len(records) >= _ENOUGH:
        source.note(f"the model uses {listing(missed)}, which the first rows lack")


def survey(selector: Selector, records: list[dict], sample: list[dict], source: Source) -> None:
    """Adds to the model those of the records' fields that it should use, and leaves out the others.

    They are judged from the whole sample, of which the records are the part that has labels.
    """
    columns = _new_columns(selector, sample)
    if len(records) < len(sample):
        columns = {path: columns[path] for path in _new_columns(selector, records)}
    roles, usable = {}, selector.model.roles
    declined: list[str] = []
    for path, values in columns.items():
        is_nominal = source.roles.get(path) == CATEGORY and CATEGORY in usable
        role, reason = selector.rules.judge_column(path, values[0] if is_nominal else _typical(values))
        if role and path not in selector.rules.named and (kind := _bookkeeping(path, values)):
            role, reason = None, looks_like(kind)
        if role == NUMBER and path not in selector.rules.named and _refuses_negatives(selector.model, values):
            role, reason = None, f"the {selector.model.algorithm} algorithm cannot count its negative numbers"
        if role is None:
            selector.leave_out(path, reason)
            declined += [path] * bool(reason)
        else:
            roles[path] = CATEGORY if is_nominal and not selector.rules.named.get(path) else role
    _check_names_are_known(selector.model, roles)
    if len(selector.model.fields) + len(roles) > MAX_FIELDS:
        raise BadFile(f"it has more than {MAX_FIELDS:,} fields. Choose among them with --fields.")
    selector.fields.join(main_text_first(roles, columns))
    remember_choice(selector.model, bool(selector.rules.named), declined)


def check_still_numbers(selector: Selector, stored: set[str], doubtful: list[dict], rows: int) -> None:
    """Many words in a column that was guessed to be numbers show a wrong guess, and not bad rows."""
    enough = max(_ENOUGH, rows // 20)
    if len(doubtful) < enough:
        return
    for path, role in selector.model.fields.items():
        if role == NUMBER and path not in stored and not any(map(selector.rules.named.get, lineage(path))):
            texts: list = [value for record in doubtful if isinstance(value := value_at(record, path), str)]
            numbers, filled = count_numbers(texts)
            if filled - numbers >= enough:
                raise BadFile(
                    f"{listing([path])} starts as numbers, and goes on as text. List the fields with --fields, "
                    "and end that one with :text or :category, or with :number to pass over such values."
                )


def note_absent(selector: Selector, source: Source) -> None:
    found = {name for path in selector.model.fields for name in lineage(path)}
    if absent := [name for name in selector.rules.named if name not in found]:
        source.note(f"--fields names {listing(absent)}, but the first rows have nothing usable there")


def _check_names_are_known(model: Classifier, roles: dict[str, str]) -> None:
    """A model that learned bare arrays in Python would ignore every column, and answer with its prior."""
    is_from_python = model.labels_learned and not model.fields
    if is_from_python and set(roles.values()) == {NUMBER} and roles.keys().isdisjoint(model.features_):
        raise BadFile(f"the model knows none of its fields ({listing(roles)})")
