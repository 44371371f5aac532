"""Which role a new field takes, and which fields say nothing about a message's class."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from streamnb.classifier import Classifier
from streamnb.errors import BadSetting
from streamnb.limits import MAX_FIELDS
from streamnb.records.paths import listing
from streamnb.records.values import CATEGORY, NUMBER, ROLES, TEXT, is_decimal

# Keys of a model's metadata: whether its fields were named, and the paths that a file showed to be of no use.
FIELDS_NAMED, FIELDS_LEFT_OUT = "fields_named", "fields_left_out"

AN_ID, A_TIMESTAMP, A_SPLIT = "an id", "a timestamp", "a train/test split"

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\da-zA-Z_]+")
_ID_ENDINGS = {"id", "ids", "uuid", "guid", "ulid"}
_ID_NAMES = {"index", "idx", "row", "rownum", "rownumber", "rowid", "unnamed0", "messageid", "traceparent"}
_TIME_OPENINGS = {
    *("date", "time", "created", "updated", "modified", "sent", "received", "posted", "closed", "resolved"),
    *("datum", "zeit", "uhrzeit", "zeitstempel", "erstellt", "horodatage", "horodateur", "fecha"),
}
_SERIAL_ENDINGS = {"no", "nr", "number", "nummer", "key", "ref"}
_TIME_ENDINGS = {"at", "on", "datetime", "ts", "epoch", *_TIME_OPENINGS}
_MAIN_TEXT_NAMES = ("text", "body", "message", "content")
_TEXT_NAMES = {*_MAIN_TEXT_NAMES, "msg", "subject", "title", "comment", "description"}
_SPLITS = {"train", "training", "test", "valid", "validation", "val", "dev"}
_ID_VALUE = re.compile(r"\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?|(?=.*[a-f])[0-9a-f]{24,128}", re.I)
_MONTH = r"(jan|f[eé][bv]|m[aä]r|mrz|a[pv]r|ma[iy]|ju[iln]|aug|ao[uû]|sep|o[ck]t|nov|d[eé][cz])[a-z]*\.?"
_ZONE = r"(\s?(z|uhr|utc|[a-z]{2,3}t|[-+]\d\d?(:?\d\d)?)){0,2}"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?(\s?[ap]m)?" + _ZONE
_DATE = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        r"\d\d?[-/]\d\d?[-/]\d\d(\d\d)?",
        r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d",
        rf"\d\d?(st|nd|rd|th|\.)?[-/ ]{_MONTH},?[-/ ]\d\d(\d\d)?",
        r"\d{4}年\d\d?月\d\d?日",
        rf"{_MONTH} +\d\d?(st|nd|rd|th)?,? (\d{{4}}|{_CLOCK}( \d{{4}})?)",
    ]
)
_TIME_VALUE = re.compile(rf"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({_DATE})(([t:]|,? ){_CLOCK})?", re.I)
_SMALLEST_EPOCH = 1e7  # below this, a number called `time` is more likely a duration; 20240131 is above it


def parse_fields(names: Iterable[str], usable: Sequence[str]) -> dict[str, str | None]:
    """`text`, `zip:category` to {path: its declared role or None}."""
    fields: dict[str, str | None] = {}
    for name in names:
        path, _, role = name.rpartition(":")
        if not path or role not in ROLES:
            fields[name] = None
        elif role in usable:
            fields[path] = role
        else:
            raise BadSetting(f"--fields {listing([name])}: this algorithm uses only {' and '.join(usable)}")
    return fields


def remember_choice(model: Classifier, were_named: bool, left_out: Iterable[str]) -> None:
    """So that a field that was kept out of a young model does not join it from a stream or a later file."""
    if were_named:
        model.metadata[FIELDS_NAMED] = True
    elif paths := {*model.metadata.get(FIELDS_LEFT_OUT, ()), *left_out}:
        model.metadata[FIELDS_LEFT_OUT] = sorted(paths)[:MAX_FIELDS]


def role_for(value: Any, usable: Sequence[str]) -> str | None:
    """The best of an algorithm's roles for a field that holds this value, or None if none fits."""
    if isinstance(value, bool):
        fitting = [CATEGORY, NUMBER]
    elif isinstance(value, int | float):
        fitting = [NUMBER, CATEGORY]
    elif isinstance(value, str):
        fitting = [TEXT, CATEGORY, NUMBER] if is_decimal(value) else [TEXT, CATEGORY]
    elif isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        fitting = [TEXT, CATEGORY] if all(isinstance(item, str | None) for item in value) else [CATEGORY]
    else:
        fitting = []
    return next((role for role in fitting if role in usable), None)


def main_text_first(roles: dict[str, str], values: dict[str, Any]) -> dict[str, str]:
    """A model's first text field is the one that bare text stands for, so it should be the main one."""
    texts = [path for path, role in roles.items() if role == TEXT]
    # By name where that tells, so that models learned apart agree, and can be merged.
    main = [path for name in _MAIN_TEXT_NAMES for path in texts if path.lower() == name][:1] or texts
    return {max(main, key=lambda path: len(str(values[path]))): TEXT, **roles} if texts else roles


def describe_fields(fields: dict[str, str]) -> str:
    """Such as "'subject', 'body' as text; 'size' as number"."""
    groups = {role: [path for path in fields if fields[path] == role] for role in ROLES}
    return "; ".join(f"{listing(paths)} as {role}" for role, paths in groups.items() if paths)


def _words(path: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(path.rpartition(".")[2])] or [""]


def is_named_as_time(path: str) -> bool:
    words = _words(path)
    is_amount = words[-1] in ("sent", "received") and len(words) > 1 and words[0] not in _TIME_OPENINGS
    return not is_amount and (words[-1] in _TIME_ENDINGS or words[0] in _TIME_OPENINGS)


def first_impression(path: str, value: Any) -> Any:
    """A stream's first `subject` may happen to be 404, and a field's role is for good."""
    return str(value) if type(value) is int and "".join(_words(path)) in _TEXT_NAMES else value


def is_named_as_serial(path: str) -> bool:
    return path.endswith(("#", "°")) or _words(path)[-1] in _SERIAL_ENDINGS


def looks_like(kind: str) -> str:
    return f"it looks like {kind} (name it in --fields to use it)"


def bookkeeping(path: str, value: Any) -> str | None:
    """What a field seems to be, if it only identifies or dates the message; else None."""
    words = _words(path)
    name = "".join(words)
    if words[-1] in _ID_ENDINGS or words[0] == "id" or name in _ID_NAMES:
        return AN_ID
    if "timestamp" in name or name == "ts":
        return A_TIMESTAMP
    named_as_time = is_named_as_time(path)
    if type(value) in (int, float):
        return A_TIMESTAMP if named_as_time and value >= _SMALLEST_EPOCH else None
    if not isinstance(value, str) or name in _TEXT_NAMES or len(value) > 130:
        return None
    text = value.strip()
    if _TIME_VALUE.fullmatch(text) or (named_as_time and sum(map(str.isdigit, text)) >= 6):
        return A_TIMESTAMP
    if _ID_VALUE.fullmatch(text):
        return AN_ID
    return A_SPLIT if name in ("split", "subset", "set", "partition") and text.lower() in _SPLITS else None
