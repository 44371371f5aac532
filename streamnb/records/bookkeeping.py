"""Names and values that only identify or date a message. Files and streams share this judge."""

import functools
import re
from typing import Any

import cython

from streamnb.engine.features.main_text import MAIN_NAMES
from streamnb.limits import MAX_FIELDS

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
_TEXT_NAMES = {*MAIN_NAMES, "msg", "subject", "title", "comment", "description"}
_NOTE_NAME = re.compile(
    r"((label+ed|reviewed|reported|annotated|corrected|flagged|marked) )?by"
    r"|(.* )?(annotator|label+er|reviewer|moderator)"
)
_REMARK_ENDINGS = {
    *("note", "notes", "comment", "comments", "remark", "remarks", "feedback"),
    *("reason", "why", "explanation", "rationale", "justification"),
}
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
_LONGEST = cython.declare(cython.Py_ssize_t, 130)
_FEWEST_DIGITS = cython.declare(cython.int, 3)  # of any time, and of all but one hash in ten million


def _words(path: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(path.rpartition(".")[2])] or [""]


def is_named_as_time(path: str) -> bool:
    *earlier, last = words = _words(path)
    is_amount = last in ("sent", "received") and bool(earlier) and words[0] not in _TIME_OPENINGS
    return not is_amount and (last in _TIME_ENDINGS or words[0] in _TIME_OPENINGS)


def is_named_as_serial(path: str) -> bool:
    return path.endswith(("#", "°")) or _words(path).pop() in _SERIAL_ENDINGS


def is_named_as_note(path: str) -> bool:
    """Whether it says who gave a label, as `by` and `reviewed_by` do."""
    return _NOTE_NAME.fullmatch(" ".join(_words(path))) is not None


@functools.lru_cache(MAX_FIELDS)
def is_named_as_remark(path: str) -> bool:
    """Whether it may hold what a label's sender had to say."""
    return is_named_as_note(path) or _words(path).pop() in _REMARK_ENDINGS


def looks_like(kind: str) -> str:
    return f"it looks like {kind} (name it in --fields to use it)"


@cython.final
@cython.cclass
class Naming:
    """What a field's name tells. `says` is set where the name alone settles it."""

    says = cython.declare(object, visibility="readonly")
    is_text = cython.declare(cython.bint, visibility="readonly")
    _is_time: cython.bint
    _is_split: cython.bint

    def __init__(self, path: str) -> None:
        words = _words(path)
        name = "".join(words)
        if words[len(words) - 1] in _ID_ENDINGS or words[0] == "id" or name in _ID_NAMES:
            self.says = AN_ID
        elif "timestamp" in name or name == "ts":
            self.says = A_TIMESTAMP
        self.is_text, self._is_time = name in _TEXT_NAMES, is_named_as_time(path)
        self._is_split = name in ("split", "subset", "set", "partition")

    @cython.ccall
    def kind_of(self, value: Any) -> Any:
        """It is asked of every value in a stream, so most are passed without a pattern."""
        if type(value) is not str:
            is_epoch = self._is_time and type(value) in (int, float) and value >= _SMALLEST_EPOCH
            return A_TIMESTAMP if is_epoch else None
        if self.is_text or len(value) > _LONGEST:
            return None
        digits: cython.int = 0
        character: cython.Py_UCS4
        for character in cython.cast(str, value):
            digits += character.isdigit()
        if digits < _FEWEST_DIGITS:
            return A_SPLIT if self._is_split and value.strip().lower() in _SPLITS else None
        if (self._is_time and digits >= 6) or _TIME_VALUE.fullmatch(value.strip()):
            return A_TIMESTAMP
        return AN_ID if _ID_VALUE.fullmatch(value.strip()) else None

    def objection(self, value: Any) -> str:
        kind = self.kind_of(value)
        return (
            ""
            if kind is None
            else f"values that look like {kind} are passed over (name it in --fields to use them)"
        )


naming_of = functools.lru_cache(MAX_FIELDS)(Naming)


def bookkeeping(path: str, value: Any) -> str | None:
    """What a field with this value seems to be, if it only identifies or dates the message; else None."""
    naming: Naming = naming_of(path)
    return naming.says or naming.kind_of(value)
